"""The doubts about which sequence a scan is."""

from collections.abc import Collection, Iterator, Mapping

from btrsuper.preparation.appearance import Odds
from btrsuper.preparation.identification import looks_plain, surely_among
from btrsuper.schema.terms import T1_WEIGHTED, T2_WEIGHTED, Scan, Sequence

UNLIKELY = 0.2  # for a scan's own weighting; no training scan's is so low


def sequence_doubts(appearance: Mapping[Scan, Odds], contrast_seen: bool, by_image: Collection[Scan]) -> Iterator[str]:
    """`by_image` are the scans that only their voxels name."""
    for name, odds in appearance.items():
        own = T1_WEIGHTED if name in T1_WEIGHTED else (Sequence(name),)
        if sum(odds[one] for one in own) < UNLIKELY:
            other = max(odds, key=lambda one: odds[one])
            how = "looks like" if surely_among(odds) else "may be"
            yield f"The {name.title_case} {how} a {other.title_case}: check which sequence it is."
        elif name in by_image and name in T2_WEIGHTED:
            yield (
                f"The {name.title_case} is known only by its look, which diffusion and proton-density images share: "
                "check which sequence it is."
            )
        elif name is Sequence.T1C and not contrast_seen:
            yield "The T1c shows no clear sign of contrast, so enhancement is not assessed: check that it was given."
        elif name is Sequence.T1 and not looks_plain(odds):
            remedy = "leave it out" if Sequence.T1C in appearance else "give it as the T1c to assess enhancement"
            yield f"The T1 may have been taken after contrast. If it was, {remedy}."
