"""What a network's channels mean, and where its probabilities are cut."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.stored import Record
from btrsuper.schema.terms import Sequence, Tissue

Share = Annotated[float, Field(ge=0, le=1)]


class Signature(Record):
    """The order of the input channels, which the brain mask follows, and of the output channels.

    With `clicks`, the channels of `segmentation.hints` come after the brain mask.
    """

    inputs: tuple[Sequence, ...] = Field(min_length=1)
    labels: tuple[Tissue, ...]
    clicks: bool = False

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        """A network that cannot draw a tissue would have it reported as absent."""
        if len(set(self.inputs)) < len(self.inputs):
            raise ValueError("a sequence comes twice")
        if sorted(self.labels) != sorted([Tissue.BACKGROUND, *self.scheme.names]):
            raise ValueError("the background and each tissue must come once")
        return self

    @property
    def scheme(self) -> LabelScheme:
        return LabelScheme(cavity=Tissue.CAVITY in self.labels)

    def channels_of(self, tissues: tuple[Tissue, ...]) -> list[int]:
        return [self.labels.index(tissue) for tissue in tissues]


STANDARD = Signature(
    inputs=(Sequence.T1, Sequence.T1C, Sequence.T2, Sequence.FLAIR),
    labels=(Tissue.BACKGROUND, Tissue.NECROSIS, Tissue.EDEMA, Tissue.ENHANCING, Tissue.CAVITY),
    clicks=True,
)


class Thresholds(Record):
    """Probabilities. The defaults are what newly trained weights get."""

    candidate: Share = 0.2  # from which the coarse network's find is worth a closer look
    whole: Share = 0.4
    core: Share = 0.5
    enhancing: Share = 0.6  # as a share of the core's
    solid: Share = 0.3  # for core that does not enhance, which some collections label and others call oedema
    cavity: Share = 0.5
    # A separate piece that is nowhere this sure is dropped; one of tumour needs either of the first two.
    sure_whole: Share = 0.97
    sure_core: Share = 0.85
    sure_cavity: Share = 0.85
    # The same for the parts of a tumour that has been kept.
    likely_core: Share = 0.7
    large_core_ml: float | None = Field(default=2.0, gt=0)  # a piece of core that is this large needs no more
    likely_enhancing: Share = 0.65
