import json

import numpy as np
import pytest

from btrsuper import InputError
from btrsuper.formats.labels import as_segmentation, parse_label_map, table_meanings
from btrsuper.formats.reading import ImageFile, read_image
from phantoms import RING, mask_of

TRUE = mask_of(RING)


def read(folder, numbers, labels=None):
    """The phantom with necrosis, oedema and enhancement stored as `numbers`."""
    volume = TRUE.with_array(np.array([0, *numbers])[TRUE.array])
    return as_segmentation(ImageFile(folder / "seg.nii", volume, volume.grid), labels and parse_label_map(labels)).array


@pytest.mark.parametrize("numbers", [(1, 2, 3), (1, 2, 4), (1.0, 2.0, 3.9999)])
def test_label_4_is_enhancement(tmp_path, numbers):
    assert np.array_equal(read(tmp_path, numbers), TRUE.array)


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [((2, 1, 3), "swapped"), ((4, 2, 3), "both labels 3 and 4"), ((1, 2, 7), "label 7")],
)
def test_an_ambiguous_mask_is_refused(tmp_path, numbers, cause):
    with pytest.raises(InputError, match=f"seg.nii.*{cause}.*--labels") as refused:
        read(tmp_path, numbers)
    assert refused.value.code == "unclear-labels" and "--labels" not in refused.value.cause


@pytest.mark.parametrize(("number", "labels"), [(1, None), (255, None), (7, "7=tumour")])
def test_a_binary_mask_is_one_undivided_outline(tmp_path, number, labels):
    volume = TRUE.with_array(number * (TRUE.array > 0))
    mask = as_segmentation(ImageFile(tmp_path / "seg.nii", volume, volume.grid), labels and parse_label_map(labels))
    assert mask.detail == "undivided" and np.array_equal(mask.array > 0, TRUE.array > 0)
    with pytest.raises(InputError, match="beside labels for its parts"):
        read(tmp_path, (1, 2, 2), "1=necrosis,2=tumour")


@pytest.mark.parametrize(
    ("labels", "description", "detail"),
    [
        ("1=necrosis,3=enhancing,4=cavity", "", "full"),
        ("1=NETC,3=ET,4=RC", "", "full"),
        ("1=necrosis,3=enhancing,4=Resection cavity", "", "full"),
        (None, "cavity; BTRSuper automatic draft", "full"),
        (None, "core only; cavity; synthetic; BTRSuper automatic draft", "core only"),
    ],
)
def test_a_cavity_is_named_by_the_user_or_by_our_own_header(tmp_path, labels, description, detail):
    for volume in (TRUE.with_array(np.array([0, 1, 4, 3])[TRUE.array]), TRUE.with_array(0 * TRUE.array)):
        image = ImageFile(tmp_path / "seg.nii", volume, volume.grid, description)
        mask = as_segmentation(image, labels and parse_label_map(labels))
        assert mask.scheme.cavity and mask.detail == detail and np.array_equal(mask.array, volume.array)


def test_an_interpolated_mask_is_refused(tmp_path):
    with pytest.raises(InputError, match="fractions"):
        read(tmp_path, (1, 2, 2.5))


def test_meanings_from_the_user(tmp_path):
    assert np.array_equal(read(tmp_path, (2, 1, 9), "1 = Oedema; 2=non-enhancing tumor, 9:ET,"), TRUE.array)
    for text in ("necrosis", "1=edema,1=necrosis", "1=core"):
        with pytest.raises(InputError, match="--labels"):
            parse_label_map(text)


@pytest.mark.parametrize(
    "labels",
    [
        {"0": "background", "1": "edema", "2": "non-enhancing tumor", "3": "enhancing tumour"},
        {"background": 0, "edema": 1, "nonenhancing": 2, "enhancing": 3},
        {"background": 0, "whole tumor": [1, 2, 3], "tumor core": [2, 3], "enhancing tumor": 3},
    ],
)
def test_meanings_from_dataset_json(tmp_path, labels):
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}), encoding="utf-8-sig")
    assert np.array_equal(read(tmp_path / "labelsTr", (2, 1, 3)), TRUE.array)


def test_real_masks_pass_and_their_swapped_twins_do_not(real_data):
    for path in sorted(real_data.glob("validation/*/seg.nii.gz")):
        mask = read_image(path)
        assert np.array_equal(as_segmentation(mask, None).array, np.minimum(mask.volume.array, 3))
        if not (mask.volume.array == 1).any():
            continue  # without a label 1, a swap leaves nothing to notice
        swapped = mask.volume.with_array(np.array([0, 2, 1, 3, 3])[mask.volume.array.astype(int)])
        with pytest.raises(InputError, match="swapped"):
            as_segmentation(ImageFile(path, swapped, mask.stored_grid), None)


@pytest.mark.parametrize("names", [("WholeTumor", "TumorCore", "EnhancingTumor"), ("WT", "TC", "ET")])
def test_regions_are_known_however_their_names_are_joined(tmp_path, names):
    regions = dict(zip(names, ([1, 2, 3], [2, 3], [3]), strict=True))
    assert table_meanings(tmp_path / "dataset.json", {"background": 0, **regions}) == {1: 2, 2: 1, 3: 3}
