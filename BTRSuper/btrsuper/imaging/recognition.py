"""Which file in a study folder is which sequence."""

import re
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.imaging.reading import IMAGE_SUFFIXES
from btrsuper.vocabulary import Sequence

MASK = "mask"
_CONTRAST = "(c|ce|gd|gad|gado|km|post|contrast|postcontrast)"

# The first pattern that matches whole words of the name decides, so "t2_flair" is FLAIR and "t1_mask" a mask.
_ROLES: tuple[tuple[str, str | None], ...] = (
    (r"brain ?mask|bet mask", None),
    (r"seg|segmentation|mask|labels?|dseg", MASK),
    (r"t1w? flair", None),  # T1-weighted, though named like the T2-weighted FLAIR
    (r"(t2w?)?flair|t2f", Sequence.FLAIR),
    (r"t1w? (.* )?(pre|non?|without) (contrast|gd|gad)", Sequence.T1),
    (rf"t1w?{_CONTRAST}|t1w? (.* )?{_CONTRAST}|{_CONTRAST} ?t1w?|(ce|gd|gad|post) .* t1w?", Sequence.T1C),
    (r"t1[nw]?|t1w?pre", Sequence.T1),
    (r"t2w? ?star", None),
    (r"t2w?", Sequence.T2),
)


def role_of(path: Path) -> str | None:
    """The sequence that a file's name announces, MASK, or None."""
    words = re.sub(r"[^a-z0-9]+", " ", path.name.lower())
    return next((role for pattern, role in _ROLES if re.search(rf"\b(?:{pattern})\b", words)), None)


def find_image(folder: Path, role: str) -> Path | None:
    """The one image in `folder` that has this role. Two candidates are an error, never a guess."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder that holds the study's NIfTI files.")
    images = (path for path in folder.iterdir() if path.name.lower().endswith(IMAGE_SUFFIXES))
    found = sorted(path for path in images if not path.name.startswith(".") and role_of(path) == role)
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise InputError(f"{folder} has {len(found)} candidates for {role} ({names}); choose one with --{role}.")
    return found[0] if found else None
