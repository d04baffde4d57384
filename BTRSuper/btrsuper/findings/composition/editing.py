"""What follows from the reader's word on a tissue: its volumes, and every other finding that describes it."""

from dataclasses import dataclass

from btrsuper.findings.declaration import Edits, contradicted, following
from btrsuper.findings.makeup import CORE_PARTS
from btrsuper.findings.values import bad_edit, contradiction
from btrsuper.schema.finding import Feature, not_assessed
from btrsuper.schema.lesion import Lesion, Volumes
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import NO, NONE, NOT_APPLICABLE, is_present, proportion_of

Parts = dict[str, float | None]  # millilitres, by field of Volumes


@dataclass(frozen=True)
class Tissue:
    """`absent` has each finding that describes it, with its value where there is none."""

    part: str
    proportion: str
    absent: dict[str, str]
    denied_by: tuple[str, ...]  # the findings whose "none" says that there is none

    def denial(self, edits: Edits) -> str | None:
        return next((key for key in (*self.denied_by, f"{self.part}_ml") if edits.get(key) in (NONE, 0)), None)

    def affirmation(self, edits: Edits) -> str | None:
        keys = (*self.absent, f"{self.part}_ml")
        return next((key for key in keys if edits.get(key, NONE) not in (NONE, NOT_APPLICABLE, NO, 0)), None)


ENHANCING = Tissue(
    "enhancing", "F5", {"F4": NONE, "F5": NONE, "F11": NONE, "F12": NOT_APPLICABLE, "F23": NOT_APPLICABLE}, ("F4", "F5")
)
SOLID = Tissue("non_enhancing", "F6", {"F6": NONE, "F22": NOT_APPLICABLE}, ("F6",))
NECROSIS = Tissue("enclosed_necrosis", "F7", {"F7": NONE}, ("F7",))
EDEMA = Tissue("edema", "F14", {"F14": NONE, "F15": NOT_APPLICABLE}, ("F14",))
TISSUES = (ENHANCING, SOLID, NECROSIS, EDEMA)


def with_tissues(lesion: Lesion, edits: Edits) -> Lesion:
    for tissue in TISSUES:
        if (denial := tissue.denial(edits)) and (affirmation := tissue.affirmation(edits)):
            raise contradiction(affirmation, denial, edits)
    measured = lesion.volumes_ml
    volumes = _volumes(measured, edits)
    cause = next(key for key in edits if key.endswith("_ml") or any(key in tissue.absent for tissue in TISSUES))

    findings: dict[str, Feature] = {}
    for tissue in TISSUES:
        before, after = getattr(measured, tissue.part), getattr(volumes, tissue.part)
        was_there = is_present(before, measured.focus)
        if tissue.denial(edits) or (was_there and after == 0):
            findings |= {key: following(value, tissue.denial(edits) or cause) for key, value in tissue.absent.items()}
            continue
        if before is not None and not was_there and (after is None or is_present(after, volumes.focus)):
            findings |= dict.fromkeys(tissue.absent, contradicted(tissue.affirmation(edits) or cause))
        if volumes != measured and after is not None and volumes.whole and volumes.core is not None:
            findings[tissue.proportion] = _proportion(after, volumes, cause)
    unchanged = {key for key, feature in findings.items() if _says_the_same(feature, lesion.findings.get(key))}
    lesion = lesion.with_findings({key: findings[key] for key in findings if key not in {*edits, *unchanged}})

    # The numbers behind an automatic value go with the volume that they were measured on.
    overruled = [
        key for one in TISSUES if getattr(volumes, one.part) != getattr(measured, one.part) for key in one.absent
    ]
    without_basis = {
        key: lesion.findings[key].model_copy(update={"measurements": {}}) for key in overruled if key in edits
    }
    lesion = lesion.with_findings(without_basis)

    if ENHANCING.denial(edits):
        if diameter := next((key for key in edits if key.startswith("rano_") and edits[key] != NO), None):
            raise contradiction(diameter, str(ENHANCING.denial(edits)), edits)
        lesion = lesion.model_copy(update={"rano": None, "rano_measurable": False, "satellite_of": None})
    elif volumes.enhancing != measured.enhancing and not lesion.rano:
        lesion = lesion.model_copy(update={"rano_measurable": None})
    return lesion.model_copy(update={"volumes_ml": volumes})


def pooled_proportion(result: Result, key: str) -> Feature:
    part_ml = getattr(result.volumes_ml, (CORE_PARTS | {EDEMA.proportion: EDEMA.part})[key])
    if part_ml is None or not result.volumes_ml.whole or result.volumes_ml.core is None:
        return not_assessed(result.provenance.why_limited or "the reader's edits contradict the measurement")
    return _proportion(part_ml, result.volumes_ml, "edits")


def summed(measured: Volumes, before: list[Volumes], after: list[Volumes]) -> Volumes:
    """The study's volumes once its lesions' have been edited. They also hold specks that are no lesion."""
    totals = measured.model_dump()
    for part in totals:
        old, new = ([getattr(volumes, part) for volumes in lesions] for lesions in (before, after))
        if old != new:
            unknown = None in new or None in old or totals[part] is None
            totals[part] = None if unknown else max(totals[part] + sum(new) - sum(old), 0) if any(new) else 0
    return Volumes(**totals)


def _proportion(part_ml: float, volumes: Volumes, cause: str) -> Feature:
    share_percent = 100 * part_ml / volumes.outlined
    return following(proportion_of(part_ml, volumes), cause, share_percent=share_percent, volume_ml=part_ml)


def _says_the_same(derived: Feature, measured: Feature | None) -> bool:
    if measured is None or measured.status is not Status.MEASURED or derived.value != measured.value:
        return False
    return all(abs(measured.measurements.get(name, -1) - value) < 0.05 for name, value in derived.measurements.items())


def _volumes(measured: Volumes, edits: Edits) -> Volumes:
    typed = {key.removesuffix("_ml"): value for key, value in edits.items() if key.endswith("_ml")}
    typed = {part: value for part, value in typed.items() if part in Volumes.model_fields}
    if unknown := [part for part, value in typed.items() if getattr(measured, part) is None]:
        raise bad_edit(f"The segmentation does not tell {unknown[0]}_ml apart", "correct the segmentation first")
    if measured.core is None:
        return Volumes(whole=typed.get("whole", measured.whole))

    original = {tissue.part: getattr(measured, tissue.part) for tissue in TISSUES}
    parts = _without_denied(original, edits) | {part: typed[part] for part in original if part in typed}
    core_ml = sum(parts[part] or 0 for part in CORE_PARTS.values())
    if "core" in typed:
        parts, core_ml = _scaled(parts, typed), typed["core"]
    if "whole" in typed:
        edema_ml = round(typed["whole"] - core_ml, 3)
        if edema_ml < 0 or (edema_ml != parts[EDEMA.part] and ("edema" in typed or EDEMA.denial(edits))):
            raise bad_edit("whole_ml contradicts the volumes of the core and the oedema", "change those instead")
        parts[EDEMA.part] = edema_ml
    edema = parts[EDEMA.part]
    volumes = measured if parts == original else _from_parts(parts, core_ml, None if edema is None else core_ml + edema)

    for tissue in TISSUES:
        if not _agrees(tissue, volumes, edits):
            if tissue.part in typed:
                raise contradiction(f"{tissue.part}_ml", str(tissue.affirmation(edits)), edits)
            parts[tissue.part] = None
    return volumes if parts == original else _from_parts(parts, volumes.core, volumes.whole)


def _without_denied(parts: Parts, edits: Edits) -> Parts:
    """A tissue that the reader denies is still abnormal, and becomes the next less particular thing."""
    parts = dict(parts)

    def merge(source: Tissue, target: Tissue) -> None:
        amount, other = parts[source.part], parts[target.part]
        if amount is not None:
            parts[source.part], parts[target.part] = 0, None if other is None else other + amount

    if edits.get("F11") == "solid" and not NECROSIS.affirmation(edits):
        merge(NECROSIS, ENHANCING)
    if ENHANCING.denial(edits):
        merge(ENHANCING, SOLID)
    # Label 1 is necrosis only inside a ring of enhancement.
    if NECROSIS.denial(edits) or (ENHANCING.denial(edits) and not NECROSIS.affirmation(edits)):
        merge(NECROSIS, SOLID)
    if SOLID.denial(edits):
        merge(SOLID, EDEMA)
    if EDEMA.denial(edits) and parts[EDEMA.part] is not None:
        parts[EDEMA.part] = 0
    return parts


def _scaled(parts: Parts, typed: dict[str, float]) -> Parts:
    """The parts of the core that were not typed share what is left of its typed volume."""
    free = [part for part in CORE_PARTS.values() if part not in typed]
    free_ml = sum(parts[part] or 0 for part in free)
    left_ml = round(typed["core"] - sum(typed.get(part, 0) for part in CORE_PARTS.values()), 3)
    if left_ml < 0 or (left_ml and not free_ml):
        raise bad_edit("core_ml contradicts the volumes of its parts", "change those instead")
    return parts | {part: (parts[part] or 0) * left_ml / free_ml for part in free if free_ml}


def _agrees(tissue: Tissue, volumes: Volumes, edits: Edits) -> bool:
    """Whether the tissue's volume bears out what the reader says that it is."""
    part_ml = getattr(volumes, tissue.part)
    if part_ml is None or not tissue.affirmation(edits) or tissue.affirmation(edits) == f"{tissue.part}_ml":
        return True
    if tissue.proportion in edits and volumes.whole:
        return proportion_of(part_ml, volumes) == edits[tissue.proportion]
    return is_present(part_ml, volumes.focus)


def _from_parts(parts: Parts, core_ml: float | None, whole_ml: float | None) -> Volumes:
    solid, necrotic = parts[SOLID.part], parts[NECROSIS.part]
    label_1 = None if solid is None or necrotic is None else solid + necrotic
    return Volumes(whole=whole_ml, core=core_ml, necrosis=label_1, **parts)
