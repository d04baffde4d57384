"""What the exported objects share: their source, their maker and their codes."""

import uuid
from copy import deepcopy
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from scipy import ndimage

from btrsuper.findings.declaration import OWN_SCHEME
from btrsuper.formats.dicom_series import Frame, Series
from btrsuper.formats.image_file import LPS_TO_RAS
from btrsuper.imaging.volume import Volume
from btrsuper.schema.labels import Region
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Tissue

MAKER = "BTRSuper"
# An anonymiser may remove these, and an object that is derived from the image must have them, if only empty.
_REQUIRED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("StudyID", "StudyDate", "StudyTime", "AccessionNumber", "ReferringPhysicianName"),
)


def source_headers(series: Series) -> list[Dataset]:
    headers = [deepcopy(header) for header in {frame.file: frame.header for frame in series.frames}.values()]
    for header in headers:
        header.decode()
        for keyword in _REQUIRED:
            if keyword not in header:
                setattr(header, keyword, None)
    return headers


def new_series(result: Result, number: int, content: str) -> dict[str, Any]:
    return {
        "series_instance_uid": hd.UID(),
        "series_number": number,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "series_description": f"{MAKER} {content}: {result.notice}",
        "manufacturer": MAKER,
        "manufacturer_model_name": MAKER,
        "software_versions": result.provenance.version,
        "device_serial_number": "0",
    }


def on_frame(labels: Volume, frame: Frame) -> np.ndarray:
    """Rows of labels where the frame's own pixels lie, which a tilted or uneven series' volume does not keep."""
    assert frame.plane is not None
    across, down, start = (LPS_TO_RAS[:3, :3] @ frame.plane).T
    steps = np.linalg.solve(labels.affine[:3, :3], np.column_stack([down, across, np.cross(down, across)]))
    shape = (frame.header.Rows, frame.header.Columns, 1)
    return np.asarray(
        ndimage.affine_transform(labels.array, steps, labels.grid.to_index(start), shape, order=0, mode="grid-constant")
    )[..., 0]


def tracking_uid(result: Result, name: str) -> hd.UID:
    """The same on every export of this series' result, so that an archive knows a lesion again after an edit."""
    return hd.UID.from_uuid(str(uuid.uuid5(uuid.NAMESPACE_OID, f"{MAKER} {result.provenance.reference_uid} {name}")))


def made_how(result: Result) -> str:
    """A given mask is not by this program's model, and DICOM has no "unknown"."""
    if result.provenance.segmentation == "mask":
        return "MANUAL"
    return "SEMIAUTOMATIC" if result.provenance.segmentation_edited else "AUTOMATIC"


def own_code(value: str, meaning: str) -> Code:
    return Code(value, OWN_SCHEME, meaning)


def tissue_code(tissue: Tissue, result: Result) -> Code:
    """Core that does not enhance is necrosis only where most of it is enclosed by enhancement."""
    volumes = result.volumes_ml
    if tissue is Tissue.EDEMA:
        return codes.SCT.Edema if result.provenance.scheme.knows(Region.EDEMA) else codes.SCT.Lesion
    if tissue is Tissue.CAVITY:
        return own_code("cavity", "Resection cavity")
    return codes.SCT.Necrosis if tissue is Tissue.NECROSIS and volumes.mostly_necrotic else codes.SCT.Mass
