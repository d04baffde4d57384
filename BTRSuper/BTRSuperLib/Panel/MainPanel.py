"""The panel: inputs, one button, the results of the chosen study, and the ways out of it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import qt

import slicer
from btrsuper.errors import InputError
from btrsuper.findings.phrases import listed
from btrsuper.language.document import SYNTHETIC, identification
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Modality, Sequence, Step
from BTRSuperLib.Logic import BTRSuperLogic
from BTRSuperLib.Panel import Widgets
from BTRSuperLib.Panel.Doubts import Doubts
from BTRSuperLib.Panel.InputsBox import InputsBox
from BTRSuperLib.Panel.ResultTabs import ResultTabs
from BTRSuperLib.Panel.Rewording import Rewording
from BTRSuperLib.Panel.SetAside import SetAside
from BTRSuperLib.Scene import Origins, Studies, Views
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Staleness import Staleness
from BTRSuperLib.Worker import Export
from BTRSuperLib.Worker.Client import WorkerClient
from BTRSuperLib.Worker.Errors import Cancelled, WorkerError

NOTICE = "Automatic draft, for research use, of untreated tumours in adults."
WELCOME = (
    "Load one patient's T1, T1 with contrast, T2 and FLAIR, or as many of them as there are, and press Analyse. "
    "To try it out, load the synthetic study from Sample Data."
)
SEGMENTED = "Segmented. Correct the segmentation if need be, then press Measure."
MOVED = "The patient moved ({}), so the overlays are drawn on aligned copies of those sequences."
TYPED = "A new draft replaces what you typed in the Findings."
LACKING = "Not chosen: {}. What only a missing sequence can show will not be assessed."
CT_ONLY = "On a CT only the midline and the ventricles are measured."
STEPS = [step.value for step in Step]


class MainPanel:
    """`whenReady` runs an action once the worker's packages are there."""

    def __init__(self, whenReady: Callable[[Callable[[], None]], None], openSettings: Callable[[], None]) -> None:
        self.logic, self._whenReady = BTRSuperLogic(), whenReady
        self._worker = cast(WorkerClient, self.logic.worker)
        self._shown: Case | None = None
        self.inputsBox = InputsBox(self.logic.cases, self._chosen)
        self.message, self.state, self.unreadable = Widgets.Banner(), Widgets.Banner(), Widgets.Banner()
        self.activity = Widgets.Activity(self.logic.cancel)
        self.tabs = ResultTabs(self.logic.scene, lambda text: self.message.show(text, "error"))
        self.doubts, self.setAside = Doubts(self.logic.scene, self.tabs.override), SetAside(self.tabs.override)
        self.rewording = Rewording(self.logic, self._start, self.message, openSettings)
        self.tabs.findings.footer.layout().addWidget(self.rewording.button, 0, qt.Qt.AlignTop)

        self.segmentButton = Widgets.button("Segment", "Only find the tumour.", lambda: self._analyse(measure=False))
        self.measureButton = Widgets.button("Measure", "Only the midline, VASARI and lesions.", self._measure)
        self.draftButton = Widgets.button("Draft findings", "Only write the Findings.", self._draft)
        self.inputsBox.form.addRow(Widgets.row(self.segmentButton, self.measureButton, self.draftButton))
        self.mainButton = Widgets.button("Analyse", "Segment, measure and draft the Findings.", self._main)
        Widgets.embolden(self.mainButton)
        self.editButton = Widgets.button("Edit segmentation", "Open it in Segment Editor.", self._edit)
        self.mainButton.minimumHeight = self.editButton.minimumHeight = 30
        self.backButton = Widgets.button("Back to BTRSuper, and update", "Measure the edited segmentation.", self._back)
        self.copyButton = Widgets.button("Copy findings", "Copy the Findings, with what identifies them.", self._copy)
        self.exportButton = Widgets.button("Export…", "The report, tables and volumes, in a new folder.", self._export)
        self.dicomButton = Widgets.button(
            "Export DICOM…", "SEG, SR and RTSTRUCT for the archive.", lambda: self._export(dicom=True)
        )

        self._actions, self._spacer = Widgets.row((self.mainButton, 1), self.editButton), qt.QWidget()
        self._ways = Widgets.row(self.copyButton, self.exportButton, self.dicomButton)
        self.widget = Widgets.column(
            *(self.unreadable.widget, self.inputsBox.widget, self._actions),
            *(self.activity.widget, self.message.widget, self.state.widget, self.doubts.widget, self.setAside.widget),
            *((self.tabs.widget, 1), self._ways, (self._spacer, 1), Widgets.label(NOTICE)),
        )
        self.logic.cases.listeners.append(self.refresh)

    @property
    def case(self) -> Case | None:
        """The results of exactly the nodes that are selected, so no others can be on show."""
        return self.logic.cases.find(self.inputsBox.inputs)

    @property
    def _working(self) -> bool:
        return bool(self.activity.widget.isVisibleTo(self.widget))

    def enter(self) -> None:
        self.backButton.hide()
        self._worker.warmUp()
        self.refresh()

    def cleanup(self) -> None:
        self.logic.cases.listeners.remove(self.refresh)
        self.tabs.show(None)
        self._worker.stop()

    def loadSyntheticStudy(self) -> None:
        self._start(self.logic.loadSyntheticStudy, lambda _: slicer.util.resetSliceViews())

    def refresh(self) -> None:
        self.inputsBox.refresh(self._working)
        self._show()

    def _chosen(self) -> None:
        case, inputs = self.case, self.inputsBox.inputs
        with Views.drawnOnce():
            Views.showOverlays(case, self.logic.cases)
            # From behind another module the panel leaves the choice of images alone.
            if self.widget.visible and Views.showStudy(self.logic.scene, inputs, case, self.logic.cases):
                Views.turnTo(self.logic.scene, inputs.reference)
                slicer.util.resetSliceViews()
                if case:
                    Views.frame(self.logic.scene, case)
        self.message.show(None)
        self.inputsBox.listStudies()
        self._show()

    def _show(self) -> None:
        case, inputs, busy = self.case, self.inputsBox.inputs, self._working
        result, stale = (case.result, case.outOfDate) if case else (None, None)
        if case is not self._shown:
            self._shown, self.inputsBox.box.collapsed = case, bool(result)
        self.tabs.show(case)
        self.doubts.show(case)
        self.setAside.show(result)
        self.rewording.show(case, busy)
        self.mainButton.text = self._mainAction()[0]
        self._actions.setVisible(not busy)
        mri = Modality.CT not in inputs.images
        self.mainButton.enabled = bool(inputs.images) and not busy
        self.segmentButton.enabled = self.mainButton.enabled and mri
        self.measureButton.enabled = bool(case or inputs.mask) and not busy
        self.draftButton.enabled = bool(result) and not busy
        self.editButton.setVisible(bool(case and case.segmentation and mri))
        self._ways.setVisible(bool(result))
        self._spacer.setVisible(not result)
        usable = bool(case and result and not stale and not case.conflicts)
        self.copyButton.enabled = usable and bool(case and case.drafted)
        self.exportButton.enabled = self.dicomButton.enabled = usable and not busy
        self.dicomButton.setVisible(bool(result and inputs.images and Origins.dicomFiles(inputs.reference, 1)))
        self.tabs.findings.editor.enabled = not stale  # or its text could be selected and copied

        self.unreadable.show("\n".join(self.logic.cases.unreadable))
        if stale:
            self.state.show(f"Out of date. {stale.value}")
        elif result:  # a saved scene renames the mask's file, so only the images can still be doubted
            failure = result.registration.reason and f"Much is not assessed, as {result.registration.reason}."
            unused = Studies.undecided(self.logic.scene, inputs)
            warning = _joined(
                SYNTHETIC if result.provenance.synthetic else None, Inputs(inputs.images).doubt(), failure, unused
            )
            self.state.show(_joined(warning, _movement(case), _passedOver(result)), "warning" if warning else "note")
        elif inputs.images and (doubt := inputs.doubt()):
            self.state.show(doubt)
        elif not case and (choice := Studies.undecided(self.logic.scene, inputs)):
            self.state.show(choice)
        else:
            self.state.show(_joined(SEGMENTED, _movement(case)) if case else _lacking(inputs), "note")

    def _mainAction(self) -> tuple[str, Callable[[], None]]:
        case = self.case
        if case and case.outOfDate is not Staleness.REPLACED and (case.outOfDate or not case.result):
            return "Update results" if case.result else "Measure and draft", partial(self._update, case, draft=True)
        return "Analyse again" if case else "Analyse", self._analyse

    def _main(self) -> None:
        self._mainAction()[1]()

    def _analyse(self, measure: bool = True, draft: bool = True) -> None:
        inputs, case = self.inputsBox.inputs, self.case
        try:
            inputs.check()
        except InputError as error:
            self.inputsBox.box.collapsed = False
            self.message.show(str(error), "error")
            return
        if case and case.segmentationEdited:
            if not Widgets.confirm(self.widget, "This replaces the segmentation that you edited.", "Replace it"):
                return
        elif not case and (doubt := inputs.doubt()) and not Widgets.confirm(self.widget, doubt, "They are; continue"):
            return
        images: dict[str, Any] = {name.value: node for name, node in inputs.images.items()}
        self._start(
            partial(self.logic.analyze, **images, mask=inputs.mask, measure=measure, draft=draft), self._arrived
        )

    def _measure(self) -> None:
        if case := self.case:
            self._update(case, draft=False)
        else:
            self._analyse(draft=False)

    def _update(self, case: Case, draft: bool) -> None:
        first = not case.result

        def updated(case: Case) -> None:
            if draft:
                case.draftFindings()
            self._arrived(case, jump=first)

        self._start(partial(self.logic.update, case), updated)

    def _draft(self) -> None:
        case = self.case
        assert case
        if not case.rewritten or Widgets.confirm(self.widget, TYPED, "Replace it"):
            case.draftFindings(afresh=True)
            self.tabs.widget.currentIndex = 0

    def _arrived(self, case: Case, jump: bool = True) -> None:
        if case is not self.case:
            Views.showOverlays(self.case, self.logic.cases)
            self.message.show(f"{case.name} is ready; choose it under Study.", "note")
            return
        if jump:
            self.logic.show(case)
            self.inputsBox.box.collapsed = bool(case.result)

    def _start(self, job: Callable[..., Any], then: Callable[[Any], None]) -> None:
        def step(text: str) -> None:
            self.activity.show(text, *((STEPS.index(text) + 1, len(STEPS)) if text in STEPS else ()))

        def done(value: Any, error: Exception | None) -> None:
            self.activity.widget.hide()
            if isinstance(error, Cancelled):
                self.message.show(str(error) if self.inputsBox.inputs.images else None, "note")
            elif error:
                known = isinstance(error, InputError | WorkerError)
                self.message.show(str(error) if known else "Something went wrong; see the application log.", "error")
            self.refresh()
            if not error:
                then(value)
                self._show()

        def start() -> None:
            self.message.show(None)
            self.activity.show("Starting")
            self._show()
            try:
                job(onDone=done, onProgress=step)
            except Exception as error:
                done(None, error)
                if not isinstance(error, InputError | WorkerError):
                    raise

        if not self._working:
            self._whenReady(start)

    def _edit(self) -> None:
        case = self.case
        assert case
        Views.hidePointer(self.logic.scene)
        slicer.util.selectModule("SegmentEditor")
        module = slicer.util.getModuleWidget("SegmentEditor")
        module.editor.setSegmentationNode(case.segmentation)
        module.editor.setSourceVolumeNode(case.shown.images.get(Sequence.T1C) or case.inputs.reference)
        module.layout.insertWidget(0, self.backButton)
        self.backButton.show()

    def _back(self) -> None:
        slicer.util.selectModule("BTRSuper")
        if (case := self.case) and case.outOfDate in (Staleness.EDITED, Staleness.MOVED):
            self._update(case, draft=False)

    def _copy(self) -> None:
        try:
            assert self.case
            qt.QApplication.clipboard().setText(self.case.reportText())
            slicer.util.showStatusMessage("The Findings were copied.", 4000)
        except InputError as error:
            self.message.show(str(error), "error")

    def _export(self, dicom: bool = False) -> None:
        case = self.case
        parent = qt.QFileDialog.getExistingDirectory(self.widget, "Export into a new folder inside")
        if case and parent:
            folder = Export.newFolder(Path(parent), case.name)
            self._start(
                partial(self.logic.exportDicom if dicom else self.logic.export, case, folder),
                lambda out: self.message.show(f"Saved {_listing(out) if dicom else 'the report'} in {out}", "note"),
            )


def _joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def _listing(folder: Path) -> str:
    """A study without a lesion has a Structured Report and nothing else."""
    return listed(sorted(path.name for path in folder.iterdir()))


def _passedOver(result: Result) -> str | None:
    names = identification(result).get("Passed over")
    return f"Passed over: {names}." if names else None


def _lacking(inputs: Inputs) -> str | None:
    if not inputs.images or Modality.CT in inputs.images:
        return CT_ONLY if inputs.images else WELCOME
    absent = [name.title_case for name in Sequence if name not in inputs.images]
    return LACKING.format(", ".join(absent)) if absent and not inputs.mask else None


def _movement(case: Case | None) -> str | None:
    moved = [f"{name.title_case} {mm:.0f} mm" for name, mm in case.movedMm.items()] if case else []
    return MOVED.format(", ".join(moved)) if moved else None
