"""The `btrsuper` command: arguments in, one call to the engine, a message out. Heavy imports wait for their command."""

import argparse
import ctypes
import platform
import sys
from dataclasses import fields
from pathlib import Path

from btrsuper import __version__
from btrsuper.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130
_LABELS_HELP = "what the mask's numbers mean, as in 1=necrosis,2=edema,4=enhancing (default: dataset.json, else BraTS)"


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    _keep_freed_memory()
    try:
        options.run(options)
    except InputError as error:
        print(f"btrsuper: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="btrsuper", description="Brain tumour MRI analysis, for research use.")
    parser.add_argument("--version", action="version", version=f"btrsuper {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--device", default="auto", metavar="D", help="auto (default), cpu, cuda, cuda:N or mps")
    common.add_argument("-q", "--quiet", action="store_true", help="show no progress")

    train = commands.add_parser("train", parents=[common], help="train the segmentation on studies with masks")
    train.add_argument("root", type=Path, metavar="ROOT", help="folder of study folders")
    train.add_argument("-o", "--out", type=Path, required=True, help="folder for checkpoints and weights; resumes")
    train.add_argument("--stage", choices=["coarse", "fine"], help="train one stage only (default: both)")
    train.add_argument("--steps", type=_positive, help="steps per stage (default: 4000 coarse, 8000 fine)")
    train.add_argument("--batch-size", type=_positive, help="patches per step (default: 3)")
    train.add_argument("--seed", type=int, help="default: 0")
    train.add_argument("--labels", metavar="MAP", help=_LABELS_HELP)
    train.set_defaults(run=_train)
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _train(options: argparse.Namespace) -> None:
    from btrsuper.imaging.labels import parse_label_map
    from btrsuper.segmentation.inputs import Stage
    from btrsuper.training.trainer import Recipe, train

    given = {field.name: getattr(options, field.name, None) for field in fields(Recipe)}
    recipe = Recipe(**{name: value for name, value in given.items() if value is not None})
    stages = [Stage(options.stage)] if options.stage else list(Stage)
    labels = parse_label_map(options.labels) if options.labels else None
    weights = train(options.root, options.out, recipe, stages, labels, options.device, lambda m: print(m, flush=True))
    print(f"Wrote {weights}" if weights else "Train the other stage into the same folder to get the weights.")


def _keep_freed_memory() -> None:
    """Stop glibc handing every large tensor back to the kernel, whose page faults would take half of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, one_gigabyte = -1, -3, 1 << 30
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, one_gigabyte)
