"""The checker on BTReport's drafts that it was not tuned on, and on right drafts with one fact corrupted."""

import argparse
import csv
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from btreport_results import as_result
from evaluate_parser import for_tuning

from btrsuper.language.checking import Marked, Verdict, check_report
from btrsuper.language.drafting import draft_findings
from btrsuper.schema.result import Result

LABELS = Path(__file__).with_name("checker_labels.txt")
SYSTEMS = ("llama3:70b", "gpt-oss:120b")
UNMEASURED = re.compile(r"cistern|herniation|ha?emorrhag|diffusion", re.IGNORECASE)
LOBES = ("frontal", "temporal", "parietal", "occipital")
_OPPOSITE = {"left": "right", "right": "left", "cm": "mm", "mm": "cm"}
_COUNTS = {"solitary": "second", "two": "five", "three": "six", "four": "seven"}


def corruptions(sentence: str, result: Result) -> Iterator[tuple[str, str]]:
    """Each way to make one fact of a right sentence wrong, with its kind."""
    lesions = result.lesions or []
    reached = {name for lesion in lesions for name in (lesion.location, *(lobe.name for lobe in lesion.lobes))}
    elsewhere = next((lobe for lobe in LOBES if lobe not in reached), None)

    def swapped(match: re.Match[str]) -> str:
        return re.sub("left|right|cm|mm", lambda word: _OPPOSITE[word[0]], match[0].lower())

    def grown(match: re.Match[str]) -> str:
        decimals = len(match[0].partition(".")[2])
        return f"{float(match[0]) * 1.25 + 2 / 10**decimals:.{decimals}f}"

    changes: list[tuple[str, str, str | Callable[[re.Match[str]], str] | None]] = [
        ("side", r"\b(?:left|right)(?!\W?ward|\Wto\W)(?<!to.left)(?<!to.right)\b", swapped),
        ("direction", r"\b(?:left|right)(?:\W?ward|\Wto\W(?:left|right))", swapped),
        ("number", r"(?<![\w.<])(?<!< )(?<!less than )(?<!Lesion )\d+(?:\.\d+)?", grown),
        ("unit", r"\b[cm]m\b", swapped),
        ("location", rf"\b(?:{'|'.join(LOBES)})\b(?! horn| and \w+ horn)", elsewhere),
        ("count", rf"\b(?:{'|'.join(_COUNTS)})\b", lambda match: _COUNTS[match[0].lower()]),
        ("absence to presence", r"\b(?:not|no)\b(?:\*\*)? (?!significant|appreciable)", ""),
        (
            "presence to absence",
            r"(?<=\bis )(?=present|evident|noted|seen)",
            None if "no " in sentence.lower() else "not ",
        ),
        (
            "presence to absence",
            r"\b(cross|involve|reach|enhance)e?s\b",
            None if "no " in sentence.lower() else r"does not \1",
        ),
        ("presence to absence", r"(?<=^There is )(?:an? )?(?=[a-z])(?!no )", "no "),
    ]
    for kind, pattern, change in changes:
        for match in re.finditer(pattern, sentence, re.IGNORECASE) if change is not None else ():
            new = match.expand(change) if isinstance(change, str) else change(match)  # type: ignore[misc]
            yield kind, sentence[: match.start()] + new + sentence[match.end() :]
    sides = re.findall(r"\d+\.\d", sentence)
    if "AP x TV x CC" in sentence and len(sides) == 3 and sides[0] != sides[2]:
        yield "axis", sentence.replace("AP x TV x CC", "CC x TV x AP")


class Tally:
    def __init__(self, verbose: bool) -> None:
        self.verbose, self.flagged, self.total = verbose, Counter[str](), Counter[str]()

    def add(self, name: str, statement: Marked, faulty: bool) -> None:
        flagged = statement.verdict is not Verdict.AGREES
        self.flagged[name] += flagged
        self.total[name] += 1
        if self.verbose and flagged != faulty:
            print(f"{name}: {statement.text} {statement.notes}")

    def corrupt(self, name: str, text: str, statement: Marked, result: Result) -> None:
        """Only sentences that passed are corrupted, so that a flag is the corruption's doing."""
        for kind, wrong in corruptions(statement.text, result) if statement.verdict is Verdict.AGREES else ():
            review = check_report(result, text[: statement.start] + wrong + text[statement.end :])
            changed = next(one for one in review.statements if one.end > statement.start)
            self.add(f"{name}, corrupted", changed, faulty=True)
            self.add(f"{name}, corrupted: {kind}", changed, faulty=changed.verdict is not Verdict.AGREES)


def on_btreport(data: Path, tally: Tally) -> None:
    drafts = json.loads((data / "reports" / "btreport_drafts.json").read_text(encoding="utf-8"))
    with (data / "tables" / "btreport_features.csv").open(encoding="utf-8") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    lines = [line.split() for line in LABELS.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    labels = {case: dict(zip(SYSTEMS, letters, strict=True)) for part, case, *letters in lines if part == "held-out"}
    tuned_on = {case for part, case, *_ in lines if part == "tuning"}
    for case in (case for case in drafts if not for_tuning(case) and case not in tuned_on):
        result = as_result(rows[case], list(drafts[case].values()))
        for system, text in drafts[case].items():
            statements = check_report(result, text).statements
            for statement in statements:
                if UNMEASURED.search(statement.text):
                    tally.add("BTReport, sentences on what is not measured", statement, faulty=True)
            for letter, statement in zip(labels[case][system], statements, strict=True) if case in labels else ():
                if letter == "F":
                    tally.add("BTReport, labelled faulty", statement, faulty=True)
                elif letter == "R":
                    tally.add("BTReport, labelled right", statement, faulty=False)
                    tally.corrupt("BTReport", text, statement, result)


def on_built_in(result: Result, tally: Tally) -> None:
    text = str(draft_findings(result))
    for statement in check_report(result, text).statements:
        tally.add("built-in, right", statement, faulty=False)
        if not statement.text.startswith("Not assessed"):
            tally.corrupt("built-in", text, statement, result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="folder with reports/btreport_drafts.json and tables/btreport_features.csv"
    )
    parser.add_argument("results", type=Path, nargs="*", help="output folders of `analyze`, whose drafts are corrupted")
    parser.add_argument("-v", "--verbose", action="store_true", help="print each sentence that was misjudged")
    options, start = parser.parse_args(), time.process_time()
    tally = Tally(options.verbose)
    on_btreport(options.data, tally)
    for folder in options.results:
        on_built_in(Result.load(folder), tally)
    for name, total in sorted(tally.total.items()):
        print(f"{name:48}{tally.flagged[name]:5} of {total:<5} flagged {tally.flagged[name] / total:7.1%}")
    print(f"{time.process_time() - start:.0f} s of CPU time")


if __name__ == "__main__":
    main()
