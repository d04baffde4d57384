"""Where a lesion is centred, and on which side."""

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.location.editing import relocated
from btrsuper.findings.location.judging import site
from btrsuper.findings.location.wording import introduction
from btrsuper.findings.needs import Needs
from btrsuper.findings.values import OneOf
from btrsuper.schema.claims import Topic
from btrsuper.schema.terms import Location
from btrsuper.schema.vasari import BOTH_SIDES

FINDINGS = (
    Finding(
        key="F1",
        name="tumour_location",
        title="Location of the epicentre",
        values=OneOf(tuple(place.value for place in Location)),
        code=Concept("epicentre"),
        needs=Needs(atlas=True),
        rests_on=None,  # a part of a lesion lies where the whole does
        measure=f"{__name__}.measuring:location",
        settle=relocated,
        wording=introduction,
        judges={Topic.SITE: site},
    ),
    Finding(
        key="F2",
        name="side_of_epicentre",
        title="Side of the epicentre",
        values=OneOf(("right", BOTH_SIDES, "left")),
        code=Concept("side"),
        needs=Needs(atlas=True),
        rests_on=None,
        measure=f"{__name__}.measuring:side",
        settle=relocated,
        wording=introduction,
        judges={Topic.SITE: site},
    ),
)
