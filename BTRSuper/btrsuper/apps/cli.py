"""The `btrsuper` command: arguments in, one call to the engine, a message out."""

import argparse
import codecs
import errno
import io
import sys

from btrsuper import __version__
from btrsuper.apps.commands import cohorts, evaluation, reports, review, study, training
from btrsuper.errors import InputError
from btrsuper.runtime import tune_process

BAD_INPUT, INTERRUPTED = 2, 130
SPELT_OUT = "btrsuper-spelt-out"  # the name of a handler of encoding errors
_IN_ASCII = str.maketrans({"≥": ">=", "≤": "<=", "×": "x", "–": "-", "±": "+/-", "³": "^3", "°": " deg"})


def main(arguments: list[str] | None = None) -> int:
    _print_in_any_encoding()
    options = argparse.Namespace()
    try:
        options = _parser().parse_args(arguments)
        tune_process()
        return options.run(options) or 0
    except InputError as error:
        return _stop(str(error))
    except BrokenPipeError:
        return 0  # the files are written before anything is printed
    except OSError as error:
        return _stop(_system_fault(error, options))
    except RuntimeError as error:
        # Before Python 3.13, Path.resolve reports a loop of links in this way.
        if isinstance(cause := error.__context__, OSError) and cause.errno == errno.ELOOP:
            return _stop(_system_fault(cause, options))
        raise
    except KeyboardInterrupt:
        return _stop("Interrupted; run the command again to finish.", INTERRUPTED)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="btrsuper", description="Brain tumour MRI analysis, for research use.")
    parser.add_argument("--version", action="version", version=f"btrsuper {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (study, reports, cohorts, review, training, evaluation):
        group.add(commands)
    return parser


def _stop(sentence: str, status: int = BAD_INPUT) -> int:
    print(f"btrsuper: {sentence}", file=sys.stderr)
    return status


def _system_fault(error: OSError, options: argparse.Namespace) -> str:
    where = error.filename or getattr(options, "out", "the output")
    if error.errno == errno.ELOOP:
        return f"{where} is behind a link that leads back to itself; correct or remove the link."
    return f"{where}: {error.strerror or error}; check permissions and free space."


def _print_in_any_encoding() -> None:
    """Output that is redirected on Windows has a code page, which lacks such signs as ≥."""
    codecs.register_error(SPELT_OUT, _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=SPELT_OUT)


def _spell_out(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    return error.object[error.start : error.end].translate(_IN_ASCII).encode("ascii", "backslashreplace"), error.end
