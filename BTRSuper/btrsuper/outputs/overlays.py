"""What is drawn over the key slices. It comes from the result as it is now, so none shows an overruled value."""

from dataclasses import dataclass, field

from btrsuper.outputs.key_slices import DOUBT, KeySlice, KeySlices
from btrsuper.schema.result import Result

Polyline = list[list[float]] | list[tuple[float, float]]


@dataclass(frozen=True)
class Overlaid:
    """Lines are in millimetres of the picture."""

    picture: KeySlice
    caption: str
    ideal_midline: Polyline = field(default_factory=list)
    patient_midline: Polyline = field(default_factory=list)
    diameters: list[Polyline] = field(default_factory=list)
    ruler: Polyline | None = None
    shift_mm: float | None = None
    marks: list[tuple[int, list[float]]] = field(default_factory=list)  # the number of a doubt, and its place


def overlaid(key_slices: KeySlices, result: Result) -> list[Overlaid]:
    midline, shown = result.midline, []
    for number, picture in enumerate(key_slices.slices):
        at_maximum = picture.title.endswith("maximum")
        if DOUBT in picture.title:
            shown.append(Overlaid(picture, picture.title, marks=_marks(picture, result)))
        elif not picture.patient_midline:
            diameters = _diameters(picture, result) if number == 0 else []
            caption = f"{picture.title}, RANO diameters" if diameters else picture.title
            shown.append(Overlaid(picture, caption, diameters=diameters))
        elif midline.maximum or not at_maximum:
            measure = midline.maximum if at_maximum and midline.maximum else midline
            patient_midline = picture.patient_midline if midline.maximum else []
            ruler = picture.line(measure.ruler)
            shown.append(
                Overlaid(picture, picture.title, picture.ideal_midline, patient_midline, [], ruler, measure.shift_mm)
            )
    return shown


def _marks(picture: KeySlice, result: Result) -> list[tuple[int, list[float]]]:
    places = [picture.line([point]) for point in (result.quality.points if result.quality else [])]
    return [(number, place[0]) for number, place in enumerate(places, start=1) if place]


def _diameters(picture: KeySlice, result: Result) -> list[Polyline]:
    rano = result.dominant.rano if result.lesions and result.dominant.rano_measurable else None
    lines = [picture.line(ends) for ends in (rano.longest_ends, rano.perpendicular_ends)] if rano else []
    return [line for line in lines if line]
