"""The studies under the roots, and what there is to learn from each."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from btrsuper.errors import InputError
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.text import read_text
from btrsuper.language.parsing import Cues, read_cues
from btrsuper.training.bounds import Drawn

REPORT, COLLECTION = "report.txt", "collection.json"


class Collection(BaseModel):
    """How a root's masks were drawn, and how often each of its studies is shown. `drawn` of None asks the mask."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    drawn: Drawn | None = None
    margin_mm: float = Field(default=0, ge=0, le=10)
    weight: float = Field(default=1, gt=0)

    @property
    def stated(self) -> list[tuple[str, object]]:
        """The settings that differ from the defaults."""
        return list(self.model_dump(mode="json", exclude_defaults=True).items())


@dataclass(frozen=True)
class Example:
    """A study folder, with its mask, its report, both or neither."""

    folder: Path
    mask: Path | None
    cues: Cues | None
    collection: Collection = field(default_factory=Collection)


def find_examples(roots: Iterable[Path], cues: Mapping[str, Cues] | None = None) -> list[Example]:
    """Every folder directly under the roots. Its report is the one that `cues` has under its name, or its REPORT."""
    examples = []
    for root in roots:
        folders = sorted(path for path in root.glob("*") if path.is_dir() and not path.name.startswith("."))
        if not folders:
            raise InputError(f"{root} has no study folder; put each study, with its mask or report, in a folder.")
        collection = _read_collection(root / COLLECTION)
        for folder in folders:
            own = (cues or {}).get(folder.name)
            if own is None and (folder / REPORT).is_file():
                [own] = read_cues(folder / REPORT).values()
            examples.append(Example(folder, find_image(folder, MASK), own, collection))
    names = Counter(example.folder.name for example in examples)
    if repeated := [name for name in cues or {} if names[name] > 1]:
        raise InputError(f"Two studies are named {repeated[0]}, so its report could be either's; rename one.")
    return examples


def _read_collection(path: Path) -> Collection:
    if not path.is_file():
        return Collection()
    try:
        return Collection.model_validate_json(read_text(path))
    except ValidationError as error:
        [first, *_] = error.errors()
        where = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{path} cannot be used ({where}{first['msg']}); correct or remove it.") from error
