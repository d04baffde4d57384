"""Scenes from other versions. `saveInTheRelease` runs in a Slicer of its own, which has the release's modules."""

import json
import runpy
from pathlib import Path

import numpy as np
from driving import FOLDER, SETUP, findings, openPanel, press, run, settle

import slicer
from painting import repaint

SCENE = str(FOLDER / "released.mrb")
reader = runpy.run_path(str(Path(__file__).parents[2] / "BTRSuperLib" / "released_reader.py"))


def saveInTheRelease():
    from BTRSuperLib import BTRSuperLogic, Geometry

    volumes = {}
    for name in ("t1", "t1c", "true_mask"):
        node = slicer.util.loadVolume(f"{SETUP['synthetic']}/synthetic_{name}.nii.gz")
        volume = Geometry.worldVolume(node)
        volumes[name] = volume.with_array(volume.array.copy())
        slicer.mrmlScene.RemoveNode(node)
    reader["work"](BTRSuperLogic(), volumes, volumes["true_mask"], FOLDER)
    assert slicer.util.saveScene(SCENE)


def test_the_releases_scene_opens_whole():
    panel, seen = openPanel(), json.loads((FOLDER / "seen.json").read_bytes())
    slicer.util.loadScene(SCENE)
    settle()
    case, page = panel.case, panel.tabs.findings
    assert (case.name, findings(panel), case.outOfDate) == (seen["name"], seen["text"], None)
    assert case.result.overrides.keys() == seen["result"]["overrides"].keys() and len(case.result.lesions) == 3
    assert seen["conflict"][1] in page.conflicts.text and not panel.copyButton.enabled
    assert not panel.unreadable.widget.visible and "12.0 mm" in case.ruler.GetName()


def test_its_reader_carries_on():
    panel = openPanel()
    press(panel.tabs.findings.insertButton)
    assert "12 mm of leftward midline shift" in findings(panel) and "subfalcine" in findings(panel)
    repaint(panel.case, lambda labels, points: np.where(labels == 2, 0, labels))
    settle()
    run(panel)
    assert not panel.case.outOfDate and findings(panel).endswith(reader["TYPED"]), panel.message.text
    assert "right parietal" in findings(panel) and "There is haemorrhage." in findings(panel)


def test_a_newer_study_is_named_and_left_as_it_is():
    panel, path = openPanel(), str(FOLDER / "newer.mrb")
    node = panel.case.node
    newer = json.dumps(json.loads(node.GetParameter("state")) | {"format": 3})
    node.SetAttribute("BTRSuper.Format", "3")
    node.SetParameter("state", newer)
    assert slicer.util.saveScene(path)
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(path)
    settle()
    assert panel.unreadable.widget.visible and "“BTRSuper Zoë” was written by a newer" in panel.unreadable.text
    assert not panel.case and slicer.util.getNode("BTRSuper Zoë").GetParameter("state") == newer
    slicer.mrmlScene.Clear()
    settle()
    assert not panel.unreadable.widget.visible
