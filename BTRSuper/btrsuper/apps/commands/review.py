"""Commands that assemble and unblind a reader study."""

import argparse
from functools import partial
from pathlib import Path

from btrsuper.apps.commands.options import Commands, say
from btrsuper.apps.commands.reports import REPORTS_HELP
from btrsuper.errors import InputError

DRAFTS_HELP = f"PATH or NAME=PATH of a system's drafts: {REPORTS_HELP}; or a JSON of {{id: {{system: text}}}}"
KEY_HELP = "the key, which readers must not get (default: STUDY-key.json, beside STUDY)"


def add(commands: Commands) -> None:
    assemble = commands.add_parser("assemble-review", help="make a blinded, de-identified reader study from a cohort")
    assemble.add_argument("cohort", type=Path, metavar="COHORT", help="the output folder of `cohort`")
    assemble.add_argument("drafts", nargs="*", metavar="DRAFTS", help=DRAFTS_HELP)
    assemble.add_argument("-o", "--out", type=Path, required=True, metavar="STUDY", help="a new folder for readers")
    assemble.add_argument("--key", type=Path, metavar="KEY.json", help=KEY_HELP)
    assemble.add_argument("--ids", type=Path, metavar="TABLE.csv", help="has the cohort's names in a column `case`")
    assemble.add_argument("--id-column", metavar="NAME", help="its column of the ids in DRAFTS (default: id)")
    assemble.add_argument("--without-own", action="store_true", help="leave out the cohort's own drafts")
    assemble.add_argument("--practice", action="store_true", help="mark the study and its summary as not results")
    assemble.add_argument("-q", "--quiet", action="store_true", help="show no progress")
    assemble.set_defaults(run=_assemble)

    summarize = commands.add_parser("summarize-review", help="unblind a reader study, as a page and CSV files")
    summarize.add_argument("key", type=Path, metavar="KEY.json", help="from `assemble-review`")
    summarize.add_argument("answers", type=Path, nargs="+", metavar="ANSWERS", help="readers' files, or their folders")
    summarize.add_argument("-o", "--out", type=Path, required=True, metavar="OUT", help="the folder to write")
    summarize.set_defaults(run=_summarize)


def _assemble(options: argparse.Namespace) -> None:
    from btrsuper.research.review.assembly import assemble
    from btrsuper.research.review.systems import read_aliases

    if options.id_column and not options.ids:
        raise InputError("--id-column is given without a table; add --ids.")
    made = assemble(
        options.cohort,
        options.out,
        options.drafts,
        key_path=options.key,
        aliases=read_aliases(options.ids, options.id_column or "id") if options.ids else None,
        own=not options.without_own,
        practice=options.practice,
        progress=partial(say, options),
    )
    print(f"Wrote {options.out} for the readers. Cases: {len(made.key.cases)}. Systems: {', '.join(made.key.systems)}.")
    if lacking := dict.fromkeys(system for systems in made.left_out.values() for system in systems):
        print(f"Left out for want of a draft by {' or '.join(lacking)}: {', '.join(made.left_out)}.")
    if made.redacted:
        print(f"Drafts from which an identifier was removed: {made.redacted}.")
    print(f"Keep {made.key_path} from the readers; the summary needs it.")


def _summarize(options: argparse.Namespace) -> None:
    from btrsuper.research.review.page import PAGE, TABLES, summarize
    from btrsuper.research.review.study import PRACTICE

    summary = summarize(options.key, options.answers, options.out)
    done = ", ".join(f"{reader} ({summary.finished(reader)})" for reader in summary.readers)
    print(f"Wrote {options.out / PAGE}, with {', '.join(TABLES)}. Finished, of {len(summary.key.cases)} cases: {done}.")
    if summary.key.practice:
        print(PRACTICE)
