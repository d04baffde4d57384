"""What only the application's widgets can do for the study's views."""

from collections.abc import Callable

import qt

import slicer
from BTRSuperLib.Scene.Nodes import Node

LABEL_STYLE = "QLabel { color: white; background: transparent; font-weight: bold; padding: 1px 3px; }"


def dress(view: Node, onResized: Callable[[], None]) -> None:
    """A new view gets its sequence's name in place of its bar, four of which do not fit across a laptop's screen."""
    manager, name = slicer.app.layoutManager(), view.GetLayoutName()
    if view.IsA("vtkMRMLSliceNode"):
        bar, canvas = manager.sliceWidget(name).sliceController(), manager.sliceWidget(name).sliceView()
        qt.QCoreApplication.sendPostedEvents(bar, qt.QEvent.MetaCall)  # its slider has queued a jump to 0
        timer = qt.QTimer(canvas)  # the node ignores a new field of view while it is taking in its new size
        timer.setSingleShot(True)
        timer.connect("timeout()", onResized)
        canvas.connect("resized(QSize)", timer, "start()")
    else:
        bar, canvas = manager.threeDWidget(name).threeDController(), manager.threeDWidget(name).threeDView()
    bar.hide()
    label = qt.QLabel(view.GetLayoutLabel(), canvas)
    label.styleSheet = LABEL_STYLE
    label.setAttribute(qt.Qt.WA_TransparentForMouseEvents)
    label.show()
