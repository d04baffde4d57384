"""The drafts side by side, as plain text, in a pane under the views that can be resized or moved to another screen."""

import qt

import slicer
from btrsuper.research.review.study import LETTERS
from BTRSuperLib.Panel import Widgets

WAITING = "Shown once you have answered on the midline shift."
COLUMN_CHARACTERS = 32  # at the least; more columns than fit are scrolled to
HEIGHT_SHARE = 0.42  # of the window


class ReportsDock:
    def __init__(self, count: int) -> None:
        self.texts, self._titles = [qt.QPlainTextEdit() for _ in range(count)], []
        for letter, text in zip(LETTERS, self.texts, strict=False):
            text.readOnly, text.placeholderText, text.focusPolicy = True, WAITING, qt.Qt.NoFocus
            text.minimumWidth = text.fontMetrics().averageCharWidth() * COLUMN_CHARACTERS
            self._titles.append(Widgets.label(f"Report {letter}"))
            Widgets.embolden(self._titles[-1])
        self._area, self._current = qt.QScrollArea(), -1
        self._area.widgetResizable, self._area.frameShape = True, qt.QFrame.NoFrame
        self._area.focusPolicy = qt.Qt.NoFocus
        columns = (Widgets.column(title, text) for title, text in zip(self._titles, self.texts, strict=True))
        self._area.setWidget(Widgets.row(*((column, 1) for column in columns)))
        window = slicer.util.mainWindow()
        self.widget = qt.QDockWidget("Reports", window)
        self.widget.objectName = "BTRSuperReviewReports"
        self.widget.features = qt.QDockWidget.DockWidgetMovable | qt.QDockWidget.DockWidgetFloatable
        self.widget.setWidget(self._area)
        window.addDockWidget(qt.Qt.BottomDockWidgetArea, self.widget)
        window.resizeDocks([self.widget], [round(HEIGHT_SHARE * window.height)], qt.Qt.Vertical)

    def show(self, drafts: list[str], current: int | None) -> None:
        """The title of the one that is being rated is marked."""
        for index, (title, text) in enumerate(zip(self._titles, self.texts, strict=True)):
            if text.plainText != (draft := drafts[index] if drafts else ""):
                text.plainText = draft
            mark = "background: palette(highlight); color: palette(highlighted-text);" * (index == current)
            if title.styleSheet != (style := f"QLabel {{ padding: 2px; {mark} }}"):
                title.styleSheet = style
        if current is not None and current != self._current:
            self._area.ensureWidgetVisible(self.texts[current], 0, 0)
        self._current = -1 if current is None else current

    def scroll(self, pages: int) -> None:
        """The report that is being rated, or else all of them."""
        for text in [self.texts[self._current]] if self._current >= 0 else self.texts:
            bar = text.verticalScrollBar()
            bar.value += pages * max(bar.pageStep - 1, 1)

    def close(self) -> None:
        slicer.util.mainWindow().removeDockWidget(self.widget)
        self.widget.deleteLater()
