"""The VASARI table and the 22 features of the BTReport paper's Table 1, as rows and as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from itertools import starmap
from typing import Any, TextIO

from btrsuper.language.drafting import SYNTHETIC, identification
from btrsuper.schema.result import Feature, Result
from btrsuper.schema.terms import Status
from btrsuper.schema.vasari import FEATURES, NO, YES

EXTRA_AXIAL = "The dominant mass looks extra-axial. VASARI is made for gliomas and may not apply to it."

_UNITS = {"ml": " mL", "mm": " mm", "mm2": " sq mm", "percent": "%"}
# A spreadsheet that expects another separator starts a new cell after a semicolon, a tab or a line break.
_FORMULA = re.compile(r'(^|[;\t\n])(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
FROM_VASARI = {
    "proportion_necrosis": "F7",
    "proportion_enhancing": "F5",
    "proportion_edema": "F14",
    "cortical_involvement": "F20",
    "tumour_location": "F1",
    "ventricular_invasion": "F19",
    "side_of_epicentre": "F2",
    "enhancement_quality": "F4",
    "enhancement_thickness": "F11",
    "satellites": "F24",
    "multifocal_or_multicentric": "F9",
    "deep_white_matter_invasion": "F21",
    "eloquent_brain": "F3",
    "edema_crosses_midline": "F15",
    "enhancing_crosses_midline": "F23",
}


def btreport_features(result: Result) -> dict[str, Feature]:
    """Table 1 of the BTReport paper. Its shift is the 3D maximum, not the headline."""

    def feature(value: Any, reason: str | None = None, status: Status = Status.MEASURED) -> Feature:
        if value is None:
            return Feature(status=Status.NOT_ASSESSED, reason=reason)
        return Feature(value=(YES if value else NO) if isinstance(value, bool) else value, status=status)

    peak, ventricles = result.midline.maximum, result.ventricles
    lesions, limit = result.lesions, result.provenance.why_limited
    sizes = [size for lesion in lesions or [] if (size := lesion.size_mm)]
    sizes_cm = [f"{size.ap / 10:.1f} x {size.tv / 10:.1f} x {size.cc / 10:.1f}" for size in sizes]
    return {
        "total_volume_ml": feature(result.volumes_ml.whole, limit),
        "lesion_sizes_cm": feature(
            sizes_cm if lesions is not None and len(sizes) == len(lesions) else None,
            result.registration.reason or limit,
        ),
        "number_of_lesions": feature(None if lesions is None else len(lesions), limit),
        **{name: result.vasari[key] for name, key in FROM_VASARI.items()},
        "level_of_max_shift": feature(peak and peak.level, result.midline.reason),
        "max_shift": feature(peak and f"{peak.shift_mm} mm {peak.direction}", result.midline.reason),
        **{
            f"{key}_ventricles": feature(
                getattr(ventricles, key),
                ventricles.reason,
                Status.EDITED if key in result.overrides else Status.MEASURED,
            )
            for key in ("asymmetric", "enlarged")
        },
    }


def value_text(feature: Feature) -> str:
    value = feature.value
    return (
        ""
        if value is None
        else "; ".join(value)
        if isinstance(value, list)
        else value
        if isinstance(value, str)
        else f"{value:g}"
    )


def _measurement_text(name: str, value: float) -> str:
    """The unit moves from the name to the number: overlap_ml 0.863 reads "overlap 0.86 mL"."""
    *words, last = name.split("_")
    number = f"{round(value, 2 if abs(value) < 1 else 1):g}"
    return f"{' '.join(words)} {number}{_UNITS[last]}" if last in _UNITS else f"{' '.join([*words, last])} {number}"


def vasari_rows(result: Result) -> list[dict[str, str]]:
    rows = []
    for key, feature in result.vasari.items():
        notes = [feature.reason, EXTRA_AXIAL if key == "F1" and result.looks_extra_axial else None]
        if result.automatic and feature.status is Status.EDITED:
            notes.append(f"automatic: {value_text(result.automatic.vasari[key]) or Status.NOT_ASSESSED}")
        rows.append(
            {
                "feature": key,
                "name": FEATURES[key].name + ("" if FEATURES[key].categories else " (mm)"),
                "value": value_text(feature),
                "status": feature.status.value,
                "measurements": "; ".join(starmap(_measurement_text, feature.measurements.items())),
                "point_ras_mm": f"({', '.join(map(str, feature.point))})" if feature.point else "",
                "note": "; ".join(note for note in notes if note),
            }
        )
    return rows


def feature_rows(result: Result) -> list[dict[str, str]]:
    return [
        {"feature": name, "value": value_text(feature), "status": feature.status.value, "note": feature.reason or ""}
        for name, feature in btreport_features(result).items()
    ]


def as_csv(rows: Iterable[Mapping[str, str]], result: Result) -> str:
    """Every row names the study and carries the notice, so that neither is lost when rows are pasted elsewhere."""
    known = identification(result)
    about = {
        title.lower().replace(" ", "_"): known.get(title, "") for title in ("Patient", "Study", "Study date", "Series")
    }
    about["notice"] = f"{SYNTHETIC} {result.notice}" if result.provenance.synthetic else result.notice
    table, text = [{**row, **about} for row in rows], io.StringIO()
    write_csv(text, table[0], table)
    return text.getvalue()


def write_csv(file: TextIO, columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Row by row. Numbers stay numbers, None is an empty cell, and no text can run as a formula."""
    columns, writer = list(columns), csv.writer(file, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(name)) for name in columns] for row in rows)


def _inert(cell: Any) -> Any:
    return _FORMULA.sub(r"\1'", re.sub(r"\r\n?", "\n", cell)) if isinstance(cell, str) else cell
