"""The ventricles as the reader sees them."""

from typing import Any

from btrsuper.findings.declaration import Edits
from btrsuper.findings.subject import Subject
from btrsuper.findings.values import bad_edit
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Horn, Side, Status
from btrsuper.schema.vasari import NO, NONE, YES

FOURTH = "fourth ventricle"
EFFACEABLE = (*(f"{side} {horn}" for side in (Side.LEFT, Side.RIGHT) for horn in Horn), FOURTH)


def effaced(subject: Subject) -> list[str] | None:
    ventricles = subject.result.ventricles
    states = {f"{horn.side} {horn.horn}": horn.effaced for horn in ventricles.horns}
    states[FOURTH] = ventricles.fourth_effaced
    if all(state is None for state in states.values()):
        return None
    return [part for part, state in states.items() if state] or [NONE]


def borderline(subject: Subject) -> str | None:
    ventricles = subject.result.ventricles
    parts = [f"{horn.side} {horn.horn}" for horn in ventricles.horns if horn.borderline]
    if ventricles.fourth_borderline:
        parts.append(FOURTH)
    return f"borderline: {', '.join(parts)}" if parts else None


def with_ventricles(result: Result, edits: Edits) -> Result:
    ventricles = result.ventricles
    if ventricles.status is Status.NOT_ASSESSED:
        raise bad_edit(f"The ventricles were not assessed ({ventricles.reason})", "describe them in the text instead")
    edit: dict[str, Any] = {key: edits[key] == YES for key in ("asymmetric", "enlarged") if key in edits}
    horns = ventricles.horns
    if "effaced" in edits:
        horns = [
            horn.model_copy(update={"effaced": f"{horn.side} {horn.horn}" in edits["effaced"], "borderline": False})
            for horn in horns
        ]
        edit |= {"fourth_effaced": FOURTH in edits["effaced"], "fourth_borderline": False}
    denied = edits.get("enlarged") == NO
    horns = [horn.model_copy(update={"dilated": False}) if denied or horn.effaced else horn for horn in horns]
    edit |= {"horns": horns, "status": Status.EDITED, "reason": None}
    return result.model_copy(update={"ventricles": ventricles.model_copy(update=edit)})
