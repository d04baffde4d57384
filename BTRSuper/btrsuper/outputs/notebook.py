"""A result for a researcher's notebook: DataFrames, a figure, and the page."""

import base64
import html
import io
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from btrsuper.errors import InputError
from btrsuper.findings.registry import OF_A_LESION, OF_THE_STUDY
from btrsuper.findings.subject import Subject
from btrsuper.outputs.folder import KEY_SLICES, open_own_folder
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.overlays import overlaid
from btrsuper.outputs.page import COLOURS, report_html
from btrsuper.outputs.tables import LESION_COLUMNS, feature_rows, finding_row, lesion_rows, vasari_rows
from btrsuper.schema.result import HornState, Result, SliceShift
from btrsuper.schema.stored import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

COLUMNS, INCHES = 3, 3.6  # of the figure's slices, and the side of each


def frames(result: Result) -> "dict[str, DataFrame]":
    _require("pandas")
    from pandas import DataFrame

    def of_records(records: Iterable[Record], kind: type[Record]) -> DataFrame:
        return DataFrame([record.model_dump(mode="json") for record in records], columns=list(kind.model_fields))

    numbers = {finding.name: float for finding in OF_A_LESION if finding.unit}
    return {
        "lesions": DataFrame(lesion_rows(result), columns=LESION_COLUMNS).astype(numbers).set_index("lesion"),
        "study": DataFrame([finding_row(finding, Subject(result)) for finding in OF_THE_STUDY]).set_index("feature"),
        "vasari": DataFrame(vasari_rows(result)).set_index("feature"),
        "features": DataFrame(feature_rows(result)).set_index("feature"),
        "ventricles": of_records(result.ventricles.horns, HornState),
        "shift_profile": of_records(result.midline.profile, SliceShift),
    }


def figure(result: Result) -> "Figure":
    _require("matplotlib")
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    if not (slices := overlaid(_key_slices(result), result)):
        raise InputError("This result has no pictures; load it from its output folder, or analyse the study again.")
    columns = min(COLUMNS, len(slices))
    rows = -(-len(slices) // columns)
    drawn = Figure(figsize=(INCHES * columns, INCHES * rows + 1), layout="constrained")
    for number, shown in enumerate(slices, start=1):
        axes, picture = drawn.add_subplot(rows, columns, number), shown.picture
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(picture.jpeg_base64))))
        axes.imshow(pixels, extent=(0, picture.width_mm, picture.height_mm, 0))
        lines = [(shown.ideal_midline, COLOURS["ideal"], "--"), (shown.patient_midline, COLOURS["patient"], "-")]
        for line, colour, style in [*lines, *((ends, "white", "-") for ends in (*shown.diameters, shown.ruler))]:
            if line:
                axes.plot(*np.transpose(line), color=colour, linestyle=style, linewidth=1)
        if shown.ruler:
            axes.text(max(x for x, _ in shown.ruler) + 4, shown.ruler[1][1], f"{shown.shift_mm} mm", color="white")
        for label, (x, y) in shown.marks:
            axes.scatter(x, y, s=400, facecolors="none", edgecolors="white", linestyles="--")
            axes.text(x + 9, y - 8, str(label), color="white")
        for mark, x, side in ((picture.left_mark, 0.02, "left"), (picture.right_mark, 0.98, "right")):
            axes.text(x, 0.5, mark, color="white", ha=side, transform=axes.transAxes, weight="bold")
        axes.set_title(shown.caption, fontsize=9)
        axes.set_axis_off()
    names = {tissue.name.lower(): name for tissue, name in result.provenance.scheme.names.items()}
    names |= {"patient": "patient's midline", "ideal": "ideal midline"}
    handles = [Line2D([], [], color=COLOURS[key], label=name) for key, name in names.items()]
    drawn.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
    drawn.suptitle(f"BTRSuper {result.notice}", fontsize=9)
    return drawn


def as_html(result: Result) -> str:
    """In a frame of its own, so that the page's styles stay out of the notebook."""
    page = html.escape(report_html(result, _key_slices(result)))
    return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 700px; border: 0"></iframe>'


def _key_slices(result: Result) -> KeySlices:
    origin = result.origin
    if origin.kept:
        return origin.kept.key_slices
    if origin.folder and (origin.folder / KEY_SLICES).is_file():
        open_own_folder(result)
        return KeySlices.load(origin.folder / KEY_SLICES)
    return KeySlices()


def _require(package: str) -> None:
    if not find_spec(package):
        raise InputError(f"This needs {package}; install BTRSuper's `notebook` extra.")
