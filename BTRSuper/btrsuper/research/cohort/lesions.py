"""A result as rows of lesions.csv: one for each lesion, with its own findings."""

from typing import Any

from btrsuper.findings.registry import OF_A_LESION
from btrsuper.findings.values import no_or_yes
from btrsuper.outputs.tables import lesion_rows
from btrsuper.research.cohort.columns import CASE, ESTIMATED, NOTICE, THE_LESION, Column
from btrsuper.research.cohort.features import EDITED_MASK
from btrsuper.schema.result import Result

_COLUMNS = (
    CASE,
    Column("lesion", "Its id in the case, which stays when the mask is corrected", THE_LESION, unit=""),
    Column("leading", "Whether it is the lesion that features.csv describes", THE_LESION, values="no | yes"),
    Column("satellite_of", "The id of the lesion in whose abnormal signal it enhances, if any", THE_LESION, unit=""),
    *(Column.of(finding, THE_LESION) for finding in OF_A_LESION),
    ESTIMATED,
    Column("edited", f"The columns of this row that a reader changed, and `{EDITED_MASK}` if the mask was corrected"),
    NOTICE,
)
COLUMNS = {column.name: column for column in _COLUMNS}


def rows_of(case: str, result: Result) -> list[dict[str, Any]]:
    """None is not assessed."""
    rows: list[dict[str, Any]] = []
    for lesion, row in zip(result.lesions or [], lesion_rows(result), strict=True):
        row |= {"case": case, "leading": no_or_yes(not rows), "satellite_of": lesion.satellite_of}
        if result.provenance.segmentation_edited:
            row["edited"] = f"{row['edited']} {EDITED_MASK}".lstrip()
        rows.append(row | {"notice": result.notice})
    return rows
