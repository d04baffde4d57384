"""Which sequence a name announces: a file's, a folder's or a DICOM series'."""

import re
import unicodedata
from pathlib import Path

from btrsuper.errors import Code, InputError
from btrsuper.formats.sources import is_image
from btrsuper.schema.terms import Modality, Sequence

MASK = "mask"
_UNSTROKED = str.maketrans("\u0131øł", "iol")  # letters that Unicode does not take apart
T1_WORDS = r"(3d|s|c|e)?t1[nw]?i?(3d)?|me?mp ?rage|mp ?2? ?rage|f?spgr|bravo|unit1"
T2_WORDS = r"(3d|s|e)?t2w?i?(3d)?"
FLAIR_WORDS = r"(3d|t2w?|e)?flair(3d)?|t2f|dark ?fluid|da fl"
AGENT_WORDS = (
    r"c|ce|gd|gad|gado[a-z]*|km|mdc|cte|civ|[ck]ontras[tc][a-z]*|"
    r"gadavist|dotarem|clariscan|prohance|multihance|magnevist"
)
# Images that are not one of the four sequences, whatever else their names say.
OTHER_IMAGES = (
    r"loc|locali[sz]er|scout|aahead|survey|topogram|calibration|dwi|dti|adc|diff|diffusion|trace|swi|swan|tof|mra|mrv|"
    r"angio[a-z]*|perf|perfusion|dsc|dce|asl|bold|mip|minip|sub(?! \d)|subtraction|phase|t[12] ?map|t1rho|field ?map|"
    r"t2w? ?starw?|t2w? (.* )?(gre|ffe|fl2d|hemo|haemo|medic|merge)|gre t2|stir|ciss|ci3d|fiesta|"
    r"roi|screen ?(save|shot)"
)

_WITHOUT = r"non?|not|without|wo|w o|ohne|sans|sin|senza|sem|zonder|utan|uten|uden|ilman|bez|minus|o|s"
_BEFORE = r"pre|before|prior|vor|avant|antes|prima|voor|innan|fore?|przed|pred"
_BETWEEN = r"de|di|del|du|to|any|iv|i v|produit|mezzo|medio|meio"  # as in "senza mezzo di contrasto"
_NO_CONTRAST = (
    rf"({_WITHOUT}|{_BEFORE}) ?(({_BETWEEN}) )*({AGENT_WORDS}|inj[a-z]*|iv)|ce (false|no|none|0|pre)|"
    r"pre|nati(v|ve|f|vo)|plain|unenhanced|non ?enhanced|kontrastsiz|ilacsiz|wo|w o"
)
_CONTRAST = (
    rf"(post|nach|mit|avec|con|com|with) ?({AGENT_WORDS})|{AGENT_WORDS}|post|(avec|apres) inj[a-z]*|injecte|ct1w?"
)
_EITHER = r"pre (and )?post|w (and )?wo|wo (and )?w|with (and )?without|without (and )?with"  # as whole protocols are
# Each is rewritten before a name is split into words, so that a sign is not lost, nor half a phrase misread.
_REWRITTEN = (
    (r"(?<![a-z])(sub|ses)-[a-z0-9]+", " "),  # BIDS' subject and session
    (r"_space-t[12]w_", " "),  # and the scan that it was aligned with
    (r"t2w? ?\*", "t2star"),
    (r"(?<![a-z0-9])-(c|gd|km)(?![a-z0-9])|(?<![a-z0-9])(c|ce|gd) ?\(?-\)?(?![a-z0-9])", " without contrast "),
    (r"без[\W_]+(ку|кв|контраст\w*)|平扫|平掃|単純|非造影|造影前|조영전", " without contrast "),
    (r"контраст\w*|增强|增強|造影|조영증강", " contrast "),
    (r"[^a-z0-9]+", " "),
    (r"\b(ax|tra|sag|cor)?(t[12]w?)(tse|fse|se|tra|ax|sag|cor)?\b", r"\1 \2 \3"),
    (r" +", " "),
    (r"\b(pre|post) (op|oper[a-z]*|surg[a-z]*|rt|srs|tx|treat[a-z]*|bx|biops[a-z]*|fossa|scan|proc[a-z]*)\b", r"\1\2"),
    (r"\b(in|out|out of|opp|opposed) phase\b", r"\1phase"),
    (r"\bc spine\b", "cspine"),
    (rf"\b(t1w?)((pre|post|no)?({AGENT_WORDS})|pre|post)\b", r"\1 \2"),
    (rf"\b({AGENT_WORDS}|pre|post)(t1w?)\b", r"\1 \2"),
)
# As in flair_to_t1, which is no T1.
_TARGET = (
    rf"\b((to|in|on|onto|reg|coreg) ({T1_WORDS}|{T2_WORDS}|{FLAIR_WORDS})|(2|space) ({T1_WORDS}))"
    rf"( ({AGENT_WORDS}|post))?\b"
)

# The first pattern that matches whole words of the name decides, so "t2_flair" is FLAIR and "t1_mask" a mask.
_ROLES: tuple[tuple[str, str | None], ...] = (
    (r"brain ?mask|bet mask", None),
    (r"seg|segmentation|mask|labels?|dseg", MASK),
    (OTHER_IMAGES, None),
    (rf"t2w? (.* )?({FLAIR_WORDS})", Sequence.FLAIR),
    (rf"t1w? ?flair|t1w? (.* )?({FLAIR_WORDS})|flair t1w?", Sequence.T1),  # T1-weighted, though fluid is nulled
    (FLAIR_WORDS, Sequence.FLAIR),
    (T1_WORDS, Sequence.T1),
    (r"fl", Sequence.FLAIR),
    (T2_WORDS, Sequence.T2),
    (r"ct|ncct", Modality.CT),
)


def words_of(name: str) -> str:
    """In lower case, without accents, and with single spaces for all punctuation."""
    plain = "".join(sign for sign in unicodedata.normalize("NFKD", name.lower()) if not unicodedata.combining(sign))
    text = unicodedata.normalize("NFC", plain).translate(_UNSTROKED)
    for pattern, replacement in _REWRITTEN:
        text = re.sub(pattern, replacement, text)
    return text.strip()


def says(name: str, pattern: str) -> bool:
    """Whether whole words of the name match, in any letter case."""
    return _has(words_of(name), pattern)


def contrast_named(name: str) -> bool | None:
    """Whether the name says that contrast was given, or that it was not; None if it says neither."""
    words = words_of(name)
    if _has(words, _EITHER):
        return None
    if _has(words, _NO_CONTRAST):
        return False
    return True if _has(words, _CONTRAST) else None


def role_named(name: str) -> str | None:
    """The scan that a name announces, MASK, or None."""
    words = words_of(name)
    if _has(words, rf"({T1_WORDS}|{T2_WORDS}|{FLAIR_WORDS}|fl) (.* )?{_TARGET}"):
        words = re.sub(_TARGET, "", words)
    role = next((role for pattern, role in _ROLES if _has(words, pattern)), None)
    if role is not Sequence.T1:
        return role
    # Words that stand well before the sequence may be about the patient, so only the plainest of them count.
    own = re.search(rf"\b(({_WITHOUT}|{_BEFORE}|{AGENT_WORDS}|post) )*({T1_WORDS})\b.*", words)
    earlier = _has(words, r"ce|gd|gad[a-z]*|contrast|post") and contrast_named(words)
    said = contrast_named(own[0]) if own else None
    return Sequence.T1C if said or (said is None and earlier) else Sequence.T1


def role_of(path: Path) -> str | None:
    return role_named(path.name)


def find_image(folder: Path, role: str) -> Path | None:
    """The one image file directly in `folder` that has this role. Two are an error, never a guess."""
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


def _has(words: str, pattern: str) -> bool:
    return bool(re.search(rf"\b(?:{pattern})\b", words))
