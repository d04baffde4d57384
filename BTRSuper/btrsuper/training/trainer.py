"""From folders of studies, some with masks and some with reports, to a weights file."""

from collections.abc import Callable, Iterable
from pathlib import Path

from btrsuper.devices import CPU, choose_device
from btrsuper.errors import InputError
from btrsuper.imaging.labels import LabelMap
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.weights import load_weights, save_weights
from btrsuper.text.parsing import read_cues
from btrsuper.training import team
from btrsuper.training.cases import Example, find_examples, load_case
from btrsuper.training.recipe import Recipe
from btrsuper.training.run import Run, read_checkpoint

WEIGHTS = "weights.safetensors"


def train(
    roots: Iterable[Path],
    out: Path,
    recipe: Recipe | None = None,
    stages: Iterable[Stage] = Stage,
    reports: Path | None = None,
    labels: LabelMap | None = None,
    device: str = "auto",
    progress: Callable[[str], None] = lambda message: None,
) -> Path | None:
    """Train on the studies under `roots`, carrying on from any checkpoints in `out`.

    Returns the weights file once both stages are complete, so the stages can run as two processes. When starting
    from weights, a stage that has not been trained here is taken from them.
    """
    recipe, chosen = recipe or Recipe(), choose_device(device)
    examples = _usable(list(roots), reports, recipe)
    if recipe.weights and recipe.weights.resolve() == (out / WEIGHTS).resolve():
        raise InputError(
            f"{recipe.weights} is an input and the output would overwrite it; choose another output folder."
        )
    with team.joined(CPU if chosen.type == "mps" else chosen) as own:  # MPS lacks gradients for some 3D operators
        for stage in stages:
            run = Run(stage, recipe, examples, out, own)
            if run.step < run.steps:
                if team.rank() == 0:
                    counts = "{studies} studies, {masks} with masks and {reports} with reports".format(**run.settings)
                    progress(f"{stage}: reading {counts}")
                run.finish([load_case(example, labels, stage) for example in examples], progress)
        return _export(out, recipe.weights) if team.rank() == 0 else None


def _usable(roots: list[Path], reports: Path | None, recipe: Recipe) -> list[Example]:
    cues = read_cues(reports) if reports else {}
    examples = find_examples(roots, cues)
    if reports and not any(example.folder.name in cues for example in examples):
        raise InputError(f"No report in {reports} has a study folder's name as its id; name them alike.")
    if not any(example.mask for example in examples):
        raise InputError(f"{roots[0]} has no study folder with a mask, and training needs some; add a seg.nii.gz.")
    return [example for example in examples if example.mask or example.cues or recipe.pseudo_labels]


def _export(out: Path, start: Path | None) -> Path | None:
    networks, training = load_weights(start) if start else {stage: UNet() for stage in Stage}, {}
    for stage in Stage:
        saved = read_checkpoint(out, stage)
        if start and not saved:
            continue
        if not saved or saved["step"] < saved["settings"]["steps"]:
            return None
        networks[stage].load_state_dict(saved["states"][0])
        training[stage.value] = saved["settings"]
    save_weights(networks, training, out / WEIGHTS)
    return out / WEIGHTS
