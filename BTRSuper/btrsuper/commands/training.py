"""The command that trains the segmentation."""

import argparse
from dataclasses import fields
from functools import partial
from pathlib import Path

from btrsuper.commands.options import LABELS_HELP, Commands, computing, positive, say


def add(commands: Commands) -> None:
    train = commands.add_parser("train", parents=[computing()], help="train the segmentation on studies with masks")
    train.add_argument("root", type=Path, metavar="ROOT", help="folder of study folders")
    train.add_argument("-o", "--out", type=Path, required=True, help="folder for checkpoints and weights; resumes")
    train.add_argument("--stage", choices=["coarse", "fine"], help="train one stage only (default: both)")
    train.add_argument("--steps", type=positive, help="steps per stage (default: 4000 coarse, 8000 fine)")
    train.add_argument("--batch-size", type=positive, help="patches per step (default: 3)")
    train.add_argument("--patch-voxels", type=positive, help="a patch's side, a multiple of 8 (default: 56)")
    train.add_argument("--learning-rate", type=float, help="at its peak (default: 0.003)")
    train.add_argument("--weights", type=Path, metavar="P", help="weights to start from (default: random)")
    train.add_argument("--seed", type=int, help="default: 0")
    train.add_argument("--labels", metavar="MAP", help=LABELS_HELP)
    train.set_defaults(run=_train)


def _train(options: argparse.Namespace) -> None:
    from btrsuper.imaging.labels import parse_label_map
    from btrsuper.segmentation.inputs import Stage
    from btrsuper.training.trainer import Recipe, train

    given = {field.name: getattr(options, field.name, None) for field in fields(Recipe)}
    recipe = Recipe(**{name: value for name, value in given.items() if value is not None})
    stages = [Stage(options.stage)] if options.stage else list(Stage)
    labels = parse_label_map(options.labels) if options.labels else None
    weights = train(options.root, options.out, recipe, stages, labels, options.device, partial(say, options))
    print(f"Wrote {weights}" if weights else "Train the other stage into the same folder to get the weights.")
