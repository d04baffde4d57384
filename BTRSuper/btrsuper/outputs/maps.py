"""The anatomy and midline volumes that go back to the user, on the study's own voxels."""

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.registration import Registration
from btrsuper.anatomy.structures import Structure
from btrsuper.findings.midline.measuring import MidlineSurfaces
from btrsuper.findings.ventricles.measuring import VentricleMap
from btrsuper.imaging.resampling import coordinates, resample_labels
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.terms import Tissue

PATIENT_MIDLINE, IDEAL_MIDLINE = 1, 2  # bits of the midline volume
ANATOMY_MIDLINE, ANATOMY_CAVITY = 4, 5
UNPAIRED, LEFT, RIGHT = 50, 100, 200  # added to a Structure's number in the anatomy volume
_UNPAIRED = (Structure.THIRD_VENTRICLE, Structure.FOURTH_VENTRICLE, Structure.SEPTUM_PELLUCIDUM, Structure.FALX)


def anatomy_names(scheme: LabelScheme) -> dict[int, str]:
    names = {
        ANATOMY_CAVITY if tissue is Tissue.CAVITY else tissue.value: name
        for tissue, name in sorted(scheme.names.items())
    }
    names[ANATOMY_MIDLINE] = "patient's midline"
    names |= {UNPAIRED + structure: structure.term for structure in _UNPAIRED}
    for side, offset in (("left", LEFT), ("right", RIGHT)):
        names |= {offset + part: f"{side} {part.term}" for part in Structure if part not in _UNPAIRED}
    return names


def midline_maps(surfaces: MidlineSurfaces, grid: Grid) -> tuple[Volume, Volume]:
    """Both midlines as bits, and the signed shift in the voxels from one to the other."""
    inside = surfaces.structures > 0
    reach_mm = float(np.abs(grid.affine[0, :3]).max()) / 2  # so that a surface is one voxel thick and has no holes
    both = np.concatenate([surfaces.patient_x_mm[inside], surfaces.ideal_x_mm[inside]])
    points = coordinates(grid).numpy()
    near = (points[..., 0] >= both.min() - reach_mm) & (points[..., 0] <= both.max() + reach_mm)
    x, at = points[near, 0], surfaces.grid.to_index(points[near])[:, 1:].T
    patient, ideal, shift, within = (
        ndimage.map_coordinates(layer.astype(np.float32), at, order=1)
        for layer in (surfaces.patient_x_mm, surfaces.ideal_x_mm, surfaces.shift_mm, inside)
    )
    on_patient, on_ideal = (np.abs(x - surface) <= reach_mm for surface in (patient, ideal))
    lines, shifts = np.zeros(grid.shape, np.uint8), np.zeros(grid.shape, np.float32)
    lines[near] = (PATIENT_MIDLINE * on_patient + IDEAL_MIDLINE * on_ideal) * (within > 0.5)
    shifts[near] = shift.round(2) * ((on_patient | on_ideal | ((x > patient) != (x > ideal))) & (within > 0.5))
    return Volume(lines, grid.affine), Volume(shifts, grid.affine)


def anatomy_map(
    brain: Volume, segmentation: Volume, midlines: Volume, ventricles: VentricleMap | None, registration: Registration
) -> Volume:
    """The atlas, then the ventricles as the image shows them, then the patient's midline, then the tumour on top."""
    template_mm = registration.to_template(coordinates(brain.grid).numpy()[brain.array])
    structures = look_up(Layer.STRUCTURES, template_mm)
    if ventricles:
        found = resample_labels(Volume(ventricles.found, ventricles.grid.affine), brain.grid).array[brain.array]
        structures = np.where(found > 0, found, structures)
    offsets = np.where(np.isin(structures, _UNPAIRED), UNPAIRED, np.where(template_mm[:, 0] > 0, RIGHT, LEFT))
    labels = np.zeros(brain.grid.shape, np.uint8)
    labels[brain.array] = (structures + offsets) * (structures > 0)
    labels[midlines.array & PATIENT_MIDLINE > 0] = ANATOMY_MIDLINE
    labels = np.where(segmentation.array > 0, segmentation.array, labels)
    labels[segmentation.array == Tissue.CAVITY] = ANATOMY_CAVITY
    return brain.with_array(labels)
