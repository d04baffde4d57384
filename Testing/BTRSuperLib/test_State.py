"""Scenes from other versions."""

import json
import shutil
from pathlib import Path

import pytest

pytest.importorskip("slicer_core", reason="slicer-core is not installed")

from btrsuper.errors import InputError
from BTRSuperLib.Scene.Nodes import nodesOfClass
from BTRSuperLib.Scene.State import FORMAT_ATTRIBUTE, PARAMETER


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


def within(old, new):
    """Whether all that the release stored is still there."""
    if isinstance(old, dict):
        return all(key == "format" or within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_the_releases_scene_opens_whole_and_again_once_it_is_saved(newLogic, released, tmp_path):
    scene, seen = released
    for path in (scene, tmp_path / "again.mrb"):
        logic = opened(newLogic, path)
        (case,) = logic.cases
        assert (case.name, case.text, case.outOfDate, logic.cases.unreadable) == (seen["name"], seen["text"], None, [])
        assert within(seen["result"], case.result.model_dump(mode="json")) and len(case.result.lesions) == 3
        assert [[one.was.text, one.now.text] for one in case.draft.conflicts] == [seen["conflict"]]
        assert case.node.GetParameterNames() == (PARAMETER,) and not case.segmentationEdited
        with pytest.raises(InputError, match="rewrote"):
            case.reportText()
        assert logic.scene.WriteToMRB(str(tmp_path / "again.mrb"))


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
