"""report.html: one printable page that needs no other file and makes no request."""

import json
import math
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic_core import to_jsonable_python

from btrsuper.files import DATA
from btrsuper.findings.phrases import Sentence
from btrsuper.language.document import SCOPE, SYNTHETIC, cautions, identification
from btrsuper.language.drafting import draft_findings
from btrsuper.outputs.key_slices import KeySlices
from btrsuper.outputs.manifest import TEXT_EDITED
from btrsuper.outputs.overlays import overlaid
from btrsuper.outputs.tables import EXTRA_AXIAL, further_rows, vasari_rows
from btrsuper.schema.quality import Aspect
from btrsuper.schema.result import ALARM_SHIFT_MM, Result

COLOURS = {
    "necrosis": "#ff5d5d",
    "edema": "#4cd964",
    "enhancing": "#ffc400",
    "cavity": "#8c9eff",
    "patient": "#ff7bf2",
    "ideal": "#3fd4ff",
}
LONGEST_TOOLTIP = 300


def report_html(result: Result, key_slices: KeySlices) -> str:
    def basis(sentence: Sentence) -> str:
        values = to_jsonable_python(sentence.measurements(result), exclude_none=True)
        return "\n".join(f"{source}: {json.dumps(value)}"[:LONGEST_TOOLTIP] for source, value in values.items())

    environment = Environment(
        loader=FileSystemLoader(DATA / "templates"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("report.html").render(
        result=result,
        identification=identification(result),
        findings=draft_findings(result),
        basis=basis,
        cautions=cautions(result),
        slices=overlaid(key_slices, result),
        further=further_rows(result),
        vasari=vasari_rows(result),
        chart=_chart(result),
        colours=COLOURS,
        outline=Aspect.OUTLINE,
        outlines=[(tissue.name.lower(), name) for tissue, name in result.provenance.scheme.names.items()],
        notes={"scope": SCOPE, "synthetic": SYNTHETIC, "extra_axial": EXTRA_AXIAL, "edited": TEXT_EDITED},
    )


def _chart(result: Result) -> dict[str, Any] | None:
    """The shift profile on a 300 × 200 canvas, with the patient's right on the left as in the pictures."""
    profile = result.midline.profile
    if len(profile) < 2:
        return None
    reach_mm = ALARM_SHIFT_MM * max(2, math.ceil(max(abs(row.shift_mm) for row in profile) / ALARM_SHIFT_MM))
    low_mm, high_mm = profile[0].height_mm, profile[-1].height_mm

    def x(shift_mm: float) -> float:
        return round(150 - 150 * shift_mm / reach_mm, 1)

    def y(height_mm: float) -> float:
        return round(200 * (high_mm - height_mm) / (high_mm - low_mm), 1)

    return {
        "points": [(x(row.shift_mm), y(row.height_mm)) for row in profile],
        "shifts": [(x(tick), abs(tick)) for tick in range(-int(reach_mm), int(reach_mm) + 1, int(ALARM_SHIFT_MM))],
        "heights": [(y(tick), tick) for tick in range(20 * math.ceil(low_mm / 20), int(high_mm) + 1, 20)],
        "alarm_mm": ALARM_SHIFT_MM,
    }
