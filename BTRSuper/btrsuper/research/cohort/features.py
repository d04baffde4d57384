"""A result as one row of the cohort's table. Nothing in it but the case's id could name a patient."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from btrsuper.outputs.tables import FROM_VASARI, btreport_features, value_text
from btrsuper.schema.finding import Feature
from btrsuper.schema.result import Result, Ventricles
from btrsuper.schema.terms import Detail, Status

OLDEST = 90  # greater ages are rare enough to identify someone

# Beside the paper's 22 features: where each further column lies in a Result.
_NUMBERS = {
    "core_ml": "volumes_ml.core",
    "enhancing_ml": "volumes_ml.enhancing",
    "necrosis_ml": "volumes_ml.necrosis",
    "edema_ml": "volumes_ml.edema",
    "shift_mm": "midline.shift_mm",
    "max_shift_mm": "midline.maximum.shift_mm",
    "mean_shift_mm": "midline.mean_mm",
    "median_shift_mm": "midline.median_mm",
    "p95_shift_mm": "midline.p95_mm",
    "left_ventricle_ml": "ventricles.left_ml",
    "right_ventricle_ml": "ventricles.right_ml",
}
_TEXTS = {"shift_direction": "midline.direction", "max_shift_direction": "midline.maximum.direction"}
_VASARI = {
    "proportion_non_enhancing": "F6",
    "cysts": "F8",
    "t1_flair_ratio": "F10",
    "enhancing_margin": "F12",
    "non_enhancing_margin": "F13",
    "non_enhancing_crosses_midline": "F22",
    "longest_diameter_mm": "F29",
    "perpendicular_diameter_mm": "F30",
}
_LESION = {"lesion_ap_mm": "ap", "lesion_tv_mm": "tv", "lesion_cc_mm": "cc"}
_PATIENT = ("sex", "idh", "mgmt")

PAPER = (
    *("total_volume_ml", "lesion_sizes_cm", "number_of_lesions", *FROM_VASARI),
    *("level_of_max_shift", "max_shift", "asymmetric_ventricles", "enlarged_ventricles"),
)
BOOKKEEPING = ("segmentation", "sequences", "estimated", "edited", "warnings", "notice")
COLUMNS = ("case", *PAPER, *_NUMBERS, *_TEXTS, "effaced_ventricles", *_LESION, *_VASARI, "age", *_PATIENT, *BOOKKEEPING)
NUMERIC = frozenset(name for name in COLUMNS if name.endswith(("_ml", "_mm"))) | {"number_of_lesions", "age"}


def feature_row(case: str, result: Result) -> dict[str, Any]:
    """None is not assessed."""
    features = btreport_features(result) | {name: result.vasari[key] for name, key in _VASARI.items()}
    provenance, age = result.provenance, result.patient.age
    size = result.dominant.size_mm if result.lesions else None
    return {
        "case": case,
        **{name: _cell(name, feature) for name, feature in features.items()},
        **{name: _at(result, place) for name, place in (_NUMBERS | _TEXTS).items()},
        **{name: _at(size, axis) for name, axis in _LESION.items()},
        "effaced_ventricles": _effaced(result.ventricles),
        "age": None if age is None else min(age, OLDEST),
        **{name: getattr(result.patient, name) for name in _PATIENT},
        "segmentation": "none" if provenance.detail is Detail.NONE else provenance.segmentation,
        "sequences": " ".join(provenance.series),
        "estimated": " ".join(name for name, feature in features.items() if feature.status is Status.ESTIMATED),
        "edited": " ".join(result.overrides),
        "warnings": "; ".join(_warnings(result)),
        "notice": result.notice,
    }


def _warnings(result: Result) -> Iterator[str]:
    """Why a case deserves a look before its row is used."""
    provenance = result.provenance
    reasons = [result.registration.reason, provenance.why_limited, result.midline.reason]
    yield from dict.fromkeys(filter(None, reasons))
    yield from (f"{scan.title_case} covers {share:.0%} of the brain" for scan, share in provenance.partial.items())
    doubts = {
        "no lesion found": result.lesions == [],
        "looks extra-axial": result.looks_extra_axial,
        "synthetic study": provenance.synthetic,
    }
    yield from (doubt for doubt, holds in doubts.items() if holds)


def _effaced(ventricles: Ventricles) -> str | None:
    states = [*((one.side.value, one.effaced) for one in ventricles.horns), ("fourth", ventricles.fourth_effaced)]
    if all(effaced is None for _, effaced in states):
        return None
    return "; ".join(sorted({name for name, effaced in states if effaced})) or "none"


def _cell(name: str, feature: Feature) -> str | float | None:
    if feature.value is None or (name in NUMERIC and isinstance(feature.value, float)):
        return feature.value
    return value_text(feature)


def _at(record: Any, place: str) -> Any:
    return reduce(lambda found, name: found and getattr(found, name), place.split("."), record)
