"""A reader's work in the release, saved as a scene. It runs on the release's code, on slicer-core and in Slicer."""

import json
import os
from pathlib import Path

import numpy as np

TYPED = 'Compared with 2019: <b>larger</b>;  50% "cystic" & 更大.'
# In order of size, the lesions after the synthetic mass: centre and radius in millimetres.
BALLS = (((-30, -50, 30), 12), ((-45, -10, -15), 8))


def withBalls(truth, balls=BALLS):
    """The synthetic study's true mask, with more enhancing lesions."""
    labels = truth.array.copy()
    points = truth.grid.to_mm(np.moveaxis(np.indices(labels.shape), 0, -1))
    for centre, radius in balls:
        labels[np.linalg.norm(points - centre, axis=-1) < radius] = 3
    return truth.with_array(labels)


def work(logic, images, truth, folder):
    """Leaves overrides, a moved ruler, typed text and a conflict; and what the reader saw, in seen.json."""
    from BTRSuperLib import Geometry

    nodes = {name: Geometry.addVolume(logic.scene, images[name], f"Zoë {name}") for name in ("t1", "t1c")}
    mask = logic.scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode", "Zoë mask")
    Geometry.fillVolume(mask, withBalls(truth))
    case = logic.analyze(**nodes, mask=mask, patient={"age": 61})
    case.override({"F16": "yes", "F1": "parietal", "enlarged": "yes"})
    case.text = case.text.replace("leftward midline shift", "leftward subfalcine shift") + f"\n{TYPED}"
    start = case.result.midline.ruler[0]
    case.override({"ruler": [start, [start[0] - 12, *start[1:]]]})
    logic.cases.synchronise()
    (conflict,) = case.draft.conflicts
    seen = {"name": case.name, "text": case.text, "result": case.result.model_dump(mode="json")}
    seen["conflict"] = [conflict.was.text, conflict.now.text]
    (folder / "seen.json").write_text(json.dumps(seen), encoding="utf-8")


def test_on_slicer_core(logic, phantom):
    """The release's pytest runs this, with the release's fixtures."""
    folder = Path(os.environ["BTRSUPER_SCENE"])
    work(logic, *phantom, folder)
    assert logic.scene.WriteToMRB(str(folder / "released.mrb"))
