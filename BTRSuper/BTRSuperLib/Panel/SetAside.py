"""The reader's edits that have nothing left to describe, as when their lesion has been erased."""

from btrsuper.schema.result import Result
from BTRSuperLib.Panel import Descriptions, Widgets
from BTRSuperLib.Panel.FeatureTable import OnOverride

TOLD = "These edits of yours no longer apply, and are set aside:"


class SetAside:
    def __init__(self, onOverride: OnOverride) -> None:
        self._keys: list[str] = []
        self.banner = Widgets.Banner()
        self.button = Widgets.button(
            "Discard", "Until then they are listed in the report.", lambda: onOverride(dict.fromkeys(self._keys))
        )
        self.widget = Widgets.row((self.banner.widget, 1), self.button)

    def show(self, result: Result | None) -> None:
        edits = result.set_aside if result else {}
        self._keys = list(edits)
        self.banner.show("\n".join([TOLD, *(Descriptions.edit(*edit) for edit in edits.items())]) if edits else None)
        self.widget.setVisible(bool(edits))
