"""From folders of studies, some with masks and some with reports, to a weights file."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from btrsuper.devices import CPU, choose_device
from btrsuper.errors import InputError
from btrsuper.formats.labels import LabelMap
from btrsuper.language.parsing import read_cues
from btrsuper.segmentation.digest import weight_files
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.nnunet import is_nnunet
from btrsuper.segmentation.nnunet.folder import read_model, write_model
from btrsuper.segmentation.weights import Weights, load_weights, save_weights
from btrsuper.training import team
from btrsuper.training.cases import Case, Example, find_examples, load_case
from btrsuper.training.fine_tuning import FineTuned
from btrsuper.training.lessons import Network
from btrsuper.training.recipe import Recipe
from btrsuper.training.run import Run, read_checkpoint

WEIGHTS, NNUNET = "weights.safetensors", "nnunet"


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
    from weights, a stage that has not been trained here is taken from them. An nnU-Net is one stage, the fine one,
    and comes back as a model folder.
    """
    recipe, chosen = recipe or Recipe(), choose_device(device)
    examples = _usable(list(roots), reports, recipe)
    foreign = is_nnunet(recipe.weights)
    written = out / (NNUNET if foreign else WEIGHTS)
    if recipe.weights and weight_files(recipe.weights)[0].resolve().is_relative_to(written.resolve()):
        raise InputError(
            f"{recipe.weights} is an input and the output would overwrite it; choose another output folder."
        )
    with team.joined(CPU if chosen.type == "mps" else chosen) as own:  # MPS lacks gradients for some 3D operators
        for stage in [Stage.FINE] if foreign else stages:
            run = Run(stage, recipe, examples, out, own)
            if run.step < run.steps:
                if team.rank() == 0:
                    counts = "{studies} studies, {masks} with masks and {reports} with reports".format(**run.settings)
                    progress(f"{stage}: reading {counts}")
                run.finish([_case_for(run.network, each, labels, stage) for each in examples], progress)
        if team.rank() > 0:
            return None
        if recipe.weights and isinstance(run.network, FineTuned):
            write_model(read_model(recipe.weights), run.network.network, written)
            return written
        return _export(out, recipe.weights)


def _case_for(network: Network, example: Example, labels: LabelMap | None, stage: Stage) -> Case:
    """Our own network learns to do without any sequence; an nnU-Net always needs its own."""
    case = load_case(example, labels, stage, network.signature)
    if not isinstance(network, FineTuned):
        return case
    if missing := [name.title_case for name, gain in zip(case.signature.inputs, case.gain, strict=True) if not gain]:
        raise InputError(f"{example.folder} has no {missing[0]}, which the nnU-Net needs; add it or move the study.")
    return replace(case, complete=True)


def _usable(roots: list[Path], reports: Path | None, recipe: Recipe) -> list[Example]:
    cues = read_cues(reports) if reports else {}
    examples = find_examples(roots, cues)
    if reports and not any(example.folder.name in cues for example in examples):
        raise InputError(f"No report in {reports} has a study folder's name as its id; name them alike.")
    if not any(example.mask for example in examples):
        raise InputError(f"{roots[0]} has no study folder with a mask, and training needs some; add a seg.nii.gz.")
    # A mask outranks a report: where the two differ, the report would teach lesions that are not there.
    examples = [replace(example, cues=None) if example.mask else example for example in examples]
    return [example for example in examples if example.mask or example.cues or recipe.pseudo_labels]


def _export(out: Path, start: Path | None) -> Path | None:
    weights, training = load_weights(start) if start else Weights({stage: UNet() for stage in Stage}), {}
    for stage in Stage:
        saved = read_checkpoint(out, stage)
        if start and not saved:
            continue
        if not saved or saved["step"] < saved["settings"]["steps"]:
            return None
        weights.networks[stage].load_state_dict(saved["states"][0])
        training[stage.value] = saved["settings"]
    save_weights(weights, training, out / WEIGHTS)
    return out / WEIGHTS
