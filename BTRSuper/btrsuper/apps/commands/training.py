"""The commands that train the segmentation."""

import argparse
import os
from dataclasses import fields
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from btrsuper.apps.commands.options import LABELS_HELP, Commands, computing, positive, say
from btrsuper.errors import InputError
from btrsuper.training.recipe import MS_RSUPER, Loss, Recipe


def add(commands: Commands) -> None:
    train = commands.add_parser("train", parents=[computing()], help="train the segmentation on masks and reports")
    train.add_argument("roots", nargs="+", type=Path, metavar="ROOT", help="folder of study folders")
    train.add_argument("-o", "--out", type=Path, required=True, help="folder for checkpoints and weights; resumes")
    train.add_argument("--stage", choices=["coarse", "fine"], help="train one stage only (default: both)")
    train.add_argument("--steps", type=positive, help="per stage (default: 4000 coarse, 8000 fine; 1500 from weights)")
    train.add_argument("--batch-size", type=positive, help="patches per step (default: 3)")
    train.add_argument("--patch-voxels", type=positive, help="a patch's side, a multiple of 8 (default: 56)")
    train.add_argument("--learning-rate", type=float, help="at its peak (default: 0.003; 0.0003 from weights)")
    train.add_argument("--weights", metavar="P", help="to start from: a file, `bundled`, or an nnU-Net fold")
    train.add_argument("--widths", type=_widths, metavar="N,N...", help="a new network's channels, level by level")
    train.add_argument("--seed", type=int, help="default: 0")
    train.add_argument("--labels", metavar="MAP", help=LABELS_HELP)
    held = train.add_argument_group("validation")
    held.add_argument("--hold-out", type=float, metavar="SHARE", help="of the masks, to validate on (default: 0.2)")
    held.add_argument(
        "--validation", type=Path, nargs="+", default=[], metavar="ROOT", help="validate on these instead"
    )
    made = train.add_argument_group("simulation")
    made.add_argument(
        "--simulated", type=float, metavar="SHARE", help="of the patches that get a scene (default: 0.35)"
    )
    made.add_argument("--corrected", type=float, metavar="SHARE", help="of the patches that get clicks (default: 0.2)")
    _add_meningiomas(made)
    speed = train.add_argument_group("speed")
    speed.add_argument("--cache", type=Path, metavar="P", help="folder for the prepared studies (default: OUT/cache)")
    speed.add_argument("--workers", type=_whole, default=0, help="processes that make patches for a CPU (default: 0)")
    speed.add_argument("--compile", action="store_true", help="use torch.compile, which pays in long runs on a GPU")
    reports = train.add_argument_group("reports")
    reports.add_argument("--reports", type=Path, metavar="P", help="reports or cues, with folder names as their ids")
    reports.add_argument("--size-of", choices=["core", "whole"], help="what sizes measure (default: core)")
    reports.add_argument(
        "--pretraining", type=float, metavar="SHARE", help="of the steps on masks alone (default: 0.5; 0 with weights)"
    )
    defaults = " ".join(f"{name}={weight:g}" for name, weight in MS_RSUPER.items())
    reports.add_argument("--loss", type=_loss, action="append", default=[], metavar="NAME=WEIGHT", help=defaults)
    reports.add_argument(
        "--report-labels", action="store_const", const=True, help="also learn from labels made with the reports"
    )
    reports.add_argument(
        "--pseudo-labels", action="store_const", const=True, help="the same, and for studies with no report too"
    )
    reports.add_argument("--rounds", type=positive, help="how often those labels are made (default: 3)")
    train.set_defaults(run=_train)

    simulate = commands.add_parser("simulate", help="make meningiomas, metastases and tumour-free studies to train on")
    simulate.add_argument("root", type=Path, metavar="ROOT", help="folder of study folders with masks")
    simulate.add_argument("-o", "--out", type=Path, required=True, help="output folder")
    simulate.add_argument("--seed", type=_whole, default=0, help="for other lesions in the same brains")
    simulate.add_argument("--labels", metavar="MAP", help=LABELS_HELP)
    _add_meningiomas(simulate)
    simulate.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    simulate.set_defaults(run=_simulate)


def _add_meningiomas(options: "argparse._ActionsContainer") -> None:
    options.add_argument(
        "--meningiomas", type=Path, nargs="+", default=[], metavar="IMAGE", help="real T1c slices to model them on"
    )


def _widths(text: str) -> tuple[int, ...]:
    return tuple(positive(part.strip()) for part in text.split(","))


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _loss(text: str) -> tuple[Loss, float]:
    name, _, weight = text.partition("=")
    try:
        return Loss(name), float(weight)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=WEIGHT with one of {', '.join(Loss)}") from None


def _train(options: argparse.Namespace) -> None:
    if not find_spec("tensorboard"):
        raise InputError("Training draws its curves with TensorBoard; install BTRSuper's `train` extra.")
    from btrsuper.devices import choose_device
    from btrsuper.formats.labels import parse_label_map
    from btrsuper.segmentation.digest import BUNDLED
    from btrsuper.segmentation.inputs import Stage
    from btrsuper.training.run import Machine
    from btrsuper.training.trainer import Sources, train

    given = {field.name: getattr(options, field.name, None) for field in fields(Recipe)}
    given["weights"] = options.weights and (BUNDLED if options.weights == "bundled" else Path(options.weights))
    given["losses"] = MS_RSUPER | dict(options.loss) if options.loss else None
    given = {name: value for name, value in given.items() if value is not None}
    stages = [Stage(options.stage)] if options.stage else list(Stage)
    labels = parse_label_map(options.labels) if options.labels else None
    sources = Sources(options.roots, options.reports, labels, options.validation, options.meningiomas, options.cache)
    machine = Machine(choose_device(options.device), options.workers, options.compile)
    trained = train(sources, options.out, given, stages, machine, partial(say, options))
    if os.environ.get("RANK", "0") == "0":
        for stage, summary in trained.summaries.items():
            print(f"{stage}: {summary}.")
        weights = trained.weights
        print(f"Wrote {weights}" if weights else "Train the other stage into the same folder to get the weights.")


def _simulate(options: argparse.Namespace) -> None:
    from btrsuper.formats.labels import parse_label_map
    from btrsuper.training.implants import simulate_studies

    labels = parse_label_map(options.labels) if options.labels else None
    count = simulate_studies(
        options.root, options.out, options.seed, labels, options.meningiomas, partial(say, options)
    )
    print(f"Wrote {count} synthetic studies under {options.out}")
