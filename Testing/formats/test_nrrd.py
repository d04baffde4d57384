import numpy as np
import pytest
import SimpleITK as sitk

from btrsuper import InputError
from btrsuper.formats.labels import as_segmentation
from btrsuper.formats.nrrd import detached_data
from btrsuper.formats.reading import read_image
from phantoms import RING, mask_of

ARRAY = np.arange(5 * 6 * 7, dtype=np.int16).reshape(5, 6, 7)
AFFINE = np.array([[0.6, -1.6, 0, 10], [0.8, 1.2, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])
SIGNS = {"RAS": (1, 1, 1), "left-anterior-superior": (-1, 1, 1), "left-posterior-superior": (-1, -1, 1)}
TRUE = mask_of(RING).tight(2)


def written(path, array=ARRAY, affine=AFFINE, space="RAS", lines=(), scale=1):
    """By the format's specification, so that the reader is not checked against itself."""
    *steps, origin = (f"({','.join(map(str, column * SIGNS.get(space, 1) / scale))})" for column in affine[:3].T)
    layered = array.ndim == 4
    header = ["NRRD0005", "type: short", f"dimension: {array.ndim}", f"sizes: {' '.join(map(str, array.shape))}"]
    header += ["encoding: raw", "endian: little", "kinds: " + "list " * layered + "domain domain domain"]
    if space:
        header += [f"space: {space}", "space directions: " + "none " * layered + " ".join(steps)]
        header += [f"space origin: {origin}"]
    path.write_bytes("\n".join([*header, *lines, "", ""]).encode() + array.astype("<i2").tobytes("F"))
    return path


def segments(*rows):
    fields = ("Name", "LabelValue", "Layer")
    return [f"Segment{i}_{key}:={value}" for i, row in enumerate(rows) for key, value in zip(fields, row, strict=True)]


@pytest.mark.parametrize("space", SIGNS)
@pytest.mark.parametrize(("unit", "scale"), [("mm", 1), ("cm", 10)])
def test_spaces_and_units(tmp_path, space, unit, scale):
    units = [f'space units: "{unit}" "{unit}" "{unit}"']
    image = read_image(written(tmp_path / "größe 脳.NRRD", space=space, lines=units, scale=scale))
    assert np.allclose(image.stored_grid.affine, AFFINE)
    index = np.rint(image.volume.grid.to_index(AFFINE[:3] @ [1, 2, 3, 1])).astype(int)
    assert image.volume.array[tuple(index)] == ARRAY[1, 2, 3]


def test_a_detached_header_names_its_data(tmp_path):
    sitk.WriteImage(sitk.ReadImage(written(tmp_path / "t1.nrrd")), tmp_path / "größe 1.nhdr", True)
    assert np.array_equal(*(read_image(tmp_path / name).volume.array for name in ("t1.nrrd", "größe 1.nhdr")))
    assert detached_data(tmp_path / "größe 1.nhdr") == next(tmp_path.glob("*.gz"))
    assert detached_data(tmp_path / "t1.nrrd") is None


def test_bad_files_are_refused_with_their_cause(tmp_path):
    path = tmp_path / "t1.nrrd"
    for space in (None, "scanner-xyz"):
        with pytest.raises(InputError, match="no orientation"):
            read_image(written(path, space=space))
    with pytest.raises(InputError, match="one grey value"):
        read_image(written(path, np.stack([ARRAY] * 3)))
    content = written(path).read_bytes()
    for cause, spoilt in (("truncated", content[:-9]), ("claims", content.replace(b"5 6 7", b"900 900 900"))):
        path.write_bytes(spoilt)
        with pytest.raises(InputError, match=cause):
            read_image(path)


def read(tmp_path, array, *rows):
    path = written(tmp_path / "tumour.seg.nrrd", array, TRUE.affine, lines=segments(*rows))
    return as_segmentation(read_image(path), None)


def test_segments_mean_what_their_names_say(tmp_path):
    named = read(tmp_path, np.array([0, 3, 1, 2])[TRUE.array], ("Edema", 1, 0), ("ET", 2, 0), ("Necrosis", 3, 0))
    assert np.array_equal(named.array, TRUE.array)
    layers = np.stack([TRUE.array == 3, 5 * (TRUE.array > 0), np.isin(TRUE.array, (1, 3))])
    overlapping = read(tmp_path, layers, ("enhancing", 1, 0), ("oedema", 5, 1), ("necrosis", 1, 2))
    assert np.array_equal(overlapping.array, TRUE.array)


def test_unnamed_segments_pass_only_alone_or_as_a_whole_set(tmp_path):
    rows = [(f"Segment_{number}", number, 0) for number in (1, 2, 3)]
    assert np.array_equal(read(tmp_path, TRUE.array, *rows).array, TRUE.array)
    assert read(tmp_path, 3 * (TRUE.array > 0), rows[2]).detail == "undivided"
    with pytest.raises(InputError, match=r"Segment_1.*--labels"):
        read(tmp_path, TRUE.array % 3, *rows[:2])
