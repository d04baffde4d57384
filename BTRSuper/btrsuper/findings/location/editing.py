"""What follows when the reader puts a lesion elsewhere."""

from btrsuper.findings.declaration import Edits, contradicted
from btrsuper.schema.lesion import Lesion
from btrsuper.schema.terms import Location, Side, Status
from btrsuper.schema.vasari import BOTH_SIDES


def relocated(lesion: Lesion, edits: Edits) -> Lesion:
    """The atlas's list of the neighbours of a lesion that has been moved is void."""
    location, side = Location(edits["F1"]) if "F1" in edits else lesion.location, lesion.side
    if edits.get("F2") == BOTH_SIDES:
        side = Side.MIDLINE if side is Side.MIDLINE else Side.BILATERAL
    elif "F2" in edits:
        side = Side(edits["F2"])
    moved = (location, side) != (lesion.location, lesion.side)
    cause = "F1" if location != lesion.location else "F2"
    lesion = lesion.model_copy(update={"location": location, "side": side, "status": Status.EDITED})
    if not moved:
        return lesion
    lesion = lesion.model_copy(update={"lobes": [], "deep_structures": []})
    return lesion if "F3" in edits else lesion.with_findings({"F3": contradicted(cause)})
