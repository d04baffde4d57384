import highdicom as hd
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.sr.codedict import codes

from btrsuper import InputError
from btrsuper.formats.labels import Assumed, parse_label_map
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.polygons import filled, outlines_of
from btrsuper.imaging.resampling import resample_labels
from btrsuper.imaging.volume import Volume
from dicom_files import FRAME_UID, TIMING, saved, slices_of

AFFINE = np.array([[1.0, 0, 0, -20], [0, 1, 0, -30], [0, 0, 2, 10], [0, 0, 0, 1]])
LABELS = np.zeros((40, 44, 12), np.uint8)
LABELS[5:30, 8:30, 1:10], LABELS[10:20, 12:24, 3:8], LABELS[13:17, 15:20, 4:7] = 2, 3, 1
TRUE = Volume(LABELS, AFFINE)
WHO = dict.fromkeys(("PatientBirthDate", "PatientSex", "StudyID", "StudyTime", "AccessionNumber"), "")


@pytest.fixture
def slices(tmp_path):
    datasets = slices_of(TRUE, **TIMING["t1c"], **WHO)
    saved(datasets, tmp_path / "study")
    return datasets


def read(folder, name, labels=None):
    return read_study(find_sequences(folder / "study"), folder / name, labels and parse_label_map(labels), binary=True)


@pytest.mark.parametrize(
    ("file", "header", "row"),
    [
        ("drawn.label", "# ITK-SnAP Label Description File\n", '  {}  255   0   0   1.00  1  1  "{}"\r\n'),
        ("labels.txt", "\ufeff", "{} {} 255 0 0 255\n"),
        ("drawn.csv", "LabelValue;Name;Color_R\r\n", '{};"{}";255\r\n'),
        ("dseg.tsv", "index\tname\tcolor\n", "{}\t{}\t#ff0000\n"),
    ],
)
def test_a_label_file_beside_the_mask_or_given(tmp_path, slices, file, header, row):
    write_volume(TRUE.with_array(np.array([0, 3, 2, 1], np.uint8)[LABELS]), tmp_path / "drawn.nii.gz")
    assert isinstance(read(tmp_path, "drawn.nii.gz").mask, Assumed)
    names = ("Clear_Label", "enhancing", "edema", "necrosis", "Label_4", "skull")
    (tmp_path / file).write_bytes((header + "".join(row.format(*pair) for pair in enumerate(names))).encode())
    for labels in (None, str(tmp_path / file)):
        mask = read(tmp_path, "drawn.nii.gz", labels).mask
        assert np.array_equal(mask.array, LABELS) and not isinstance(mask, Assumed)


def test_a_mask_that_lost_its_affine(tmp_path, slices):
    write_volume(Volume(LABELS, np.eye(4)), tmp_path / "mask.nii")
    with pytest.raises(InputError, match="identity affine"):
        read(tmp_path, "mask.nii")


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL"])
def test_a_dicom_segmentation_whose_segments_overlap(tmp_path, slices, kind):
    drawn = {"Enhancing": LABELS == 3, "FLAIR abnormality": LABELS > 0, "Necrosis": LABELS == 1}
    segments = [
        hd.seg.SegmentDescription(number, name, codes.SCT.Tissue, codes.SCT.Neoplasm, "MANUAL")
        for number, name in enumerate(drawn, 1)
    ]
    pixels = np.stack([voxels.T for voxels in drawn.values()], axis=-1)
    made = hd.seg.Segmentation(slices, pixels, kind, segments, hd.UID(), 9, hd.UID(), 1, "a", "b", "1", "1")
    made.save_as(tmp_path / "seg.dcm")
    assert np.array_equal(resample_labels(read(tmp_path, "seg.dcm").mask, TRUE.grid).array, LABELS)


def item(**values):
    one = Dataset()
    one.update(values)
    return one


def write_plan(path, radii, heights_mm, frame=FRAME_UID):
    """Each named structure is a cylinder about the world's z axis, with any second radius as its bore."""
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)

    def circle(radius, z):
        points = np.column_stack([radius * np.cos(angles), radius * np.sin(angles) + 8, 0 * angles + z]).round(3)
        return item(ContourGeometricType="CLOSED_PLANAR", NumberOfContourPoints=60, ContourData=points.ravel().tolist())

    plan = item(SOPClassUID=uid.RTStructureSetStorage, SOPInstanceUID=uid.generate_uid(), Modality="RTSTRUCT")
    plan.StructureSetROISequence = [
        item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame) for number, name in enumerate(radii)
    ]
    plan.ROIContourSequence = [
        item(ReferencedROINumber=number, ContourSequence=[circle(radius, z) for radius in own for z in heights_mm])
        for number, own in enumerate(radii.values())
    ]
    plan.file_meta = FileMetaDataset()
    plan.save_as(path, implicit_vr=True, enforce_file_format=True)


@pytest.mark.parametrize("heights_mm", [np.arange(14, 26, 2), np.arange(14, 26, 4), np.arange(14.3, 26, 1.5)])
def test_a_plans_gtv_is_an_undivided_mask_on_any_slices(tmp_path, slices, heights_mm):
    write_plan(tmp_path / "rs.dcm", {"GTV_1": (12.3, 5.2), "GTV+2mm": (14,), "Brainstem": (3,)}, heights_mm)
    study = read(tmp_path, "rs.dcm")
    volume_mm3 = np.count_nonzero(study.mask.array) * study.mask.grid.voxel_ml * 1000
    assert study.mask.detail == "undivided"
    assert volume_mm3 == pytest.approx(np.pi * (12.3**2 - 5.2**2) * 12, rel=0.03)
    assert study.mask.points_mm().mean(axis=0) == pytest.approx([0, -8, heights_mm.mean()], abs=0.1)
    assert [name.split()[1] for name, _ in study.passed_over] == ["GTV+2mm", "Brainstem"]


def test_a_plan_that_is_unclear_foreign_or_cut_is_refused(tmp_path, slices):
    path = tmp_path / "rs.dcm"
    write_plan(path, {"Ziel": (9,), "PTV": (12,)}, (14, 16))
    with pytest.raises(InputError, match=r"0 'Ziel', 1 'PTV'.*--labels"):
        read(tmp_path, "rs.dcm")
    assert read(tmp_path, "rs.dcm", "0=tumour").mask.array.any()
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(InputError, match="truncated"):
        read(tmp_path, "rs.dcm", "0=tumour")
    for radii in ({"CTV_FLAIR": (12,)}, {"Oedema": (12,), "Kern": (6,)}):  # either would read as not enhancing
        write_plan(path, radii, (14, 16))
        with pytest.raises(InputError, match="--labels"):
            read(tmp_path, "rs.dcm")
    write_plan(path, {"GTV": (9,)}, (14, 16), frame="1.2.3")
    with pytest.raises(InputError, match="another frame of reference"):
        read(tmp_path, "rs.dcm")


@given(arrays(bool, (7, 6)))
def test_outlines_fill_to_their_own_mask(mask):
    assert np.array_equal(sum((filled(one, mask.shape) for one in outlines_of(mask)), 0 * mask) % 2, mask)
