"""A result as one row of features.csv. Nothing in it but the case's id could name a patient."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from btrsuper.findings.declaration import Finding, Scope
from btrsuper.findings.registry import BY_KEY, FINDINGS
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import no_or_yes
from btrsuper.outputs.tables import FROM_VASARI, btreport_features, cell
from btrsuper.research.cohort.columns import ALL_LESIONS, CASE, ESTIMATED, LEADING, NOTICE, STUDY, Column
from btrsuper.schema.lesion import Volumes
from btrsuper.schema.quality import Aspect
from btrsuper.schema.result import Result, Ventricles
from btrsuper.schema.terms import Detail, Direction, Status

OLDEST = 90  # greater ages are rare enough to identify someone
EDITED_MASK, EDITED_TEXT = "segmentation", "text"  # beside the keys of overrides, in the column `edited`

# A lesion's volumes are here the study's totals, by the finding's key. The whole is the paper's total_volume_ml.
_TOTALS = {f"{part}_ml": part for part in Volumes.model_fields if f"{part}_ml" in BY_KEY}
_FINDINGS = [finding for finding in FINDINGS if finding.key != "whole_ml"]

# What is no declared finding, by its place in a Result.
_PLACES = {
    "midline.maximum.shift_mm": Column("max_shift_mm", "The largest shift anywhere along the midline", unit="mm"),
    "midline.mean_mm": Column("mean_shift_mm", "The mean of each axial slice's largest shift", unit="mm"),
    "midline.median_mm": Column("median_shift_mm", "The median of each axial slice's largest shift", unit="mm"),
    "midline.p95_mm": Column("p95_shift_mm", "The 95th percentile of each axial slice's largest shift", unit="mm"),
    "ventricles.left_ml": Column("left_ventricle_ml", "Volume of the left lateral ventricle", unit="mL"),
    "ventricles.right_ml": Column("right_ventricle_ml", "Volume of the right lateral ventricle", unit="mL"),
    "midline.maximum.direction": Column(
        "max_shift_direction", "Direction of the largest shift", values=" | ".join(Direction)
    ),
}
_DERIVED = (
    Column("total_volume_ml", "Volume of the whole abnormality: core and oedema", ALL_LESIONS, unit="mL"),
    Column("lesion_sizes_cm", "AP x TV x CC of each lesion in cm, joined by semicolons", ALL_LESIONS),
    Column("number_of_lesions", "Number of lesions, each of which has a row in lesions.csv", ALL_LESIONS, unit=""),
    Column("level_of_max_shift", "The structure at which the shift is largest"),
    Column("max_shift", "max_shift_mm and max_shift_direction in words"),
    Column(
        "effaced_ventricles",
        "The ventricles of which a part is effaced. Several values are joined by semicolons",
        values="none | left | right | fourth",
    ),
)
_PATIENT = (
    Column("age", f"Age as given. Any over {OLDEST} is written as {OLDEST}", unit="years"),
    Column("sex", "Sex as given"),
    Column("idh", "IDH status as given"),
    Column("mgmt", "MGMT status as given"),
)
_BOOKKEEPING = (
    Column("segmentation", "Where the segmentation came from, before any correction", values="model | mask | none"),
    Column("sequences", "The scans that were used"),
    ESTIMATED,
    Column("edited", f"What a reader changed: the keys of overrides, `{EDITED_MASK}` and `{EDITED_TEXT}`"),
    Column("review", "Whether a person should look at the case before its row is used", values="no | yes"),
    Column("reviewed", "Whether one has marked it as reviewed", values="no | yes"),
    Column("expected_dice", "The Dice that the bundled model's outline is expected to reach", unit=""),
    Column("warnings", "The reasons for that look, and what limits the row"),
    NOTICE,
    Column("version", "The version of BTRSuper that measured it"),
    Column("weights_digest", "SHA-256 of the model's weights. Empty for a given mask"),
)

PAPER = (
    *("total_volume_ml", "lesion_sizes_cm", "number_of_lesions", *FROM_VASARI),
    *("level_of_max_shift", "max_shift", "asymmetric_ventricles", "enlarged_ventricles"),
)
# Programs take these as a range, so their order is fixed. Any other finding comes after them.
_NEXT = (
    *("core_ml", "enhancing_ml", "necrosis_ml", "edema_ml"),
    *("shift_mm", "max_shift_mm", "mean_shift_mm", "median_shift_mm", "p95_shift_mm"),
    *("left_ventricle_ml", "right_ventricle_ml", "shift_direction", "max_shift_direction", "effaced_ventricles"),
    *("lesion_ap_mm", "lesion_tv_mm", "lesion_cc_mm", "proportion_non_enhancing", "cysts", "t1_flair_ratio"),
    *("enhancing_margin", "non_enhancing_margin", "non_enhancing_crosses_midline"),
    *("longest_diameter_mm", "perpendicular_diameter_mm"),
)


def _about(finding: Finding) -> str:
    if finding.scope is Scope.STUDY:
        return STUDY
    return ALL_LESIONS if finding.pool or finding.key in _TOTALS else LEADING


def _columns() -> dict[str, Column]:
    declared = [Column.of(finding, _about(finding)) for finding in _FINDINGS]
    every = {
        column.name: column for column in (CASE, *declared, *_PLACES.values(), *_DERIVED, *_PATIENT, *_BOOKKEEPING)
    }
    return {name: every[name] for name in (CASE.name, *PAPER, *_NEXT)} | every


COLUMNS = _columns()
BOOKKEEPING = tuple(column.name for column in _BOOKKEEPING)


def feature_row(case: str, result: Result) -> dict[str, Any]:
    """None is not assessed."""
    features = btreport_features(result)
    features |= {finding.name: finding.of(Subject(result)) for finding in _FINDINGS if finding.key not in _TOTALS}
    estimated = {name for name, feature in features.items() if feature.status is Status.ESTIMATED}
    if result.doubt_about(Aspect.OUTLINE):
        estimated |= {BY_KEY[key].name for key in _TOTALS}
    for aspect, part in ((Aspect.SHIFT, "midline."), (Aspect.VENTRICLES, "ventricles.")):
        if result.doubt_about(aspect):
            estimated |= {column.name for place, column in _PLACES.items() if place.startswith(part)}
    if "effaced_parts" in estimated:
        estimated.add("effaced_ventricles")
    provenance, patient, quality = result.provenance, result.patient, result.quality
    row = {
        "case": case,
        **{name: cell(feature) for name, feature in features.items()},
        **{BY_KEY[key].name: getattr(result.volumes_ml, part) for key, part in _TOTALS.items()},
        **{column.name: _at(result, place) for place, column in _PLACES.items()},
        "effaced_ventricles": _effaced(result.ventricles),
        **{column.name: getattr(patient, column.name) for column in _PATIENT},
        "age": None if patient.age is None else min(patient.age, OLDEST),
        "segmentation": "none" if provenance.detail is Detail.NONE else provenance.segmentation,
        "sequences": " ".join(provenance.series),
        "estimated": " ".join(name for name in COLUMNS if name in estimated),
        "edited": " ".join(_edits(result)),
        "review": no_or_yes(quality.review) if quality else None,
        "reviewed": no_or_yes(quality.reviewed) if quality else None,
        "expected_dice": quality and quality.expected_dice,
        "warnings": "; ".join(_warnings(result)),
        "notice": result.notice,
        "version": provenance.version,
        "weights_digest": provenance.weights_digest,
    }
    return {name: row[name] for name in COLUMNS}


def _edits(result: Result) -> Iterator[str]:
    yield from result.overrides
    if result.provenance.segmentation_edited:
        yield EDITED_MASK
    if result.wording and result.wording.author == "reader":
        yield EDITED_TEXT


def _warnings(result: Result) -> Iterator[str]:
    provenance = result.provenance
    if result.quality:
        yield from (reason.removesuffix(".") for reason in result.quality.reasons)
    reasons = [result.registration.reason, provenance.why_limited, result.midline.why_not_assessed]
    yield from dict.fromkeys(filter(None, reasons))
    yield from (f"{scan.title_case} covers {share:.0%} of the brain" for scan, share in provenance.partial.items())
    doubts = {
        "no lesion found": result.lesions == [],
        "looks extra-axial": result.looks_extra_axial,
        "synthetic study": provenance.synthetic,
        f"the edit of {', '.join(result.set_aside)} no longer applies": result.set_aside,
        "a measurement has changed under the reader's text": result.wording and result.wording.conflicts,
    }
    yield from (doubt for doubt, holds in doubts.items() if holds)


def _effaced(ventricles: Ventricles) -> str | None:
    states = [*((one.side.value, one.effaced) for one in ventricles.horns), ("fourth", ventricles.fourth_effaced)]
    if all(effaced is None for _, effaced in states):
        return None
    return "; ".join(sorted({name for name, effaced in states if effaced})) or "none"


def _at(record: Any, place: str) -> Any:
    return reduce(lambda found, name: found and getattr(found, name), place.split("."), record)
