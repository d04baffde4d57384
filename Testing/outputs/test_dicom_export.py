import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from pydicom import dcmread
from scipy.spatial.transform import Rotation

import btrsuper
from btrsuper import InputError, Result
from btrsuper.apps.cli import main
from btrsuper.formats.reading import read_image, reoriented
from btrsuper.formats.sources import source_at
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import resample, resample_labels
from btrsuper.imaging.volume import Volume
from btrsuper.outputs.dicom.common import source_headers
from btrsuper.outputs.dicom.segmentation import segmentation_object
from dicom_files import TIMING, enhanced, saved, slices_of
from phantoms import RING, result_of


@pytest.fixture(scope="module")
def exported(synthetic, tmp_path_factory):
    """The synthetic T1 as oblique sagittal DICOM slices of 2 mm, analysed with its true mask, edited and exported."""
    folder, t1 = tmp_path_factory.mktemp("export"), read_image(synthetic / "synthetic_t1.nii.gz").volume
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec([8, 0, 4], degrees=True).as_matrix()
    grid = reoriented(t1, np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])).grid
    scanned = resample(t1, grid.moved(turn), "nearest")
    saved(
        slices_of(Volume(scanned.array[..., ::2], scanned.affine @ np.diag([1, 1, 2, 1])), **TIMING["t1"]),
        folder / "in",
    )
    btrsuper.analyze(folder / "in", folder / "out", mask=synthetic / "synthetic_true_mask.nii.gz")
    btrsuper.redraft(folder / "out", {"shift_mm": 9})
    assert main(["export-dicom", str(folder / "out"), str(folder / "in"), "-o", str(folder / "pacs")]) == 0
    return folder


def dcmqi(program, *arguments):
    if not (path := shutil.which(program) or shutil.which(program, path=sys.prefix + "/bin")):
        pytest.skip("needs dcmqi")
    subprocess.run([path, *arguments], check=True, capture_output=True)


def items(dataset):
    for item in dataset.get("ContentSequence", []):
        yield item
        yield from items(item)


def test_dcmqi_reads_the_segmentation_back_voxel_for_voxel(exported, tmp_path):
    dcmqi("segimage2itkimage", "--inputDICOM", exported / "pacs/segmentation.dcm", "--outputDirectory", tmp_path)
    ours = read_image(exported / "out/segmentation.nii.gz").volume
    for label in (1, 2, 3):
        theirs = resample_labels(read_image(tmp_path / f"{label}.nrrd").volume, ours.grid)
        assert np.array_equal(theirs.array > 0, ours.array == label)
    described = json.loads((tmp_path / "meta.json").read_bytes())["segmentAttributes"]
    assert [one["SegmentedPropertyTypeCodeSequence"]["CodeMeaning"] for [one] in described] == [
        "Necrosis",
        "Edema",
        "Mass",
    ]


def test_dcmqi_reads_the_volumes_back(exported, tmp_path):
    dcmqi("tid1500reader", "--inputDICOM", exported / "pacs/measurements.dcm", "--outputMetadata", tmp_path / "sr.json")
    groups, volumes = (
        json.loads((tmp_path / "sr.json").read_bytes())["Measurements"],
        Result.load(exported / "out").volumes_ml,
    )
    found = {
        group["TrackingIdentifier"]: float(items[0]["value"])
        for group in groups
        if (items := group["measurementItems"])
    }
    assert (found["enhancing tumour"], found["T2/FLAIR hyperintensity"]) == (volumes.enhancing, volumes.edema)
    assert found["Midline"] == 9


@pytest.mark.parametrize("name", ["segmentation.dcm", "structures.dcm"])
def test_an_export_given_as_a_mask_is_the_same_voxels(exported, name):
    ours = read_image(exported / "out/segmentation.nii.gz").volume
    mask = read_study(find_sequences(exported / "in"), exported / "pacs" / name).mask
    assert np.array_equal(resample_labels(mask, ours.grid).array, ours.array)


def test_the_contours_enclose_the_measured_volume(exported):
    contours, source = dcmread(exported / "pacs/structures.dcm"), dcmread(exported / "in/IM0")
    assert (contours.PatientName, contours.FrameOfReferenceUID) == ("Müller^Zoë", source.FrameOfReferenceUID)
    assert (contours.ApprovalStatus, contours.StructureSetROISequence[2].ROIName) == ("UNAPPROVED", "enhancing tumour")
    rings = [np.reshape(one.ContourData, (-1, 3)) for one in contours.ROIContourSequence[2].ContourSequence]
    area_mm2 = np.linalg.norm(sum(np.cross(ring, np.roll(ring, -1, axis=0)).sum(axis=0) for ring in rings)) / 2
    enhancing_ml = Result.load(exported / "out").volumes_ml.enhancing
    assert area_mm2 * source.SliceThickness / 1000 == pytest.approx(enhancing_ml, rel=0.03)


def test_a_lesion_has_the_same_tracking_uid_on_every_export(exported, tmp_path):
    def tracked(folder):
        report = dcmread(folder / "measurements.dcm")
        named = [
            (item.ConceptNameCodeSequence[0].CodeMeaning, item) for item in items(report) if item.ValueType != "IMAGE"
        ]
        names = [item.TextValue for name, item in named if name == "Tracking Identifier"]
        uids = [item.UID for name, item in named if name == "Tracking Unique Identifier"]
        return dict(zip(names, uids, strict=True))

    btrsuper.export_dicom(exported / "out", exported / "in", tmp_path)
    uids = tracked(tmp_path)
    assert uids == tracked(exported / "pacs") and "Lesion 1" in uids and len(set(uids.values())) == len(uids)
    assert dcmread(tmp_path / "segmentation.dcm").SegmentSequence[2].TrackingUID == uids["enhancing tumour"]


def test_both_refer_to_the_source_and_the_report_is_an_unverified_draft(exported):
    source = dcmread(exported / "in/IM0")
    segmentation, report = (dcmread(exported / "pacs" / name) for name in ("segmentation.dcm", "measurements.dcm"))
    for one in (segmentation, report):
        assert (one.PatientName, one.StudyInstanceUID) == ("Müller^Zoë", source.StudyInstanceUID)
        assert "automatic draft, for research use" in one.SeriesDescription and len(one.SeriesDescription) <= 64
    assert segmentation.ReferencedSeriesSequence[0].SeriesInstanceUID == source.SeriesInstanceUID
    assert (report.VerificationFlag, report.ContentTemplateSequence[0].TemplateIdentifier) == ("UNVERIFIED", "1500")
    evidence = report.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
    assert {one.SeriesInstanceUID for one in evidence} == {source.SeriesInstanceUID, segmentation.SeriesInstanceUID}
    assert any("9 mm of leftward midline shift" in item.get("TextValue", "") for item in items(report))
    coded = [
        (item.ConceptNameCodeSequence[0].CodeMeaning, item.ConceptCodeSequence[0].CodeMeaning)
        for item in items(report)
        if item.ValueType == "CODE"
    ]
    assert ("Direction of the shift", "leftward") in coded
    assert [value for name, value in coded if name == "Laterality"] == ["Right", "Left", "Right"]  # lesion, ventricles


@pytest.mark.parametrize("storage", ["enhanced", "tilted and uneven"])
def test_each_frame_holds_the_labels_of_its_own_source_frame(tmp_path, storage):
    """Pixels are ten times their label, so a frame can be checked against the one that it refers to."""
    labels = np.zeros((30, 34, 12), np.int16)
    labels[4:12, 9:20, 2:9] = 3
    affine = np.diag([1.0, 1, 2, 1])
    affine[1, 2] = storage != "enhanced"
    datasets = slices_of(Volume(10 * labels, affine), **TIMING["t1"])
    kept = enhanced(datasets[::-1]) if storage == "enhanced" else [datasets[k] for k in (0, 1, 2, 3, 4, 5, 7, 9, 11)]
    series = source_at(saved(kept, tmp_path))
    volume = read_image(series).volume
    found = volume.with_array(3 * (volume.array > 20).astype(np.uint8))
    segmentation, _ = segmentation_object(found, result_of(RING), series, source_headers(series))

    sources = {one.SOPInstanceUID: one.pixel_array for one in kept}
    assert len(segmentation.pixel_array) == (7 if storage == "enhanced" else 5)
    for pixels, groups in zip(segmentation.pixel_array, segmentation.PerFrameFunctionalGroupsSequence, strict=True):
        [reference] = groups.DerivationImageSequence[0].SourceImageSequence
        own = sources[reference.ReferencedSOPInstanceUID]
        assert np.array_equal(pixels, (own[reference.ReferencedFrameNumber - 1] if own.ndim == 3 else own) > 0)


def test_an_export_needs_its_own_whole_series_and_replaces_nothing(exported, synthetic, synthetic_output, tmp_path):
    cut = shutil.copytree(exported / "in", tmp_path / "cut")
    source_at(cut).first.file.unlink()
    for out, study, folder, cause in (
        (synthetic_output, exported / "in", tmp_path, "not the result of a DICOM series"),
        (exported / "out", synthetic, tmp_path, "does not hold the series"),
        (exported / "out", cut, tmp_path, "moved, resampled or cut"),
        (exported / "out", exported / "in", exported / "pacs", "exists already"),
    ):
        with pytest.raises(InputError, match=cause):
            btrsuper.export_dicom(out, study, folder)
    assert not list(tmp_path.glob("*.dcm"))
