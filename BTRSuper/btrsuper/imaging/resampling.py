"""Moving images between grids, and separable filters as matrix products."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from btrsuper.imaging.volume import Grid, Volume, transform

Interpolation = Literal["bilinear", "nearest"]
LARGE_VOXELS = 300_000
SLAB_VOXELS = 4_000_000  # larger images are worked through in slabs, which bounds the memory and spares the zeros


def as_tensor(array: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """CUDA takes its own copy before this returns, so there is no need to wait for the work ahead of it."""
    wide_unsigned = array.dtype.kind == "u" and array.itemsize > 1  # which torch 2.2 lacks
    tensor = torch.from_numpy(np.ascontiguousarray(array, np.float32 if wide_unsigned else None)).float()
    return tensor.to(device, non_blocking=str(device).startswith("cuda"))


def coordinates(grid: Grid, device: torch.device | str = "cpu") -> Tensor:
    """The position of every voxel, shaped (x, y, z, 3)."""
    affine = as_tensor(grid.affine[:3], device)
    x, y, z = (torch.arange(size, device=device)[:, None] * affine[:, axis] for axis, size in enumerate(grid.shape))
    return (x[:, None] + y + affine[:, 3])[:, :, None] + z


def to_sampling(grid: Grid) -> np.ndarray:
    """The matrix from millimetres to the coordinates in which `sample` addresses an image on `grid`."""
    sizes = np.array(grid.shape)
    to_unit = np.diag([*(2 / sizes), 1.0])
    to_unit[:3, 3] = 1 / sizes - 1
    return (to_unit @ np.linalg.inv(grid.affine))[[2, 1, 0, 3]]


def sample(image: Tensor, where: Tensor, mode: Interpolation = "bilinear", padding: str = "zeros") -> Tensor:
    """Values of a (channel, x, y, z) image at points shaped (..., 3), in `to_sampling` coordinates."""
    points = where.reshape(-1, 3)
    # On the CPU grid_sample gives one thread to each batch item, so the points are dealt out as a batch.
    count, parts = len(points), torch.get_num_threads() if image.is_cpu else 1
    if count % parts:
        points = functional.pad(points, (0, 0, 0, -count % parts))
    values = functional.grid_sample(
        image.expand(parts, *image.shape), points.reshape(parts, 1, 1, -1, 3), mode, padding, align_corners=False
    )
    return values.transpose(0, 1).flatten(1)[:, :count].reshape(len(image), *where.shape[:-1])


def sample_at(volume: Volume, points_mm: np.ndarray) -> np.ndarray:
    """Interpolated values of a volume without channels at points shaped (..., 3); 0 outside it."""
    if not points_mm.size:
        return np.zeros(points_mm.shape[:-1], np.float32)
    return sample(as_tensor(volume.array[None]), as_tensor(transform(to_sampling(volume.grid), points_mm)))[0].numpy()


def resample(volume: Volume, grid: Grid, mode: Interpolation = "bilinear", padding: str = "zeros") -> Volume:
    """The volume on another grid. Nearest-neighbour values keep their type; interpolated ones are float32."""
    source = volume.cropped(volume.grid.box_around(grid.corners_mm))
    image = as_tensor(source.array).reshape(-1, *source.grid.shape)
    values = sample(image, coordinates(grid.moved(to_sampling(source.grid))), mode, padding).numpy()
    values = values.reshape(*volume.array.shape[:-3], *grid.shape)
    return Volume(values.astype(volume.array.dtype) if mode == "nearest" else values, grid.affine)


def resample_labels(labels: Volume, grid: Grid, order: Literal["C", "F"] = "C") -> Volume:
    """Nearest-neighbour resampling that visits only the neighbourhood of the labelled voxels."""
    array = np.zeros(grid.shape, labels.array.dtype, order)
    if labels.array.any():
        labelled = labels.tight()
        x, y, z = box = grid.box_around(labelled.grid.corners_mm)
        thickness = SLAB_VOXELS // array[box][0].size + 1
        for start in range(x.start, x.stop, thickness):
            slab = slice(start, min(start + thickness, x.stop)), y, z
            array[slab] = resample(labelled, grid.cropped(slab), "nearest").array
    return Volume(array, grid.affine)


def gaussian_matrix(size: int, sigma: float, centres: np.ndarray | None = None) -> np.ndarray:
    """Rows of Gaussian weights over `size` samples, about `centres` or about each sample."""
    samples = np.arange(size)
    distances = ((samples if centres is None else centres)[:, None] - samples) / sigma
    weights = np.exp(-0.5 * np.minimum(distances**2, 25)) - np.exp(-12.5)  # exactly 0 from five sigmas on
    return weights / weights.sum(axis=1, keepdims=True)


def filter_axes(image: Tensor, matrices: Sequence[Tensor]) -> Tensor:
    """Multiply each of the last three axes by its matrix."""
    along_x, along_y, along_z = matrices
    if image.is_cpu and image.numel() >= LARGE_VOXELS and torch.backends.mkldnn.is_available():
        # The same products as pointwise convolutions: oneDNN uses the widest vectors on any maker's processor.
        stack = functional.conv2d(image.reshape(-1, *image.shape[-3:]), along_x[..., None, None])
        stack = functional.conv2d(stack.flatten(0, 1)[:, :, None], along_y[..., None, None])[:, :, 0]
        stack = functional.conv2d(stack[None].movedim(-1, 1), along_z[..., None, None]).movedim(1, -1)
        return stack.reshape(*image.shape[:-3], *map(len, matrices))
    filtered = (along_x @ image.flatten(-2)).unflatten(-1, image.shape[-2:])
    return along_y @ filtered @ along_z.T


def gaussian_filters(shape: Sequence[int], sigma: float, device: torch.device | str = "cpu") -> list[Tensor]:
    """The matrices with which `filter_axes` blurs by `sigma` voxels."""
    return [as_tensor(gaussian_matrix(size, sigma), device) for size in shape]


def shrink(volume: Volume, spacing_mm: float, blur_mm: float | None = None) -> Volume:
    """Blur, then keep voxels about `spacing_mm` apart, laid out symmetrically so that mirroring commutes with it."""
    blur_mm = blur_mm or 0.35 * spacing_mm
    to_source, matrices = np.eye(4), []
    for axis, (size, own_mm) in enumerate(zip(volume.grid.shape, volume.grid.spacing_mm, strict=True)):
        step = max(spacing_mm / own_mm, 1.0)
        count = max(int(size / step + 0.75), 1)
        centres = (size - 1) / 2 + step * (np.arange(count) - (count - 1) / 2)
        to_source[axis, [axis, 3]] = step, centres[0]
        matrices.append(gaussian_matrix(size, blur_mm / own_mm, centres))
    return Volume(_filtered(volume.array, matrices), volume.affine @ to_source)


def _filtered(array: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    """As `filter_axes`, but in the order in which the voxels lie in memory: turning a large image is the slow part."""
    if array.ndim > 3:
        return np.stack([_filtered(channel, matrices) for channel in array])
    order = np.argsort(-np.abs(array.strides), kind="stable")
    array = array.transpose(order)
    steps = [slice(None, None, -1 if stride < 0 else 1) for stride in array.strides]
    array = array[*steps]
    first, *others = (as_tensor(matrices[axis][:, step]) for axis, step in zip(order, steps, strict=True))
    slabs = []
    for rows in first.chunk(array.size // SLAB_VOXELS + 1):
        low, high = rows.any(0).nonzero()[[0, -1], 0].tolist()
        slabs.append(filter_axes(as_tensor(array[low : high + 1]), [rows[:, low : high + 1], *others]))
    return np.ascontiguousarray(torch.cat(slabs).numpy().transpose(np.argsort(order)))


def antialiased(volume: Volume, spacing_mm: float) -> Volume:
    """The volume without detail that would alias on voxels of this size."""
    return shrink(volume, spacing_mm) if volume.grid.spacing_mm.min() < 0.7 * spacing_mm else volume
