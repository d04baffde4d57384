"""What a segmentation does not tell apart is taken out of the result, so that it cannot read as absent."""

from btrsuper.findings.evidence import not_assessed
from btrsuper.schema.result import Feature, Lesion, Result, Volumes
from btrsuper.schema.terms import Detail, Status
from btrsuper.schema.vasari import FEATURES

_WITHHELD = {
    Detail.CORE: ("F5", "F6", "F7", "F10", "F13", "F14", "F15", "F24", "F29", "F30"),
    Detail.WHOLE: ("F4", "F5", "F6", "F7", "F8", "F10", "F11", "F12", "F14", "F15", "F22", "F23", "F24"),
    Detail.NONE: tuple(key for key, feature in FEATURES.items() if not feature.left_to_reader),
}
_BY_CONTACT = ("F3", "F19", "F20", "F21")
_STAND_IN = "the core is not told apart, so the whole abnormality stands in for it"


def withhold(result: Result) -> Result:
    """An undivided abnormality arrives here measured as if it were all core."""
    detail, reason = result.provenance.detail, result.provenance.why_limited
    if detail is Detail.FULL:
        return result
    assert reason is not None and result.lesions is not None
    vasari = result.vasari | dict.fromkeys(_WITHHELD[detail], not_assessed(reason))
    if detail is Detail.WHOLE:
        vasari |= {key: _doubted(vasari[key]) for key in _BY_CONTACT}
    if detail is Detail.CORE and len(result.lesions) > 1:  # multicentric means no abnormal signal in between
        vasari["F9"] = not_assessed(reason)
    return result.model_copy(
        update={
            "volumes_ml": _volumes(result.volumes_ml, detail),
            "lesions": None if detail is Detail.NONE else [_lesion(lesion, detail) for lesion in result.lesions],
            "looks_extra_axial": result.looks_extra_axial if detail is Detail.CORE else None,
            "vasari": vasari,
        }
    )


def _doubted(feature: Feature) -> Feature:
    if feature.status is not Status.MEASURED:
        return feature
    return feature.model_copy(update={"status": Status.ESTIMATED, "reason": _STAND_IN})


def _volumes(volumes: Volumes, detail: Detail) -> Volumes:
    if detail is Detail.CORE:
        return volumes.model_copy(update={"whole": None, "edema": None})
    return Volumes(whole=volumes.whole if detail is Detail.WHOLE else None)


def _lesion(lesion: Lesion, detail: Detail) -> Lesion:
    unknown = ["satellites"] + ["rano", "rano_measurable"] * (detail is Detail.WHOLE)
    return lesion.model_copy(update={"volumes_ml": _volumes(lesion.volumes_ml, detail), **dict.fromkeys(unknown)})
