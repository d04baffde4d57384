"""A dialog in which the reader types the values of findings that belong together."""

from collections.abc import Mapping
from typing import Any

import qt

from btrsuper.findings.declaration import Finding
from btrsuper.findings.values import Number
from btrsuper.schema.finding import Feature
from BTRSuperLib.Panel.Widgets import Widget


def ask(parent: Widget, title: str, features: Mapping[Finding, Feature], first: Finding) -> dict[Finding, Any] | None:
    """The value of `first` and of any other that the reader has changed; None if the dialog is cancelled."""
    dialog = qt.QDialog(parent)
    dialog.windowTitle, form = title, qt.QFormLayout(dialog)
    fields = {finding: _field(finding, feature.value) for finding, feature in features.items()}
    for finding, field in fields.items():
        form.addRow(finding.title, field)
    choices = qt.QDialogButtonBox()  # PythonQt would take buttons that are given here for an orientation
    choices.setStandardButtons(qt.QDialogButtonBox.Ok | qt.QDialogButtonBox.Cancel)
    choices.connect("accepted()", dialog, "accept()")
    choices.connect("rejected()", dialog, "reject()")
    form.addRow(choices)
    fields[first].setFocus()
    before = {finding: _value(finding, field) for finding, field in fields.items()}
    accepted = dialog.exec_()
    after = {finding: _value(finding, field) for finding, field in fields.items()}
    dialog.deleteLater()
    changed = {finding: value for finding, value in after.items() if finding is first or value != before[finding]}
    return changed if accepted else None


def _field(finding: Finding, value: Any) -> Widget:
    values = finding.values
    if isinstance(values, Number):
        field = qt.QDoubleSpinBox()
        field.decimals, field.maximum, field.suffix = values.decimals, values.most, f" {values.unit}".rstrip()
        field.value = value or 0
    else:
        field = qt.QComboBox()
        field.addItems(list(values.categories))
        field.currentIndex = field.findText(str(value))
    field.objectName = finding.key
    return field


def _value(finding: Finding, field: Widget) -> Any:
    return field.value if isinstance(finding.values, Number) else field.currentText
