"""A value that rests on something in doubt is an estimate, until the reader has reviewed the study."""

from typing import TypeVar

from btrsuper.findings.registry import BY_KEY
from btrsuper.findings.values import bad_edit
from btrsuper.schema.finding import Assessed, Feature
from btrsuper.schema.quality import Aspect, Quality
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Status

Marked = TypeVar("Marked", bound=Assessed)


def with_quality(automatic: Result, quality: Quality) -> Result:
    """A result that has no edits, with every status brought into line with `quality`."""
    result = automatic.model_copy(update={"quality": quality})

    def marked(record: Marked, aspect: Aspect | None) -> Marked:
        doubt = result.doubt_about(aspect)
        if doubt and record.status is Status.MEASURED:
            return record.model_copy(update={"status": Status.ESTIMATED, "reason": doubt})
        if aspect and not doubt and record.reason == aspect.in_doubt:
            return record.model_copy(update={"status": Status.MEASURED, "reason": None})
        return record

    def all_marked(features: dict[str, Feature]) -> dict[str, Feature]:
        return {key: marked(feature, BY_KEY[key].rests_on) for key, feature in features.items()}

    lesions = result.lesions and [
        marked(lesion, Aspect.OUTLINE).with_findings(all_marked(lesion.findings)) for lesion in result.lesions
    ]
    update = {
        "lesions": lesions,
        "vasari": all_marked(result.vasari),
        "findings": all_marked(result.findings),
        "midline": marked(result.midline, Aspect.SHIFT),
        "ventricles": marked(result.ventricles, Aspect.VENTRICLES),
    }
    return result.model_copy(update=update)


def as_reviewed(automatic: Result, reviewed: bool) -> Result:
    if automatic.quality is None:
        raise bad_edit("This result was made before doubts were recorded", "analyse the study again to review it")
    return with_quality(automatic, automatic.quality.model_copy(update={"reviewed": reviewed}))


def still_reviewed(earlier: Result, measured: Result) -> Result:
    """A new measurement keeps the reader's mark unless it brings a kind of doubt that they have not seen."""
    then, now = earlier.quality, measured.quality
    if then is None or now is None:
        return measured
    return as_reviewed(measured, then.reviewed and set(now.about) <= set(then.about))
