"""Other words in place of the built-in Findings: a reader's, or a language model's."""

import html
import re

from btrsuper.language.drafting import draft_findings, findings_document
from btrsuper.schema.result import Result

_FINDINGS_BLOCK = re.compile(r'(?<=<div class="findings">).*?(?=</div>)', re.DOTALL)


def document_with(result: Result, text: str) -> str:
    """findings.txt with these Findings."""
    header, found, footer = findings_document(result).rpartition(str(draft_findings(result)))
    assert found, "findings.txt holds the draft"
    return header + text + footer


def page_with(page: str, text: str, note_html: str = "") -> str:
    """report.html with these Findings."""
    block = f'{note_html}<p style="white-space: pre-wrap">{html.escape(text)}</p>'
    page, count = _FINDINGS_BLOCK.subn(lambda _: block, page)
    assert count == 1, "report.html has one block of findings"
    return page
