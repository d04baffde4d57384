"""Kaplan-Meier plots. They hold no text of the user's: the page names the groups, by colour."""

import base64
import io
from collections.abc import Sequence
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from btrsuper.research.survival.associations import Group

# Okabe and Ito's colours, which stay apart with any colour vision, and then darker ones.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888", "#882255", "#999933")
MOST_BANDS = 3  # more intervals than this hide the curves


def time_ticks(longest: float) -> list[float]:
    return [float(tick) for tick in MaxNLocator(5).tick_values(0, longest or 1) if 0 <= tick <= (longest or 1)]


def kaplan_meier(groups: Sequence[Group], ticks: list[float], longest: float) -> str:
    """A PNG in base 64, with 95% intervals and a tick for each censored patient."""
    figure = Figure(figsize=(4.2, 2.6), dpi=170)
    axes = figure.add_axes((0.09, 0.1, 0.89, 0.87))
    for group, colour in zip(groups, cycle(COLOURS)):
        group.curve.plot_survival_function(
            ax=axes,
            color=colour,
            linewidth=1.3,
            legend=False,
            ci_show=len(groups) <= MOST_BANDS,
            ci_alpha=0.13,
            show_censors=True,
            censor_styles={"marker": "|", "ms": 4, "mew": 0.6},
        )
    axes.set(xlabel="", xlim=(0, 1.02 * (longest or 1)), ylim=(0, 1.02), xticks=ticks, yticks=[0, 0.25, 0.5, 0.75, 1])
    axes.tick_params(labelsize=8)
    axes.grid(color="#e9ecef", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    encoded = io.BytesIO()
    figure.savefig(encoded, format="png")
    return base64.b64encode(encoded.getvalue()).decode()
