"""The ventricles: effacement, enlargement and asymmetry."""

from collections.abc import Mapping

from btrsuper.findings.declaration import Concept, Finding, Judge, Scope, Section
from btrsuper.findings.needs import Needs
from btrsuper.findings.values import NO_OR_YES, SomeOf, no_or_yes
from btrsuper.findings.ventricles import judging
from btrsuper.findings.ventricles.editing import EFFACEABLE, borderline, effaced, with_ventricles
from btrsuper.findings.ventricles.wording import effacement_sentences, size_sentences
from btrsuper.schema.claims import Topic
from btrsuper.schema.quality import Aspect
from btrsuper.schema.vasari import NONE

_NEEDS = Needs(lesion=False, also=lambda subject: subject.result.ventricles.why_not_assessed)


def _state(key: str, judges: Mapping[Topic, Judge], unassessed: str = "") -> Finding:
    return Finding(
        key=key,
        name=f"{key}_ventricles",
        title=f"{key.capitalize()} lateral ventricles",
        values=NO_OR_YES,
        code=Concept(key),
        scope=Scope.STUDY,
        group="Ventricles",
        needs=_NEEDS,
        rests_on=Aspect.VENTRICLES,
        read=lambda subject: no_or_yes(getattr(subject.result.ventricles, key)),
        settle=with_ventricles,
        section=Section.MASS_EFFECT,
        wording=size_sentences,
        unassessed=unassessed,
        judges=judges,
    )


FINDINGS = (
    Finding(
        key="effaced",
        name="effaced_parts",
        title="Effaced ventricles",
        values=SomeOf((NONE, *EFFACEABLE)),
        code=Concept("effaced"),
        scope=Scope.STUDY,
        group="Ventricles",
        needs=_NEEDS,
        rests_on=Aspect.VENTRICLES,
        read=effaced,
        doubt=borderline,
        settle=with_ventricles,
        section=Section.MASS_EFFECT,
        wording=effacement_sentences,
        judges={Topic.EFFACEMENT: judging.effacement},
    ),
    _state("asymmetric", {Topic.ASYMMETRY: judging.asymmetry}),
    _state("enlarged", {Topic.ENLARGEMENT: judging.enlargement, Topic.VOLUME: judging.volume}, "ventricles"),
)
