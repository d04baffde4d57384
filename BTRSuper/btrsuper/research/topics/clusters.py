"""Claims gathered into topics by average linkage on cosine distance, and ranked by their number."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from btrsuper.research.topics.claims import Said

COVERED, PARTLY = 0.5, 0.2  # shares of a topic's claims


@dataclass
class ReportTopic:
    """`claims` start with the most central one, which is the `name` until a language model gives a better one."""

    rank: int
    name: str
    claims: list[Said]
    named_by: str = "central claim"

    @property
    def reports(self) -> int:
        return len({claim.report for claim in self.claims})

    @property
    def covered_share(self) -> float:
        return sum(bool(claim.features) for claim in self.claims) / len(self.claims)

    @property
    def features(self) -> list[str]:
        """Those that measure what a fair share of the claims speak of."""
        return _frequent([claim.features for claim in self.claims])

    @property
    def unmeasured(self) -> list[str]:
        """What else a fair share of them speak of."""
        return _frequent([claim.unmeasured for claim in self.claims])

    @property
    def covered(self) -> str:
        return "no" if not self.features else "yes" if self.covered_share >= COVERED else "partly"

    def examples(self, count: int) -> list[str]:
        """Different wordings, from the centre of the topic to halfway out and beyond."""
        texts = list(dict.fromkeys(claim.text for claim in self.claims))
        return texts[:: max(1, len(texts) // count)][:count]


def cluster(claims: Sequence[Said], vectors: np.ndarray, distance: float) -> list[ReportTopic]:
    """`vectors` have unit length. A claim that is said many times weighs as many."""
    labels = fcluster(linkage(vectors, "average", "cosine"), distance, "distance") if len(claims) > 1 else np.ones(1)
    groups = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        closeness = vectors[members] @ vectors[members].mean(axis=0)
        groups.append([claims[at] for at in members[np.argsort(-closeness.round(5), kind="stable")]])
    groups.sort(key=lambda group: (-len(group), group[0].text))
    return [ReportTopic(rank, group[0].text, group) for rank, group in enumerate(groups, 1)]


def _frequent(sets: list[frozenset[str]]) -> list[str]:
    counts = Counter(name for names in sets for name in sorted(names))
    return [name for name, count in counts.most_common() if count >= PARTLY * len(sets)]
