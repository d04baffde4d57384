"""The list of what a lesion involves, kept in step with the finding of deep white matter invasion."""

from btrsuper.findings.declaration import Edits, following
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import contradiction
from btrsuper.schema.lesion import Involvement, Lesion
from btrsuper.schema.terms import LOBES, Side
from btrsuper.schema.vasari import NO, NONE, YES

DEEP_WHITE = ("internal capsule", "corpus callosum", "brainstem")
_DEEP = ("basal ganglia", "thalamus", "hippocampus", *DEEP_WHITE, "cerebellum")
PLACES = {
    f"{side} {name}": Involvement(name=str(name), side=side)
    for side in (Side.LEFT, Side.RIGHT, Side.BILATERAL)
    for name in (*LOBES, *_DEEP)
}


def involved(subject: Subject) -> list[str] | None:
    """None if the lesion was never placed, or if the reader has put it elsewhere."""
    lesion, found = subject.lesion, subject.automatic.lesion
    if (lesion.side, lesion.location) != (found.side, found.location) or lesion.side is None:
        return None
    return [f"{part.side} {part.name}" for part in (*lesion.lobes, *lesion.deep_structures)] or [NONE]


def with_reach(lesion: Lesion, edits: Edits) -> Lesion:
    parts = [*lesion.lobes, *lesion.deep_structures]
    if "involves" in edits:
        measured = {f"{part.side} {part.name}": part for part in parts}
        parts = [measured.get(place, PLACES[place]) for place in edits["involves"] if place != NONE]
        if any(part.name in DEEP_WHITE for part in parts):
            if edits.get("F21") == NO:
                raise contradiction("involves", "F21", edits)
            if "F21" not in edits:
                lesion = lesion.with_findings({"F21": following(YES, "involves")})
    elif edits.get("F21") == NO:
        parts = [part for part in parts if part.name not in DEEP_WHITE]
    lobes, deep = [part for part in parts if part.name in LOBES], [part for part in parts if part.name not in LOBES]
    return lesion.model_copy(update={"lobes": lobes, "deep_structures": deep})
