"""The sentences on the ventricles."""

from collections.abc import Iterator

from btrsuper.findings.phrases import Sentence, listed, millilitres, sentence
from btrsuper.findings.subject import Subject
from btrsuper.schema.result import Ventricles
from btrsuper.schema.terms import Horn, Side, Status

PATENT_ML = 0.3  # an effaced horn that still holds this much is only partly effaced
_PLURALS = {Horn.FRONTAL: "frontal horns", Horn.BODY: "bodies", Horn.ATRIUM: "atria", Horn.TEMPORAL: "temporal horns"}


def effacement_sentences(subject: Subject) -> Iterator[Sentence]:
    ventricles = subject.result.ventricles
    if ventricles.status is Status.NOT_ASSESSED:
        return
    sources = ("ventricles.horns", "ventricles.fourth_effaced")
    if ventricles.status is Status.ESTIMATED:
        yield sentence("the ventricles are uncertain, so what follows about them is an estimate", "quality.reasons")
    sure, borderline = (_effaced_parts(ventricles, borderline) for borderline in (False, True))
    if sure:
        patent = any(horn.effaced and not horn.borderline and horn.volume_ml >= PATENT_ML for horn in ventricles.horns)
        yield sentence(f"there is {'partial ' if patent else ''}effacement {sure}", *sources)
    if borderline:
        yield sentence(f"there may {'also ' if sure else ''}be partial effacement {borderline}", *sources)
    judged = [horn for horn in ventricles.horns if horn.horn is not Horn.TEMPORAL]
    all_open = all(horn.effaced is False and not horn.borderline for horn in judged)
    if all_open and not (sure or borderline or ventricles.asymmetric):
        yield sentence("neither lateral ventricle is effaced", *sources)


def _effaced_parts(ventricles: Ventricles, borderline: bool) -> str:
    """Such as "of the atrium of the left lateral ventricle"; empty if there is none."""
    horns = [horn for horn in ventricles.horns if horn.effaced and horn.borderline == borderline]
    left, right = ([horn.horn for horn in horns if horn.side is side] for side in (Side.LEFT, Side.RIGHT))
    both = [horn for horn in left if horn in right]
    groups: dict[str, list[str]] = {
        "both lateral ventricles": [_PLURALS[horn] for horn in both],
        "the left lateral ventricle": [horn for horn in left if horn not in both],
        "the right lateral ventricle": [horn for horn in right if horn not in both],
    }
    parts = [f"of the {listed(names)} of {owner}" for owner, names in groups.items() if names]
    if ventricles.fourth_effaced and ventricles.fourth_borderline == borderline:
        parts.append("of the fourth ventricle")
    return listed(parts) if parts else ""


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
