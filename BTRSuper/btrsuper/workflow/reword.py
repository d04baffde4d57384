"""An output folder's Findings, worded again by a language model."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.language.llm.client import Server
from btrsuper.language.llm.drafting import Draft, draft_with_llm, style_sample
from btrsuper.language.parsing import read_reports
from btrsuper.language.rewording import document_with, page_with
from btrsuper.outputs import folder as documents


def reword(folder: str | PathLike[str], server: Server, examples: Iterable[str] = (), kind: str = "long") -> Draft:
    """As `draft_with_llm`, for the result in an output folder; findings.txt and report.html get the draft."""
    folder = Path(folder)
    result = documents.redraft(folder, {})  # which refuses a folder with a reader's typing
    draft = draft_with_llm(result, server, examples, kind)
    if draft.source == "llm":
        page = page_with((folder / documents.REPORT).read_text(encoding="utf-8"), draft.text)
        with staged(folder) as scratch:
            (scratch / documents.FINDINGS).write_text(document_with(result, draft.text), encoding="utf-8")
            (scratch / documents.REPORT).write_text(page, encoding="utf-8")
    return draft


def read_examples(path: Path) -> list[str]:
    """A user's reports, as examples of their style."""
    reports = [one if isinstance(one, str) else " ".join(one.values()) for one in read_reports(path).values()]
    if not any(map(style_sample, reports)):
        raise InputError(f"{path} has no sentence that can serve as an example; give English tumour reports.")
    return reports
