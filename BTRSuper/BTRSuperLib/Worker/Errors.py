"""How a job can go wrong, and the engine's refusals with their remedies in Slicer's terms."""

from btrsuper.errors import Code
from BTRSuperLib.Scene.Masks import NAMING

REMEDIES = {
    Code.UNCLEAR_LABELS: f"load it as a segmentation and {NAMING}",
    Code.BAD_WEIGHTS: "choose other weights in Settings",
    Code.NO_LLM_MODEL: "give its name under Settings",
}


class WorkerError(RuntimeError):
    """The worker failed or stopped. The message is fit to show."""


class Cancelled(WorkerError):
    pass
