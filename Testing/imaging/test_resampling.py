from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from btrsuper.imaging.resampling import as_tensor, filter_axes, gaussian_filters, resample, resample_labels, shrink
from btrsuper.imaging.volume import Grid, Volume

seeds = st.integers(0, 10**6)


def random_affine(rng):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec(rng.normal(size=3)).as_matrix() * rng.uniform(0.5, 2, 3) * rng.choice([-1, 1])
    affine[:3, 3] = rng.uniform(-2, 2, 3) - affine[:3, :3] @ [4, 4, 4]
    return affine


@given(seeds)
def test_resampling_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    volume, grid = Volume(rng.random((9, 8, 10)), random_affine(rng)), Grid((7, 9, 8), random_affine(rng))
    matrix = np.linalg.inv(volume.affine) @ grid.affine
    expected = ndimage.affine_transform(volume.array, matrix, output_shape=grid.shape, order=1, mode="grid-constant")
    assert np.allclose(resample(volume, grid).array, expected, atol=1e-4)

    labels = volume.with_array(np.pad(rng.integers(0, 4, (3, 4, 2), np.uint8), [(3, 3), (2, 2), (4, 4)]))
    expected = ndimage.affine_transform(labels.array, matrix, output_shape=grid.shape, order=0, mode="grid-constant")
    assert np.array_equal(resample_labels(labels, grid).array, expected)


def test_blur_agrees_with_scipy_away_from_the_edge():
    image = np.random.default_rng(0).random((24, 25, 26))
    blurred = filter_axes(as_tensor(image), gaussian_filters(image.shape, 2.0)).numpy()
    assert np.allclose(blurred[8:-8, 8:-8, 8:-8], ndimage.gaussian_filter(image, 2.0)[8:-8, 8:-8, 8:-8], atol=1e-4)


@given(seeds)
def test_shrinking_keeps_things_in_place_and_commutes_with_mirroring(seed):
    rng = np.random.default_rng(seed)
    volume = Volume(np.pad(rng.random(rng.integers(2, 6, 3)), 14), random_affine(rng))
    small = shrink(volume, 2.0, 1.5)
    before, after = (image.grid.to_mm(ndimage.center_of_mass(image.array)) for image in (volume, small))
    assert np.allclose(before, after, atol=0.02)
    assert np.allclose(shrink(volume.with_array(volume.array[::-1]), 2.0, 1.5).array[::-1], small.array, atol=1e-5)


@given(seeds)
def test_neither_the_order_in_memory_nor_slabs_change_a_result(seed):
    rng = np.random.default_rng(seed)
    volume = Volume(rng.integers(0, 900, rng.integers(4, 30, 3), np.int16), random_affine(rng))
    order, flipped = rng.permutation(3), tuple(np.flatnonzero(rng.random(3) < 0.5))
    stored = np.flip(volume.array, flipped).transpose(order).copy()
    same = volume.with_array(np.flip(stored.transpose(np.argsort(order)), flipped))
    small = shrink(volume, 2.0)
    labels = resample_labels(volume, small.grid.moved(np.diag([1.013, 0.99, 1.007, 1])))
    with mock.patch("btrsuper.imaging.resampling.SLAB_VOXELS", 100):
        assert np.allclose(shrink(same, 2.0).array, small.array, atol=1e-2)
        assert np.mean(resample_labels(same, labels.grid, "F").array == labels.array) > 0.995


def test_a_large_image_is_filtered_as_einsum_does_it():
    rng = np.random.default_rng(0)
    image, matrices = (
        rng.random((2, 50, 60, 70)),
        [rng.random((rows, size)) for rows, size in ((7, 50), (9, 60), (8, 70))],
    )
    expected = np.einsum("cxyz,ix,jy,kz->cijk", image, *matrices, optimize=True)
    assert np.allclose(filter_axes(as_tensor(image), list(map(as_tensor, matrices))), expected, rtol=1e-4)
