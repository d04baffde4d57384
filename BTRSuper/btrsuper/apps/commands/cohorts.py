"""Commands that work on many studies or reports."""

import argparse
import sys
from pathlib import Path

from btrsuper.apps.commands import reports
from btrsuper.apps.commands.options import (
    LABELS_HELP,
    Commands,
    add_model_options,
    computing,
    note_idle_mirror,
    positive,
)
from btrsuper.errors import InputError

SOME_FAILED, INTERRUPTED = 1, 130  # exit statuses
_PASSED_ON = ("masks", "labels", "weights", "mirror", "device", "workers", "scheduler")


def add(commands: Commands) -> None:
    _add_cohort(commands)
    _add_mark_reviewed(commands)
    _add_survival(commands)
    _add_topics(commands)


def _add_cohort(commands: Commands) -> None:
    cohort = commands.add_parser("cohort", parents=[computing()], help="analyse many studies into one table")
    cohort.add_argument("root", metavar="ROOT", help="a folder of studies, or a CSV or Excel list of them")
    cohort.add_argument("-o", "--out", type=Path, required=True, help="output folder; cases that are up to date stay")
    cohort.add_argument("--masks", action="store_true", help="measure each study's mask instead of running the model")
    cohort.add_argument("--labels", metavar="MAP", help=LABELS_HELP)
    add_model_options(cohort)
    cohort.add_argument("--workers", type=positive, metavar="N", help="local processes (default: one a core, up to 8)")
    cohort.add_argument("--scheduler", metavar="ADDRESS", help="a running Dask scheduler, as in tcp://host:8786")
    reports.add_drafting_options(cohort)
    cohort.set_defaults(run=_cohort)


def _add_mark_reviewed(commands: Commands) -> None:
    mark = commands.add_parser("mark-reviewed", help="record that a person has looked at a cohort's doubtful cases")
    mark.add_argument("out", type=Path, metavar="COHORT", help="the output folder of `cohort`")
    mark.add_argument("cases", nargs="+", metavar="CASE", help="ids, as the index shows them")
    mark.add_argument("--undo", action="store_true", help="remove the mark")
    mark.set_defaults(run=_mark_reviewed)


def _add_survival(commands: Commands) -> None:
    survival = commands.add_parser("survival", help="test a cohort's features against survival")
    survival.add_argument("table", metavar="FEATURES", help="a CSV or Excel table, or the output folder of `cohort`")
    survival.add_argument("clinical", nargs="?", metavar="CLINICAL", help="the follow-up, unless FEATURES holds it")
    survival.add_argument("-o", "--out", type=Path, required=True, help="folder for survival.html and survival.csv")
    columns = survival.add_argument_group("columns", "Usual names are recognised, in any letter case.")
    columns.add_argument("--id", dest="id_column", metavar="COLUMN", help="the ids that join the tables")
    columns.add_argument("--time", metavar="COLUMN", help="time to the event or to the last follow-up")
    columns.add_argument("--event", metavar="COLUMN", help="whether the event was seen: 1 or 0, dead or alive")
    columns.add_argument("--event-value", metavar="X", help="the value that means the event, in any other coding")
    tests = survival.add_argument_group("tests", "NAMES are columns, with commas between; * stands for anything.")
    for option, meaning in {
        "--features": "what to test (default: every feature in FEATURES)",
        "--absolute": "signed columns to take without their sign",
        "--adjust": "covariates of every Cox model, as in age,idh",
    }.items():
        tests.add_argument(option, type=_names, action="extend", default=[], metavar="NAMES", help=meaning)
    tests.add_argument("--strata", metavar="COLUMN", help="groups with their own baseline hazard, such as hospitals")
    tests.add_argument("--correction", choices=["fdr", "holm"], default="fdr", help="default: fdr (Benjamini-Hochberg)")
    survival.set_defaults(run=_survival)


def _add_topics(commands: Commands) -> None:
    topics = commands.add_parser("topics", help="rank what reports speak of, and say which features cover it")
    topics.add_argument("reports", metavar="REPORTS", help=reports.REPORTS_HELP)
    topics.add_argument("-o", "--out", type=Path, required=True, help="folder for topics.html and its tables")
    topics.add_argument("--distance", type=float, metavar="D", help="cosine distance that parts topics (default: 0.4)")
    topics.add_argument("--top", type=positive, metavar="N", help="topics on the page (default: 35)")
    topics.add_argument("--embedder", metavar="MODEL", help="a model's name or folder (default: all-MiniLM-L6-v2)")
    llm = reports.add_server_options(topics, "name the topics with a language model")
    llm.add_argument("--llm-claims", action="store_true", help="also divide the reports into claims with it")
    topics.set_defaults(run=_topics)


def _cohort(options: argparse.Namespace) -> int:
    try:
        return _run_cohort(options)
    except KeyboardInterrupt:
        print("btrsuper: the run was stopped; the same command keeps the finished cases and goes on.", file=sys.stderr)
        return INTERRUPTED


def _run_cohort(options: argparse.Namespace) -> int:
    import logging

    from btrsuper.research.cohort.cases import INDEX
    from btrsuper.research.cohort.run import analyze_cohort
    from btrsuper.workflow.reword import read_examples

    logging.getLogger("distributed.client").disabled = True  # its tracebacks would bury our one sentence
    note_idle_mirror(options.mirror, options.weights)
    summary = analyze_cohort(
        options.root,
        options.out,
        **{name: getattr(options, name) for name in _PASSED_ON},
        server=reports.server_of(options),
        examples=read_examples(options.llm_examples) if options.llm_examples else (),
        prompt=options.llm_prompt or "long",
        progress=not options.quiet,
    )
    if not summary.analysed and not summary.up_to_date:
        case, reason = next(iter(summary.failed.items()))
        raise InputError(f"Every case failed, beginning with {case}: {reason}")
    print(f"Cases: {summary}. Check them in {options.out / INDEX}")
    return SOME_FAILED if summary.failed else 0


def _mark_reviewed(options: argparse.Namespace) -> None:
    from btrsuper.research.cohort.cases import INDEX
    from btrsuper.research.cohort.reviewing import mark_reviewed

    mark_reviewed(options.out, options.cases, not options.undo)
    print(f"The tables and {options.out / INDEX} are up to date.")


def _survival(options: argparse.Namespace) -> None:
    from btrsuper.research.survival.run import PAGE, analyze_survival

    survival = analyze_survival(**{name: value for name, value in vars(options).items() if name != "run"})
    print(f"{survival}\nPlots and hazard ratios: {options.out / PAGE}")


def _topics(options: argparse.Namespace) -> None:
    from btrsuper.research.topics.run import PAGE, find_topics

    given = {name: value for name in ("distance", "top", "embedder") if (value := getattr(options, name)) is not None}
    server = reports.server_of(options)
    topics = find_topics(options.reports, options.out, **given, server=server, llm_claims=options.llm_claims)
    for topic in topics.shown:
        print(f"{topic.rank:3} {len(topic.claims):5}  {topic.covered:6}  {topic.name[:90]}")
    print(f"\n{topics}\nExamples and features: {options.out / PAGE}")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
