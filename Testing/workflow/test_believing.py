"""Real scans that the appearance network did not learn from, under wrong names or none."""

import shutil

import pytest

from btrsuper import InputError
from btrsuper.doubt.sequences import sequence_doubts
from btrsuper.formats.reading import read_image
from btrsuper.language.document import identification
from btrsuper.preparation.identification import possible_scans
from btrsuper.schema.terms import Sequence
from btrsuper.workflow.inputs import Inputs


@pytest.fixture
def study(real_data):
    return real_data / "validation/BraTS-GLI-00300-000"


def examined(study, folder, **true_sequences):
    for name, sequence in true_sequences.items():
        shutil.copy(study / f"{sequence}.nii.gz", folder / f"{name}.nii.gz")
    return Inputs(folder).examination(device="cpu")


def files_of(examination):
    return {name: image.name.split(".")[0] for name, image in examination.study.images.items()}


def doubts_of(examination):
    found = sequence_doubts(examination.appearance, examination.contrast_seen, examination.study.by_image)
    return " ".join(found)


@pytest.mark.parametrize("name", Sequence)
def test_each_sequence_is_known_by_its_voxels(study, name):
    assert possible_scans(read_image(study / f"{name}.nii.gz")) == (name,)


def test_a_map_of_labels_is_no_scan(study):
    assert possible_scans(read_image(study / "seg.nii.gz")) == ()


def test_swapped_names_are_put_right(study, tmp_path):
    examination = examined(study, tmp_path, t1="t1c", t1c="t1")
    assert files_of(examination) == {"t1": "t1c", "t1c": "t1"}
    assert examination.study.by_image == {"t1": "t1c", "t1c": "t1"}


def test_an_unnamed_flair_is_used_and_doubted(study, tmp_path):
    examination = examined(study, tmp_path, scan="flair")
    assert files_of(examination) == {"flair": "scan"} and "known only by its look" in doubts_of(examination)


def test_a_plain_t1_that_a_person_gives_as_t1c_keeps_its_name_and_says_nothing_of_enhancement(study):
    scans = {Sequence.T1C: study / "t1.nii.gz", Sequence.FLAIR: study / "flair.nii.gz"}
    examination = Inputs(scans=scans).examination(device="cpu")
    assert files_of(examination) == {"t1c": "t1", "flair": "flair"}
    assert examination.segmentation.detail == "undivided" and "no clear sign of contrast" in doubts_of(examination)


@pytest.mark.slow
def test_a_plain_t1_that_is_named_t1c_is_reported_as_a_t1(study, tmp_path):
    result = examined(study, tmp_path, t1c="t1", flair="flair").analysis().result
    assert result.provenance.series == {"t1": "t1c.nii.gz", "flair": "flair.nii.gz"}
    assert identification(result)["Told by the image"] == "the T1, whose name or tags said T1c"
    assert result.volumes_ml.enhancing is None and "non-enhancing" not in result.text


def test_a_t2_that_is_named_flair_is_renamed_unless_a_person_named_it(study, tmp_path):
    assert files_of(examined(study, tmp_path, t1="t1", flair="t2")) == {"t1": "t1", "t2": "flair"}
    with pytest.raises(InputError, match="does not look like a FLAIR"):
        Inputs(tmp_path, {Sequence.FLAIR: tmp_path / "flair.nii.gz"}).examination(device="cpu")


@pytest.mark.slow
@pytest.mark.parametrize("case", ["validation/TCGA-CS-6186", "train/TCGA-CS-5393", "train/TCGA-CS-5396"])
def test_a_fat_suppressed_or_moved_t1c_is_neither_refused_nor_renamed(real_data, case):
    if not (folder := real_data / "hospital" / case).is_dir():
        pytest.skip(f"needs {folder}")
    examination = Inputs(folder).examination(device="cpu")
    assert files_of(examination) == {name: name for name in ("t1", "t1c", "flair")} and not doubts_of(examination)
