"""The sentences on what a lesion reaches."""

from collections.abc import Iterator

from btrsuper.findings.invasion.editing import DEEP_WHITE
from btrsuper.findings.location.wording import outside_the_brain
from btrsuper.findings.phrases import Sentence, listed, places, sentence
from btrsuper.findings.subject import Subject
from btrsuper.schema.vasari import YES


def reach(subject: Subject) -> Iterator[Sentence]:
    if outside_the_brain(subject) and not any(map(subject.given, ("involves", "F19", "F20", "F21"))):
        return  # the atlas's structures under such a mass have been pushed aside, not invaded
    lesion, deep_white = subject.lesion, subject.stated("F21") == YES
    parts = [
        part
        for part in (*lesion.lobes, *lesion.deep_structures)
        if part.name != lesion.location and (deep_white or part.name not in DEEP_WHITE)
    ]
    if parts:
        extent = places((part.name, part.side) for part in parts)
        sources = [*subject.fields("lobes", "deep_structures"), *subject.sources("F21")]
        yield sentence(f"there is extension into {extent}", *sources)

    tissues, clauses = [], []
    if subject.stated("F20") == YES:
        tissues.append("the cortex")
    if deep_white and not any(name in DEEP_WHITE for name in [lesion.location, *(part.name for part in parts)]):
        tissues.append("the deep white matter")
    if tissues:
        clauses.append(f"involves {listed(tissues)}")
    if subject.stated("F19") == YES:
        clauses.append("reaches the ependymal surface")
    if clauses:
        yield sentence(f"the lesion {' and '.join(clauses)}", *subject.sources("F19", "F20", "F21"))
