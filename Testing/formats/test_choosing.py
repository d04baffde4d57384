import json

import numpy as np
import pytest
from pydicom import Dataset, uid

from btrsuper import InputError
from btrsuper.formats.discovery import choose_scans
from btrsuper.formats.study import read_study
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.volume import Volume
from dicom_files import TIMING, enhanced, saved, slices_of

GRADIENT = {"ScanningSequence": "GR", "RepetitionTime": 8, "EchoTime": 3}
MPRAGE = GRADIENT | {"RepetitionTime": 5000, "InversionTime": 900}
CT = {"SOPClassUID": uid.CTImageStorage}


def head(plane="axial", slices=12, slice_mm=12, value=1):
    """Few and coarse voxels with a head's field of view."""
    order, affine = {"axial": [0, 1, 2], "coronal": [0, 2, 1], "sagittal": [1, 2, 0]}[plane], np.eye(4)
    affine[:3, :3] = np.eye(3)[:, order] * [4, 4, slice_mm]
    return Volume(np.full((48, 48, slices), value, np.int16), affine)


def series(folder, number, name, description="", volume=None, prefix="IM", **tags):
    tags = TIMING.get(name, {}) | {"SeriesDescription": description} | tags
    return saved(slices_of(volume or head(), number, **tags), folder / f"S{number}", prefix)


def typed(*words):
    return {"ImageType": [words[0], "PRIMARY", *words[1:]]}


def numbers(choice):
    return {name: int(one.first.text("SeriesNumber")) for name, one in choice.sources.items()}


@pytest.mark.parametrize(
    ("name", "best", "other", "reason"),
    [
        ("t1c", {}, {"volume": head("sagittal")}, "not axial"),
        ("t1c", {"volume": head("sagittal", 24, 6)}, {}, "thicker slices"),
        ("t1c", {}, {"volume": head(slices=10, slice_mm=3)}, "less of the brain"),
        ("t1", typed("ORIGINAL", "M", "NORM", "DIS2D"), typed("ORIGINAL", "M", "ND"), "uncorrected copy"),
        ("t1", {"description": "BRAVO"}, {"description": "ORIG BRAVO"}, "uncorrected copy"),
        ("t1", MPRAGE | typed("DERIVED", "M", "UNI"), MPRAGE | {"description": "mp2rage_INV1"}, "one inversion"),
        ("t1c", typed("DERIVED", "W"), typed("DERIVED", "IP"), "in phase"),
        ("t1c", {"description": "t1_dixon_in"}, {"description": "t1_dixon_opp"}, "opposed phase"),
        ("t1c", {"description": "T1 FAT SAT"}, {"description": "FAT: T1 LAVA-Flex"}, "fat image"),
        ("t1c", {}, GRADIENT | {"description": "Gefäße", "volume": head(slices=24, slice_mm=6)}, "gradient echo"),
        ("flair", {}, {"ContrastBolusAgent": "Dotarem"}, "after contrast"),
        ("t2", {}, typed("DERIVED", "MPR") | {"StudyDate": "20240301"}, "derived at another time"),
        ("t2", {}, {"description": "T2 saved ROI"}, "not recognised"),
        ("t2", {}, CT | {"StudyDate": "20240130", "StudyInstanceUID": "1.2.3"}, "CT, beside MRI"),
        ("ct", CT | {"volume": head(slices=24, slice_mm=6)}, CT, "thicker slices"),
        ("ct", CT, CT | {"ConvolutionKernel": "BONE", "volume": head(slices=24, slice_mm=6)}, "bone"),
    ],
)
def test_the_better_series_is_taken_and_the_other_has_its_reason(tmp_path, name, best, other, reason):
    series(tmp_path, 1, name, **best)
    series(tmp_path, 2, name, **other)
    choice = choose_scans(tmp_path, {})
    [(passed_over, why)] = choice.passed_over
    assert numbers(choice) == {name: 1} and passed_over.startswith("series 2") and why.startswith(reason)


def test_of_a_repeated_series_the_later_is_taken(tmp_path):
    series(tmp_path, 4, "flair", "Ax FLAIR")
    series(tmp_path, 9, "flair", "Ax FLAIR rpt")
    assert numbers(choose_scans(tmp_path, {})) == {"flair": 9}


def test_an_option_overrules_only_its_own_sequence(tmp_path):
    series(tmp_path, 2, "t1", "Ax T1")
    assert numbers(choose_scans(tmp_path, {"t1c": series(tmp_path, 8, "t1", "Ax T1")})) == {"t1": 2, "t1c": 8}


def test_two_studies_of_one_day_are_mixed_only_by_hand(tmp_path):
    t1, flair = series(tmp_path, 1, "t1"), series(tmp_path, 2, "flair", StudyInstanceUID="1.2.3")
    with pytest.raises(InputError, match="2 DICOM studies"):
        choose_scans(tmp_path, {})
    assert numbers(choose_scans(tmp_path, {"t1": t1, "flair": flair})) == {"t1": 1, "flair": 2}


def test_the_water_image_of_one_dixon_series(tmp_path):
    for value, kind in enumerate(("F", "W", "IP"), 1):
        tags = typed("DERIVED", kind) | {"SeriesInstanceUID": "1.2.3"}
        folder = series(tmp_path, 8, "t1c", "mDIXON", head(value=value), kind, **tags)
    for choice in (choose_scans(tmp_path, {}), choose_scans(None, {"t1c": folder})):
        image = read_study(choice.sources).images["t1c"]
        assert (image.name, image.volume.array.max()) == ("series 8 mDIXON W", 2)


def test_the_long_echo_of_one_enhanced_file(tmp_path):
    [both] = enhanced([*slices_of(head(value=1), **TIMING["t2"]), *slices_of(head(value=2), **TIMING["t2"])])
    for frame in both.PerFrameFunctionalGroupsSequence[:12]:
        frame.MREchoSequence = [Dataset()]
        frame.MREchoSequence[0].EffectiveEchoTime = 12
    assert read_study({"t2": saved([both], tmp_path) / "IM0"}).images["t2"].volume.array.max() == 2


@pytest.mark.parametrize(("administered", "name"), [("YES", "t1c"), ("NO", "t1")])
def test_an_enhanced_file_says_whether_its_agent_was_given(tmp_path, administered, name):
    [one], usage = enhanced(slices_of(head(), **TIMING["t1"])), Dataset()
    usage.ContrastBolusAgentAdministered = administered
    one.ContrastBolusAgentSequence = [Dataset()]
    one.SharedFunctionalGroupsSequence[0].ContrastBolusUsageSequence = [usage]
    assert list(choose_scans(saved([one], tmp_path), {}).sources) == [name]


def chosen_files(folder, **volumes):
    for name, volume in volumes.items():
        write_volume(volume, folder / f"{name}.nii")
    return {name: path.stem for name, path in choose_scans(folder, {}).sources.items()}


def test_sidecars_count_as_tags(tmp_path):
    t1 = {"EchoTime": 0.024, "RepetitionTime": 2.0, "InversionTime": 0.86}
    sidecars = {
        "x_Ax_FLAIR_2": t1,
        "x_Sag_FLAIR_3": t1,
        "x_Ax_FLAIR_4": {"EchoTime": 0.12, "RepetitionTime": 9.0, "InversionTime": 2.5},
        "x_Ax_FLAIR_8": t1 | {"ContrastBolusAgent": "Gadovist"},
    }
    for stem, fields in sidecars.items():
        about = {"SeriesDescription": stem[2:-2], "SeriesNumber": int(stem[-1])}
        (tmp_path / f"{stem}.json").write_text(json.dumps(fields | about))
    volumes = {stem: head("sagittal" if "Sag" in stem else "axial") for stem in sidecars}
    assert chosen_files(tmp_path, **volumes) == {"t1": "x_Ax_FLAIR_2", "t1c": "x_Ax_FLAIR_8", "flair": "x_Ax_FLAIR_4"}


def test_originals_are_taken_before_processed_and_second_copies(tmp_path):
    files = {"t1": head(), "t1_bet": head(value=2), "t1_bet_mask": head(), "t2": head(), "t2 (1)": head()}
    assert chosen_files(tmp_path, **files) == {"t1": "t1", "t2": "t2 (1)"}


@pytest.mark.parametrize("names", [("anna_t1", "ben_t1"), ("t1_2019", "t1_2021"), ("preop_t1", "postop_t1")])
def test_files_that_may_be_of_two_patients_or_dates_are_never_ranked(tmp_path, names):
    with pytest.raises(InputError, match="2 candidates for t1"):
        chosen_files(tmp_path, **dict(zip(names, (head(), head(slices=24, slice_mm=6)), strict=True)))


def test_a_look_tells_two_like_named_t1s_apart(tmp_path):
    series(tmp_path, 2, "t1", "Ax T1")
    series(tmp_path, 8, "t1", "Ax T1")
    choice = choose_scans(tmp_path, {}, lambda one: ("t1c",) if "8" in one.title else ("t1", "t1c"))
    assert numbers(choice) == {"t1": 2, "t1c": 8} and choice.by_image == {"t1c": "t1"}


def test_a_copied_agent_does_not_make_the_finer_plain_t1_the_t1c(tmp_path):
    series(tmp_path, 2, "t1c", "3D T1", head(slices=24, slice_mm=6))
    series(tmp_path, 8, "t1c", "Ax T1")
    choice = choose_scans(tmp_path, {}, lambda one: ("t1c",) if "8" in one.title else ("t1", "t1c"))
    assert numbers(choice) == {"t1": 2, "t1c": 8}


def test_only_a_t1_from_after_the_injection_is_looked_at(tmp_path):
    series(tmp_path, 2, "t1", "Ax T1")
    series(tmp_path, 8, "t1", "Ax T1 +C")
    series(tmp_path, 9, "t1", "BRAVO", head(slices=24, slice_mm=6))
    looks = {"series 9 BRAVO": ("t1c",)}
    assert numbers(choose_scans(tmp_path, {}, lambda one: looks[one.title])) == {"t1": 2, "t1c": 9}


def test_an_unnamed_gradient_echo_is_looked_at_if_there_is_nothing_else(tmp_path):
    series(tmp_path, 1, "", "Navigation", **GRADIENT)
    series(tmp_path, 2, "", "Blutung", **GRADIENT | {"EchoTime": 25})
    assert numbers(choose_scans(tmp_path, {}, lambda one: ("t1c",))) == {"t1c": 1}


def test_an_unnamed_scan_is_not_confused_with_diffusion_or_with_our_own_outputs(tmp_path):
    for name in ("scan.nii", "adc.nii", "anatomy.nii.gz", "lesions.nii.gz", "result.json"):
        (tmp_path / name).touch()
    choice = choose_scans(tmp_path, {}, lambda one: ("t2",))
    assert choice.sources == {"t2": tmp_path / "scan.nii"} and [name for name, _ in choice.passed_over] == ["adc.nii"]


def test_a_subfolder_names_the_image_that_it_holds_alone(tmp_path):
    for name in ("T1_post/image.nii", "FLAIR/image.nii", "FLAIR/mask.nii", "T2/adc.nii"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    sources = choose_scans(tmp_path, {}).sources
    assert sources == {"t1c": tmp_path / "T1_post/image.nii", "flair": tmp_path / "FLAIR/image.nii"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_sidecar_in_any_encoding(tmp_path, encoding):
    fields = {"SeriesDescription": "T1 après injection", "EchoTime": 0.01, "RepetitionTime": 0.5}
    (tmp_path / "7.json").write_text(json.dumps(fields, ensure_ascii=False), encoding)
    assert chosen_files(tmp_path, **{"7": head()}) == {"t1c": "7"}


def test_siemens_private_image_type_marks_the_corrected_copy(tmp_path):
    for number, words in ((1, ["M", "NORM", "DIS2D"]), (2, ["M", "DIS2D"])):
        datasets = slices_of(head(), number, **TIMING["t1"])
        for one in datasets:
            one.private_block(0x21, "SIEMENS MR SDI 02", create=True).add_new(0x75, "CS", words)
        saved(datasets, tmp_path / str(number))
    assert numbers(choose_scans(tmp_path, {})) == {"t1": 1}


def test_a_real_scan_with_and_without_coil_normalisation(real_data):
    if not (study := real_data / "no-tumour/siemens-shading").is_dir():
        pytest.skip(f"needs {study}")
    assert choose_scans(study, {}).passed_over == (("series 5 anat-T1w_acq-tfl", "uncorrected copy"),)
