"""The sentences on the ventricles."""

from collections.abc import Iterator

from btrsuper.findings.phrases import Sentence, listed, millilitres, sentence
from btrsuper.findings.subject import Subject
from btrsuper.schema.terms import Horn, Side, Status

PATENT_ML = 0.3  # an effaced horn that still holds this much is only partly effaced
_PLURALS = {Horn.FRONTAL: "frontal horns", Horn.BODY: "bodies", Horn.ATRIUM: "atria", Horn.TEMPORAL: "temporal horns"}


def effacement_sentences(subject: Subject) -> Iterator[Sentence]:
    ventricles = subject.result.ventricles
    if ventricles.status is Status.NOT_ASSESSED:
        return
    left, right = (
        [h.horn for h in ventricles.horns if h.side is side and h.effaced] for side in (Side.LEFT, Side.RIGHT)
    )
    both = [horn for horn in left if horn in right]
    groups: dict[str, list[str]] = {
        "both lateral ventricles": [_PLURALS[horn] for horn in both],
        "the left lateral ventricle": [horn for horn in left if horn not in both],
        "the right lateral ventricle": [horn for horn in right if horn not in both],
    }
    parts = [f"the {listed(horns)} of {owner}" for owner, horns in groups.items() if horns]
    if ventricles.fourth_effaced:
        parts.append("the fourth ventricle")
    sources = ("ventricles.horns", "ventricles.fourth_effaced")
    if parts:
        partial = "partial " if any(horn.effaced and horn.volume_ml >= PATENT_ML for horn in ventricles.horns) else ""
        yield sentence(f"there is {partial}effacement {listed(f'of {part}' for part in parts)}", *sources)
    elif not ventricles.asymmetric and all(h.effaced is False for h in ventricles.horns if h.horn is not Horn.TEMPORAL):
        yield sentence("neither lateral ventricle is effaced", *sources)


def size_sentences(subject: Subject) -> Iterator[Sentence]:
    ventricles = subject.result.ventricles
    if ventricles.left_ml is None or ventricles.right_ml is None:
        return
    sources = [f"ventricles.{field}" for field in ("left_ml", "right_ml", "asymmetric", "enlarged")]
    dilated = [horn for horn in ventricles.horns if horn.dilated and not horn.effaced]
    volumes = f"left {millilitres(ventricles.left_ml)}, right {millilitres(ventricles.right_ml)}"
    states = [state for state in ("enlarged", "asymmetric") if getattr(ventricles, state)]
    if ventricles.asymmetric and not ventricles.enlarged and not dilated:
        states = ["asymmetric but not enlarged"]
    if states or not dilated:
        yield sentence(f"the lateral ventricles are {listed(states or ['not enlarged'])} ({volumes})", *sources)
    for side in (Side.LEFT, Side.RIGHT):
        horns = [h.horn for h in dilated if h.side is side and (h.horn is Horn.TEMPORAL or not ventricles.enlarged)]
        if horns:
            verb = "is" if len(horns) == 1 else "are"
            yield sentence(f"the {listed(horns)} of the {side} lateral ventricle {verb} dilated", "ventricles.horns")
