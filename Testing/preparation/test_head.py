"""Studies that are not prepared: on different grids, tilted, shaded, with the skull on, or not what they claim."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from btrsuper import InputError
from btrsuper.formats.reading import ImageFile, read_image
from btrsuper.formats.study import Study, reference_among
from btrsuper.imaging.resampling import coordinates, resample, sample_at
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Grid, Volume, travel_mm
from btrsuper.preparation.head import prepare_head
from btrsuper.preparation.mask_placement import mask_to_head
from btrsuper.schema.terms import SCANS
from btrsuper.workflow.examination import Examination

CASE, OTHER = "BraTS-GLI-00300-000", "BraTS-GLI-00000-000"


def study_of(**volumes):
    return Study({SCANS[name]: ImageFile(Path(f"{name}.nii"), one, one.grid) for name, one in volumes.items()})


def pose(degrees, shift_mm=(0, 0, 0), about=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = np.add(about, shift_mm) - matrix[:3, :3] @ about
    return matrix


@cache
def volume_at(path):
    return read_image(path).volume


@pytest.fixture
def real(real_data):
    return lambda name, case=CASE: volume_at(real_data / "validation" / case / f"{name}.nii.gz")


@pytest.fixture(scope="module")
def healthy(clinical):
    t1 = volume_at(clinical("healthy-chris") / "t1.nii.gz")
    return t1, prepare_head(study_of(t1=t1))


def in_world(head):
    return head.brain.moved(head.alignment.head_to_world)


def shaded(volume):
    """From half to twice the signal across the head."""
    points = coordinates(volume.grid).numpy() - volume.grid.corners_mm.mean(axis=0)
    return volume.with_array(volume.array * np.exp(points @ [0.005, 0.006, 0]).astype(np.float32))


def thick(volume, axis):
    """Slices of 5 mm, from 1 mm ones."""
    slabs = ndimage.uniform_filter1d(volume.array.astype(np.float32), 5, axis)
    scale = np.eye(4)
    scale[axis, axis] = 5
    return Volume(np.take(slabs, range(0, slabs.shape[axis], 5), axis), volume.affine @ scale)


def test_a_prepared_study_keeps_its_own_voxels(real):
    head = prepare_head(study_of(t1=real("t1"), flair=real("flair")))
    assert not head.originals and not head.motions
    assert head.images["flair"].array.sum(dtype=float) == real("flair").array.sum(dtype=float)


def test_known_motions_of_thick_shaded_sequences_are_undone_and_a_mask_follows_its_own(real):
    centre = real("t1").tight().grid.corners_mm.mean(axis=0)
    motions = {"t1c": pose((3, -2, 4), (2, -3, 1), centre), "flair": pose((25, 0, 5), (40, -90, 60), centre)}
    flair = shaded(thick(real("flair"), 1))
    study = study_of(
        t1=real("t1"), t1c=thick(real("t1c"), 2).moved(motions["t1c"]), flair=flair.moved(motions["flair"])
    )
    head = prepare_head(study)
    for name, motion in motions.items():
        assert travel_mm(head.motions[name] @ motion, in_world(head)) < 1.5, name

    drawn = resample(real("seg"), flair.grid, "nearest").tight().moved(motions["flair"])
    mask = Segmentation(drawn.array.astype(np.uint8), drawn.affine)
    examination = Examination(replace(study, mask=mask))
    examination.head = head
    placed = examination.segmentation.moved(head.alignment.head_to_world)
    assert np.linalg.norm(placed.points_mm().mean(axis=0) - real("seg").points_mm().mean(axis=0)) < 1.5


def test_on_a_shared_grid_a_mask_goes_with_the_sequence_that_it_fits(real):
    def nodded(volume):
        return volume.with_array(np.roll(volume.array, 8, axis=1))

    study, truth = (
        study_of(t1=real("t1"), t1c=nodded(real("t1c"))),
        real("seg").with_array(real("seg").array.astype(int)),
    )
    head = prepare_head(study)
    for drawn in (truth, nodded(truth)):
        placed = drawn.moved(head.alignment.head_to_world @ mask_to_head(drawn, study, head))
        assert np.linalg.norm(placed.points_mm().mean(axis=0) - truth.points_mm().mean(axis=0)) < 1.5


def test_a_tilted_shaded_head_with_a_mass_against_the_skull_has_the_same_brain(healthy):
    t1, head = healthy
    brain, points = resample(in_world(head), t1.grid).array > 0.5, coordinates(t1.grid).numpy()
    inside, values, masses = points[brain], t1.array.astype(np.float32), []
    for side, signal in ((1, 1.9), (-1, 0.6)):
        outermost = inside[np.argmax(inside @ [side, 0.3 * side, 0.4])]
        masses.append(brain & (np.linalg.norm(points - outermost, axis=-1) < 28))
        values[masses[-1]] = signal * np.percentile(t1.array[brain], 80)
    tilt = pose((0, 25, 0), (30, 0, -400))
    tilted = prepare_head(study_of(t1=shaded(t1.with_array(values)).moved(tilt)))

    found = resample(in_world(tilted).moved(np.linalg.inv(tilt)), t1.grid).array > 0.5
    assert 1300 < brain.sum() * t1.grid.voxel_ml < 1700
    assert 2 * (found & brain).sum() / (found.sum() + brain.sum()) > 0.97
    assert min(found[mass].mean() for mass in masses) > 0.93
    axes = (np.linalg.inv(tilt) @ tilted.alignment.head_to_world)[:3, :3]
    assert np.allclose(axes, head.alignment.head_to_world[:3, :3], atol=0.05)


def test_a_slab_is_not_the_reference_and_its_coverage_is_known(real):
    slab = real("t1").cropped(np.s_[0:240, 0:240, 55:100])
    assert reference_among({SCANS["t1"]: slab.grid, SCANS["t2"]: real("t2").grid}) == "t2"
    head = prepare_head(study_of(t1=slab, t2=real("t2")))
    true_share = np.count_nonzero(slab.array) / np.count_nonzero(real("t1").array)
    assert head.coverage() == pytest.approx({"t1": true_share, "t2": 1}, abs=0.05)
    assert sample_at(head.without_gaps().images["t1"], np.array([[20.0, -20, 60]]))[0] > 0


def test_sequences_of_different_heads_are_refused(real, healthy, clinical):
    flair = volume_at(clinical("TCGA-FG-6692") / "flair.nii.gz")
    for study in (study_of(t1=real("t1"), flair=real("flair", OTHER)), study_of(t1=healthy[0], flair=flair)):
        with pytest.raises(InputError, match=r"flair.nii cannot be aligned with t1.nii.*another head"):
            prepare_head(study)


@pytest.mark.parametrize(("role", "given"), [("flair", "t2"), ("t2", "t1c"), ("t1c", "t2")])
def test_a_sequence_given_as_another_is_refused(real, role, given):
    with pytest.raises(InputError, match=rf"{role}.nii"):
        prepare_head(study_of(t1=real("t1"), **{role: real(given)}))


def test_t1_and_t1c_swapped_are_noticed_with_the_skull_on(clinical):
    t1, t1c = (volume_at(clinical("TCGA-FG-6692") / f"{name}.nii.gz") for name in ("t1", "t1c"))
    with pytest.raises(InputError, match="swap them"):
        prepare_head(study_of(t1=t1c, t1c=t1))


@pytest.mark.parametrize("name", ["t1", "ct"])
@pytest.mark.parametrize("thing", ["noise", "constant", "nothing", "limb"])
def test_what_is_no_head_is_refused(name, thing):
    grid = Grid.spanning([-100] * 3, [100] * 3, 2.5)
    noise, radius = np.random.default_rng(0).random(grid.shape), np.hypot(*coordinates(grid).numpy().T[:2]).T
    limb = np.select([radius < 15, radius < 45], [800, 40 + 10 * noise], -1000 if name == "ct" else 2 * noise)
    array = {"noise": 100 * noise, "constant": 0 * noise + 7, "nothing": 0 * noise, "limb": limb}[thing]
    with pytest.raises(InputError, match=rf"{name}.nii (does not look like|is not a CT)"):
        prepare_head(study_of(**{name: Volume(array, grid.affine)}))
