"""What BTRSuper wrote into an output folder, by which it knows what someone else has changed there."""

import html
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from btrsuper.schema.report import Line
from btrsuper.schema.stored import Record, Stored
from btrsuper.schema.terms import Scan

TEXT_EDITED = "<p><i>Text edited by the reader.</i></p>"


class Recipe(Record):
    """How to read the same scans again. Paths are absolute and percent-encoded, as a name need not be valid text."""

    study: str | None = None
    scans: dict[Scan, str] = {}
    weights: str | None = None
    mirror: bool = False

    @staticmethod
    def encoded(path: Path) -> str:
        return quote(os.fsencode(path.absolute()), safe="/\\: ")

    @staticmethod
    def path(encoded: str) -> Path:
        return Path(os.fsdecode(unquote_to_bytes(encoded)))


class Manifest(Stored):
    NAME = ".btrsuper.json"
    UNREADABLE = "is damaged; delete it"

    digests: dict[str, str]  # of the files as they were written
    labels_digest: str | None  # of the segmentation's voxels, which saving it again does not change
    header: list[str]  # of findings.txt
    text: str  # its Findings
    draft: list[Line]  # the built-in ones
    result: dict[str, Any]  # a second copy, so that no edit is lost with a damaged result.json
    recipe: Recipe | None = None


def findings_on_page(page: str) -> tuple[str, str] | None:
    """Who worded the Findings of a report.html, and their text. The page stands in for a manifest that is missing."""
    if not (block := re.search(r'<div class="findings">(.*?)</div>', page, re.DOTALL)):
        return None
    if reworded := re.search(r'<p style="white-space: pre-wrap">(.*)</p>', block[1], re.DOTALL):
        return "reader" if TEXT_EDITED in block[1] else "llm", html.unescape(reworded[1]).strip()
    paragraphs = re.findall(r"(?:<h3>(.*?)</h3>\s*)?<p>(.*?)</p>", block[1], re.DOTALL)
    texts = [(f"{title}:\n" if title else "") + re.sub(r"<[^>]*>", "", words).strip() for title, words in paragraphs]
    return "built-in", html.unescape("\n\n".join(texts))
