"""Commands that work on one study."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from btrsuper.apps.commands import reports
from btrsuper.apps.commands.options import LABELS_HELP, Commands, add_model_options, computing, note_idle_mirror, say
from btrsuper.errors import InputError
from btrsuper.schema.terms import SCANS, Step

if TYPE_CHECKING:
    from btrsuper.schema.result import Result

_PATIENT = ("name", "study_date", "age", "sex", "idh", "mgmt")


def add(commands: Commands) -> None:
    demo = commands.add_parser("demo", parents=[computing()], help="analyse a synthetic study with known answers")
    demo.add_argument("-o", "--out", type=Path, default=Path("demo"), help="output folder (default: demo)")
    demo.set_defaults(run=_demo)

    analyze = commands.add_parser("analyze", parents=[computing()], help="segment, measure and report one study")
    analyze.add_argument("study", nargs="?", metavar="STUDY", help="folder or zip archive of DICOM or other images")
    analyze.add_argument("-o", "--out", type=Path, required=True, help="output folder")
    for name in SCANS.values():
        analyze.add_argument(
            f"--{name}", metavar="P", help=f"the {name.title_case} file or DICOM series, instead of the one in STUDY"
        )
    analyze.add_argument("--mask", metavar="P", help="a segmentation to measure instead of running the model")
    analyze.add_argument("--labels", metavar="MAP", help=LABELS_HELP)
    add_model_options(analyze)
    about = analyze.add_argument_group("about the patient, instead of what DICOM says")
    for field in _PATIENT:
        about.add_argument(f"--{field.replace('_', '-')}")
    reports.add_drafting_options(analyze)
    analyze.set_defaults(run=_analyze)

    redraft = commands.add_parser(
        "redraft", parents=[computing()], help="take in a reader's overrides, text and corrected mask"
    )
    redraft.add_argument("out", type=Path, metavar="OUT", help="an output folder of `analyze`")
    redraft.add_argument(
        "changes",
        nargs="*",
        metavar="KEY=VALUE",
        help="as in F16=no, lesion2.F2=left, reviewed=yes; F16= undoes it",
    )
    typed = redraft.add_mutually_exclusive_group()
    for option, choice, meaning in (
        ("--text-checked", "checked", "the typed text has been checked against the measurements that changed"),
        ("--discard-text", "discard", "go back to the built-in Findings, and lose what was typed"),
    ):
        typed.add_argument(option, dest="text", action="store_const", const=choice, default="keep", help=meaning)
    reports.add_drafting_options(redraft)
    redraft.set_defaults(run=_redraft)

    export = commands.add_parser("export-dicom", help="write a result as DICOM SEG, SR and RTSTRUCT for the archive")
    export.add_argument("result", metavar="OUT", help="an output folder of `analyze`")
    export.add_argument("study", metavar="STUDY", help="the DICOM folder that was analysed")
    export.add_argument("-o", "--out", required=True, metavar="DIR", help="folder for the DICOM files")
    export.set_defaults(run=_export_dicom)


def _analyze(options: argparse.Namespace) -> None:
    from btrsuper.workflow.analyze import analyze

    files = {name: getattr(options, name) for name in (*SCANS, "mask", "labels", "weights", "mirror", "device")}
    patient = {field: getattr(options, field) for field in _PATIENT}
    reword = reports.rewording(options)
    note_idle_mirror(options.mirror, options.weights)
    result = analyze(options.study, options.out, **files, patient=patient, progress=_steps(options))
    _show(result, options.out, reword(options.out))


def _demo(options: argparse.Namespace) -> None:
    say(options, "Generating a synthetic study")
    from btrsuper.workflow.demo import demo

    result, rows = demo(options.out, options.device, _steps(options))
    for row in [("SYNTHETIC STUDY", "built in", "found"), *rows, ("", "", "")]:
        print("".join(f"{cell:20}" for cell in row).rstrip())
    _show(result, options.out)


def _redraft(options: argparse.Namespace) -> None:
    from btrsuper.workflow.redraft import redraft

    if malformed := [change for change in options.changes if "=" not in change]:
        raise InputError(f"{malformed[0]!r} has no value; write KEY=VALUE, as in F16=no.")
    changes = {
        key.strip(): value.strip() or None for key, value in (change.split("=", 1) for change in options.changes)
    }
    reword, out = reports.rewording(options), options.out.parent if options.out.is_file() else options.out
    result = redraft(out, changes, text=options.text, device=options.device, progress=_steps(options))
    _show(result, out, reword(out))


def _export_dicom(options: argparse.Namespace) -> None:
    from btrsuper.outputs.dicom.export import export_dicom

    print(*export_dicom(options.result, options.study, options.out), sep="\n")


def _show(result: "Result", out: Path, reworded: str | None = None) -> None:
    from btrsuper.language.document import cautions, doubt_lines, identification
    from btrsuper.outputs.folder import REPORT

    for caution in cautions(result):
        print(f"btrsuper: {caution}", file=sys.stderr)
    known = identification(result)
    used = [f"{title}: {known[title]}" for title in ("Series", "Told by the image", "Passed over") if title in known]
    print(*doubt_lines(result), *used, "", sep="\n")
    print(f"{reworded or result.text}\n\nThis is an {result.notice}. Report: {out / REPORT}")


def _steps(options: argparse.Namespace) -> Callable[[Step], None]:
    return lambda step: say(options, f"[{list(Step).index(step) + 1}/{len(Step)}] {step}")
