"""Where the brain is in a head that still has its skull: by a network on MRI, and by the bone around it on CT."""

import numpy as np
import torch
from scipy import ndimage

from btrsuper.imaging.resampling import as_tensor, resample, shrink
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.preparation.dark_masses import with_dark_masses
from btrsuper.preparation.extraction_network import extraction_network

SIDE_VOXELS, SEARCH_MM, CLOSE_MM = 128, 2.0, 1.75  # the network's cube, and its voxels in the two passes
HEAD_HEIGHT_MM = 180  # the first cube is centred on this much below the crown, however far down the scan goes
BRAIN_CENTRE_MM = (0, -18, 0)  # in the head frame, whose origin is the anterior commissure
GAMMA = 0.8  # lifts dark tumour away from bone
MEAN, DEVIATION = 0.449, 0.226  # of the network's input
BITE_VOXELS = 2  # half the thickness from which a difference between the sides is more than natural
SOFT_TISSUE_HU = (-15, 90)
NECK_MM = 7.0  # the radius of the widest opening through which the cranial cavity may leak


def find_brain(image: Volume) -> Volume:
    """The share of each voxel that is brain, on a cube of its own along the world's axes."""
    image, placement = _levelled(image), np.eye(4)
    points = image.with_array(image.array >= 0.2 * image.array.max()).points_mm()
    placement[:3, 3] = points[points[:, 2] >= np.percentile(points[:, 2], 99.9) - HEAD_HEIGHT_MM].mean(axis=0)
    return _solid(_predicted(image, placement, SEARCH_MM))


def refine_brain(image: Volume, witness: Volume | None = None) -> Volume:
    """The same, more closely, for images in the head frame.

    The network can take a dark mass against the skull for bone. A deep bite shows against the skull's other side, and
    against a `witness`: a T2 or FLAIR, on which the mass is bright. A shallow one leaves the rest of the mass inside.
    """
    placement = np.eye(4)
    placement[:3, 3] = BRAIN_CENTRE_MM
    image = _levelled(image)
    brain = _predicted(image, placement, CLOSE_MM)
    others = [brain.array[::-1], *([_predicted(_levelled(witness), placement, CLOSE_MM).array] if witness else [])]
    mended = brain.array
    for other in others:
        lacking = _largest(other) & ~brain.array
        bites = ndimage.binary_erosion(lacking, iterations=BITE_VOXELS)
        mended = mended | ndimage.binary_dilation(bites, iterations=3 * BITE_VOXELS, mask=lacking)
    return _solid(with_dark_masses(brain.with_array(mended), resample(image, brain.grid).array))


def _levelled(image: Volume) -> Volume:
    image = shrink(image, CLOSE_MM)
    low, high = np.percentile(image.array, [0.5, 99.5])
    return image.with_array(np.clip((image.array - low) / max(high - low, 1e-9), 0, 1).astype(np.float32) ** GAMMA)


def _predicted(image: Volume, placement: np.ndarray, spacing_mm: float) -> Volume:
    half_mm = SIDE_VOXELS * spacing_mm / 2
    grid = Grid.spanning([-half_mm] * 3, [half_mm] * 3, spacing_mm).moved(placement)
    cube = as_tensor(resample(image, grid).array)[None, None]
    cube = (cube - cube.mean()) / cube.std().clamp(min=1e-6) * DEVIATION + MEAN
    network = extraction_network()
    with torch.inference_mode():  # averaged with its mirror image, so that a mirrored head gets the mirrored brain
        probability = (network(cube)[0] + network(cube.flip(2))[0].flip(0)) / 2
    return Volume(probability.numpy() > 0.5, grid.affine)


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
