"""Blood within a lesion, which is left to the reader."""

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.needs import NOTHING
from btrsuper.findings.values import NO_OR_YES
from btrsuper.schema.vasari import NO, YES

FINDINGS = (
    Finding(
        key="F16",
        name="haemorrhage",
        title="Haemorrhage",
        values=NO_OR_YES,
        code=Concept("F16"),
        needs=NOTHING,
        once_given={YES: "there is haemorrhage", NO: "there is no haemorrhage"},
        unassessed="haemorrhage",
    ),
)
