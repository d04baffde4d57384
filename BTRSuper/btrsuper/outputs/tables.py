"""The VASARI table, the lesions and the 22 features of the BTReport paper's Table 1, as rows and as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import Any, TextIO

from btrsuper.findings.declaration import Finding
from btrsuper.findings.registry import BEYOND_VASARI, BY_KEY, OF_A_LESION, VASARI
from btrsuper.findings.subject import Subject
from btrsuper.language.document import SYNTHETIC, identification
from btrsuper.schema.finding import Feature, FeatureValue, not_assessed
from btrsuper.schema.quality import Aspect
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Status

EXTRA_AXIAL = "The dominant mass looks extra-axial. VASARI is made for gliomas and may not apply to it."

_UNITS = {"ml": " mL", "mm": " mm", "mm2": " sq mm", "percent": "%"}
# A spreadsheet that expects another separator starts a new cell after a semicolon, a tab or a line break.
_FORMULA = re.compile(r'(^|[;\t\n])(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
_IN_THE_PAPER = ("F7", "F5", "F14", "F20", "F1", "F19", "F2", "F4", "F11", "F24", "F9", "F21", "F3", "F15", "F23")
FROM_VASARI = {BY_KEY[key].name: key for key in _IN_THE_PAPER}
LESION_COLUMNS = ("lesion", *(finding.name for finding in OF_A_LESION), "estimated", "edited")


def btreport_features(result: Result) -> dict[str, Feature]:
    """Table 1 of the BTReport paper. Its shift is the 3D maximum, not the headline."""
    features, measured = (_beyond_vasari(one) for one in (result, result.automatic or result))
    for name, feature in features.items():
        if feature.value not in (None, measured[name].value):
            features[name] = Feature(value=feature.value, status=Status.EDITED)
    level, shift = features.pop("level_of_max_shift"), features.pop("max_shift")
    return {
        **features,
        **{name: result.vasari[key] for name, key in FROM_VASARI.items()},
        "level_of_max_shift": level,
        "max_shift": shift,
        **{BY_KEY[key].name: BY_KEY[key].of(Subject(result)) for key in ("asymmetric", "enlarged")},
    }


def _beyond_vasari(result: Result) -> dict[str, Feature]:
    def feature(value: FeatureValue, reason: str | None, rests_on: Aspect = Aspect.OUTLINE) -> Feature:
        if value is None:
            return not_assessed(reason)
        doubt = result.doubt_about(rests_on)
        return Feature(value=value, status=Status.ESTIMATED if doubt else Status.MEASURED, reason=doubt)

    lesions, limit, midline = result.lesions, result.provenance.why_limited, result.midline
    sizes = [size for lesion in lesions or [] if (size := lesion.size_mm)]
    sizes_cm = [f"{size.ap / 10:.1f} x {size.tv / 10:.1f} x {size.cc / 10:.1f}" for size in sizes]
    all_sized = lesions is not None and len(sizes) == len(lesions)
    peak = midline.maximum
    no_peak = "the reader has changed the shift" if midline.status is Status.EDITED else midline.reason
    return {
        "total_volume_ml": feature(result.volumes_ml.whole, limit),
        "lesion_sizes_cm": feature(sizes_cm if all_sized else None, result.registration.reason or limit),
        "number_of_lesions": feature(None if lesions is None else len(lesions), limit),
        "level_of_max_shift": feature(peak.level if peak else None, no_peak, Aspect.SHIFT),
        "max_shift": feature(f"{peak.shift_mm} mm {peak.direction}" if peak else None, no_peak, Aspect.SHIFT),
    }


def value_text(feature: Feature) -> str:
    value = feature.value
    if value is None:
        return ""
    if isinstance(value, list):
        return "; ".join(value)
    return value if isinstance(value, str) else f"{value:g}"


def _measurement_text(name: str, value: float) -> str:
    """The unit moves from the name to the number: overlap_ml 0.863 reads "overlap 0.86 mL"."""
    *words, last = name.split("_")
    number = f"{round(value, 2 if abs(value) < 1 else 1):g}"
    return f"{' '.join(words)} {number}{_UNITS[last]}" if last in _UNITS else f"{' '.join([*words, last])} {number}"


def finding_row(finding: Finding, subject: Subject) -> dict[str, str]:
    feature = finding.of(subject)
    notes = [feature.reason]
    if finding.key == "F1" and not subject.index and subject.result.looks_extra_axial:
        notes.append(EXTRA_AXIAL)
    if feature.status is Status.EDITED:
        notes.append(f"automatic: {value_text(finding.of(subject.automatic)) or Status.NOT_ASSESSED}")
    return {
        "feature": finding.key,
        "name": finding.heading,
        "value": value_text(feature),
        "status": feature.status.value,
        "measurements": "; ".join(starmap(_measurement_text, feature.measurements.items())),
        "point_ras_mm": f"({', '.join(map(str, feature.point))})" if feature.point else "",
        "note": "; ".join(note for note in notes if note),
    }


def vasari_rows(result: Result) -> list[dict[str, str]]:
    return [finding_row(finding, Subject(result)) for finding in VASARI]


def further_rows(result: Result) -> list[dict[str, str]]:
    """What has a value and no other place on the page: findings beyond VASARI, and the reader's on other lesions."""
    rows = []
    for subject in (Subject(result), *Subject.lesions(result)):
        for finding in (*VASARI, *BEYOND_VASARI):
            feature = subject.features.get(finding.key)
            if feature is None or feature.value is None:
                continue
            in_the_table = finding.in_vasari and feature == result.vasari[finding.key] and not subject.index
            own_place = finding.in_vasari or finding.read is not None
            if not in_the_table and (not own_place or (feature.given is not None and subject.index is not None)):
                rows.append(
                    {"of": "study" if subject.index is None else f"lesion {subject.lesion.id}"}
                    | finding_row(finding, subject)
                )
    return rows


def lesion_rows(result: Result) -> list[dict[str, Any]]:
    """A row of LESION_COLUMNS for each lesion, with its own findings. Numbers are numbers, and None is not assessed."""
    rows = []
    for subject in Subject.lesions(result):
        features = {finding.name: finding.of(subject) for finding in OF_A_LESION}
        row: dict[str, Any] = {"lesion": subject.lesion.id} | {name: cell(one) for name, one in features.items()}
        for status in (Status.ESTIMATED, Status.EDITED):
            row[status.value] = " ".join(name for name, feature in features.items() if feature.status is status)
        rows.append(row)
    return rows


def cell(feature: Feature) -> str | float | None:
    return value_text(feature) if isinstance(feature.value, list) else feature.value


def feature_rows(result: Result) -> list[dict[str, str]]:
    return [
        {"feature": name, "value": value_text(feature), "status": feature.status.value, "note": feature.reason or ""}
        for name, feature in btreport_features(result).items()
    ]


def as_csv(rows: Sequence[Mapping[str, Any]], result: Result, columns: Iterable[str] | None = None) -> str:
    """Every row names the study and carries the notice, so that neither is lost when rows are pasted elsewhere."""
    known = identification(result)
    about = {
        title.lower().replace(" ", "_"): known.get(title, "") for title in ("Patient", "Study", "Study date", "Series")
    }
    about["notice"] = f"{SYNTHETIC} {result.notice}" if result.provenance.synthetic else result.notice
    table, text = [{**row, **about} for row in rows], io.StringIO()
    write_csv(text, [*(columns or rows[0]), *about], table)
    return text.getvalue()


def write_csv(file: TextIO, columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Row by row. Numbers stay numbers, None is an empty cell, and no text can run as a formula."""
    columns, writer = list(columns), csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(name)) for name in columns] for row in rows)


def _inert(cell: Any) -> Any:
    return _FORMULA.sub(r"\1'", re.sub(r"\r\n?", "\n", cell)) if isinstance(cell, str) else cell
