"""The summary's plots, as SVG images that a page can embed."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Iterable
from functools import partial

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from btrsuper.research.review.questions import QUESTIONS, Question
from btrsuper.research.review.summary import Summary
from btrsuper.schema.result import ALARM_SHIFT_MM

# From bad to good, and told apart by colour-blind readers.
BAD, POOR, FAIR, GOOD = "#c8501e", "#f3b98d", "#9cc7e2", "#2369a8"
UNORDERED = ("#3b7f6f", "#7fbfa9", "#cfe3d4", "#8a8f96")
DARK = (BAD, GOOD, UNORDERED[0], UNORDERED[-1])  # on which numbers are white
MARKERS = "os^Dv<>p"
NAME_CHARACTERS = 24
LEAST_LABELLED_SHARE = 0.07
STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser sets the text, and has fonts for any script
    "svg.hashsalt": "btrsuper",
    "text.parse_math": False,
}


def plots(summary: Summary) -> dict[str, str]:
    """Data addresses by question, and "rank" and "shift"; only those for which there is something to draw."""
    bars = (4.9, 1.35 + 0.34 * len(summary.key.systems))
    drawings: dict[str, tuple[Callable[[Figure], None], tuple[float, float]]] = {}
    if summary.finished():
        drawings = {key: (partial(_shares, summary, question), bars) for key, question in QUESTIONS.items()}
        if summary.ranked:
            drawings["rank"] = partial(_ranks, summary), bars
    if summary.shifts:
        drawings["shift"] = partial(_shifts, summary), (9.8, 4.2)
    return {name: _as_address(draw, inches) for name, (draw, inches) in drawings.items()}


def _as_address(draw: Callable[[Figure], None], inches: tuple[float, float]) -> str:
    picture = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=inches, layout="constrained")
        draw(figure)
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def _by_system(figure: Figure, systems: list[str], title: str) -> Axes:
    axes = figure.subplots()
    axes.set_title(title, loc="left")
    axes.set_yticks(range(len(systems)), [textwrap.fill(name, NAME_CHARACTERS, max_lines=2) for name in systems])
    axes.set_ylim(len(systems) - 0.5, -0.5)
    return axes


def _shares(summary: Summary, question: Question, figure: Figure) -> None:
    systems = summary.key.systems
    axes, left = _by_system(figure, systems, question.title), np.zeros(len(systems))
    colours: Iterable[str] = (BAD, POOR, FAIR, GOOD) if question.ordered else UNORDERED
    for (option, text), colour in zip(
        question.options.items(), (GOOD, POOR, BAD) if question.follow_up else colours, strict=True
    ):
        shares = [summary.share(system, question, option).value or 0 for system in systems]
        bars = axes.barh(range(len(systems)), shares, left=left, color=colour, label=text)
        labels = [f"{share:.0%}" * (share >= LEAST_LABELLED_SHARE) for share in shares]
        axes.bar_label(bars, labels, label_type="center", color="white" if colour in DARK else "black", fontsize=8)
        left += shares
    axes.set_xlim(0, 1)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower right", ncols=3 if question.follow_up else 2)


def _ranks(summary: Summary, figure: Figure) -> None:
    systems = summary.key.systems
    axes = _by_system(figure, systems, "Mean rank, with its 95% interval")
    for row, rank in enumerate(map(summary.rank, systems)):
        if rank.low is not None and rank.high is not None:
            axes.hlines(row, rank.low, rank.high, GOOD)
        axes.scatter(rank.value or 1, row, color=GOOD)
    axes.set(xticks=range(1, len(systems) + 1), xlim=(0.8, len(systems) + 0.2), xlabel="1 is the most useful")
    axes.grid(axis="x", alpha=0.3)


def _shifts(summary: Summary, figure: Figure) -> None:
    pairs, (against, differences) = summary.shifts, figure.subplots(1, 2)
    handles = {}
    for index, reader in enumerate(dict.fromkeys(pair.reader for pair in pairs)):
        own = [pair for pair in pairs if pair.reader == reader]
        style = {"marker": MARKERS[index % len(MARKERS)], "color": f"C{index}", "alpha": 0.75}
        handles[reader] = against.scatter([one.automatic_mm for one in own], [one.reader_mm for one in own], **style)
        means = [abs(one.reader_mm + one.automatic_mm) / 2 for one in own]
        differences.scatter(means, [one.difference_mm for one in own], **style)
    reach = 1.1 * max(ALARM_SHIFT_MM, *(abs(mm) for pair in pairs for mm in (pair.reader_mm, pair.automatic_mm)))
    against.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    against.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    against.set(xlabel="Automatic, rightward (mm)", ylabel="Reader, rightward (mm)")
    against.set_title("Reader against automatic", loc="left")
    for name, line in (("bias_mm", "solid"), ("lower_limit_mm", "dashed"), ("upper_limit_mm", "dashed")):
        if (level := summary.shift_figures[name].value) is not None:
            differences.axhline(level, color="grey", linestyle=line, linewidth=0.8)
    differences.set(xlabel="Mean of the two (mm)", ylabel="Reader less automatic (mm)")
    differences.set_title("Differences, their mean and limits", loc="left")
    figure.legend(handles.values(), handles, loc="outside right upper", title="Reader")
