import nibabel as nib
import numpy as np

from btrsuper.imaging.resampling import resample
from btrsuper.segmentation.inputs import BRAIN, Stage
from btrsuper.training.bounds import WHOLE
from btrsuper.training.cases import FLAIR
from btrsuper.training.examples import find_examples
from btrsuper.training.preparing import examine, prepare_cases


def test_a_mask_moves_with_the_sequence_that_it_was_drawn_on(synthetic, tmp_path):
    (tmp_path / "case").mkdir()
    for name, shift_mm in (("t1", 0), ("flair", 7.4), ("true_mask", 7.4)):
        image = nib.load(synthetic / f"synthetic_{name}.nii.gz")
        affine = image.affine.copy()
        affine[1, 3] += shift_mm
        nib.save(nib.Nifti1Image(np.asarray(image.dataobj), affine), tmp_path / "case" / f"{name}.nii")
    [example] = find_examples([tmp_path])
    case = prepare_cases(example, examine(example, None))[Stage.FINE]
    images, whole = case.images.volume.array, resample(case.truth.bounds.volume, case.images.grid).array[WHOLE]
    bright = images[FLAIR] > 1.5 * np.median(images[FLAIR][images[BRAIN] > 0])
    assert bright.sum() > 20_000 and np.mean(whole[bright] > 0.5) > 0.97
