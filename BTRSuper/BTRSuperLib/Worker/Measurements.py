"""What a measuring job has left, taken into its case with the reader's edits and text."""

from pathlib import Path

import numpy as np

from btrsuper.apps.worker import exchange
from btrsuper.imaging.volume import transform
from btrsuper.schema.result import Result
from btrsuper.workflow.corrections import carried_over
from BTRSuperLib.Scene import Fingerprints, Midline, Outputs, Segments
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Fingerprints import Prints


def take(case: Case, folder: Path, result: Result, segments: Prints) -> None:
    """`result` is of the case's images as they were last analysed, and of the segmentation that had these prints."""
    state = case.state
    if earlier := case.result:
        motion = Fingerprints.motion(state.registered, state.images, earlier.provenance.reference)
        result = carried_over(_withRulerMoved(earlier, motion), result)
    case.store(measured=segments, registered=state.images)
    Outputs.hold(case.output("registration"), (folder / exchange.REGISTRATION).read_bytes())
    Outputs.hold(case.output("lesionMap"), (folder / exchange.LESION_MAP).read_bytes())
    midlines = None
    if (folder / exchange.MIDLINES).exists():
        with np.load(folder / exchange.MIDLINES) as saved:
            midlines = dict(saved)
    Midline.showSurfaces(case.output, midlines)
    Segments.codeCore(case.segmentation, result.volumes_ml)
    case.show(result)


def _withRulerMoved(result: Result, motion: np.ndarray) -> Result:
    """The reader's ruler stays on the anatomy that it was drawn on."""
    edits = {"overrides": dict(result.overrides), "set_aside": dict(result.set_aside)}
    for some in edits.values():
        if "ruler" in some:
            some["ruler"] = transform(motion, some["ruler"]).tolist()
    return result.model_copy(update=edits)
