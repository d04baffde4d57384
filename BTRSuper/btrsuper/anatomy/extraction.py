"""Where the brain is in a head that still has its skull: by a network on MRI, and by the bone around it on CT."""

import numpy as np
import torch
from scipy import ndimage

from btrsuper.anatomy.extraction_network import extraction_network
from btrsuper.imaging.resampling import as_tensor, resample, shrink
from btrsuper.imaging.volume import Grid, Volume

SIDE_VOXELS, SEARCH_MM, CLOSE_MM = 128, 2.0, 1.75  # the network's cube, and its voxels in the two passes
CROWN_TO_CENTRE_MM = 90  # where the first cube is centred if the scan goes on down the neck
GAMMA = 0.8  # lifts dark tumour away from bone
MEAN, DEVIATION = 0.449, 0.226  # of the network's input
BITE_VOXELS = 2  # half the thickness from which a difference between the sides is more than natural
SOFT_TISSUE_HU = (-15, 90)
NECK_MM = 7.0  # the radius of the widest opening through which the cranial cavity may leak


def find_brain(image: Volume, head_to_world: np.ndarray | None = None) -> Volume:
    """The share of each voxel that is brain, on a cube of its own. Knowing the head's axes makes it upright."""
    image = shrink(image, CLOSE_MM)
    low, high = np.percentile(image.array, [0.5, 99.5])
    image = image.with_array(np.clip((image.array - low) / max(high - low, 1e-9), 0, 1).astype(np.float32))
    upright = head_to_world is not None
    half_mm = SIDE_VOXELS * (CLOSE_MM if upright else SEARCH_MM) / 2
    if head_to_world is None:
        points, head_to_world = image.with_array(image.array >= 0.15 * image.array.max()).points_mm(), np.eye(4)
        crown_mm = np.percentile(points[:, 2], 99.9)
        head_to_world[:3, 3] = points[points[:, 2] >= crown_mm - 2 * CROWN_TO_CENTRE_MM].mean(axis=0)
    grid = Grid.spanning([-half_mm] * 3, [half_mm] * 3, 2 * half_mm / SIDE_VOXELS).moved(head_to_world)
    cube = as_tensor(resample(image, grid).array)[None, None]
    cube = cube**GAMMA
    cube = (cube - cube.mean()) / cube.std().clamp(min=1e-6) * DEVIATION + MEAN
    network = extraction_network()
    with torch.inference_mode():  # averaged with its mirror image, so that a mirrored head gets the mirrored brain
        probability = (network(cube)[0] + network(cube.flip(2))[0].flip(0)) / 2
    brain = probability.numpy() > 0.5
    return _solid(Volume(_mended(brain) if upright else brain, grid.affine))


def _mended(brain: np.ndarray) -> np.ndarray:
    """The network can take a dark mass against the skull for bone. The skull's other side shows such a bite."""
    lacking = ndimage.binary_fill_holes(_largest(brain))[::-1] & ~brain
    bites = ndimage.binary_erosion(lacking, iterations=BITE_VOXELS)
    return np.asarray(brain | ndimage.binary_dilation(bites, iterations=3 * BITE_VOXELS, mask=lacking))


def find_cranial_cavity(ct: Volume) -> Volume:
    """The same for a CT: the largest body of soft tissue once narrow passages are cut."""
    soft = shrink(ct.with_array((ct.array > SOFT_TISSUE_HU[0]) & (ct.array < SOFT_TISSUE_HU[1])), SEARCH_MM)
    corners = soft.grid.corners_mm
    grid = Grid.spanning(corners.min(axis=0), corners.max(axis=0), SEARCH_MM)
    tissue = resample(soft, grid).array > 0.6
    body = _largest(ndimage.distance_transform_edt(tissue, SEARCH_MM) > NECK_MM)
    if body.any():
        body = tissue & (ndimage.distance_transform_edt(~body, SEARCH_MM) <= NECK_MM + SEARCH_MM)
    return _solid(Volume(body, grid.affine))


def _largest(mask: np.ndarray) -> np.ndarray:
    pieces, _ = ndimage.label(mask)
    return mask & (pieces == np.bincount(pieces[mask], minlength=1).argmax())


def _solid(mask: Volume) -> Volume:
    """The largest piece without holes, with a soft edge that interpolates smoothly."""
    if mask.array.any():
        mask = mask.tight(margin=4)
    solid = ndimage.binary_fill_holes(_largest(mask.array))
    return mask.with_array(ndimage.gaussian_filter(solid.astype(np.float32), 0.8))
