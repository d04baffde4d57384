"""case.json: what a case's folder was made from. It is written last, so it also marks the case as finished."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.formats.sources import Channel
from btrsuper.outputs.folder import SEGMENTATION
from btrsuper.schema.migrations import Content
from btrsuper.schema.stored import Stored
from btrsuper.schema.terms import Scan

CASE, FAILURE = "case.json", "failure.txt"
THUMBNAIL, CLINICAL_REPORT = "thumbnail.jpg", "clinical_report.txt"


class Marker(Stored):
    """cohort.json, which says that a folder is a cohort's."""

    UNREADABLE = "was not written by BTRSuper; choose another output folder"


def _without_texts(content: Content) -> Content:
    """Format 1 had a copy of a model's text and the digests of all files, which the output folder now keeps itself.

    Its result lacks each lesion's findings, so the fingerprint goes too, and the case is measured again.
    """
    gone = ("written", "fingerprint", "wording", "llm_model", "llm_findings")
    kept = {key: value for key, value in content.items() if key not in gone}
    return kept | {"segmentation_digest": content.get("written", {}).get(SEGMENTATION)}


class CaseRecord(Stored):
    """Paths are absolute. A DICOM series is named by one of its files."""

    NAME = CASE
    UNREADABLE = "is missing or damaged; run `btrsuper cohort` again"
    MIGRATIONS = (_without_texts,)

    format: int = 2
    case: str
    files: dict[Scan, str]
    channels: dict[Scan, int] = {}  # of the scans that are one volume of a 4D file
    mask: str | None = None
    labels: str | None = None
    fingerprint: str = ""  # of the inputs, the weights and the settings
    libraries: dict[str, str] = {}  # their versions, on the worker that measured it
    wording: str = ""  # the fingerprint of the LLM settings that its Findings were worded with
    segmentation_digest: str | None = None  # of that file as it was written, where the folder does not know it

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
