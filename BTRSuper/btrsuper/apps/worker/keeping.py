"""The last study's examination, whose prepared head serves the next job on those very scans."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from btrsuper.anatomy.registration import Registration
from btrsuper.apps.worker.messages import SentStudy
from btrsuper.apps.worker.receiving import received_mask, received_scans
from btrsuper.formats.study import Study
from btrsuper.schema.terms import Step
from btrsuper.workflow.examination import Examination

_kept: dict[str, Examination] = {}  # at most one, by `_identity`


def examination_of(sent: SentStudy, stored: Registration | None, progress: Callable[[str], None]) -> Examination:
    """All that depends on the mask is still to be done. The model always starts afresh, as its files may change."""
    progress(Step.READ)
    scans = received_scans(sent)
    mask, identity = sent.mask and received_mask(sent.mask, scans), _identity(sent, scans)
    if not mask or identity not in _kept:
        forget()
        options = sent.options
        weights = Path(options.weights).expanduser() if options.weights else None
        _kept[identity] = Examination(
            scans, sent.patient, weights=weights, mirror=options.mirror, device=options.device, stored=stored
        )
    kept = _kept[identity]

    def report(step: Step) -> None:
        if not (mask and step is Step.SEGMENT):
            progress(step)

    kept.progress = report
    if not mask:
        return kept
    kept.outlines, kept.scan_digests  # noqa: B018  # computed here, so that they outlast this mask
    return kept.with_mask(mask.labels, mask.path, mask.on_reference)


def forget() -> None:
    _kept.clear()


def _identity(sent: SentStudy, scans: Study) -> str:
    """Of every voxel and its exact place, and of all else that an examination is made with."""
    digest = hashlib.sha256(f"{sent.patient!r} {sent.options.device}".encode())
    for scan, image in scans.images.items():
        array, affine = image.volume.array, image.stored_grid.affine
        about = scan, sent.images[scan].model_dump(exclude={"file"}), array.shape, array.strides, array.dtype
        digest.update(repr(about).encode() + affine.tobytes())
        digest.update(array.ravel(order="K").data)
    return digest.hexdigest()
