"""A lesion with the sizes that the reader typed."""

from btrsuper.findings.declaration import Edits
from btrsuper.findings.values import bad_edit
from btrsuper.schema.lesion import Diameters, Lesion, Size
from btrsuper.schema.vasari import YES


def resized(lesion: Lesion, edits: Edits) -> Lesion:
    sides = lesion.size_mm.model_dump() if lesion.size_mm else {}
    sides |= {axis: edits[f"{axis}_mm"] for axis in Size.model_fields if f"{axis}_mm" in edits}
    if len(sides) < len(Size.model_fields):
        raise bad_edit(f"The size of lesion {lesion.id} was not measured", "give ap_mm, tv_mm and cc_mm together")
    return lesion.model_copy(update={"size_mm": Size(**sides)})


def with_diameters(lesion: Lesion, edits: Edits) -> Lesion:
    rano, measurable = lesion.rano, lesion.rano_measurable
    measured = rano.model_dump(include={"longest_mm", "perpendicular_mm"}) if rano else {}
    typed = {name: edits[f"rano_{name}"] for name in ("longest_mm", "perpendicular_mm") if f"rano_{name}" in edits}
    if measured | typed != measured:
        if len(measured | typed) < 2:
            raise bad_edit(
                f"Lesion {lesion.id} has no measured diameters",
                "give rano_longest_mm and rano_perpendicular_mm together",
            )
        rano = Diameters(**measured | typed)
        if rano.perpendicular_mm > rano.longest_mm:
            raise bad_edit("rano_perpendicular_mm contradicts a shorter rano_longest_mm", "give the two together")
        measurable = rano.measurable
    if "rano_measurable" in edits:
        measurable = edits["rano_measurable"] == YES
    if measurable and rano is None:
        raise bad_edit(
            f"rano_measurable contradicts lesion {lesion.id}'s having no diameters",
            "give rano_longest_mm and rano_perpendicular_mm with it",
        )
    return lesion.model_copy(update={"rano": rano, "rano_measurable": measurable})
