"""case.json: what a case's folder was made from. It is written last, so it also marks the case as finished."""

import json
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.files import staged
from btrsuper.imaging.sources import Channel
from btrsuper.result import Record
from btrsuper.vocabulary import Scan

FORMAT = 1
CASE, FAILURE = "case.json", "failure.txt"
THUMBNAIL, CLINICAL_REPORT = "thumbnail.jpg", "clinical_report.txt"


class CaseRecord(Record):
    """Paths are absolute. A DICOM series is named by one of its files."""

    format: int = FORMAT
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

    def save(self, folder: Path) -> None:
        with staged(folder) as scratch:
            (scratch / CASE).write_text(json.dumps(self.model_dump(), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "CaseRecord":
        path = Path(folder) / CASE
        try:
            content = json.loads(path.read_bytes())
            if content["format"] <= FORMAT:
                return cls.model_validate(content)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path} is missing or damaged; run `btrsuper cohort` again.") from error
        raise InputError(f"{path} was written by a newer BTRSuper; upgrade to open it.")


def finished(out: str | PathLike[str]) -> Iterator[tuple[Path, CaseRecord]]:
    """The folder and record of each finished case in a cohort's output, in order of name."""
    if not Path(out).is_dir():
        raise InputError(f"{out} is not a folder; give the output folder of `btrsuper cohort`.")
    for folder in sorted(Path(out).iterdir()):
        if not folder.name.startswith(".") and (folder / CASE).is_file() and not (folder / FAILURE).exists():
            yield folder, CaseRecord.load(folder)
