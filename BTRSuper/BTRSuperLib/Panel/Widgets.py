"""Small pieces that the panel is built from. Every label shows plain text, as names come from users."""

from collections.abc import Callable
from typing import Any

import ctk
import qt

Widget = Any  # PythonQt has no type stubs

# Text and background are both fixed, so that they read the same in the light and the dark theme.
TONES = {"error": "#f8d0d0", "warning": "#ffe9a8", "note": "#d9e8f8"}
INK = "#1a1a1a"


def label(text: str = "") -> Widget:
    widget = qt.QLabel()
    widget.textFormat, widget.wordWrap, widget.text = qt.Qt.PlainText, True, text
    widget.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    policy = qt.QSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)  # or a long name would widen the window
    policy.setHeightForWidth(True)
    widget.setSizePolicy(policy)
    return widget


def button(text: str, tip: str, action: Callable[[], object]) -> Widget:
    widget = qt.QPushButton(text)
    widget.toolTip = tip
    widget.connect("clicked()", action)
    return widget


def embolden(widget: Widget) -> None:
    """By font, as a style sheet would stop the widget following a change of theme."""
    font = qt.QFont(widget.font)
    font.setBold(True)
    widget.font = font


def row(*widgets: Widget) -> Widget:
    return _box(qt.QHBoxLayout, widgets, 0)


def column(*widgets: Widget, margin: int = 0) -> Widget:
    """A widget paired with a number takes that share of the spare height."""
    return _box(qt.QVBoxLayout, widgets, margin)


def section(title: str, collapsed: bool) -> tuple[Widget, Widget]:
    """A collapsible box and its form."""
    box = ctk.ctkCollapsibleButton()
    box.text, box.collapsed, box.collapsedHeight = title, collapsed, 0
    form = qt.QFormLayout(box)
    form.setVerticalSpacing(3)
    return box, form


def table(columns: tuple[str, ...]) -> Widget:
    widget = qt.QTableWidget(0, len(columns))
    widget.setHorizontalHeaderLabels(list(columns))
    widget.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    widget.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    widget.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    widget.verticalHeader().hide()
    widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
    return widget


def setCell(widget: Widget, rowIndex: int, columnIndex: int, text: str) -> Widget:
    if not widget.item(rowIndex, columnIndex):
        widget.setItem(rowIndex, columnIndex, qt.QTableWidgetItem())
    item = widget.item(rowIndex, columnIndex)
    item.setText(text)
    return item


def confirm(parent: Widget, text: str, yes: str) -> bool:
    box = qt.QMessageBox(qt.QMessageBox.Question, "BTRSuper", "", qt.QMessageBox.Cancel, parent)
    box.textFormat, box.text = qt.Qt.PlainText, text
    box.addButton(yes, qt.QMessageBox.AcceptRole)
    box.setDefaultButton(qt.QMessageBox.Cancel)
    box.exec_()
    accepted = box.buttonRole(box.clickedButton()) == qt.QMessageBox.AcceptRole
    box.deleteLater()
    return bool(accepted)


class Details:
    """A small read-only pane of fixed height, so that a click never shifts what is above it."""

    def __init__(self, hint: str, lines: int) -> None:
        self._hint, self.widget = hint, qt.QPlainTextEdit()
        self.widget.readOnly, self.widget.frameShape = True, qt.QFrame.NoFrame
        self.widget.viewport().autoFillBackground = False
        self.widget.setFixedHeight(lines * self.widget.fontMetrics().lineSpacing() + 14)
        self.text = ""
        self.widget.plainText = hint

    def show(self, text: str) -> None:
        if text != self.text:
            self.text, self.widget.plainText = text, text or self._hint


class Banner:
    """A coloured message, hidden while it has nothing to say."""

    def __init__(self) -> None:
        self.widget = label()
        self.widget.hide()

    @property
    def text(self) -> str:
        return str(self.widget.text)

    def show(self, text: str | None, tone: str = "warning") -> None:
        style = f"QLabel {{ background: {TONES[tone]}; color: {INK}; padding: 4px; border-radius: 3px; }}"
        if text and self.widget.styleSheet != style:
            self.widget.styleSheet = style
        self.widget.text = text or ""
        self.widget.setVisible(bool(text))


class Activity:
    """A progress bar with its Cancel button, hidden when idle."""

    def __init__(self, cancel: Callable[[], object]) -> None:
        self.bar, self.step = qt.QProgressBar(), label()
        self.bar.textVisible, self.step.wordWrap = False, False
        self.cancelButton = button("Cancel", "Stop now. Nothing is changed.", cancel)
        self.widget = column(row((self.bar, 1), self.cancelButton), self.step)
        self.widget.hide()

    def show(self, step: str, done: int = 0, total: int = 0) -> None:
        """Without a total the bar only shows that work is going on."""
        self.bar.setRange(0, total)
        self.bar.value, self.step.text = done, step
        self.widget.show()


def _box(kind: Any, widgets: tuple[Widget, ...], margin: int) -> Widget:
    box = qt.QWidget()
    layout = kind(box)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(*(widget if isinstance(widget, tuple) else (widget,)))
    return box
