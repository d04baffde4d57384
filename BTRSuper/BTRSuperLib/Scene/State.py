"""All that a scene knows about a study apart from its nodes, as one record in one parameter of the case's node."""

import json
from typing import Any

from pydantic import field_validator

from btrsuper.apps.worker.messages import Stated
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.migrations import Content, migrated
from btrsuper.schema.result import Patient, Result
from btrsuper.schema.stored import Stored
from btrsuper.schema.terms import Detail, Scan
from BTRSuperLib.Scene.Draft import Draft
from BTRSuperLib.Scene.Fingerprints import Prints
from BTRSuperLib.Scene.Nodes import Node

FORMAT_ATTRIBUTE = "BTRSuper.Format"  # marks a case's node, and tells any release whether it can read it
PARAMETER = "state"


def _fromParameters(content: Content) -> Content:
    """Format 1 has a parameter of JSON for each value."""
    old = {key: json.loads(text) for key, text in content["parameters"].items() if text}
    kept = ("name", "patient", "images", "given", "segmented", "measured", "registered", "result", "draft")
    state = {key: old[key] for key in kept if old.get(key) is not None}
    scheme = {"detail": old.get("detail") or Detail.FULL}
    return state | {"stated": old["provenance"], "scheme": scheme, "movedMm": old.get("moved") or {}}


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
    draft: Draft = Draft()

    @field_validator("result", mode="before")
    @classmethod
    def _upToDate(cls, result: Any) -> Any:
        """A result has a format of its own."""
        return migrated(result, Result.MIGRATIONS, "The result") if isinstance(result, dict) else result


def storedText(node: Node) -> str:
    """The JSON of whatever the node holds, for `State.from_json`."""
    if not inFirstFormat(node):
        return str(node.GetParameter(PARAMETER))
    return json.dumps({"format": 1, "parameters": {name: node.GetParameter(name) for name in node.GetParameterNames()}})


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
