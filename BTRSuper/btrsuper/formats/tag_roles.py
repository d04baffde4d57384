"""Which sequence a scan is, from its timing, its contrast tags and its names."""

from btrsuper.formats.recognition import MASK, OTHER_IMAGES, contrast_named, role_named, says
from btrsuper.formats.tags import Tags
from btrsuper.schema.terms import SCANS, T1_WEIGHTED, T2_WEIGHTED, Modality, Scan, Sequence

# Milliseconds.
LONG_ECHO, SHORT_ECHO, SUSCEPTIBILITY_ECHO = 60, 35, 12
LONG_REPETITION, SHORT_REPETITION = 1500, 1000
FLUID_INVERSION, FAT_INVERSION = 1400, 300  # a longer inversion time nulls fluid, and a shorter one fat
_NOT_ANATOMY = (
    "localizer|diffusion|adc|perfusion|projection|mip|subtraction|sub|p|phase|imaginary|velocity|t[12] map|mosaic|"
    "angio|tof|roi|screen save"
)
_SPOILED = r"tfe|ffe|vibe|flash|fl3d|lava|thrive|m?dixon"  # gradient echoes that are usually T1-weighted


def role_of_tags(tags: Tags, other_name: str = "") -> Scan | None:
    """`other_name` is that of the scan's file, or of a folder which holds it alone."""
    if is_other_image(tags):
        return None
    if tags.is_ct:
        return Modality.CT
    named = [SCANS.get(role_named(name) or "") for name in (tags.description, other_name)]
    said = contrast_named(tags.description)
    if said is None and named[1] in T1_WEIGHTED:
        said = contrast_named(other_name) is not False and (named[1] is Sequence.T1C or tags.agent)
    contrast = tags.agent if said is None else said  # scanners copy the agent into every series of an examination
    role = _weighting(tags, named[0] or named[1], contrast)
    if role not in T1_WEIGHTED:
        return role
    return Sequence.T1C if contrast else Sequence.T1


def is_other_image(tags: Tags) -> bool:
    return (
        "EP" in tags.technique
        or says(" ".join(tags.image_type), _NOT_ANATOMY)
        or says(tags.description, OTHER_IMAGES)
        or (role_named(tags.description) == MASK and tags.image_type[:1] == ("DERIVED",))
    )


def may_be_t1(tags: Tags) -> bool:
    """Whether it is a gradient echo with a T1's timing, which angiograms and cisternograms have too."""
    return "GR" in tags.technique and tags.echo_ms < SUSCEPTIBILITY_ECHO


def _weighting(tags: Tags, named: Scan | None, contrast: bool) -> Scan | None:
    """Timing decides where it is plain, since descriptions are free text."""
    echo, repetition, inversion = tags.echo_ms, tags.repetition_ms, tags.inversion_ms
    if not echo or not repetition:
        return named if isinstance(named, Sequence) else None
    if "GR" in tags.technique and echo < LONG_ECHO:
        borne_out = inversion > 0 or named in T1_WEIGHTED or contrast or says(tags.description, _SPOILED)
        return Sequence.T1 if may_be_t1(tags) and borne_out and named not in T2_WEIGHTED else None
    if echo >= LONG_ECHO and (repetition >= LONG_REPETITION or named in T2_WEIGHTED):
        if inversion >= FLUID_INVERSION or (not inversion and named is Sequence.FLAIR):
            return Sequence.FLAIR
        return None if inversion or "IR" in tags.technique else Sequence.T2
    if echo <= SHORT_ECHO and (repetition <= SHORT_REPETITION or FAT_INVERSION < inversion < FLUID_INVERSION):
        return Sequence.T1
    return Sequence.T1 if echo <= SHORT_ECHO and named in T1_WEIGHTED else None
