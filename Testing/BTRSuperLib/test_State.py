"""Scenes from other versions."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("slicer_core", reason="slicer-core is not installed")

from btrsuper.errors import InputError
from btrsuper.schema.result import Result
from BTRSuperLib.Scene.Nodes import nodesOfClass
from BTRSuperLib.Scene.State import FORMAT_ATTRIBUTE, PARAMETER
from painting import repaint


@pytest.fixture(scope="module")
def released(release, tmp_path_factory):
    """The scene that the release saves after a reader's work, and what that reader saw."""
    folder = tmp_path_factory.mktemp("scene")
    script = shutil.copy(Path(__file__).with_name("released_reader.py"), release.root / "Testing" / "BTRSuperLib")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BTRSUPER_SCENE", str(folder))
        release.python("-m", "pytest", script, "--basetemp", folder / "temporary")
    return folder / "released.mrb", json.loads((folder / "seen.json").read_bytes())


def opened(newLogic, scene):
    logic = newLogic()
    assert logic.scene.ReadFromMRB(str(scene))
    logic.cases.synchronise()
    return logic


def values(result):
    """What the reader saw of a result, in fields that every format has."""
    lesions = [[lesion[key] for key in ("side", "location", "size_mm", "volumes_ml")] for lesion in result["lesions"]]
    vasari = {key: (row["value"], row["status"]) for key, row in result["vasari"].items()}
    del vasari["F3"]  # which today is withheld once the reader has put the lesion elsewhere
    midline = [result["midline"][key] for key in ("shift_mm", "direction", "ruler", "status")]
    return result["overrides"], result["patient"], lesions, vasari, midline, result["ventricles"]["enlarged"]


def test_the_releases_scene_opens_whole_and_again_once_it_is_saved(newLogic, released, tmp_path):
    scene, seen = released
    for path in (scene, tmp_path / "again.mrb"):
        logic = opened(newLogic, path)
        (case,) = logic.cases
        assert (case.name, case.text, case.outOfDate, logic.cases.unreadable) == (seen["name"], seen["text"], None, [])
        assert values(seen["result"]) == values(case.result.model_dump(mode="json"))
        assert [lesion.id for lesion in case.result.lesions] == [1, 2, 3] and case.findings.GetText() == case.text
        assert [[one.was.text, one.now.text] for one in case.conflicts] == [seen["conflict"]]
        assert case.node.GetParameterNames() == (PARAMETER,) and not case.segmentationEdited
        with pytest.raises(InputError, match="rewrote"):
            case.reportText()
        assert logic.scene.WriteToMRB(str(tmp_path / "again.mrb"))


def test_the_releases_scene_is_updated_and_exported_with_its_edits(newLogic, released, tmp_path):
    logic = opened(newLogic, released[0])
    (case,) = logic.cases
    case.settleConflicts(insert=False)
    assert Result.load(logic.export(case, tmp_path / "out")) == case.result
    repaint(
        case,
        lambda labels, points: np.where(
            np.linalg.norm(points - (32, 22, 26), axis=-1) < 6, 3, labels * (points[..., 0] < 0)
        ),
    )
    logic.update(case)
    assert [lesion.id for lesion in case.result.lesions] == [2, 3, 1] and case.text.endswith(released[1]["text"][-40:])
    assert case.result.lesion(1).location == "parietal" and case.result.midline.shift_mm == 12


@pytest.mark.parametrize("fault", ["newer scene", "newer result", "damaged"])
def test_what_cannot_be_read_is_named_and_left_as_it_is(newLogic, released, tmp_path, fault):
    logic = opened(newLogic, released[0])
    (case,) = logic.cases
    state = json.loads(case.node.GetParameter(PARAMETER))
    if fault == "newer scene":
        state |= {"format": 3, "novelty": True}
    elif fault == "newer result":
        state["result"]["format"] = 99
    else:
        del state["images"]
    case.node.SetAttribute(FORMAT_ATTRIBUTE, str(state["format"]))
    case.node.SetParameter(PARAMETER, json.dumps(state))
    assert logic.scene.WriteToMRB(str(tmp_path / "newer.mrb"))

    logic = opened(newLogic, tmp_path / "newer.mrb")
    (told,) = logic.cases.unreadable
    assert not list(logic.cases) and "“BTRSuper Zoë”" in told and "newer BTRSuper" in told
    (node,) = nodesOfClass(logic.scene, "vtkMRMLScriptedModuleNode")
    assert json.loads(node.GetParameter(PARAMETER)) == state
    assert node.GetNodeReference("findings").GetText() == released[1]["text"]
