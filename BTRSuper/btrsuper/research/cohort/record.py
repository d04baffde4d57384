"""case.json: what a case's folder was made from. It is written last, so it also marks the case as finished."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.formats.sources import Channel
from btrsuper.schema.stored import Stored
from btrsuper.schema.terms import Scan

CASE, FAILURE = "case.json", "failure.txt"
THUMBNAIL, CLINICAL_REPORT = "thumbnail.jpg", "clinical_report.txt"


class CaseRecord(Stored):
    """Paths are absolute. A DICOM series is named by one of its files."""

    NAME = CASE
    UNREADABLE = "is missing or damaged; run `btrsuper cohort` again"

    case: str
    files: dict[Scan, str]
    channels: dict[Scan, int] = {}  # of the scans that are one volume of a 4D file
    mask: str | None = None
    labels: str | None = None
    fingerprint: str = ""  # of the inputs, the weights and the settings
    written: dict[str, str] = {}  # digests of the files that a reader could edit in place
    wording: str = ""  # the fingerprint of the LLM settings that `llm_findings` was drafted with
    llm_model: str = ""
    llm_findings: str = ""

    @property
    def images(self) -> dict[Scan, Path | Channel]:
        """The inputs, as `read_study` takes them."""
        return {
            scan: Channel(Path(path), self.channels[scan]) if scan in self.channels else Path(path)
            for scan, path in self.files.items()
        }


def finished(out: str | PathLike[str]) -> Iterator[tuple[Path, CaseRecord]]:
    """The folder and record of each finished case in a cohort's output, in order of name."""
    if not Path(out).is_dir():
        raise InputError(f"{out} is not a folder; give the output folder of `btrsuper cohort`.")
    for folder in sorted(Path(out).iterdir()):
        if not folder.name.startswith(".") and (folder / CASE).is_file() and not (folder / FAILURE).exists():
            yield folder, CaseRecord.load(folder)
