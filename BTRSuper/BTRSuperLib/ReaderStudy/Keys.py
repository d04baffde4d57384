"""Keyboard shortcuts."""

from collections.abc import Callable, Mapping

import qt

from BTRSuperLib.Panel.Widgets import Widget


def bind(widget: Widget, actions: Mapping[str, Callable[[], object]], everywhere: bool = False) -> list[Widget]:
    """They work while `widget` is on screen and has the focus in it, or wherever the focus is.

    A text field keeps the keys that it types with. A key that is held down acts once, unless it is an arrow.
    """
    shortcuts = []
    for keys, action in actions.items():
        shortcut = qt.QShortcut(qt.QKeySequence(keys), widget)
        shortcut.context = qt.Qt.ApplicationShortcut if everywhere else qt.Qt.WidgetWithChildrenShortcut
        shortcut.autoRepeat = keys.endswith(("Up", "Down"))
        shortcut.connect("activated()", action)
        shortcuts.append(shortcut)
    return shortcuts
