"""What several commands share."""

import argparse
import sys
from typing import TypeAlias

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
LABELS_HELP = "what the mask's numbers mean, as in 1=necrosis,2=edema,4=enhancing, or a label file (default: BraTS')"


def computing() -> argparse.ArgumentParser:
    """The options of every command that runs PyTorch."""
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--device", default="auto", metavar="D", help="auto (default), cpu, cuda, cuda:N or mps")
    common.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    return common


def add_model_options(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--weights", metavar="P", help="weights from `btrsuper train`, or an nnU-Net v2 model folder (default: bundled)"
    )
    command.add_argument("--mirror", action="store_true", help="nnU-Net's mirroring, which takes eight times as long")


def note_idle_mirror(mirror: bool, *weights: str | None) -> None:
    if mirror and all(path in (None, "bundled") or str(path).endswith(".safetensors") for path in weights):
        print("btrsuper: --mirror changes nothing: it is for nnU-Net, and this model always mirrors.", file=sys.stderr)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def say(options: argparse.Namespace, message: str) -> None:
    if not options.quiet:
        print(message, file=sys.stderr, flush=True)
