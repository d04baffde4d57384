"""The doubts about which sequence a scan is."""

from collections.abc import Iterator, Mapping

from btrsuper.preparation.appearance import Odds
from btrsuper.preparation.identification import looks_plain, surely_among
from btrsuper.schema.terms import T1_WEIGHTED, Scan, Sequence

UNLIKELY = 0.2  # for a scan's own weighting; no training scan's is so low


def sequence_doubts(appearance: Mapping[Scan, Odds], contrast_seen: bool) -> Iterator[str]:
    for name, odds in appearance.items():
        own = T1_WEIGHTED if name in T1_WEIGHTED else (Sequence(name),)
        if sum(odds[one] for one in own) < UNLIKELY:
            other = max(odds, key=lambda one: odds[one])
            how = "looks like" if surely_among(odds) else "may be"
            yield f"The {name.title_case} {how} a {other.title_case}: check which sequence it is."
        elif name is Sequence.T1C and not contrast_seen:
            yield "The T1c shows no sign of contrast, so enhancement is not assessed: check that contrast was given."
        elif name is Sequence.T1 and Sequence.T1C not in appearance and not looks_plain(odds):
            yield "The T1 may have been taken after contrast. If it was, give it as the T1c to assess enhancement."
