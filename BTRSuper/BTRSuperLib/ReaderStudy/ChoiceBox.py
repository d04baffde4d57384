"""One question on screen. It takes the focus as a whole, and its options are picked by their keys or the mouse."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from html import escape

import qt

from BTRSuperLib.Panel import Widgets

DIGITS = "123456789"
STYLE = (
    "QFrame#choice { border: 2px solid transparent; border-radius: 3px; }"
    "QFrame#choice:focus { border-color: palette(highlight); }"
)
ROW_CHARACTERS = 78  # options that are longer than this together go on several rows


class ChoiceBox:
    """It keeps no answer of its own: `onPick` gets an option's key, or None to withdraw, and `show` sets the marks."""

    def __init__(
        self,
        title: str,
        text: str,
        options: Mapping[str, str],
        onPick: Callable[[str | None], None],
        several: bool = False,
        keys: str = DIGITS,
    ) -> None:
        self.several, self.onPick, self._keys = several, onPick, dict(zip(keys, options, strict=False))
        self.widget, heading = qt.QFrame(), Widgets.label()
        self.widget.objectName, self.widget.styleSheet, self.widget.focusPolicy = "choice", STYLE, qt.Qt.StrongFocus
        self.widget.accessibleName = title or text
        heading.textFormat = qt.Qt.RichText
        heading.text = f"<b>{escape(title)}.</b> " * bool(title) + escape(text)
        heading.setTextInteractionFlags(qt.Qt.NoTextInteraction)
        longest = max(map(len, options.values()))
        columns = next(count for count in (len(options), 2, 1) if count == 1 or count * (longest + 6) <= ROW_CHARACTERS)
        grid = qt.QGridLayout(self.widget)
        grid.setContentsMargins(14 if several and not title else 2, 1, 2, 2)
        grid.setVerticalSpacing(0)
        grid.addWidget(heading, 0, 0, 1, columns)
        self.buttons = {}
        for index, (key, option) in enumerate(self._keys.items()):
            button = self.buttons[option] = qt.QCheckBox() if several else qt.QRadioButton()
            button.text = f"{key}  " * key.isdecimal() + options[option]  # a report's letter is in its name
            button.autoExclusive, button.focusPolicy = False, qt.Qt.NoFocus
            button.connect("clicked()", partial(self._clicked, option))
            grid.addWidget(button, 1 + index // columns, index % columns)

    def press(self, key: str) -> bool:
        """False if no option has that key."""
        if key in self._keys:
            self.onPick(self._keys[key])
        return key in self._keys

    def show(self, picked: Collection[str]) -> None:
        for option, button in self.buttons.items():
            button.checked = option in picked

    def _clicked(self, option: str, *_: object) -> None:
        self.widget.setFocus()
        self.onPick(option)
