"""The layouts of nnU-Net and the Medical Segmentation Decathlon, whose dataset.json names channels and labels."""

import json
import re
from pathlib import Path
from typing import Any

from btrsuper.errors import InputError
from btrsuper.formats.recognition import role_named
from btrsuper.formats.text import read_text
from btrsuper.schema.terms import SCANS, Scan, Sequence

NNUNET_CHANNEL = re.compile(r"(.+)_(\d{4})\.(nii|nii\.gz|nrrd|nhdr|mha)", re.IGNORECASE)
NNUNET_ORDER = (Sequence.T1, Sequence.T1C, Sequence.T2, Sequence.FLAIR)  # of nnU-Net's BraTS conversion
DECATHLON_FILE = re.compile(r"brats_\d+\.nii(\.gz)?", re.IGNORECASE)
DECATHLON_ORDER = (Sequence.FLAIR, Sequence.T1, Sequence.T1C, Sequence.T2)


def data_set_table(image: Path, *keys: str) -> tuple[Path, dict[str, Any]] | None:
    """The first of these tables in a dataset.json beside the image or one folder up."""
    for path in (folder / "dataset.json" for folder in image.absolute().parents[:2]):
        if path.is_file():
            text = read_text(path)
            try:
                content = json.loads(text)
                if table := next((dict(content[key].items()) for key in keys if content.get(key)), None):
                    return path, table
            except json.JSONDecodeError as error:
                raise InputError(f"{path} is not valid JSON ({error}); repair or remove it.") from error
            except (ValueError, AttributeError) as error:
                raise InputError(f"{path} has no readable table of {keys[0]}; correct or remove it.") from error
    return None


def channel_roles(image: Path, otherwise: tuple[Scan, ...]) -> dict[int, Scan]:
    if not (found := data_set_table(image, "channel_names", "modality")):
        return dict(enumerate(otherwise))
    roles = {key: role_named(str(name)) for key, name in found[1].items()}
    return {int(key): SCANS[role] for key, role in roles.items() if key.isdecimal() and role in SCANS}
