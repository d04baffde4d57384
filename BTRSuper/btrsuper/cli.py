"""The `btrsuper` command: arguments in, one call to the engine, a message out. Heavy imports wait for their command."""

import argparse
import ctypes
import platform
import sys
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from btrsuper import __version__
from btrsuper.errors import InputError
from btrsuper.vocabulary import Sequence, Step

if TYPE_CHECKING:
    from btrsuper.result import Result

BAD_INPUT, INTERRUPTED = 2, 130
_PATIENT = ("name", "study_date", "age", "sex", "idh", "mgmt")
_LABELS_HELP = "what the mask's numbers mean, as in 1=necrosis,2=edema,4=enhancing (default: dataset.json, else BraTS)"


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    _keep_freed_memory()
    try:
        options.run(options)
    except InputError as error:
        print(f"btrsuper: {error}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:
        return 0  # the files are written before anything is printed
    except OSError as error:
        where = error.filename or options.out
        print(f"btrsuper: {where}: {error.strerror or error}; check permissions and free space.", file=sys.stderr)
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

    demo = commands.add_parser("demo", parents=[common], help="analyse a synthetic study with known answers")
    demo.add_argument("-o", "--out", type=Path, default=Path("demo"), help="output folder (default: demo)")
    demo.set_defaults(run=_demo)

    analyze = commands.add_parser("analyze", parents=[common], help="segment, measure and report one study")
    analyze.add_argument(
        "study", nargs="?", metavar="STUDY", help="folder of co-registered, skull-stripped NIfTI files"
    )
    analyze.add_argument("-o", "--out", type=Path, required=True, help="output folder")
    for name in Sequence:
        analyze.add_argument(f"--{name}", metavar="P", help=f"the {name.title_case} image, instead of the one in STUDY")
    analyze.add_argument("--mask", metavar="P", help="a segmentation to measure instead of running the model")
    analyze.add_argument("--labels", metavar="MAP", help=_LABELS_HELP)
    analyze.add_argument("--weights", metavar="P", help="weights from `btrsuper train` (default: the bundled ones)")
    about = analyze.add_argument_group("about the patient, passed through to the result")
    for field in _PATIENT:
        about.add_argument(f"--{field.replace('_', '-')}")
    analyze.set_defaults(run=_analyze)

    redraft = commands.add_parser("redraft", help="apply a reader's overrides and write the texts again")
    redraft.add_argument("out", type=Path, metavar="OUT", help="an output folder of `analyze`")
    redraft.add_argument("changes", nargs="*", metavar="KEY=VALUE", help="such as F16=no or shift_mm=6; F16= undoes it")
    redraft.set_defaults(run=_redraft)

    train = commands.add_parser("train", parents=[common], help="train the segmentation on studies with masks")
    train.add_argument("root", type=Path, metavar="ROOT", help="folder of study folders")
    train.add_argument("-o", "--out", type=Path, required=True, help="folder for checkpoints and weights; resumes")
    train.add_argument("--stage", choices=["coarse", "fine"], help="train one stage only (default: both)")
    train.add_argument("--steps", type=_positive, help="steps per stage (default: 4000 coarse, 8000 fine)")
    train.add_argument("--batch-size", type=_positive, help="patches per step (default: 3)")
    train.add_argument("--patch-voxels", type=_positive, help="a patch's side, a multiple of 8 (default: 56)")
    train.add_argument("--learning-rate", type=float, help="at its peak (default: 0.003)")
    train.add_argument("--weights", type=Path, metavar="P", help="weights to start from (default: random)")
    train.add_argument("--seed", type=int, help="default: 0")
    train.add_argument("--labels", metavar="MAP", help=_LABELS_HELP)
    train.set_defaults(run=_train)
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _analyze(options: argparse.Namespace) -> None:
    from btrsuper.pipeline import analyze

    files = {name: getattr(options, name) for name in (*Sequence, "mask", "labels", "weights", "device")}
    patient = {field: getattr(options, field) for field in _PATIENT}
    _show(analyze(options.study, options.out, **files, patient=patient, progress=_steps(options)), options.out)


def _demo(options: argparse.Namespace) -> None:
    _say(options, "Generating a synthetic study")
    from btrsuper.demo import demo

    result, rows = demo(options.out, options.device, _steps(options))
    for row in [("SYNTHETIC STUDY", "built in", "found"), *rows, ("", "", "")]:
        print("".join(f"{cell:20}" for cell in row).rstrip())
    _show(result, options.out)


def _redraft(options: argparse.Namespace) -> None:
    from btrsuper.documents import redraft

    if malformed := [change for change in options.changes if "=" not in change]:
        raise InputError(f"{malformed[0]!r} has no value; write KEY=VALUE, as in F16=no.")
    changes = {
        key.strip(): value.strip() or None for key, value in (change.split("=", 1) for change in options.changes)
    }
    _show(redraft(options.out, changes), options.out.parent if options.out.is_file() else options.out)


def _show(result: "Result", out: Path) -> None:
    from btrsuper.documents import REPORT
    from btrsuper.text.findings import draft_findings

    print(f"{draft_findings(result)}\n\nThis is an {result.notice}. Report: {out / REPORT}")


def _steps(options: argparse.Namespace) -> Callable[[Step], None]:
    return lambda step: _say(options, f"[{list(Step).index(step) + 1}/{len(Step)}] {step}")


def _say(options: argparse.Namespace, message: str) -> None:
    if not options.quiet:
        print(message, file=sys.stderr, flush=True)


def _train(options: argparse.Namespace) -> None:
    from btrsuper.imaging.labels import parse_label_map
    from btrsuper.segmentation.inputs import Stage
    from btrsuper.training.trainer import Recipe, train

    given = {field.name: getattr(options, field.name, None) for field in fields(Recipe)}
    recipe = Recipe(**{name: value for name, value in given.items() if value is not None})
    stages = [Stage(options.stage)] if options.stage else list(Stage)
    labels = parse_label_map(options.labels) if options.labels else None
    weights = train(options.root, options.out, recipe, stages, labels, options.device, partial(_say, options))
    print(f"Wrote {weights}" if weights else "Train the other stage into the same folder to get the weights.")


def _keep_freed_memory() -> None:
    """Stop glibc handing every large tensor back to the kernel, whose page faults would take half of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, one_gigabyte = -1, -3, 1 << 30
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, one_gigabyte)
