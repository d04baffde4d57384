"""The cohort's own files, streamed from the case folders so that no more than one result is ever in memory."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from btrsuper.errors import InputError
from btrsuper.files import file_digest, locked, staged
from btrsuper.language.document import SCOPE
from btrsuper.language.drafting import draft_findings
from btrsuper.language.llm.privacy import masked
from btrsuper.language.parsing.statements import LONGEST_REPORT
from btrsuper.outputs.folder import open_folder
from btrsuper.research.cohort import cases, features, lesions
from btrsuper.research.cohort.columns import DICTIONARY_COLUMNS
from btrsuper.research.cohort.methods import Methods
from btrsuper.research.cohort.outcome import Outcome
from btrsuper.research.cohort.record import CLINICAL_REPORT, CaseRecord
from btrsuper.research.pages import write_page, write_table
from btrsuper.schema.quality import Quality
from btrsuper.schema.result import NOTICE

FORMAT = 1  # of the data set's lines
READING = "Writing the tables"
_DRAFTS = ("findings", "llm_findings", "llm_model")
_ON_A_CARD = (
    *("case", "number_of_lesions", "tumour_location", "side_of_epicentre", "total_volume_ml", "shift_mm"),
    *("shift_direction", "segmentation", "edited", "review", "reviewed", "expected_dice", "warnings"),
)
_TABLES = {cases.FEATURES: features.COLUMNS, cases.LESIONS: lesions.COLUMNS}

Entry = dict[str, Any]


def collate(out: Path, names: Iterable[str], failed: Mapping[str, str]) -> list[Outcome]:
    """`failed` gives the step at which each failed case stopped. Returns any cases that can no longer be read.

    Each case is read once, so the files agree with each other even if a reader is at work.
    """
    methods, reported, unread = Methods(), [], []
    with TemporaryFile("w+", encoding="utf-8", dir=out, prefix=".partial-") as spool:
        for name in names:
            try:
                print(json.dumps(_entry(out / name, methods)), file=spool)
            except InputError as error:
                unread.append(Outcome.failure(name, READING, error))
                continue
            if (out / name / CLINICAL_REPORT).is_file():
                reported.append(name)

        def entries() -> Iterator[Entry]:
            spool.seek(0)
            return map(json.loads, spool)

        with staged(out, obsolete=[] if reported else [cases.CLINICAL_REPORTS]) as scratch:
            _write(scratch, entries, methods, {**failed, **{outcome.case: outcome.step for outcome in unread}})
            if reported:
                _write_reports(scratch / cases.CLINICAL_REPORTS, out, reported)
    return unread


def tabled_cases(out: Path) -> tuple[list[str], dict[str, str]]:
    """What `collate` was last given: the finished cases, and the step at which each other one stopped."""
    try:
        with (out / cases.DATASET).open(encoding="utf-8") as lines:
            names = [json.loads(line)["case"] for line in lines]
        with (out / cases.FAILURES).open(encoding="utf-8", newline="") as table:
            return names, {row["case"]: row["step"] for row in csv.DictReader(table)}
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"The tables in {out} are missing or damaged; run `btrsuper cohort` again.") from error


def _entry(path: Path, methods: Methods) -> Entry:
    """A reader's own words stay in the case's folder, as they may name the patient."""
    with locked(path):
        folder, record = open_folder(path), CaseRecord.load(path)
        result = folder.current_result()
    row = features.feature_row(path.name, result)
    methods.count(row, record.libraries, bool(folder.recipe and folder.recipe.mirror), result.provenance.synthetic)
    worded = result.wording if result.wording and result.wording.author == "llm" else None
    drafts = (str(draft_findings(result)), worded and worded.text, worded and worded.model)
    return {
        "row": row,
        "priority": (result.quality or Quality.of([], None)).priority,
        "lesions": lesions.rows_of(path.name, result),
        "drafts": dict(zip(_DRAFTS, drafts, strict=True)),
    }


def _write(scratch: Path, entries: Callable[[], Iterator[Entry]], methods: Methods, failed: Mapping[str, str]) -> None:
    write_table(scratch / cases.FEATURES, features.COLUMNS, (entry["row"] for entry in entries()))
    write_table(scratch / cases.LESIONS, lesions.COLUMNS, (row for entry in entries() for row in entry["lesions"]))
    described = (column.described(table) for table, columns in _TABLES.items() for column in columns.values())
    write_table(scratch / cases.DICTIONARY, DICTIONARY_COLUMNS, described)
    failures = [{"case": name, "step": step} for name, step in sorted(failed.items())]
    write_table(scratch / cases.FAILURES, ("case", "step"), failures)

    with (scratch / cases.DATASET).open("w", encoding="utf-8", newline="") as file:
        for entry in entries():
            print(json.dumps({"format": FORMAT, **entry["row"], **entry["drafts"]}), file=file)
    (scratch / cases.DATASET_CARD).write_text(_card(), encoding="utf-8")

    paragraph = methods.paragraph(len(failures))
    digests = [f"SHA-256 of {table}: {file_digest(scratch / table)}" for table in _TABLES]
    (scratch / cases.METHODS).write_text("\n\n".join([paragraph, *digests]) + "\n", encoding="utf-8")
    cards = [{name: entry["row"][name] for name in _ON_A_CARD} | {"priority": entry["priority"]} for entry in entries()]
    rows = sorted(cards, key=lambda card: card["priority"])
    shown = {"count": methods.cases, "failures": failures, "scope": SCOPE, "methods": paragraph}
    write_page(scratch / cases.INDEX, "cohort.html", rows=rows, **shown)


def _card() -> str:
    """It gives `datasets` the type of a column that is empty in the first few thousand rows."""
    types = {"format": "int64"}
    types |= {name: "float64" if column.numeric else "string" for name, column in features.COLUMNS.items()}
    types |= dict.fromkeys(_DRAFTS, "string")
    lines = ["---", "configs:", "- config_name: default", f"  data_files: {cases.DATASET}", "dataset_info:"]
    lines += ["  features:", *(f"  - {{name: {name}, dtype: {kind}}}" for name, kind in types.items()), "---"]
    about = f"Features and Findings by BTRSuper. Each is an {NOTICE}. {SCOPE} {cases.DICTIONARY} explains the columns."
    return "\n".join([*lines, "", about, ""])


def _write_reports(path: Path, out: Path, names: list[str]) -> None:
    """As {id: text}, the references that `btrsuper score` takes."""
    with path.open("w", encoding="utf-8") as file:
        for index, name in enumerate(names):
            text = masked((out / name / CLINICAL_REPORT).read_text(encoding="utf-8")[:LONGEST_REPORT])
            file.write(f"{',' if index else '{'}\n {json.dumps(name)}: {json.dumps(text)}")
        file.write("\n}\n")
