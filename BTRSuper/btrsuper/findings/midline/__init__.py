"""Midline shift: the headline at the septum pellucidum and third ventricle, and its direction."""

from btrsuper.findings.declaration import Concept, Finding, Scope, Section
from btrsuper.findings.midline.editing import SHIFT, parse_ruler, with_shift
from btrsuper.findings.midline.judging import mass_effect, shift
from btrsuper.findings.midline.wording import midline_sentences
from btrsuper.findings.needs import Needs
from btrsuper.findings.values import OneOf
from btrsuper.schema.claims import Topic
from btrsuper.schema.quality import Aspect
from btrsuper.schema.terms import Direction

_NEEDS = Needs(lesion=False, also=lambda subject: subject.result.midline.why_not_assessed)

FINDINGS = (
    Finding(
        key="shift_mm",
        name="shift_mm",
        title="Midline shift",
        values=SHIFT,
        code=Concept("midline-shift"),
        scope=Scope.STUDY,
        group="Midline",
        needs=_NEEDS,
        rests_on=Aspect.SHIFT,
        read=lambda subject: subject.result.midline.shift_mm,
        settle=with_shift,
        entered_as={"ruler": parse_ruler},
        section=Section.MASS_EFFECT,
        wording=midline_sentences,
        unassessed="midline shift",
        judges={Topic.SHIFT: shift, Topic.MASS_EFFECT: mass_effect},
    ),
    Finding(
        key="direction",
        name="shift_direction",
        title="Direction of the shift",
        values=OneOf(tuple(direction.value for direction in Direction)),
        code=Concept("shift-direction"),
        scope=Scope.STUDY,
        group="Midline",
        needs=_NEEDS,
        rests_on=Aspect.SHIFT,
        read=lambda subject: subject.result.midline.direction,
        settle=with_shift,
        section=Section.MASS_EFFECT,
        wording=midline_sentences,
        judges={Topic.SHIFT: shift},
    ),
)
