"""Patches, and what is painted into them: each label must lie on tissue that looks the part."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from btrsuper import InputError
from btrsuper.devices import CPU
from btrsuper.segmentation.hints import CLICK_HEIGHT
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.signature import STANDARD, Signature
from btrsuper.simulation.degradation import thicken_slices
from btrsuper.training.augmentation import CHANCE
from btrsuper.training.bounds import CAVITY, CORE, ENHANCING, MOST, WHOLE
from btrsuper.training.cases import T1, T1C, T2
from btrsuper.training.compartments import DURAL_MM
from btrsuper.training.patches import Patches, chances
from btrsuper.training.recipe import Recipe
from btrsuper.training.scenes import fluids, tumours
from btrsuper.training.scenes.specimens import read_specimens
from btrsuper.training.scenes.studio import Studio
from btrsuper.training.shelf import Shelf, load


@pytest.fixture(scope="module")
def studio(entries):
    return Studio(load(entries[Stage.FINE].path), Stage.FINE, 48, np.random.default_rng(0))


def patches(entries, signature=STANDARD, **given):
    recipe = Recipe.of(Stage.FINE, patch_voxels=32, batch_size=1, **given)
    return Patches([entries[Stage.FINE]], Shelf(CPU), Stage.FINE, recipe, signature)


def inside(canvas, region):
    return canvas.bounds[region] > 0.8


def test_labels_stay_on_their_tissue_under_every_augmentation(entries, monkeypatch):
    monkeypatch.setattr("btrsuper.training.augmentation.CHANCE", dict.fromkeys(CHANCE, 0.5))
    drawn, contrasts, dropped = (
        patches(entries, Signature(inputs=("flair", "t1c"), labels=range(4)), simulated=0),
        [],
        0,
    )
    for step in range(40):
        [images], [bounds] = drawn[step]
        assert images.isfinite().all() and images[:2].any() and len(images) == 3
        enhancing, edema = bounds[ENHANCING] > 0.9, bounds[WHOLE] - bounds[MOST + CORE] > 0.9
        dropped += not images[:2].flatten(1).any(1).all()
        if min(enhancing.sum(), edema.sum()) > 100:
            contrasts.append(images[1][enhancing].mean() - images[1][edema].mean())
    assert len(contrasts) > 10 and np.median(contrasts) > 2 and min(contrasts) > 0.5 and dropped > 2


def test_every_scene_gives_nested_bounds_and_the_same_again(entries):
    drawn = patches(entries, simulated=1, corrected=0.3)
    for step in range(30):
        [images], [bounds] = drawn[step]
        least, most = bounds[:MOST], bounds[MOST:]
        assert images.isfinite().all() and (least <= most + 0.01).all()
        assert (least[ENHANCING] <= least[CORE] + 0.01).all() and (least[CORE] <= least[WHOLE] + 0.01).all()
        assert (least[WHOLE] + least[CAVITY] <= 1.01).all()
    assert torch.equal(drawn[29][0][0], images)


def test_clicks_lie_on_the_faults_of_the_outline(entries):
    drawn, seen = patches(entries, simulated=0, corrected=1), set()
    for step in range(30):
        [(*_, outline, tumour, none)], [bounds] = drawn[step]
        for sign, marks in ((1, tumour), (-1, none)):
            if (clicked := marks > 0.999 * CLICK_HEIGHT).any():
                seen.add(sign)
                assert (outline[clicked] == -sign).all()
                assert (bounds[WHOLE][clicked] > 0.5).all() if sign > 0 else (bounds[CORE][clicked] < 0.5).all()
    assert seen == {1, -1}


def test_meningiomas_enhance_and_have_a_base_on_the_dura(studio):
    for _ in range(4):
        canvas = tumours.meningioma(replace(studio, healthy=True), None)
        mass = inside(canvas, ENHANCING)
        assert canvas.images[T1C][mass].median() > 1.25 and (canvas.depth_mm[mass] < DURAL_MM).float().mean() > 0.05


def test_a_mass_pushes_the_brain_aside_but_not_the_skull(studio):
    fixed, centre = (
        replace(studio, grid=studio.case.images.grid.cropped((np.s_[0:160], np.s_[0:200], np.s_[80:104]))),
        np.zeros(3),
    )
    centre[:] = fixed.grid.corners_mm.mean(axis=0) + np.array([-25, 0, 0])
    plain, pushed = fixed.canvas(centre), fixed.canvas(centre, pushed_mm=20)
    beside = (plain.distance_mm(centre) - 24).abs() < 1
    assert ((pushed.source_mm - plain.source_mm).norm(dim=-1)[beside] > 3).float().mean() > 0.8
    assert (pushed.brain - plain.brain).abs().sum() < 0.01 * plain.brain.sum()


def test_swelling_widens_the_ventricles(studio):
    fixed = replace(studio, grid=studio.case.images.grid.cropped((np.s_[50:110], np.s_[60:140], np.s_[80:104])))
    plain, swollen = (replace(fixed, swollen=each).canvas(np.zeros(3)) for each in (False, True))
    assert (swollen.images[T1] < 0.5).sum() > 1.3 * (plain.images[T1] < 0.5).sum()


def test_cavities_and_cysts_hold_fluid_and_blood_never_enhances(studio, monkeypatch):
    monkeypatch.setattr(fluids, "WITH_BLOOD", 0)
    monkeypatch.setattr(fluids, "WITH_AIR", 0)
    for _ in range(3):
        canvas = fluids.cavity(studio)
        assert (
            canvas.images[T2][inside(canvas, CAVITY)].median() > 1.4 > canvas.images[T1C][inside(canvas, CAVITY)].max()
        )
        canvas = fluids.cyst(studio)
        assert canvas.images[T1C][canvas.bounds[CORE] - canvas.bounds[ENHANCING] > 0.8].median() < 0.9
        canvas = fluids.haemorrhage(replace(studio, healthy=True))
        blood = canvas.images[T1] > 1.45
        assert T1 in canvas.needed and not canvas.bounds[MOST + ENHANCING][blood].gt(0.5).any()


def test_a_meningioma_takes_a_real_slices_outline_and_brightness(studio, tmp_path):
    rows, columns = np.indices((200, 200)) - 100
    mask = (rows / 36) ** 2 + (columns / 12) ** 2 < 1
    for folder, name, array in (("images", "a.jpg", np.where(mask, 240, 100)), ("masks", "a.png", 255 * mask)):
        (tmp_path / folder).mkdir()
        Image.fromarray((array * (np.hypot(rows, columns) < 90)).astype(np.uint8)).save(tmp_path / folder / name)
    specimens = read_specimens([tmp_path / "images" / "a.jpg"])
    assert specimens.radii_mm == pytest.approx([(36 * 12) ** 0.5 * 165 / 180], rel=0.05)
    canvas = tumours.meningioma(replace(studio, healthy=True, voxels=64), specimens)
    assert 2.3 < canvas.images[T1C][inside(canvas, ENHANCING)].median() < 3
    (tmp_path / "masks" / "a.png").unlink()
    with pytest.raises(InputError, match=r"a\.png cannot be read"):
        read_specimens([tmp_path / "images" / "a.jpg"])


def test_synthetic_studies_take_at_most_a_quarter_of_the_draws(entries):
    made, real = entries[Stage.FINE], replace(entries[Stage.FINE], synthetic=False)
    assert chances([made, made, real, replace(real, weight=2)]) == pytest.approx([0.125, 0.125, 0.25, 0.5])


def test_thick_slices_blur_one_axis_only():
    stripes = torch.arange(24.0).remainder(2).expand(24, 24, 24)
    assert torch.allclose(thicken_slices(stripes, 2, 4), torch.tensor(0.5))
    assert torch.allclose(thicken_slices(stripes, 0, 4), stripes)
