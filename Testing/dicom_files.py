"""Volumes written as DICOM by pydicom, the way scanners and archives store them."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

TIMING = {
    "t1": {"ScanningSequence": "SE", "RepetitionTime": 500, "EchoTime": 10},
    "t1c": {"ScanningSequence": "SE", "RepetitionTime": 500, "EchoTime": 10, "ContrastBolusAgent": "Gadovist"},
    "t2": {"ScanningSequence": "SE", "RepetitionTime": 4000, "EchoTime": 100},
    "flair": {"ScanningSequence": ["SE", "IR"], "RepetitionTime": 9000, "EchoTime": 110, "InversionTime": 2500},
}
STUDY_UID, FRAME_UID = "1.2.826.0.1.3680043.8.498.1", "1.2.826.0.1.3680043.8.498.2"


def slices_of(volume, number=1, **tags):
    """One data set for each slice along the volume's last axis."""
    lps, spacing, series = np.diag([-1, -1, 1, 1]) @ volume.affine, volume.grid.spacing_mm, uid.generate_uid()
    datasets = []
    for k in range(volume.grid.shape[2]):
        one = Dataset()
        one.file_meta = FileMetaDataset()
        one.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        one.set_pixel_data(np.ascontiguousarray(volume.array[..., k].T, np.int16), "MONOCHROME2", 16)
        values = {
            "SpecificCharacterSet": "ISO_IR 100",
            "SOPClassUID": uid.MRImageStorage,
            "Modality": "MR",
            "ImageType": ["ORIGINAL", "PRIMARY", "M"],
            "PatientName": "Müller^Zoë",
            "PatientID": "P1",
            "StudyDate": "20240131",
            "StudyInstanceUID": STUDY_UID,
            "FrameOfReferenceUID": FRAME_UID,
            "SeriesInstanceUID": series,
            "SeriesNumber": number,
            "InstanceNumber": k + 1,
            "SliceThickness": f"{spacing[2]:.4f}",
            "PixelSpacing": _decimals(spacing[1::-1]),
            "ImageOrientationPatient": _decimals((lps[:3, :2] / spacing[:2]).T.ravel()),
            "ImagePositionPatient": _decimals(lps[:3] @ [0, 0, k, 1]),
        }
        one.update(values | tags)
        datasets.append(one)
    return datasets


def enhanced(datasets, slopes=None):
    """The slices as one enhanced multi-frame image; each frame's pixels are divided by its slope."""
    slopes, first = slopes or [1] * len(datasets), datasets[0]
    pixels = np.stack([one.pixel_array // slope for one, slope in zip(datasets, slopes, strict=True)])
    first.SharedFunctionalGroupsSequence = _item(
        PlaneOrientationSequence=_item(ImageOrientationPatient=first.ImageOrientationPatient),
        PixelMeasuresSequence=_item(PixelSpacing=first.PixelSpacing, SliceThickness=first.SliceThickness),
        MRTimingAndRelatedParametersSequence=_item(RepetitionTime=first.RepetitionTime),
        MREchoSequence=_item(EffectiveEchoTime=float(first.EchoTime)),
        MRModifierSequence=_item(InversionTimes=[float(first.InversionTime)] if "InversionTime" in first else None),
    )
    first.PerFrameFunctionalGroupsSequence = [
        _item(
            PlanePositionSequence=_item(ImagePositionPatient=one.ImagePositionPatient),
            PixelValueTransformationSequence=_item(RescaleSlope=slope, RescaleIntercept=0, RescaleType="US"),
        )[0]
        for one, slope in zip(datasets, slopes, strict=True)
    ]
    for keyword in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", *TIMING["flair"]):
        first.pop(keyword, None)
    first.SOPClassUID = uid.EnhancedMRImageStorage
    first.set_pixel_data(pixels, "MONOCHROME2", 16)
    return [first]


def saved(datasets, folder, prefix="IM"):
    """Under names that have no suffix and are not in the order of the slices."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, one in zip(np.random.default_rng(0).permutation(len(datasets)), datasets, strict=True):
        one.save_as(folder / f"{prefix}{name}", enforce_file_format=True)
    return folder


def _decimals(values):
    return [f"{value:.8f}" for value in values]


def _item(**values):
    item = Dataset()
    item.update(values)
    return [item]
