"""From folders of studies, some with masks and some with reports, to a weights file."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import torch

from btrsuper.devices import CPU, choose_device
from btrsuper.errors import InputError
from btrsuper.formats.labels import LabelMap
from btrsuper.language.parsing import Cues, read_cues
from btrsuper.segmentation.digest import BUNDLED, weight_files
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.nnunet import is_nnunet
from btrsuper.segmentation.nnunet.folder import read_model, write_model
from btrsuper.segmentation.signature import STANDARD, Signature, Thresholds
from btrsuper.segmentation.weights import Weights, load_weights, save_weights
from btrsuper.training import team
from btrsuper.training.cases import SEQUENCES
from btrsuper.training.checkpoints import Checkpoint, read_checkpoint
from btrsuper.training.examples import Example, find_examples
from btrsuper.training.fine_tuning import FineTuned
from btrsuper.training.lessons import Network
from btrsuper.training.recipe import Loss, Recipe
from btrsuper.training.run import LABELS, Machine, Material, Run
from btrsuper.training.scenes.specimens import read_specimens
from btrsuper.training.shelf import Entry, load, stock
from btrsuper.training.validation import held_out

WEIGHTS, NNUNET, CACHE = "weights.safetensors", "nnunet", "cache"


@dataclass(frozen=True)
class Sources:
    """What is learnt from. `validation` are roots whose masks are held out, in place of some of the `roots`' own."""

    roots: Sequence[Path]
    reports: Path | None = None
    labels: LabelMap | None = None
    validation: Sequence[Path] = ()
    meningiomas: Sequence[Path] = ()
    cache: Path | None = None


@dataclass(frozen=True)
class Trained:
    """`weights` is None until both stages are complete. `summaries` say how each stage did on the held-out masks."""

    weights: Path | None
    summaries: dict[Stage, str]


def train(
    sources: Sources,
    out: Path,
    given: Mapping[str, Any],
    stages: Iterable[Stage] = Stage,
    machine: Machine | None = None,
    progress: Callable[[str], None] = lambda message: None,
) -> Trained:
    """Train with the `given` fields of a Recipe, carrying on from any checkpoints in `out`.

    The stages can run as two processes. When starting from weights, a stage that has not been trained here is taken
    from them. An nnU-Net is one stage, the fine one, and comes back as a model folder.
    """
    machine, start = machine or Machine(choose_device()), given.get("weights")
    foreign = is_nnunet(start)
    written = out / (NNUNET if foreign else WEIGHTS)
    if start and weight_files(start)[0].resolve().is_relative_to(written.resolve()):
        raise InputError(f"{start} is an input and the output would overwrite it; choose another output folder.")
    summaries = {}
    with team.joined(CPU if machine.device.type == "mps" else machine.device) as own:  # MPS lacks some 3D gradients
        for stage in [Stage.FINE] if foreign else stages:
            run = _train_stage(stage, sources, out, given, replace(machine, device=own), progress)
            if start or run.history.scores:
                summaries[stage] = run.history.summary()
        if team.rank() > 0:
            return Trained(None, {})
        if start and isinstance(run.best, FineTuned):
            write_model(read_model(start), run.best.network, written)
            return Trained(written, summaries)
        return Trained(_export(out, start), summaries)


def _train_stage(
    stage: Stage,
    sources: Sources,
    out: Path,
    given: Mapping[str, Any],
    machine: Machine,
    progress: Callable[[str], None],
) -> Run:
    saved = read_checkpoint(out, stage)
    recipe = Recipe.of(stage, **_resumed(saved) | dict(given))
    torch.manual_seed(recipe.seed)
    network = _start(recipe, stage, saved, _signature_in(out))
    if isinstance(network, UNet):
        if given.get("widths", network.widths) != network.widths:
            raise InputError(f"The {stage} network that training starts from has other widths; leave out --widths.")
        recipe = replace(recipe, widths=network.widths)
    examples, checks = _usable(sources, recipe), _validation(sources)
    settings = settings_of(recipe, examples + checks)
    if saved and recipe.weights == BUNDLED:  # a run may have begun from an earlier release's
        settings["weights"] = saved.settings["weights"]
    if saved and saved.settings != settings:
        raise InputError(f"{out} holds a run with other settings or studies; choose another output folder.")
    run = Run(stage, recipe, network, settings, out, machine)
    if saved:
        run.resume(saved)
    if run.step < recipe.steps:
        say = progress if team.rank() == 0 else lambda message: None
        say(
            f"{stage}: reading {{studies}} studies, {{masks}} with masks and {{reports}} with reports".format(
                **settings
            )
        )
        specimens = read_specimens(sources.meningiomas) if sources.meningiomas else None
        entries = stock(examples + checks, sources.labels, sources.cache or out / CACHE, stage, say)
        if isinstance(network, FineTuned):
            _check_complete(examples + checks, entries, network.signature)
        apart = set(range(len(examples), len(entries))) or held_out(examples, entries, recipe.hold_out)
        training = [entry for number, entry in enumerate(entries) if number not in apart]
        run.finish(Material(training, [entries[number] for number in sorted(apart)], specimens), say)
        team.wait()
        shutil.rmtree(out / LABELS / stage, ignore_errors=True)
    return run


def _resumed(saved: Checkpoint | None) -> dict[str, Any]:
    """A setting that is not given stays as the run began with it."""
    if saved is None:
        return {}
    kept = {each.name: saved.settings[each.name] for each in fields(Recipe) if each.name != "weights"}
    return kept | {"losses": {Loss(name): weight for name, weight in kept["losses"].items()}}


def _signature_in(out: Path) -> Signature | None:
    """Both stages must have one signature, so the first to have begun decides it."""
    return next((saved.signature for stage in Stage if (saved := read_checkpoint(out, stage))), None)


def _start(recipe: Recipe, stage: Stage, saved: Checkpoint | None, signature: Signature | None) -> Network:
    if recipe.weights and is_nnunet(recipe.weights):
        return FineTuned(recipe.weights)
    if saved:
        return saved.best_network()
    if recipe.weights:
        return _fitting(load_weights(recipe.weights).networks[stage], signature)
    return UNet(recipe.widths, signature or STANDARD)


def _fitting(network: UNet, signature: Signature | None) -> UNet:
    return network.narrowed(signature) if signature and signature != network.signature else network


def _check_complete(examples: list[Example], entries: list[Entry], signature: Signature) -> None:
    """Our own network learns to do without any sequence; an nnU-Net always needs its own."""
    for example, entry in zip(examples, entries, strict=True):
        gain = load(entry.path).gain
        if missing := [name.title_case for name in signature.inputs if not gain[SEQUENCES.index(name)]]:
            raise InputError(
                f"{example.folder} has no {missing[0]}, which the nnU-Net needs; add it or move the study."
            )


def _usable(sources: Sources, recipe: Recipe) -> list[Example]:
    cues = read_cues(sources.reports) if sources.reports else {}
    examples = find_examples(sources.roots, cues)
    if sources.reports and not any(example.folder.name in cues for example in examples):
        raise InputError(f"No report in {sources.reports} has a study folder's name as its id; name them alike.")
    if not any(example.mask for example in examples):
        raise InputError(
            f"{sources.roots[0]} has no study folder with a mask, and training needs some; add a seg.nii.gz."
        )
    # A mask outranks a report: where the two differ, the report would teach lesions that are not there.
    examples = [replace(example, cues=None) if example.mask else example for example in examples]
    return [example for example in examples if example.mask or example.cues or recipe.pseudo_labels]


def _validation(sources: Sources) -> list[Example]:
    examples = [replace(example, cues=None) for example in find_examples(sources.validation) if example.mask]
    if sources.validation and not examples:
        raise InputError(f"{sources.validation[0]} has no study folder with a mask to validate on; add a seg.nii.gz.")
    return examples


def settings_of(recipe: Recipe, examples: list[Example]) -> dict[str, Any]:
    """These go into the weights, which are shared, so they count the studies and do not name them."""
    studies = [
        (each.folder.name, bool(each.mask), each.cues and _as_text(each.cues), *each.collection.stated)
        for each in examples
    ]
    return asdict(recipe) | {
        "weights": recipe.weights and hashlib.sha256(weight_files(recipe.weights)[0].read_bytes()).hexdigest(),
        "losses": {name.value: weight for name, weight in recipe.losses.items()},
        "studies": len(examples),
        "masks": sum(each.mask is not None for each in examples),
        "reports": sum(each.cues is not None for each in examples),
        "fingerprint": hashlib.sha256(json.dumps(studies).encode()).hexdigest(),
    }


def _as_text(cues: Cues) -> str:
    return cues.model_dump_json(exclude=None if cues.image else {"image"})


def _export(out: Path, start: Path | None) -> Path | None:
    before = load_weights(start) if start else None
    networks, training = {}, {}
    for stage in Stage:
        saved = read_checkpoint(out, stage)
        if saved and saved.finished:
            networks[stage], training[stage.value] = saved.best_network(), saved.settings
        elif before and not saved:
            networks[stage] = _fitting(before.networks[stage], _signature_in(out))
        else:
            return None
    save_weights(Weights(networks, before.thresholds if before else Thresholds()), training, out / WEIGHTS)
    return out / WEIGHTS
