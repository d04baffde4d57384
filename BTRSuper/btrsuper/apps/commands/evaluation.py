"""The command that scores weights against masks."""

import argparse
from functools import partial
from pathlib import Path

from btrsuper.apps.commands.options import LABELS_HELP, Commands, computing, note_idle_mirror, say

SOME_REFUSED = 1  # exit status


def add(commands: Commands) -> None:
    evaluate = commands.add_parser("evaluate", parents=[computing()], help="score weights against your own masks")
    evaluate.add_argument("root", metavar="ROOT", help="a folder of studies with masks, or a CSV or Excel list of them")
    evaluate.add_argument("-o", "--out", type=Path, required=True, help="folder for evaluation.html and its tables")
    evaluate.add_argument(
        "--weights",
        action="append",
        metavar="P",
        help="a file, an nnU-Net v2 model folder or `bundled` (default); repeat it to compare others with the first",
    )
    evaluate.add_argument("--labels", metavar="MAP", help=LABELS_HELP)
    evaluate.add_argument("--sequences", metavar="NAMES", help="use only these, as in t1c,flair (default: all)")
    evaluate.add_argument("--mirror", action="store_true", help="nnU-Net's mirroring, which takes eight times as long")
    evaluate.set_defaults(run=_evaluate)


def _evaluate(options: argparse.Namespace) -> int:
    from btrsuper.research.evaluation.run import evaluate
    from btrsuper.research.evaluation.writing import PAGE

    note_idle_mirror(options.mirror, *(options.weights or ()))
    evaluation = evaluate(
        options.root,
        options.weights,
        options.out,
        labels=options.labels,
        sequences=options.sequences,
        mirror=options.mirror,
        device=options.device,
        progress=partial(say, options),
    )
    print(f"{evaluation}\n\nThe worst cases and every table: {options.out / PAGE}")
    return SOME_REFUSED if evaluation.refused else 0
