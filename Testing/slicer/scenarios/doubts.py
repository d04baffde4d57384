"""A study in doubt, in the panel. The scenarios run in this order."""

import json
from pathlib import Path
from unittest import SkipTest

import numpy as np
from driving import (
    FOLDER,
    SETUP,
    ballAround,
    findings,
    openPanel,
    photograph,
    press,
    red,
    run,
    settle,
    tab,
    until,
)

import slicer
from painting import ball, repaint


def test_the_doubts_head_the_panel_and_each_goes_to_its_place():
    """The mask is on the left, whereas the mass is on the right and pushes the midline leftward."""
    panel = openPanel()
    panel.loadSyntheticStudy()
    until(lambda: not panel.logic.worker.busy)
    selectors = panel.inputsBox.selectors
    panel.inputsBox.mask.setCurrentNode(ballAround(selectors["t1"].currentNode(), (-36, 10, 26), "wrong"))
    settle()
    run(panel)
    doubts, quality = panel.doubts, panel.case.result.quality
    assert quality.about == ["shift", "unmarked signal"], quality.reasons
    assert doubts.widget.visible and doubts.banner.text == f"Look first (1 of 2): {quality.reasons[0]}"
    assert "there may be about 7 mm" in findings(panel) and "Uncertain" in tab(panel, "midline").headline.text
    tab(panel, "findings")
    for number, point in enumerate(quality.points, start=1):
        press(doubts.showButton)
        assert f"({number} of 2)" in doubts.banner.text and abs(red().sliceLogic().GetSliceOffset() - point[2]) < 1
    assert red().sliceLogic().GetBackgroundLayer().GetVolumeNode() is selectors["flair"].currentNode()
    photograph("doubts")


def test_a_review_states_the_values_and_is_saved_and_exported():
    panel = openPanel()
    press(panel.doubts.reviewed)
    assert panel.doubts.banner.text.startswith("Reviewed") and "There is 7 mm of leftward" in findings(panel)
    assert slicer.util.saveScene(str(FOLDER / "doubts.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(FOLDER / "doubts.mrb"))
    panel = openPanel()
    assert panel.doubts.reviewed.checked and panel.case.result.midline.status == "measured"
    panel.logic.export(panel.case, FOLDER / "reviewed")
    assert json.loads((FOLDER / "reviewed/result.json").read_bytes())["quality"]["reviewed"]


def test_the_models_doubt_outlasts_separate_steps_and_ends_with_an_edit():
    study = Path(SETUP["clinical"]).parent / "validation/Brats18_CBICA_ASE_1"
    if not study.is_dir():
        raise SkipTest(f"{study.name} is not among the real studies")
    slicer.mrmlScene.Clear()
    panel = openPanel()
    for name in ("t1", "t1c", "t2", "flair"):
        slicer.util.loadVolume(str(study / f"{name}.nii.gz"))
    settle()
    for button in (panel.segmentButton, panel.measureButton):
        button.click()
        until(lambda: not panel.logic.worker.busy)
    result = panel.case.result
    assert "outline" in result.quality.about and result.quality.expected_dice < 0.8
    press(panel.doubts.showButton)
    photograph("outline in doubt")
    repaint(panel.case, lambda labels, at: np.where(ball(at, result.dominant.centre, 12), 2, labels))
    settle()
    run(panel)
    assert "outline" not in panel.case.result.quality.about and panel.case.result.quality.expected_dice is None
