"""The `btrsuper` command: arguments in, one call to the engine, a message out."""

import argparse
import sys

from btrsuper import __version__
from btrsuper.apps.commands import cohorts, reports, review, study, training
from btrsuper.errors import InputError
from btrsuper.runtime import tune_process

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    tune_process()
    try:
        return options.run(options) or 0
    except InputError as error:
        print(f"btrsuper: {error}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:
        return 0  # the files are written before anything is printed
    except OSError as error:
        where = error.filename or getattr(options, "out", "the output")
        print(f"btrsuper: {where}: {error.strerror or error}; check permissions and free space.", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="btrsuper", description="Brain tumour MRI analysis, for research use.")
    parser.add_argument("--version", action="version", version=f"btrsuper {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (study, reports, cohorts, review, training):
        group.add(commands)
    return parser
