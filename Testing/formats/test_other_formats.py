import gzip
import tempfile
import tracemalloc
import zipfile
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from btrsuper import InputError
from btrsuper.formats import archives
from btrsuper.formats.reading import read_image
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.formats.writing import as_itk, as_nifti
from btrsuper.imaging.volume import Volume
from dicom_files import TIMING, saved, slices_of

AFFINE = np.array([[0.8, -1.2, 0, 10], [0.6, 1.6, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])
VOLUME = Volume(np.random.default_rng(0).integers(1, 3000, (30, 32, 20), np.int16), AFFINE)


def written(path, compressed=True):
    if path.suffix in (".mha", ".mhd", ".nrrd"):
        sitk.WriteImage(as_itk(VOLUME), path, compressed)
    else:
        nib.save(as_nifti(VOLUME), path)
    return path


def assert_is_the_volume(study):
    [image] = read_study(find_sequences(study)).images.values()
    assert np.array_equal(image.volume.array, VOLUME.array) and np.allclose(image.volume.affine, AFFINE, atol=1e-4)


@pytest.mark.parametrize("suffix", [".mha", ".mhd", ".mgz", ".mgh", ".hdr", ".img.gz"])
def test_each_format_gives_the_same_volume(tmp_path, suffix):
    path = written(tmp_path / f"t1{suffix}")
    assert_is_the_volume(tmp_path)
    assert np.array_equal(read_image(path).volume.array, VOLUME.array)


def test_formats_that_may_lack_an_orientation(tmp_path):
    nib.save(nib.AnalyzeImage(VOLUME.array, AFFINE), tmp_path / "t1.hdr")
    header = written(tmp_path / "t1.mhd")
    header.write_text("".join(line for line in header.read_text().splitlines(True) if "TransformMatrix" not in line))
    for name in ("t1.hdr", "t1.mhd"):
        with pytest.raises(InputError, match="no orientation"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", [".nii.gz", ".mgz", ".mha", ".nrrd"])
@pytest.mark.parametrize("damage", ["a bit", "the end"])
def test_a_damaged_file_is_refused(tmp_path, suffix, damage):
    path = written(tmp_path / f"t1{suffix}")
    whole = path.read_bytes()
    for place in range(len(whole) // 2, len(whole) - 9, len(whole) // 15):
        rest = bytes([whole[place] ^ 4]) + whole[place + 1 :] if damage == "a bit" else b""
        path.write_bytes(whole[:place] + rest)
        with pytest.raises(InputError, match="damaged"):
            read_image(path)


def test_gzip_in_several_parts(tmp_path):
    plain = as_nifti(VOLUME).to_bytes()
    (tmp_path / "t1.nii.gz").write_bytes(gzip.compress(plain[:9000]) + gzip.compress(plain[9000:]))
    assert_is_the_volume(tmp_path)


@pytest.mark.parametrize("name", ["t1.nii", "t1.nii.gz"])
def test_a_header_that_lies_costs_no_memory(tmp_path, name):
    header = as_nifti(VOLUME).header
    header.set_data_shape((600, 600, 600))
    content = header.binaryblock + np.random.default_rng(0).bytes(10**6)
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    tracemalloc.start()
    with pytest.raises(InputError, match="truncated"):
        read_image(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 10**7


def zipped(tmp_path, prefix="DICOM/"):
    (tmp_path / "download").mkdir()
    with zipfile.ZipFile(tmp_path / "download/study.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in saved(slices_of(VOLUME, **TIMING["t2"]), tmp_path / "series").iterdir():
            archive.writestr(prefix + path.name, path.read_bytes())
    return tmp_path / "download/study.zip"


def test_an_archive_is_read_alone_or_in_its_folder_and_stays_within_a_private_one(tmp_path):
    archive = zipped(tmp_path, "../../")
    assert_is_the_volume(archive)
    assert_is_the_volume(archive.parent)
    inside = archives.unpacked(archive)
    assert len(list(inside.iterdir())) == 20 and list(archive.parent.iterdir()) == [archive]
    archives._unpacked.cache_clear()
    assert not inside.parent.exists()


def test_an_archive_that_is_too_large_or_damaged_is_refused(tmp_path, monkeypatch):
    archive = zipped(tmp_path)
    with monkeypatch.context() as patched, pytest.raises(InputError, match=r"study.zip holds more than"):
        patched.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
        find_sequences(archive)
    content = bytearray(archive.read_bytes())
    content[len(content) // 3] ^= 1
    archive.write_bytes(content)
    with pytest.raises(InputError, match=r"study.zip is truncated, damaged"):
        find_sequences(archive)


@pytest.mark.parametrize("background", ["scored too", "zero"])
def test_z_scores_get_their_zero_back(background):
    array = np.pad(VOLUME.array, 8).astype(np.float32)
    brain = array > 0
    scores = (array - array[brain].mean()) / array[brain].std() * (brain if background == "zero" else 1)
    restored = read_study({"t1": as_nifti(Volume(scores, AFFINE))}).reference.volume.array
    assert np.array_equal(restored > 0, brain)
    assert np.allclose(restored / restored.max(), array / array.max(), atol=0.002)


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd"])
def test_a_folder_with_letters_that_itk_cannot_open_on_windows(monkeypatch, suffix):
    monkeypatch.setattr("btrsuper.formats.plain_paths.NEEDS_ASCII", True)
    array = np.random.default_rng(0).integers(1, 999, (20, 22, 24), np.int16)
    with tempfile.TemporaryDirectory() as top:
        (plain := Path(top, "plain")).mkdir()
        sitk.WriteImage(sitk.GetImageFromArray(array), plain / f"t1{suffix}")
        expected = read_image(plain / f"t1{suffix}").volume
        path = plain.rename(Path(top, "Müller 脑")) / f"t1{suffix}"
        found = read_image(path)
    assert found.path == path and np.array_equal(found.volume.array, expected.array)
