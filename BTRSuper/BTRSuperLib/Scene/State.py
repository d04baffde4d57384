"""All that a scene knows about a study apart from its nodes, as one record in one parameter of the case's node."""

import json
import zlib
from typing import Any

from pydantic import field_validator

from btrsuper.apps.worker.messages import Stated
from btrsuper.language.wording import in_step
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.migrations import Content
from btrsuper.schema.result import Patient, Result
from btrsuper.schema.stored import Stored
from btrsuper.schema.terms import Detail, Scan
from BTRSuperLib.Scene.Fingerprints import Prints
from BTRSuperLib.Scene.Nodes import Node, textOf

FORMAT_ATTRIBUTE = "BTRSuper.Format"  # marks a case's node, and tells any release whether it can read it
PARAMETER = "state"


def checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _fromParameters(content: Content) -> Content:
    """Format 1 has a parameter of JSON for each value. Only the findings node has the text, and not who wrote it."""
    old = {key: json.loads(text) for key, text in content["parameters"].items() if text}
    kept = ("name", "patient", "images", "given", "segmented", "measured", "registered", "result")
    state = {key: old[key] for key in kept if old.get(key) is not None}
    text, draft, stated = content["findings"], old.get("draft"), old["provenance"]
    stated["made_by"] = {"segmentation_file": stated.pop("segmentation_file")}
    if text and draft and (text != draft["text"] or draft["conflicts"]):
        wording = {"author": "reader", "text": text, "draft": draft["lines"], "conflicts": draft["conflicts"]}
        state["result"]["wording"] = wording
    scheme = {"detail": old.get("detail") or Detail.FULL}
    return state | {"stated": stated, "scheme": scheme, "movedMm": old.get("moved") or {}, "shownText": checksum(text)}


class State(Stored):
    """The fingerprints say what each step saw, and so whether its outcome still describes the scene."""

    UNREADABLE = "is damaged or was written by a newer BTRSuper; upgrade to open it, or analyse the study again"
    MIGRATIONS = (_fromParameters,)

    format: int = 2
    name: str
    patient: Patient
    stated: Stated
    scheme: LabelScheme
    movedMm: dict[Scan, float] = {}
    images: Prints  # as they were last analysed
    given: Prints = {}  # the mask that was copied, if any
    segmented: Prints = {}  # the segmentation before the reader's edits
    measured: Prints = {}  # the segmentation that the result is of
    registered: Prints = {}  # the images that the result is of
    result: Result | None = None
    shownText: int = 0  # the checksum of what was last put in the findings node

    @field_validator("result", mode="before")
    @classmethod
    def _upToDate(cls, result: Any) -> Any:
        """A result has a format of its own, and its text may descend from an earlier version's draft."""
        return in_step(Result.from_json(json.dumps(result), "The result")) if isinstance(result, dict) else result


def storedText(node: Node) -> str:
    """The JSON of whatever the node holds, for `State.from_json`."""
    if not inFirstFormat(node):
        return str(node.GetParameter(PARAMETER))
    parameters = {name: node.GetParameter(name) for name in node.GetParameterNames()}
    return json.dumps({"format": 1, "parameters": parameters, "findings": textOf(node.GetNodeReference("findings"))})


def store(node: Node, state: State) -> str:
    """As ASCII, which any scene file keeps."""
    text = json.dumps(state.model_dump(mode="json"))
    if inFirstFormat(node):
        node.UnsetAllParameters()
    node.SetAttribute(FORMAT_ATTRIBUTE, str(state.format))
    node.SetParameter(PARAMETER, text)
    return text


def inFirstFormat(node: Node) -> bool:
    return bool(node.GetAttribute(FORMAT_ATTRIBUTE) == "1")
