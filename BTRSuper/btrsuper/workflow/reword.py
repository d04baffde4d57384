"""An output folder's Findings, worded again by a language model."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from btrsuper.errors import Code, InputError
from btrsuper.files import locked
from btrsuper.language.llm.client import Server
from btrsuper.language.llm.drafting import Draft, draft_with_llm, style_sample
from btrsuper.language.parsing import read_reports
from btrsuper.language.wording import findings_text, with_draft, with_llm
from btrsuper.outputs.folder import open_folder
from btrsuper.outputs.writing import write_documents
from btrsuper.workflow.redraft import redraft
from btrsuper.workflow.updating import without_llm


def reword(folder: str | PathLike[str], server: Server, examples: Iterable[str] = (), kind: str = "long") -> Draft:
    """As `draft_with_llm`, for the result in an output folder; findings.txt and report.html get the draft."""
    found = open_folder(Path(folder).expanduser())
    result = redraft(found.path) if found.mask_corrected else found.current_result()
    if result.wording and result.wording.author == "reader":
        cause = f"{found.path} holds Findings that a reader has edited"
        raise InputError(
            cause, "drop the LLM, or discard them with `btrsuper redraft --discard-text`", Code.READERS_WORK
        )
    result = with_draft(result)
    draft = draft_with_llm(result, server, examples, kind)  # without the lock, as it may take minutes

    with locked(found.path):
        now = open_folder(found.path)
        current = without_llm(now.current_result())
        if current != result:
            notice = "The model's draft was not used: the result was edited while it was being worded."
            return Draft(findings_text(current), "built-in", notice)
        write_documents(now, with_llm(result, draft.text, server.model) if draft.source == "llm" else result)
    return draft


def read_examples(path: Path) -> list[str]:
    """A user's reports, as examples of their style."""
    reports = [one if isinstance(one, str) else " ".join(one.values()) for one in read_reports(path).values()]
    if not any(map(style_sample, reports)):
        raise InputError(f"{path} has no sentence that can serve as an example; give English tumour reports.")
    return reports
