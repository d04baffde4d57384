"""Which sequence a name announces: a file's, a folder's or a DICOM series'."""

import re
from pathlib import Path

from btrsuper.errors import Code, InputError
from btrsuper.formats.sources import is_image
from btrsuper.schema.terms import Modality, Sequence

MASK = "mask"
AFTER_CONTRAST = _CONTRAST = "(c|ce|gd|gad|gado|gadolinium|km|post|contrast|postcontrast|postgad|postgd)"
_T1 = r"(3d|s)?t1[nw]?i?(3d)?|mp ?rage|f?spgr|bravo"
BEFORE_CONTRAST = r"pre|precontrast|pregad|pregd|nativ|native|(non?|without|wo|w o|ohne|sans) (contrast|gd|gad|km|c|ce)"
# Images that are not one of the four sequences, whatever else their names say.
OTHER_IMAGES = (
    r"loc|locali[sz]er|scout|aahead|survey|topogram|dwi|dti|adc|diff|diffusion|trace|swi|swan|tof|mra|mrv|angio|"
    r"perf|perfusion|dsc|dce|asl|bold|mip|minip|sub(?! \d)|subtraction|phase|t[12] ?map|t1rho|t2w? ?star|ciss|fiesta"
)

# The first pattern that matches whole words of the name decides, so "t2_flair" is FLAIR and "t1_mask" a mask.
_ROLES: tuple[tuple[str, str | None], ...] = (
    (r"brain ?mask|bet mask", None),
    (r"seg|segmentation|mask|labels?|dseg", MASK),
    (OTHER_IMAGES, None),
    (r"t1w? flair", None),  # T1-weighted, though named like the T2-weighted FLAIR
    (r"(3d|t2w?)?flair|t2f|dark ?fluid|da fl", Sequence.FLAIR),
    (rf"({_T1}) (.* )?({BEFORE_CONTRAST})|t1w?pre", Sequence.T1),
    (rf"t1w?{_CONTRAST}|({_T1}) (.* )?{_CONTRAST}|{_CONTRAST} ?t1w?|(ce|gd|gad|post) (.* )?({_T1})", Sequence.T1C),
    (_T1, Sequence.T1),
    (r"(3d)?t2w?i?", Sequence.T2),
    (r"ct|ncct", Modality.CT),
)


def says(name: str, pattern: str) -> bool:
    """Whether whole words of the name match, in any letter case."""
    name = re.sub(r"(?<![a-z])sub-[a-z0-9]+|(?<![a-z])ses-[a-z0-9]+", " ", name.lower())  # BIDS' subject and session
    words = re.sub(r"[^a-z0-9]+", " ", name.replace("t2*", "t2star"))
    return bool(re.search(rf"\b(?:{pattern})\b", words))


def role_named(name: str) -> str | None:
    """The scan that a name announces, MASK, or None."""
    return next((role for pattern, role in _ROLES if says(name, pattern)), None)


def role_of(path: Path) -> str | None:
    return role_named(path.name)


def find_image(folder: Path, role: str) -> Path | None:
    """The one NIfTI or NRRD file directly in `folder` that has this role. Two are an error, never a guess."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder that holds the study.")
    images = (path for path in folder.iterdir() if is_image(path))
    found = sorted(path for path in images if not path.name.startswith(".") and role_of(path) == role)
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise InputError(
            f"{folder} has {len(found)} candidates for {role} ({names})",
            f"choose one with --{role}",
            Code.SEVERAL_CANDIDATES,
            str(role),
        )
    return found[0] if found else None
