"""Commands that read, check and score reports."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from btrsuper.commands.options import Commands
from btrsuper.errors import InputError

if TYPE_CHECKING:
    from btrsuper.text.llm.client import Server

REPORTS_HELP = "a JSON or CSV file, a text file, a folder of text files, or RadGenome's folder"


def add(commands: Commands) -> None:
    parse = commands.add_parser("parse-reports", help="turn radiology reports into training cues")
    parse.add_argument("reports", type=Path, metavar="REPORTS", help=REPORTS_HELP)
    parse.add_argument("-o", "--out", type=Path, required=True, metavar="CUES.json", help="the file to write")
    add_server_options(parse, "read the reports with a language model instead of the rules")
    parse.set_defaults(run=_parse_reports)


def add_server_options(parser: argparse.ArgumentParser, title: str) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group(title, "A key, if the server needs one, is read from BTRSUPER_LLM_KEY.")
    group.add_argument("--llm-url", metavar="URL", help="an OpenAI-compatible server, as in http://localhost:11434/v1")
    group.add_argument("--llm-model", metavar="NAME", help="the model's name on that server")
    group.add_argument("--llm-allow-remote", action="store_true", help="allow a server that is not on this computer")
    group.add_argument("--llm-timeout", type=float, metavar="S", help="seconds allowed for a report (default: 120)")
    return group


def server_of(options: argparse.Namespace) -> "Server | None":
    from btrsuper.text.llm.client import TIME_LIMIT_S, Server

    if options.llm_url is None:
        if given := [name for name, value in vars(options).items() if name.startswith("llm_") and value]:
            raise InputError(f"--{given[0].replace('_', '-')} is given without a server; add --llm-url.")
        return None
    limit = TIME_LIMIT_S if options.llm_timeout is None else options.llm_timeout
    return Server(options.llm_url, options.llm_model or "", options.llm_allow_remote, limit)


def _parse_reports(options: argparse.Namespace) -> None:
    from btrsuper.text.llm.client import ReplyError, ServerError
    from btrsuper.text.llm.cues import parse_report_with
    from btrsuper.text.parsing import Cues, parse_report, read_reports, write_cues
    from btrsuper.text.parsing.sources import holds_cues

    server, out = server_of(options), options.out
    if out.suffix.lower() != ".json" or (out.exists() and not holds_cues(out)):
        raise InputError(f"{out} is not a cues file and is not replaced; choose a new name that ends in .json.")
    cues = {}
    for case, report in read_reports(options.reports).items():
        try:
            cues[case] = parse_report_with(server, report) if server else parse_report(report)
        except ReplyError as error:
            print(f"btrsuper: {case}: the LLM server {error}, so the rules read this report.", file=sys.stderr)
            cues[case] = parse_report(report)
        except ServerError as error:
            raise InputError(f"The LLM server at {options.llm_url} {error}; fix that, or drop --llm-url.") from error
    write_cues(cues, out)
    sized, silent = (sum(map(test, cues.values())) for test in (lambda c: bool(c.largest_size_mm), Cues().__eq__))
    print(f"Wrote {out}: {len(cues)} reports, {sized} with a size, {silent} with no cue.")
