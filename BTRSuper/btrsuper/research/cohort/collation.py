"""The cohort's own files, streamed from the case folders so that no more than one result is ever in memory."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from btrsuper.files import staged
from btrsuper.language.document import SCOPE
from btrsuper.language.drafting import draft_findings
from btrsuper.language.llm.privacy import masked
from btrsuper.language.parsing.statements import LONGEST_REPORT
from btrsuper.research.cohort import cases, features
from btrsuper.research.cohort.record import CLINICAL_REPORT, CaseRecord
from btrsuper.research.pages import write_page, write_table
from btrsuper.schema.result import NOTICE, Result

FORMAT = 1
_DRAFTS = ("findings", "llm_findings", "llm_model")


def collate(out: Path, names: Sequence[str], failed: Mapping[str, str]) -> None:
    """`failed` gives the step at which each failed case stopped."""

    def rows() -> Iterator[dict[str, Any]]:
        return (features.feature_row(name, Result.load(out / name)) for name in names)

    reported = [name for name in names if (out / name / CLINICAL_REPORT).is_file()]
    with staged(out, obsolete=[] if reported else [cases.CLINICAL_REPORTS]) as scratch:
        write_table(scratch / cases.FEATURES, features.COLUMNS, rows())
        failures = [{"case": name, "step": step} for name, step in sorted(failed.items())]
        write_table(scratch / cases.FAILURES, ("case", "step"), failures)
        with (scratch / cases.DATASET).open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{json.dumps(_entry(out / name))}\n" for name in names)
        (scratch / cases.DATASET_CARD).write_text(_card(), encoding="utf-8")
        write_page(scratch / cases.INDEX, "cohort.html", rows=rows(), count=len(names), failures=failures, scope=SCOPE)
        if reported:
            _write_reports(scratch / cases.CLINICAL_REPORTS, out, reported)


def _entry(folder: Path) -> dict[str, Any]:
    result, record = Result.load(folder), CaseRecord.load(folder)
    worded = record.llm_findings and not result.overrides  # it was checked against the result as it was then
    return {
        "format": FORMAT,
        **features.feature_row(folder.name, result),
        "findings": str(draft_findings(result)),
        "llm_findings": record.llm_findings if worded else None,
        "llm_model": record.llm_model if worded else None,
    }


def _card() -> str:
    """It gives `datasets` the type of a column that is empty in the first few thousand rows."""
    types = {"format": "int64"}
    types |= {name: "float64" if name in features.NUMERIC else "string" for name in (*features.COLUMNS, *_DRAFTS)}
    lines = ["---", "configs:", "- config_name: default", f"  data_files: {cases.DATASET}", "dataset_info:"]
    lines += ["  features:", *(f"  - {{name: {name}, dtype: {kind}}}" for name, kind in types.items()), "---"]
    return "\n".join([*lines, "", f"Features and Findings by BTRSuper. Each is an {NOTICE}. {SCOPE}", ""])


def _write_reports(path: Path, out: Path, names: list[str]) -> None:
    """As {id: text}, the references that `btrsuper score` takes."""
    with path.open("w", encoding="utf-8") as file:
        for index, name in enumerate(names):
            text = masked((out / name / CLINICAL_REPORT).read_text(encoding="utf-8")[:LONGEST_REPORT])
            file.write(f"{',' if index else '{'}\n {json.dumps(name)}: {json.dumps(text)}")
        file.write("\n}\n")
