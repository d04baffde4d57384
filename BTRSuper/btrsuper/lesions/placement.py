"""Where each abnormal voxel lies in the atlas."""

from dataclasses import dataclass, fields

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.registration import Registration
from btrsuper.imaging.shapes import ball_radius_mm
from btrsuper.lesions.tumour import Tumour
from btrsuper.schema.terms import CORE, Tissue

UNCERTAIN_RIM = 0.17  # of a mass's radius: it pushes its neighbours aside, and the atlas follows only in part


@dataclass(frozen=True, eq=False)
class Voxels:
    """A table with one row per cubic millimetre of abnormality. Indexing it selects rows."""

    head_mm: np.ndarray
    label: np.ndarray
    necrotic: np.ndarray
    abnormality: np.ndarray
    lesion: np.ndarray
    focus: np.ndarray
    satellite: np.ndarray
    well_inside: np.ndarray  # deeper in its focus than the atlas can be out there
    rightward_mm: np.ndarray  # from the patient's own midline, in template millimetres
    structure: np.ndarray
    location: np.ndarray
    eloquence: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Voxels":
        chosen = np.flatnonzero(rows)
        return Voxels(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def __len__(self) -> int:
        return len(self.label)

    @property
    def in_core(self) -> np.ndarray:
        return np.isin(self.label, CORE)

    @property
    def solid(self) -> np.ndarray:
        """Non-enhancing tumour."""
        return (self.label == Tissue.NECROSIS) & ~self.necrotic


def place(tumour: Tumour, registration: Registration) -> Voxels:
    abnormal = tumour.labels > 0
    head_mm = tumour.grid.to_mm(np.argwhere(abnormal))
    template_mm = registration.to_template(head_mm) if len(head_mm) else head_mm
    return Voxels(
        head_mm=head_mm,
        label=tumour.labels[abnormal],
        necrotic=tumour.necrosis[abnormal],
        abnormality=tumour.abnormalities[abnormal],
        lesion=tumour.lesions[abnormal],
        focus=tumour.foci[abnormal],
        satellite=tumour.satellites[abnormal],
        well_inside=_well_inside(tumour.foci)[abnormal],
        rightward_mm=template_mm[:, 0],
        structure=look_up(Layer.STRUCTURES, template_mm),
        location=look_up(Layer.LOCATIONS, template_mm),
        eloquence=look_up(Layer.ELOQUENCE, template_mm),
    )


def _well_inside(foci: np.ndarray) -> np.ndarray:
    inside = np.zeros(foci.shape, bool)
    for number, box in enumerate(ndimage.find_objects(foci), start=1):
        own = np.pad(foci[box] == number, 1)
        depth_mm = ndimage.distance_transform_edt(own)[1:-1, 1:-1, 1:-1]
        inside[box] |= depth_mm > UNCERTAIN_RIM * ball_radius_mm(int(own.sum()))
    return inside
