"""From reports to the ranked table of their topics."""

import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.extras import require
from btrsuper.files import staged
from btrsuper.language.llm.client import ReplyError, Server, ServerError
from btrsuper.language.parsing.sources import Report, read_reports
from btrsuper.research.cohort.features import PAPER
from btrsuper.research.pages import check_replaceable, write_page, write_table
from btrsuper.research.topics.blanking import common_words
from btrsuper.research.topics.claims import Said, by_llm, by_parser
from btrsuper.research.topics.clusters import ReportTopic, cluster
from btrsuper.research.topics.embedding import EMBEDDER, embed
from btrsuper.research.topics.naming import name_with

PAGE, TABLE, CLAIMS = "topics.html", "topics.csv", "claims.csv"
DISTANCE, TOP = 0.4, 35
MOST_CLAIMS = 15_000  # linkage needs memory by the square of their number: 1.8 GB for these


@dataclass(frozen=True)
class Topics:
    """`ranked` has every topic, and `shown` the first `top`. `read` of the `reports` were used."""

    ranked: list[ReportTopic]
    top: int
    reports: int
    read: int
    divided_by_llm: int

    @property
    def shown(self) -> list[ReportTopic]:
        return self.ranked[: self.top]

    @property
    def claims(self) -> int:
        return sum(len(topic.claims) for topic in self.ranked)

    @property
    def unmatched(self) -> list[str]:
        """Those of the BTReport paper's 22 features that cover none of the shown topics."""
        return [name for name in PAPER if not any(name in topic.features for topic in self.shown)]

    def __str__(self) -> str:
        sample = f"a random {self.read} of " * (self.read < self.reports)
        verdicts = [topic.covered for topic in self.shown]
        measured = sum(bool(claim.features) for topic in self.ranked for claim in topic.claims)
        return (
            f"{self.claims} claims from {sample}{self.reports} reports form {len(self.ranked)} topics. Our features "
            f"cover {verdicts.count('yes')} of the first {len(verdicts)}, {verdicts.count('partly')} more in part, "
            f"and {measured / self.claims:.0%} of all claims."
        )


def find_topics(
    reports: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    distance: float = DISTANCE,
    top: int = TOP,
    embedder: str = EMBEDDER,
    server: Server | None = None,
    llm_claims: bool = False,
) -> Topics:
    """Rank what the reports speak of, and write the page and its tables into `out` if that is given.

    >>> [(topic.name, topic.features) for topic in btrsuper.find_topics("reports.json").shown]

    A `server` names the first `top` topics and, with `llm_claims`, divides the reports instead of the parser.
    """
    require("topics", "sentence_transformers")
    if not 0 < distance < 2:
        raise InputError(f"{distance} is not a cosine distance; give one between 0 and 2, such as {DISTANCE}.")
    if llm_claims and not server:
        raise InputError("--llm-claims is given without a server; add --llm-url.")
    path, folder = Path(reports).expanduser(), None if out is None else Path(out).expanduser()
    if folder:
        check_replaceable(folder / PAGE, [folder / TABLE, folder / CLAIMS], [path])
    texts = read_reports(path)
    try:
        claims, read, divided_by_llm = _claims(texts, server if llm_claims else None)
        if not claims:
            raise InputError(f"{path} holds no findings; give the text of radiology reports.")
        ranked = cluster(claims, embed([claim.text for claim in claims], embedder), distance)
        if server:
            for topic in ranked[:top]:
                name_with(server, topic)
    except ServerError as error:
        raise InputError(f"The LLM server at {server and server.url} {error}; fix that, or drop --llm-url.") from error
    topics = Topics(ranked, top, len(texts), read, divided_by_llm)
    if folder:
        _write(topics, folder, distance, Path(embedder).name)
    return topics


def _claims(reports: Mapping[str, Report], server: Server | None) -> tuple[list[Said], int, int]:
    """With how many reports were read, and how many of those the model divided. A seeded sample if there are many."""
    texts = {case: one if isinstance(one, str) else "\n\n".join(one.values()) for case, one in reports.items()}
    common, claims, read, by_model = common_words(texts.values()), list[Said](), 0, 0
    for case in random.Random(0).sample(sorted(texts), len(texts)):
        if len(claims) >= MOST_CLAIMS:
            break
        found: list[Said] = []
        with suppress(ReplyError):
            found = by_llm(case, texts[case], server) if server else []
        claims += found or by_parser(case, texts[case], common)
        read, by_model = read + 1, by_model + bool(found)
    return sorted(claims, key=lambda claim: claim.text), read, by_model


def _write(topics: Topics, folder: Path, distance: float, embedder: str) -> None:
    """No report's id is written, since it may be an accession number."""
    rows = [
        {
            "rank": topic.rank,
            "topic": topic.name,
            "claims": len(topic.claims),
            "reports": topic.reports,
            "covered": topic.covered,
            "covered_share": round(topic.covered_share, 3),
            "features": " ".join(topic.features),
            "not_measured": "; ".join(topic.unmeasured),
            "named_by": topic.named_by,
            "examples": " | ".join(topic.examples(3)),
        }
        for topic in topics.ranked
    ]
    claims = (
        {"rank": topic.rank, "claim": claim.text, "features": " ".join(sorted(claim.features))}
        for topic in topics.ranked
        for claim in topic.claims
    )
    with staged(folder) as scratch:
        write_table(scratch / TABLE, rows[0], rows)
        write_table(scratch / CLAIMS, ("rank", "claim", "features"), claims)
        write_page(scratch / PAGE, "topics.html", topics=topics, distance=distance, embedder=embedder, paper=PAPER)
