"""Commands that read, check and score reports."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from btrsuper.apps.commands.options import Commands
from btrsuper.errors import InputError
from btrsuper.files import staged

if TYPE_CHECKING:
    from btrsuper.language.llm.client import Server

UNSUPPORTED = 1  # the exit status
REVIEW_FORMAT = 1
LONGEST_TOLERANCE_MM = 20
REPORTS_HELP = "a JSON, CSV or Excel file, a text file, a folder of text files, or RadGenome's folder"


def add(commands: Commands) -> None:
    parse = commands.add_parser("parse-reports", help="turn radiology reports into training cues")
    parse.add_argument("reports", type=Path, metavar="REPORTS", help=REPORTS_HELP)
    parse.add_argument("-o", "--out", type=Path, required=True, metavar="CUES.json", help="the file to write")
    add_server_options(parse, "read the reports with a language model instead of the rules")
    parse.set_defaults(run=_parse_reports)

    check = commands.add_parser("check-report", help="mark each statement of a report against the measurements")
    check.add_argument("result", type=Path, metavar="RESULT.json", help="from `analyze`, or the folder that holds it")
    check.add_argument("report", type=Path, metavar="REPORT.txt", help="the report, as plain text")
    check.add_argument("--tolerance", type=float, default=0, metavar="MM", help="allowed beyond a length's rounding")
    check.add_argument("--json", action="store_true", help="print JSON instead of text")
    check.set_defaults(run=_check_report)

    score = commands.add_parser("score", help="score drafts against radiologists' reports")
    score.add_argument("references", type=Path, metavar="REFERENCES", help=REPORTS_HELP)
    score.add_argument("drafts", type=Path, nargs="+", metavar="DRAFTS", help="the same, one for each system")
    score.add_argument("-o", "--out", type=Path, metavar="SCORES.json", help="a file for every case's scores")
    score.add_argument("--bertscore", nargs="?", const="roberta-large", metavar="MODEL", help="add BERTScore")
    score.add_argument("--ratescore", action="store_true", help="add RaTEScore")
    add_server_options(score, "also judge the facts with a language model")
    score.set_defaults(run=_score)


def add_drafting_options(parser: argparse.ArgumentParser) -> None:
    group = add_server_options(parser, "word the Findings with a language model")
    group.add_argument("--llm-examples", type=Path, metavar="P", help="your own reports, as examples of style")
    group.add_argument("--llm-prompt", choices=["long", "short"], help="default: long")


def rewording(options: argparse.Namespace) -> Callable[[Path], str | None]:
    """Checks the drafting options now, and returns what drafts into an output folder once there is one."""
    if not (server := server_of(options)):
        return lambda out: None
    from btrsuper.workflow.reword import read_examples, reword

    examples = read_examples(options.llm_examples) if options.llm_examples else []

    def draft(out: Path) -> str:
        drafted = reword(out, server, examples, options.llm_prompt or "long")
        print(drafted.notice, file=sys.stderr)
        return drafted.text

    return draft


def add_server_options(parser: argparse.ArgumentParser, title: str) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group(title, "A key, if the server needs one, is read from BTRSUPER_LLM_KEY.")
    group.add_argument("--llm-url", metavar="URL", help="an OpenAI-compatible server, as in http://localhost:11434/v1")
    group.add_argument("--llm-model", metavar="NAME", help="the model's name on that server")
    group.add_argument("--llm-allow-remote", action="store_true", help="allow a server that is not on this computer")
    group.add_argument("--llm-timeout", type=float, metavar="S", help="seconds allowed for a report (default: 120)")
    return group


def server_of(options: argparse.Namespace) -> "Server | None":
    if options.llm_url is None:
        if given := [name for name, value in vars(options).items() if name.startswith("llm_") and value]:
            raise InputError(f"--{given[0].replace('_', '-')} is given without a server; add --llm-url.")
        return None
    from btrsuper.language.llm.client import TIME_LIMIT_S, Server

    limit = TIME_LIMIT_S if options.llm_timeout is None else options.llm_timeout
    return Server(options.llm_url, options.llm_model or "", options.llm_allow_remote, limit)


def _parse_reports(options: argparse.Namespace) -> None:
    from btrsuper.language.llm.client import ReplyError, ServerError
    from btrsuper.language.llm.cues import parse_report_with
    from btrsuper.language.parsing import Cues, parse_report, read_reports, write_cues
    from btrsuper.language.parsing.sources import holds_cues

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
            raise _unusable(options, error) from error
    write_cues(cues, out)
    sized, silent = (sum(map(test, cues.values())) for test in (lambda c: bool(c.largest_size_mm), Cues().__eq__))
    print(f"Wrote {out}: {len(cues)} reports, {sized} with a size, {silent} with no cue.")


def _check_report(options: argparse.Namespace) -> int:
    from btrsuper.formats.text import read_text
    from btrsuper.language.checking import check_report
    from btrsuper.language.parsing.statements import LONGEST_REPORT
    from btrsuper.schema.result import Result

    if not 0 <= options.tolerance <= LONGEST_TOLERANCE_MM:
        raise InputError(f"{options.tolerance} is not a tolerance; give 0 to {LONGEST_TOLERANCE_MM} millimetres.")
    result, text = Result.load(options.result), read_text(options.report)
    if len(text) > LONGEST_REPORT:
        raise InputError(f"{options.report} has over {LONGEST_REPORT:,} characters; give one study's report.")
    review = check_report(result, text, options.tolerance)
    if not review.statements:
        raise InputError(f"{options.report} holds no findings; give the report as plain text.")
    with suppress(BrokenPipeError):  # the exit status is the answer, whether or not the text is read
        print(json.dumps({"format": REVIEW_FORMAT, **asdict(review)}, indent=1) if options.json else review, flush=True)
    return 0 if review.supported else UNSUPPORTED


def _score(options: argparse.Namespace) -> None:
    from btrsuper.language.llm.client import ServerError
    from btrsuper.research import factuality, scores, similarity

    server, out = server_of(options), options.out
    if out and out.exists() and not (out.is_file() and b'"randomisation": [' in out.read_bytes()):
        raise InputError(f"{out} is not a scores file and is not replaced; choose a new name.")
    unique = len({path.stem for path in options.drafts}) == len(options.drafts)
    systems = {(unique and path.stem) or str(path): scores.read_texts(path) for path in options.drafts}
    further: list[scores.Metric] = [similarity.ratescore] if options.ratescore else []
    further += [partial(similarity.bertscore, model=options.bertscore)] if options.bertscore else []
    further += [scores.pairwise(factuality.LlmJudge(server))] if server else []
    try:
        scored = scores.score(systems, scores.read_texts(options.references), further)
    except ServerError as error:
        raise _unusable(options, error) from error
    if out:
        with staged(out.parent) as scratch:
            (scratch / out.name).write_text(json.dumps(scored, indent=1) + "\n", encoding="utf-8")
    print(scores.as_table(scored))


def _unusable(options: argparse.Namespace, error: Exception) -> InputError:
    return InputError(f"The LLM server at {options.llm_url} {error}; fix that, or drop --llm-url.")
