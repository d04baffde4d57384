"""Diffusion within a lesion, which is left to the reader."""

from btrsuper.findings.declaration import Concept, Finding
from btrsuper.findings.needs import NOTHING
from btrsuper.findings.values import OneOf

_KINDS = ("facilitated", "restricted", "mixed")

FINDINGS = (
    Finding(
        key="F17",
        name="diffusion",
        title="Diffusion",
        values=OneOf(_KINDS),
        code=Concept("F17"),
        needs=NOTHING,
        once_given={kind: f"diffusion is {kind}" for kind in _KINDS},
        unassessed="diffusion",
    ),
)
