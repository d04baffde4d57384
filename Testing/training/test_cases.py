import nibabel as nib
import numpy as np

from btrsuper.schema.terms import Sequence
from btrsuper.training.cases import find_examples, read_example


def test_a_mask_moves_with_the_sequence_that_it_was_drawn_on(synthetic, tmp_path):
    (tmp_path / "case").mkdir()
    for name, shift_mm in (("t1", 0), ("flair", 7.4), ("true_mask", 7.4)):
        image = nib.load(synthetic / f"synthetic_{name}.nii.gz")
        affine = image.affine.copy()
        affine[1, 3] += shift_mm
        nib.save(nib.Nifti1Image(np.asarray(image.dataobj), affine), tmp_path / "case" / f"{name}.nii")
    head, tissue, _ = read_example(*find_examples([tmp_path]), None)
    flair = head.images[Sequence.FLAIR].array
    bright = flair > 1.5 * np.median(flair[head.brain.array])
    assert bright.sum() > 20_000 and np.mean(tissue[bright] > 0) > 0.97
