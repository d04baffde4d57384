"""Where each abnormal voxel lies in the atlas."""

from dataclasses import dataclass, fields

import numpy as np

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.registration import Registration
from btrsuper.measure.tumour import Tumour
from btrsuper.vocabulary import CORE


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


def place(tumour: Tumour, registration: Registration) -> Voxels:
    abnormal = tumour.labels > 0
    head_mm = tumour.grid.to_mm(np.argwhere(abnormal))
    template_mm = registration.to_template(head_mm) if len(head_mm) else head_mm
    own = (tumour.labels, tumour.necrosis, tumour.abnormalities, tumour.lesions, tumour.foci, tumour.satellites)
    return Voxels(
        head_mm,
        *(column[abnormal] for column in own),
        template_mm[:, 0],
        *(look_up(layer, template_mm) for layer in (Layer.STRUCTURES, Layer.LOCATIONS, Layer.ELOQUENCE)),
    )
