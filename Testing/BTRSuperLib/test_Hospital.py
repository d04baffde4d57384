"""DICOM in and out, and studies that lack sequences. The DICOM database is the application's, so a table stands in."""

from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("slicer_core", reason="slicer-core is not installed")

from pydicom import dcmread

import slicer
from btrsuper.errors import InputError
from btrsuper.formats.reading import read_image
from btrsuper.imaging.volume import Volume
from BTRSuperLib.Panel import Descriptions
from BTRSuperLib.Scene import Geometry, Origins, Studies, Tables, Views
from dicom_files import TIMING, saved, slices_of


@pytest.fixture
def imported(logic, tmp_path, monkeypatch):
    files = {}
    monkeypatch.setattr(slicer, "dicomDatabase", SimpleNamespace(fileForInstance=files.get), raising=False)

    def load(volume, timing, description):
        datasets = slices_of(volume, **TIMING[timing], SeriesDescription=description)
        for path in saved(datasets, tmp_path / timing).iterdir():
            files[dcmread(path, stop_before_pixels=True).SOPInstanceUID] = str(path)
        node = Geometry.addVolume(logic.scene, volume, f"1: {description}")
        node.SetAttribute("DICOM.instanceUIDs", " ".join(one.SOPInstanceUID for one in datasets))
        return node

    return load


def test_tags_tell_what_the_description_does_not_until_the_reader_renames_it(imported):
    node = imported(Volume(np.ones((6, 6, 6), np.int16), np.eye(4)), "t1c", "t1_se_tra")
    assert Origins.sequenceOf(node) == "t1c"
    node.SetName("T1 native")
    assert Origins.sequenceOf(node) == "t1"


def test_a_t2_alone_stays_undivided_through_an_update_and_goes_back_as_dicom(logic, imported, phantom, tmp_path):
    t2 = phantom[0]["t2"]
    case = logic.analyze(t2=imported(Volume(t2.array[..., ::3], t2.affine @ np.diag([1, 1, 3, 1])), "t2", "axial"))
    first = case.result
    assert logic.update(case).result == first
    assert (first.dominant.side, first.volumes_ml.enhancing, first.vasari["F5"].reason) == ("right", None, "no T1c")
    assert Tables.lesionRows(first)[0]["Core (mL)"] == "not assessed" and "no T1c" in Descriptions.totals(first)

    case.text += " Seen by Dr Żółć."
    folder = logic.exportDicom(case, tmp_path / "pacs")
    segmentation, report = (dcmread(folder / name) for name in ("segmentation.dcm", "measurements.dcm"))
    assert [segment.SegmentLabel for segment in segmentation.SegmentSequence] == ["whole abnormality"]
    assert segmentation.pixel_array.sum() * 0.003 == pytest.approx(first.volumes_ml.whole, abs=0.01)
    assert "Seen by Dr Żółć." in report.ContentSequence[-1].ContentSequence[0].TextValue
    case.inputs.reference.RemoveAttribute("DICOM.instanceUIDs")
    with pytest.raises(InputError, match="not in the DICOM database"):
        logic.exportDicom(case, tmp_path / "other")


def test_a_ct_has_a_midline_and_no_segments(logic, clinical):
    Geometry.addVolume(logic.scene, read_image(clinical("ct-dcm_qa-GE")).volume, "Head CT")
    [inputs] = Studies.findStudies(logic.scene).values()
    case = logic.analyze(**inputs.images)
    assert case.result.lesions is None and case.ruler and not case.outOfDate
    assert logic.update(case).result.lesions is None
    assert "Not assessed" in Descriptions.totals(case.result)


def test_a_sequence_that_moved_is_shown_as_an_aligned_copy(logic, phantom):
    images, truth = phantom
    motion = np.eye(4)
    motion[:3, 3] = (6, 0, -4)
    volumes = {"t1": images["t1"], "flair": images["flair"].moved(motion), "mask": truth}
    nodes = {name: Geometry.addVolume(logic.scene, one, f"Anna {name}") for name, one in volumes.items()}
    case = logic.analyze(**nodes, measure=False)
    copy = case.shown.images["flair"]
    assert case.movedMm == {"flair": pytest.approx(7.2, abs=0.7)} and case.shown.images["t1"] is nodes["t1"]
    assert np.abs(Geometry.worldVolume(copy).grid.corners_mm - images["flair"].grid.corners_mm).max() < 2
    assert np.allclose(Geometry.worldVolume(nodes["flair"]).affine, volumes["flair"].affine) and not case.outOfDate
    assert [inputs.images for inputs in Studies.findStudies(logic.scene).values()] == [case.inputs.images]
    assert Views.belongs(copy, case) and not Views.belongs(nodes["flair"], case)

    logic.scene.RemoveNode(copy)
    assert list(case.shown.images) == ["t1"]
    assert list(logic.update(case).shown.images) == ["t1", "flair"]
