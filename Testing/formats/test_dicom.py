import shutil
import subprocess

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import dcmread, uid
from scipy.spatial.transform import Rotation

from btrsuper import InputError
from btrsuper.formats.reading import read_image, reoriented
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import sample_at
from btrsuper.imaging.volume import Grid, Volume
from dicom_files import TIMING, enhanced, saved, slices_of

AFFINE = np.eye(4)
AFFINE[:3] = np.column_stack([Rotation.from_rotvec([0.2, -0.1, 0.15]).as_matrix() * [0.8, 1.1, 3], [10, -20, 30]])
VOLUME = Volume(6 * np.random.default_rng(0).integers(0, 500, (34, 36, 8), np.int16), AFFINE)


def assert_is_the_volume(image):
    assert np.array_equal(image.volume.array, VOLUME.array)
    assert np.allclose(image.volume.affine, AFFINE, atol=1e-4)


def series(folder, name, number=1, **tags):
    return saved(slices_of(VOLUME, number, **TIMING.get(name, {}) | tags), folder, f"S{number}-")


def found(folder):
    return {name: int(one.first.text("SeriesNumber")) for name, one in find_sequences(folder).items()}


@settings(max_examples=15)
@given(st.permutations(range(3)), st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_any_plane_and_direction_of_scanning_gives_the_same_volume(tmp_path_factory, order, signs):
    like = np.eye(4)
    like[:3, :3] = np.eye(3)[:, order] * signs
    assert_is_the_volume(read_image(saved(slices_of(reoriented(VOLUME, like)), tmp_path_factory.mktemp("größe 脳"))))


@pytest.mark.parametrize(("stated", "expected"), [(2.5, 2.5), (None, 3), (0, 3)])
def test_a_series_knows_its_study_and_its_slices(tmp_path, stated, expected):
    image = read_image(series(tmp_path, "t1", SliceThickness=stated, StudyInstanceUID="1.2.3"))
    assert image.study_uid == "1.2.3" and image.slice_mm == pytest.approx(expected, abs=1e-3)


def test_files_with_no_preamble(tmp_path):
    for k, one in enumerate(slices_of(VOLUME)):
        del one.file_meta
        one.save_as(tmp_path / str(k), implicit_vr=True, little_endian=True)
    (tmp_path / "voxels.raw").write_bytes(b"\x08\0" * 900)
    assert_is_the_volume(read_image(tmp_path))


@pytest.mark.parametrize("content", [b"", bytes(900)])
def test_a_slice_that_a_failed_copy_emptied_is_refused(tmp_path, content):
    (saved(slices_of(VOLUME), tmp_path) / "IM3").write_bytes(content)
    with pytest.raises(InputError, match="IM3 is truncated"):
        read_image(tmp_path)


def test_cosines_that_differ_in_the_eighth_digit_and_second_copies_change_nothing(tmp_path):
    datasets = slices_of(VOLUME)
    for k, one in enumerate(datasets):
        one.ImageOrientationPatient = [f"{value + k * 1e-8:.9f}" for value in one.ImageOrientationPatient]
    saved(datasets, tmp_path)
    saved(datasets[:3], tmp_path / "copy")
    (tmp_path / "notes.txt").write_text("not an image")
    assert_is_the_volume(read_image(tmp_path))


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless])
def test_compressed_pixels(tmp_path, syntax):
    datasets = slices_of(VOLUME)
    for one in datasets:
        one.compress(syntax)
    assert_is_the_volume(read_image(saved(datasets, tmp_path)))


@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_lossless_jpeg(tmp_path, compressor):
    datasets = slices_of(VOLUME)
    for one in datasets:
        sitk.WriteImage(sitk.GetImageFromArray(one.pixel_array), tmp_path / "x.dcm", True, compressor=compressor)
        packed = dcmread(tmp_path / "x.dcm")
        one.file_meta.TransferSyntaxUID, one["PixelData"] = packed.file_meta.TransferSyntaxUID, packed["PixelData"]
        assert one.file_meta.TransferSyntaxUID.is_compressed
    assert_is_the_volume(read_image(saved(datasets, tmp_path / "series")))


@pytest.mark.parametrize("slopes", [None, [2, 1, 3, 6, 1, 2, 3, 1]])
def test_enhanced_multi_frame(tmp_path, slopes):
    datasets = slices_of(VOLUME, **TIMING["flair"])
    saved(enhanced([datasets[k] for k in (3, 0, 7, 1, 2, 6, 5, 4)], slopes), tmp_path)
    assert_is_the_volume(read_study(find_sequences(tmp_path)).images["flair"])


@pytest.mark.parametrize("syntax", [None, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian])
@pytest.mark.parametrize("multi_frame", [False, True])
def test_each_slice_is_rescaled_as_it_says(tmp_path, syntax, multi_frame):
    datasets, slopes = slices_of(VOLUME, **TIMING["flair"]), [2, 1, 3, 6, 1, 2, 3, 1]
    if multi_frame:
        datasets = enhanced(datasets, slopes)
    else:
        for one, slope in zip(datasets, slopes, strict=True):
            one.PixelData = ((one.pixel_array + 12) / slope).astype(np.int16).tobytes()
            one.RescaleSlope, one.RescaleIntercept = slope, -12
    for one in datasets:
        if syntax == uid.RLELossless:
            one.compress(syntax)
        elif syntax:
            one.file_meta.TransferSyntaxUID = syntax
    assert_is_the_volume(read_image(saved(datasets, tmp_path)))


def test_gantry_tilt_and_uneven_slices_keep_every_value_in_its_place(tmp_path):
    slope, tilted = np.array([30.0, -20, 25]), np.eye(4)
    tilted[:3, :2] = Rotation.from_rotvec([20, 0, 0], degrees=True).as_matrix()[:, :2]
    grid = Grid((30, 30, 40), tilted)
    points = grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))
    datasets = slices_of(Volume(np.rint(2000 + points @ slope), tilted))
    volume = read_image(saved([datasets[k] for k in (0, 3, 6, 9, 12, 13, 18, 23, 28, 33)], tmp_path)).volume
    axes = volume.affine[:3, :3] / volume.grid.spacing_mm
    assert np.allclose(axes.T @ axes, np.eye(3), atol=1e-6)
    inside = points[3:-3, 6:-6, 1:33].reshape(-1, 3)
    assert np.abs(sample_at(volume, inside) - 2000 - inside @ slope).max() < 1


def test_a_real_series_agrees_with_dcm2niix(clinical, tmp_path):
    if not shutil.which("dcm2niix"):
        pytest.skip("needs dcm2niix")
    subprocess.run(["dcm2niix", "-f", "x", "-z", "n", "-o", tmp_path, clinical("VS-SEG-001")], check=True)
    study, theirs = read_study(find_sequences(clinical("VS-SEG-001"))), read_image(tmp_path / "x.nii").volume
    assert np.array_equal(study.images["t1c"].volume.array, theirs.array)
    assert study.reference.volume.grid.matches(theirs.grid, 0.01)
    assert study.patient == {"name": "VS-SEG-001 (VS-SEG-001)", "sex": "M", "study_date": "1994-09-04", "age": 60}


def test_a_whole_examination_in_one_folder(tmp_path):
    for number, name in enumerate(TIMING, 1):
        series(tmp_path, name, number)
    series(tmp_path, "t1", 5, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    series(tmp_path, "t1", 6, SeriesDescription="AAHead_Scout")
    series(tmp_path, "t2", 7, ScanningSequence="EP")
    series(tmp_path, "t1c", 8, ImageType=["DERIVED", "SECONDARY", "MPR"])
    series(tmp_path, "t1c", 9, SeriesDescription="t1_tra_SUB")
    series(tmp_path, "t2", 10, ScanningSequence="GR", EchoTime=20, RepetitionTime=700, SeriesDescription="T2 hemo")
    series(tmp_path, "t2", 11, SOPClassUID=uid.SecondaryCaptureImageStorage)
    series(tmp_path, "t2", 12, InversionTime=160, SeriesDescription="T2 STIR")
    series(tmp_path, "", 13, SOPClassUID=uid.CTImageStorage)
    repeated = slices_of(VOLUME, 14, **TIMING["t2"], SeriesInstanceUID="1.2.3")
    saved(repeated + slices_of(VOLUME, 14, **TIMING["t2"], SeriesInstanceUID="1.2.3"), tmp_path, "D")
    assert found(tmp_path) == {"t1": 1, "t1c": 2, "t2": 3, "flair": 4}


@pytest.mark.parametrize(
    ("role", "timing", "tags"),
    [
        ("t1", "t1c", {"SeriesDescription": "AX T1 PRE"}),
        ("t1", "t1", {"ContrastBolusAgent": "NONE"}),
        ("t1c", "t1", {"SeriesDescription": "AX T1 +C"}),
        ("t1c", "t1", {"SeriesDescription": "tra KM"}),
        ("t1", "flair", {"SeriesDescription": "Ax FLAIR", "EchoTime": 20, "InversionTime": 860}),
        ("t1", "t1", {"ScanningSequence": ["GR", "IR"], "RepetitionTime": 2300, "InversionTime": 900, "EchoTime": 3}),
        ("flair", "t2", {"SeriesDescription": "t2_tirm_tra_dark-fluid"}),
        ("flair", "flair", {"SeriesDescription": "T2 post", "ContrastBolusAgent": "Dotarem"}),
        ("t1", "t1c", {"SeriesDescription": "AX T1 SANS GADO"}),
        ("t1", "t1", {"SeriesDescription": "AX T1 POST FOSSA"}),
        ("t1", "t1", {"SeriesDescription": "BRAIN W/WO AX"}),
        ("t1c", "t1c", {"SeriesDescription": "PRE-OP NAV"}),
        ("t1c", "t1c", {"SeriesDescription": "3D", "ScanningSequence": "GR", "RepetitionTime": 8, "EchoTime": 3}),
        ("t2", "", {"SeriesDescription": "Ax T2"}),
        ("ct", "", {"SOPClassUID": uid.CTImageStorage}),
    ],
)
def test_recognition_from_tags(tmp_path, role, timing, tags):
    assert found(series(tmp_path / "series", timing, **tags)) == {role: 1}


def test_the_long_echo_of_a_dual_echo_series_is_the_t2(tmp_path):
    shared = TIMING["t2"] | {"SeriesInstanceUID": "1.2.3", "SeriesDescription": "pd+t2_tse"}
    saved(
        slices_of(VOLUME.with_array(VOLUME.array // 2), **shared | {"EchoTime": 15}) + slices_of(VOLUME, **shared),
        tmp_path,
    )
    [(name, image)] = read_study(find_sequences(tmp_path)).images.items()
    assert name == "t2"
    assert_is_the_volume(image)


def test_two_candidates_are_listed_and_any_file_of_one_chooses_it(tmp_path):
    series(tmp_path, "t1c", 5, SeriesDescription="axial")
    series(tmp_path, "t1c", 6, SeriesDescription="coronal")
    with pytest.raises(InputError, match=r"2 candidates for t1c \(S5-\d \(series 5 axial\), S6-.*coronal.*--t1c"):
        find_sequences(tmp_path)
    assert find_sequences(tmp_path, {"t1c": tmp_path / "S6-3"})["t1c"].title == "series 6 coronal"


@pytest.mark.parametrize(
    ("tags", "message"),
    [({"PatientID": "P2"}, r"2 patients \(.*P1.*P2"), ({"StudyDate": "20240501"}, r"2 dates \(2024-01-31, 2024-05-01")],
)
def test_two_patients_or_dates_are_listed(tmp_path, tags, message):
    one, other = series(tmp_path / "a", "t1"), series(tmp_path / "b", "flair", 2, **tags)
    for arguments in ((tmp_path,), (None, {"t1": one, "flair": other})):
        with pytest.raises(InputError, match=message):
            find_sequences(*arguments)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kept", [0.06, 0.15, 0.6, 0.99])
def test_one_truncated_file_refuses_the_series(tmp_path, kept, compressed):
    datasets = slices_of(VOLUME)
    if compressed:
        for one in datasets:
            one.compress(uid.RLELossless)
    path = saved(datasets, tmp_path) / "IM4"
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="IM4 is truncated"):
        read_image(tmp_path)


@pytest.mark.parametrize(
    ("kept", "tags", "cause"),
    [
        ([2], {}, "fewer than 4 slices"),
        (range(8), {"ImageOrientationPatient": None}, "no orientation"),
        (range(8), {"Rows": 60000, "Columns": 60000}, "claims 28,800,000,000 voxels"),
        ([0, 1, 2, 7], {}, "15 mm between two slices"),
    ],
)
def test_bad_series_are_refused_with_their_cause(tmp_path, kept, tags, cause):
    datasets = slices_of(VOLUME, **tags)
    with pytest.raises(InputError, match=cause):
        read_image(saved([datasets[k] for k in kept], tmp_path))
