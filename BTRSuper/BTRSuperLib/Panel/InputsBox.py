"""The list of studies, and the selectors that say which nodes the chosen one is made of."""

from collections.abc import Callable

import qt

import slicer
from btrsuper.schema.terms import SCANS, Modality, Sequence
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.Widgets import Widget
from BTRSuperLib.Scene import Studies
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Cases import Cases
from BTRSuperLib.Scene.Inputs import Inputs

_TIPS = {
    Sequence.T1: "T1-weighted, before contrast",
    Sequence.T1C: "T1-weighted, after contrast",
    Modality.CT: "A head CT, on its own: the midline and ventricles only",
}
_MASK_TIP = "A segmentation or label volume to measure instead of running the model. It is copied, and never changed."


class InputsBox:
    """`onChosen` is called whenever the inputs have changed, by the reader's hand or not."""

    def __init__(self, cases: Cases, onChosen: Callable[[], None]) -> None:
        self._cases, self._onChosen, self._setting = cases, onChosen, False
        self._choices: list[tuple[str, Inputs]] = []
        self._guesses: list[Inputs] = []
        self._seen: set[object] = set()
        self.study = qt.QComboBox()
        self.study.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        self.study.toolTip = "The studies in the scene. Each has its own results."
        self.study.connect("activated(int)", lambda index: self.choose(self._choices[index][1]))
        self.box, self.form = Widgets.section("Inputs and single steps", collapsed=False)
        self.selectors = {name: self._selector(["vtkMRMLScalarVolumeNode"], "None") for name in SCANS.values()}
        self.mask = self._selector(["vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode"], "None: use the model")
        self.mask.toolTip = _MASK_TIP
        for name, selector in self.selectors.items():
            selector.toolTip = _TIPS.get(name, name.title_case)
            self.form.addRow("T1 + contrast" if name is Sequence.T1C else name.title_case, selector)
        self.form.addRow("Segmentation", self.mask)
        self.widget = Widgets.column(Widgets.row(qt.QLabel("Study"), (self.study, 1)), self.box)

    @property
    def inputs(self) -> Inputs:
        images = {name: node for name, selector in self.selectors.items() if (node := selector.currentNode())}
        return Inputs(images, self.mask.currentNode())

    def choose(self, inputs: Inputs) -> None:
        self._setting = True
        for name, selector in self.selectors.items():
            selector.setCurrentNode(inputs.images.get(name))
        self.mask.setCurrentNode(inputs.mask)
        self._setting = False
        self._onChosen()

    def refresh(self, working: bool) -> None:
        """List the scene's studies, and go to one that has just been loaded, as Slicer's views do.

        Results that arrive while the panel is `working` are its own, and the reader may have moved on from them.
        """
        found, cases, current = list(Studies.findStudies(self._cases.scene).values()), list(self._cases), self.inputs
        analysed = {node for case in cases for node in case.inputs.images.values()}
        fresh = [one for one in found if not _nodes(one) <= analysed]
        arrived = [case.inputs for case in cases if case.node not in self._seen and case.inputs.images and not working]
        arrived = arrived or [one for one in fresh if not _nodes(one) <= self._seen]
        if not arrived and current in self._guesses and current not in found and not self._cases.find(current):
            # The selection was a guess, and what has been loaded or renamed since has changed it.
            arrived = [one for one in found if _nodes(one) & _nodes(current)] or [Inputs()]
        self._guesses, self._seen = found, analysed.union((case.node for case in cases), *map(_nodes, found))
        self._choices = [(_title(case), case.inputs) for case in cases if case.inputs.images]
        self._choices += [(f"{Studies.studyName(one)} (not analysed)", one) for one in fresh]
        if arrived and arrived[-1] != current:
            self.choose(arrived[-1])
        self.listStudies()

    def listStudies(self) -> None:
        current = self.inputs
        self._choices = choices = [choice for choice in self._choices if choice[0] != ""]
        if current not in [inputs for _, inputs in choices]:
            choices.append(("", current))
        unnamed = "The volumes chosen below" if current.images else "No study: load a brain MRI or a head CT"
        names = [name or unnamed for name, _ in choices]
        names = [name + f" [{index + 1}]" * (names.count(name) > 1) for index, name in enumerate(names)]
        if names != [self.study.itemText(index) for index in range(self.study.count)]:
            self.study.clear()
            self.study.addItems(names)
        self.study.currentIndex = [inputs for _, inputs in choices].index(current)

    def _selector(self, kinds: list[str], none: str) -> Widget:
        selector = slicer.qMRMLNodeComboBox()
        selector.nodeTypes, selector.showChildNodeTypes = kinds, False
        selector.noneEnabled, selector.noneDisplay = True, none
        selector.addEnabled = selector.removeEnabled = selector.selectNodeUponCreation = False
        selector.setMRMLScene(self._cases.scene)
        selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _: self._changed(selector))
        selector.connect("nodeAboutToBeRemoved(vtkMRMLNode*)", lambda node: self._removing(selector, node))
        return selector

    def _removing(self, selector: Widget, node: object) -> None:
        """Left alone, the selector would move on to its neighbour, which may be another patient's."""
        if selector.currentNode() is node:
            selector.setCurrentNode(None)

    def _changed(self, selector: Widget) -> None:
        """A volume leaves the selector that had it, and a CT and an MRI take each other's place."""
        if self._setting or self._cases.scene.IsBatchProcessing():
            return
        node, ct, self._setting = selector.currentNode(), self.selectors[Modality.CT], True
        for other in self.selectors.values() if node and selector is not self.mask else ():
            if other is not selector and (other.currentNode() is node or selector is ct or other is ct):
                other.setCurrentNode(None)
        self._setting = False
        self._onChosen()


def _title(case: Case) -> str:
    return f"{case.name}, from {case.inputs.mask.GetName()}" if case.inputs.mask else case.name


def _nodes(inputs: Inputs) -> set[object]:
    return set(inputs.images.values())
