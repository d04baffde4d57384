"""Our own segmentation.nii.gz, after any program has saved it with a reader's corrections."""

from pathlib import Path

import numpy as np

from btrsuper.errors import Code, InputError
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.terms import Detail, Tissue

_REMEDY = "paint with 1 for core that does not enhance, 2 for T2/FLAIR, 3 for enhancing tumour and 4 for a cavity"


def own_segmentation(mask: Volume, measured: LabelScheme, path: Path) -> Segmentation:
    """The numbers mean what they meant, whatever has become of the file's header. `measured` is the scheme of then."""
    drawn = mask.array != 0
    present = set(np.unique(mask.array[drawn]).tolist())
    if unknown := present - set(Tissue):
        raise InputError(f"{path} has the value {min(unknown):g}, which is no label", _REMEDY, Code.UNCLEAR_LABELS)
    if not measured.cavity and present & {Tissue.NECROSIS, Tissue.ENHANCING, Tissue.CAVITY} == {
        Tissue.NECROSIS,
        Tissue.CAVITY,
    }:
        cause = f"{path} has labels 1 and 4 and no 3, so 4 may be enhancing tumour as in BraTS"
        remedy = "paint that with 3, or analyse it into another folder with --mask and --labels"
        raise InputError(cause, remedy, Code.UNCLEAR_LABELS)
    labels, cavity = mask.array.astype(np.uint8), measured.cavity or Tissue.CAVITY in present
    if measured.knows(Region.CORE) or Tissue.ENHANCING in present or not present:
        return Segmentation(labels, mask.affine, LabelScheme(cavity=cavity)).limited_to(measured.detail)
    # Where the core was not told apart, an editor's first brush adds to the outline. It does not deny enhancement.
    labels[labels == Tissue.NECROSIS] = Tissue.EDEMA
    return Segmentation(labels, mask.affine, LabelScheme(Detail.WHOLE, cavity))
