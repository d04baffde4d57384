"""Which sequence a DICOM series is, from its timing, its contrast tags and its description."""

from collections.abc import Iterable

from btrsuper.formats.dicom_series import Series
from btrsuper.formats.recognition import AFTER_CONTRAST, BEFORE_CONTRAST, OTHER_IMAGES, role_named, says
from btrsuper.schema.terms import SCANS, T1_WEIGHTED, Modality, Scan, Sequence

# Milliseconds.
LONG_ECHO, SHORT_ECHO, SUSCEPTIBILITY_ECHO = 60, 35, 12
LONG_REPETITION, SHORT_REPETITION = 1500, 1000
FLUID_INVERSION, FAT_INVERSION = 1400, 300  # a longer inversion time nulls fluid, and a shorter one fat
_NOT_ANATOMY = "localizer|diffusion|adc|perfusion|projection|mip|subtraction|sub|p|phase|velocity|t[12] map|mosaic"
_NO_AGENT = r"no|none|n a|nil|0|keine?|ohne|without"
_BONE = r"bone|boneplus|edge|knochen|h[678]\d[a-z]?|hr[678]\d[a-z]?"


def series_by_role(found: Iterable[Series]) -> dict[Scan, list[Series]]:
    """Reformats and bone reconstructions count only where there is nothing better."""
    found, roles = list(found), dict[Scan, list[Series]]()
    for series in found:
        folder = series.first.file.absolute().parent
        alone = not any(other is not series and other.first.file.parent == series.first.file.parent for other in found)
        if role := role_of_series(series, folder.name if alone else ""):
            roles.setdefault(role, []).append(series)
    return {role: [one for one in alike if not _second_best(one)] or alike for role, alike in roles.items()}


def role_of_series(series: Series, folder_name: str = "") -> Scan | None:
    """`folder_name` is that of a folder which holds this series alone. It speaks only where the tags are silent."""
    frame, description = series.first, series.description
    if not series.is_volume or says(frame.text("ImageType"), _NOT_ANATOMY) or says(description, OTHER_IMAGES):
        return None
    if series.is_ct:
        return Modality.CT
    named = [SCANS.get(role_named(name) or "") for name in (description, folder_name)]
    role = _weighting(series, named[0] or named[1])
    if role not in T1_WEIGHTED:
        return role
    if says(description, BEFORE_CONTRAST):  # scanners copy the agent into every series of an examination
        return Sequence.T1
    agent = frame.text("ContrastBolusAgent")
    given = (agent and not says(agent, f"^({_NO_AGENT})")) or frame.header.get("ContrastBolusAgentSequence")
    return Sequence.T1C if given or says(description, AFTER_CONTRAST) or Sequence.T1C in named else Sequence.T1


def _weighting(series: Series, named: Scan | None) -> Scan | None:
    """Timing decides where it is plain, since descriptions are free text."""
    frame = series.first
    echo, repetition, inversion = (frame.number(f"{name}Time") for name in ("Echo", "Repetition", "Inversion"))
    technique = frame.values("ScanningSequence")
    gradient_echo = "GR" in technique or frame.text("EchoPulseSequence") == "GRADIENT"
    if "EP" in technique or frame.text("EchoPlanarPulseSequence") == "YES":
        return None
    if not echo or not repetition:
        return named if isinstance(named, Sequence) else None
    if gradient_echo:  # angiograms and cisternograms have a T1's timing, so only an inversion or the name tells
        return Sequence.T1 if echo < SUSCEPTIBILITY_ECHO and (inversion > 0 or named in T1_WEIGHTED) else None
    if echo >= LONG_ECHO and repetition >= LONG_REPETITION:
        if inversion >= FLUID_INVERSION or (not inversion and named is Sequence.FLAIR):
            return Sequence.FLAIR
        return None if inversion or "IR" in technique else Sequence.T2
    if echo <= SHORT_ECHO and (repetition <= SHORT_REPETITION or FAT_INVERSION < inversion < FLUID_INVERSION):
        return Sequence.T1
    return Sequence.T1 if echo <= SHORT_ECHO and named in T1_WEIGHTED else None


def _second_best(series: Series) -> bool:
    frame = series.first
    bone = series.is_ct and says(f"{series.description} {frame.text('ConvolutionKernel')}", _BONE)
    return bone or frame.values("ImageType")[:1] == ["DERIVED"]
