"""The reader study's scene, on a small study of known shape. Every answer here is made up."""

import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from research.test_review_answers import finished, practice_study

pytest.importorskip("slicer_core", reason="slicer-core is not installed")

import slicer
from btrsuper import InputError
from btrsuper.formats.writing import write_volume
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.research.review.answers import ShiftKind
from btrsuper.research.review.reading import Reading
from BTRSuperLib.ReaderStudy.Logic import ReviewLogic
from BTRSuperLib.ReaderStudy.ViewGrid import Arrangement
from BTRSuperLib.Scene import Geometry, Ruler, Views
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import nodesOfClass
from BTRSuperLib.Scene.Studies import findStudies

CENTRES = {"case-001": (21, 9, 11), "case-002": (-19, -15, -9)}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A bright ball in each case's FLAIR, which is stored with x reversed."""
    folder, grid = tmp_path_factory.mktemp("review"), Grid.spanning([-60] * 3, [60] * 3, 2.0)
    points = grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))
    for case, centre in CENTRES.items():
        (folder / case).mkdir()
        brain, ball = (np.linalg.norm(points - at, axis=-1) < size for at, size in ((0, 55), (centre, 8)))
        flair = Volume((50 * brain + 100 * ball).astype(np.int16)[::-1], np.diag([-1.0, 1, 1, 1]) @ grid.affine)
        write_volume(flair, folder / case / "flair.nii.gz")
        write_volume(Volume((70 * brain).astype(np.int16), grid.affine), folder / case / "t1.nii.gz")
        write_volume(Volume((3 * ball).astype(np.uint8), grid.affine), folder / case / "tumour.nii.gz")
        ideal = points[30] * [0, 1, 1]
        np.savez(folder / case / "midlines.npz", ideal=ideal, patient=ideal - [7, 0, 0], inside=brain[30])
    return folder


@pytest.fixture
def scene(logic):
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(logic.scene)
    logic.scene.AddNewNodeByClass("vtkMRMLLayoutNode")
    return logic.scene


@pytest.fixture
def study(files, tmp_path):
    practice_study(shutil.copytree(files, tmp_path / "study"))
    return tmp_path / "study"


@pytest.fixture
def review(scene, study):
    review = ReviewLogic(scene, study, "ann")
    yield review
    review.close()


def saved(review):
    return Reading(review.reading.folder, "ann").of(review.case)


def draw(node, *points):
    for point in points:
        node.AddControlPoint(*point)
    return node


def viewsOf(review, role):
    display = review.nodes.overlay(role).GetDisplayNode()
    return {view.GetName() for view in review.grid.shown() if display.GetVisibility(view.GetID())}


def test_each_case_opens_on_its_own_tumour_with_left_and_right_kept(review):
    review.arrange(Arrangement.ALL)
    for case, centre in CENTRES.items():
        review.openCase(case)
        assert len(nodesOfClass(review.scene, "vtkMRMLScalarVolumeNode")) == 2
        flair = Geometry.worldVolume(review.nodes.images["flair"])
        assert flair.with_array(flair.array > 100).points_mm().mean(axis=0) == pytest.approx(centre)
        assert review.nodes.overlay("segmentation").GetSegmentCenterRAS("enhancing") == pytest.approx(centre, abs=0.5)
        for plane, axis in (("Sagittal", 0), ("Coronal", 1), ("Axial", 2)):
            for scan, image in review.nodes.images.items():
                view = review.grid.view(plane, scan)
                assert Views.background(review.scene, view) is image and view.GetOrientation() == plane
                assert view.GetSliceToRAS().GetElement(axis, 3) == centre[axis]


@pytest.mark.parametrize(("how", "count"), [(how, 6 if how is Arrangement.ALL else 2) for how in Arrangement])
def test_the_layout_holds_a_view_for_each_scan_and_plane(review, how, count):
    review.arrange(how)
    description = review.scene.GetFirstNodeByClass("vtkMRMLLayoutNode").GetCurrentLayoutDescription()
    cells = [(view.get("singletontag"), view.get("class")) for view in ElementTree.fromstring(description).iter("view")]
    assert [review.scene.GetSingletonNode(*cell) for cell in cells] == review.grid.shown() and len(cells) == count


def test_a_slice_is_kept_across_layouts_and_is_where_the_brain_is_cut_in_3d(review):
    review.step(4)
    for how in (Arrangement.CORONAL, Arrangement.SPACE, Arrangement.AXIAL):
        review.arrange(how)
    assert [view.GetSliceOffset() for view in review.grid.shown()] == [15, 15]
    assert not review.nodes.brains
    review.arrange(Arrangement.SPACE)
    review.step(-4)
    for scan, inBall in (("t1", 70), ("flair", 150)):
        surface = review.nodes.brains[scan].GetPolyData()
        assert surface.GetBounds() == pytest.approx((-51, 51, -51, 51, -51, 11), abs=1)
        assert surface.GetPointData().GetScalars().GetValue(surface.FindPoint(CENTRES["case-001"])) == inBall


def test_nothing_gives_the_shift_away_until_the_reader_has_answered(review):
    review.toggle("patientMidline")
    assert not review.drafts and not viewsOf(review, "patientMidline") and viewsOf(review, "idealMidline")
    with pytest.raises(InputError, match="Measure the midline shift first"):
        review.reveal()
    review.setShift(ShiftKind.RULER)
    draw(review.rulers.shiftNode, (0, 3, 10), (-6, 3, 14))
    assert review.rulers.shiftNode.GetName() == "6.0 mm" and not review.drafts
    review.reveal()
    review.toggle("patientMidline")
    review.arrange(Arrangement.ALL)
    assert review.drafts == [f"Draft <b>{draft}</b>." for draft in saved(review).order]
    assert viewsOf(review, "patientMidline") == {f"Review{a}{b}" for a in ("Axial", "Coronal") for b in ("T1", "FLAIR")}
    assert not nodesOfClass(review.scene, "vtkMRMLColorLegendDisplayNode")
    review.rulers.shiftNode.SetNthControlPointPosition(1, -7, 3, 14)
    assert (saved(review).blind_shift.size_mm, saved(review).shift.size_mm) == (6, 7)
    review.openCase("case-002")
    assert not review.drafts and not viewsOf(review, "patientMidline")


def test_rulers_stay_with_their_case_and_can_be_deleted_or_cleared(review):
    review.setShift(ShiftKind.NONE)
    for length in (10, 20, 30):
        draw(review.rulers.place(forShift=False), (0, 0, 0), (0, length, 0))
    draw(review.rulers.place(forShift=False), (5, 5, 5))
    review.openCase("case-002")
    assert not nodesOfClass(review.scene, "vtkMRMLMarkupsLineNode") and not saved(review).rulers
    review.openCase("case-001")
    assert [node.GetName() for node in review.rulers.otherNodes] == ["10.0 mm", "20.0 mm", "30.0 mm"]
    review.scene.RemoveNode(review.rulers.otherNodes[1])
    assert [ends[1][1] for ends in saved(review).rulers] == [10, 30]
    review.clearRulers()
    assert not nodesOfClass(review.scene, "vtkMRMLMarkupsLineNode") and not saved(review).rulers
    assert saved(review).shift.kind is ShiftKind.NONE


def test_the_first_module_neither_takes_the_images_nor_replaces_them(review):
    assert not findStudies(review.scene)
    other = Geometry.addVolume(review.scene, Volume(np.ones((9, 9, 9), np.int16), np.eye(4)), "t1")
    Views.showImage(review.scene, Inputs({"t1": other}), "t1")
    assert [Views.background(review.scene, view) for view in review.grid.shown()] == list(review.nodes.images.values())


def test_closing_the_scene_loses_nothing(review):
    draw(review.rulers.place(forShift=False), (0, 0, 0), (0, 10, 0))
    review.scene.Clear()
    assert saved(review).rulers == [((0, 0, 0), (0, 10, 0))]
    assert Ruler.ends(review.rulers.otherNodes[0]) == [[0, 0, 0], [0, 10, 0]]
    assert Views.background(review.scene, review.grid.shown()[0]) is review.nodes.images["t1"]


@pytest.mark.parametrize("name", ["flair.nii.gz", "midlines.npz"])
def test_a_damaged_case_leaves_the_open_one_as_it_was(review, study, name):
    path, voxels = study / "case-002" / name, review.nodes.images["flair"].GetImageData()
    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        review.openCase("case-002")
    assert review.case == "case-001" and review.nodes.images["flair"].GetImageData() is voxels


def test_a_reader_resumes_at_the_first_unfinished_case_and_the_scene_is_given_back(scene, study):
    reading = Reading(study, "ann")
    reading.record("case-001", finished(reading.of("case-001")))
    theirs = draw(scene.AddNewNodeByClass("vtkMRMLMarkupsLineNode", "7.0 mm leftward"), (0, 0, 0), (7, 0, 0))
    theirs.CreateDefaultDisplayNodes()
    before, layout = set(scene.GetNodes()), scene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    arrangement, review = layout.GetViewArrangement(), ReviewLogic(scene, study, "ann")
    assert review.case == "case-002" and not theirs.GetDisplayVisibility()
    review.arrange(Arrangement.SPACE)
    review.close()
    assert theirs.GetDisplayVisibility() and layout.GetViewArrangement() == arrangement
    assert [node.GetID() for node in set(scene.GetNodes()) - before if not node.GetSingletonTag()] == []
