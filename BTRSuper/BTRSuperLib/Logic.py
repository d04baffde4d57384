"""What the panel's buttons do, for the Python console and for scripts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

import slicer
from btrsuper.apps.worker import exchange, messages
from btrsuper.apps.worker.messages import Done, Measured, Request, Segmented, SentStudy, Stated, Worded
from btrsuper.errors import InputError
from btrsuper.language.llm.client import Server
from btrsuper.language.llm.drafting import Draft
from btrsuper.language.wording import with_llm
from btrsuper.outputs import folder as documents
from btrsuper.schema.result import Patient
from btrsuper.schema.terms import SCANS, Sequence
from BTRSuperLib.Scene import Fingerprints, Geometry, Masks, Origins, Segments, Studies, Views
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Cases import Cases
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.Staleness import Staleness
from BTRSuperLib.Scene.State import State
from BTRSuperLib.Worker import Export, Measurements, Running
from BTRSuperLib.Worker.Errors import Cancelled
from BTRSuperLib.Worker.Job import Job, removeAbandoned
from BTRSuperLib.Worker.Running import OnDone, OnProgress, Worker

T = TypeVar("T")


class BTRSuperLogic:
    """Segment, measure and report a brain MRI study that is loaded in the scene. It needs no main window.

    >>> from BTRSuperLib import BTRSuperLogic
    >>> logic = BTRSuperLogic()
    >>> case = logic.analyze(t1=getNode("t1"), t1c=getNode("t1c"), t2=getNode("t2"), flair=getNode("flair"))
    >>> case.result.midline.shift_mm, case.segmentation, case.vasari
    >>> case.override({"F16": "no", "lesion1.ap_mm": 42})
    >>> logic.update(case)  # after an edit of case.segmentation
    >>> logic.export(case, "out")

    A call blocks, with the window still drawn, and returns its value. Given `onDone` it returns None at once, and
    `onDone(value, error)` is called later, before the views are redrawn, with one of the two None.
    `onProgress(step)` hears of each step.

    Bad input is an InputError, raised at once if it can be seen at once. A worker that fails gives a WorkerError, and
    `cancel()` its subclass Cancelled. After any of them the scene is as it was.
    """

    def __init__(self, cases: Cases | None = None, worker: Worker | None = None) -> None:
        """Without arguments, all logics share the application's scene and its one worker."""
        self.cases, self.worker = (cases, worker) if cases and worker else _shared()
        self.scene = self.cases.scene

    def analyze(
        self,
        t1: Node = None,
        t1c: Node = None,
        t2: Node = None,
        flair: Node = None,
        *,
        ct: Node = None,
        mask: Node = None,
        patient: Mapping[str, Any] | None = None,
        measure: bool = True,
        draft: bool = True,
        onDone: OnDone = None,
        onProgress: OnProgress = None,
    ) -> Case | None:
        """Every step; `measure=False` stops after the segmentation, and `draft=False` before the Findings.

        Any of the four sequences will do, or a `ct` alone. `mask` is a segmentation node or a label volume, which is
        copied and never changed. `patient` adds to what DICOM says: name, study_date, age, sex, idh, mgmt.
        The same nodes give the same Case again, with a new segmentation; its overrides and typed text are kept.
        """
        chosen = zip(SCANS.values(), (t1, t1c, t2, flair, ct), strict=True)
        images = {name: node for name, node in chosen if node is not None}
        inputs = Inputs(images, mask)
        inputs.check()
        earlier = self.cases.find(inputs)
        known = earlier.state.patient.model_dump() if earlier else Origins.patientOf(inputs.reference)
        about = _checkedPatient({**known, **(patient or {})})
        stated = _stated(inputs, earlier.name if earlier else Studies.studyName(inputs))
        seen, given = Fingerprints.ofImages(images), Masks.fingerprints(mask) if mask else {}
        toWorld, parent = Geometry.matrixToWorld(inputs.reference), inputs.reference.GetParentTransformNode()

        def prepare(job: Job) -> Request:
            sent = job.mask(mask) if mask else None
            study = SentStudy(
                images=job.images(images), mask=sent, patient=about, stated=stated, options=self.worker.options
            )
            if not measure:
                return messages.Segmenting(folder=job.folder, study=study)
            return _measuring(job, study, earlier)

        def finish(job: Job, found: Segmented | Measured) -> Case:
            self._checkPresent(*images.values(), mask)
            named = stated.model_copy(update={"made_by": found.made_by})
            facts: dict[str, Any] = {
                "patient": about,
                "stated": named,
                "scheme": found.scheme,
                "images": seen,
                "given": given,
            }
            case = self.cases.find(inputs) or self.cases.add(inputs, State(name=stated.study, **facts))
            # Under a linear transform the segmentation joins the images there, and so moves with them.
            grid, under = job.grids[inputs.reference], None
            if toWorld is not None and parent and parent.GetScene():
                grid, under = grid.moved(np.linalg.inv(toWorld)), parent
            with case.writing(), np.load(job.folder / exchange.SEGMENTATION) as saved:
                node = case.output("segmentation")
                Segments.fill(node, saved["array"], tuple(saved["start"]), grid, under, found.scheme)
                case.store(**facts, segmented=Masks.fingerprints(node))
                case.align(found.motions, afresh=True)
                if isinstance(found, Measured):
                    Measurements.take(case, job.folder, found.result, case.state.segmented)
                if measure and draft:
                    case.draftFindings()
            self.cases.synchronise()
            return case

        return self._run(prepare, finish, onDone, onProgress)

    def update(self, case: Case, *, onDone: OnDone = None, onProgress: OnProgress = None) -> Case | None:
        """Measure the case's segmentation as it now is. Its lesions keep their ids, and the reader's edits."""
        self._checkPresent(case.node)
        if case.outOfDate is Staleness.REPLACED:
            raise InputError(Staleness.REPLACED.value)
        images, segments = Fingerprints.ofImages(case.inputs.images), Masks.fingerprints(case.segmentation)
        given = Masks.fingerprints(case.inputs.mask) if case.inputs.mask else {}
        moved = not Fingerprints.same(images, case.state.images)

        def prepare(job: Job) -> Request:
            return _measuring(job, job.study(case, self.worker.options), case)

        def finish(job: Job, measured: Measured) -> Case:
            self._checkPresent(case.node, case.segmentation or False)
            with case.writing():
                case.store(images=images, given=given)
                case.align(measured.motions, afresh=moved)
                Measurements.take(case, job.folder, measured.result, segments)
            self.cases.synchronise()
            return case

        return self._run(prepare, finish, onDone, onProgress)

    def export(
        self, case: Case, folder: str | PathLike[str], *, onDone: OnDone = None, onProgress: OnProgress = None
    ) -> Path | None:
        """Write what `btrsuper analyze` writes, with the reader's edits. Results that are out of date are refused."""
        self._checkPresent(case.node)
        folder, result = Path(folder).expanduser(), case.currentResult()
        files = map(Origins.fileOf, filter(None, (*case.inputs.images.values(), case.inputs.mask)))
        documents.refuse_inputs(folder, [path for path in files if path and path.exists()])
        Export.refuseReadersWork(folder)

        def prepare(job: Job) -> Request:
            study = job.study(case, self.worker.options)
            return messages.Exporting(folder=job.folder, study=study, report=job.earlier(case, result))

        def finish(job: Job, done: Done) -> Path:
            Export.publish(job.folder / exchange.OUTPUTS, folder)
            return folder

        return self._run(prepare, finish, onDone, onProgress)

    def exportDicom(
        self, case: Case, folder: str | PathLike[str], *, onDone: OnDone = None, onProgress: OnProgress = None
    ) -> Path | None:
        """Write a DICOM Segmentation and Structured Report that refer to the series that the DICOM module loaded."""
        self._checkPresent(case.node)
        folder, result = Path(folder).expanduser(), case.currentResult()
        if not (files := Origins.dicomFiles(case.inputs.reference)):
            name = case.inputs.reference.GetName()
            raise InputError(f"“{name}” is not in the DICOM database; load the study with the DICOM module.")
        documents.check_dicom_destination(folder)

        def prepare(job: Job) -> Request:
            return messages.ExportingDicom(
                folder=job.folder,
                study=job.study(case, self.worker.options),
                report=job.earlier(case, result),
                series=tuple(files),
                regularised=Origins.isRegularised(case.inputs.reference),
            )

        def finish(job: Job, done: Done) -> Path:
            Export.publishDicom(job.folder / exchange.DICOM, folder)
            return folder

        return self._run(prepare, finish, onDone, onProgress)

    def loadSyntheticStudy(self, *, onDone: OnDone = None, onProgress: OnProgress = None) -> dict[str, Node] | None:
        """Add the study of `btrsuper demo` to the scene; `logic.analyze(**logic.loadSyntheticStudy())` runs it."""

        def finish(job: Job, done: Done) -> dict[str, Node]:
            nodes = {}
            for name in Sequence:
                volume = exchange.get_volume(job.folder / f"{name}.npz")
                nodes[name.value] = Geometry.addVolume(self.scene, volume, f"Synthetic {name.title_case}")
                nodes[name.value].SetAttribute(Origins.SYNTHETIC, "1")
            return nodes

        return self._run(lambda job: messages.Simulating(folder=job.folder), finish, onDone, onProgress)

    def reword(
        self,
        case: Case,
        server: Server,
        examples: str | PathLike[str] | None = None,
        kind: str = "long",
        *,
        onDone: OnDone = None,
        onProgress: OnProgress = None,
    ) -> Draft | None:
        """Replace the Findings with a language model's if they pass the check.

        Otherwise they are the built-in draft; or, if the reader has typed in them, they stay as they are.
        """
        self._checkPresent(case.node)
        result = case.currentResult()

        def prepare(job: Job) -> Request:
            file = Path(examples) if examples else None
            return messages.Rewording(folder=job.folder, result=result, server=server, examples=file, kind=kind)

        def finish(job: Job, answer: Worded) -> Draft:
            self._checkPresent(case.node)
            if case.outOfDate or case.result != result:
                raise Cancelled("The results or the Findings were changed meanwhile, so the new draft was dropped.")
            worded = answer.draft
            if worded.source == "llm":
                case.show(with_llm(result, worded.text, server.model))
            elif case.rewritten:
                return replace(worded, notice=f"The Findings are unchanged: {worded.reason}.")
            else:
                case.draftFindings()
            return worded

        return self._run(prepare, finish, onDone, onProgress)

    def show(self, case: Case) -> None:
        """Put the case's images and overlays in the views, and hide the other cases'."""
        with Views.drawnOnce():
            Views.showStudy(self.scene, case.inputs, case, self.cases)
            Views.showImage(self.scene, case.shown, Sequence.T1C)
            Views.frame(self.scene, case)

    def cancel(self) -> None:
        """Stop the running job, if there is one, by ending the worker."""
        self.worker.cancel()

    def _run(
        self, prepare: Callable[[Job], Request], finish: Callable[[Job, Any], T], onDone: OnDone, onProgress: OnProgress
    ) -> T | None:
        return Running.run(self.scene, self.worker, prepare, finish, onDone, onProgress)

    def _checkPresent(self, *nodes: Node) -> None:
        if any(node is not None and not (node and self.scene.IsNodePresent(node)) for node in nodes):
            raise Cancelled("Part of the study has been removed from the scene, so nothing was changed.")


def _measuring(job: Job, study: SentStudy, case: Case | None) -> Request:
    earlier = job.earlier(case, case.result) if case and case.result else None
    return messages.Measuring(folder=job.folder, study=study, earlier=earlier)


def _stated(inputs: Inputs, name: str) -> Stated:
    return Stated(
        study=name,
        series={scan: node.GetName() for scan, node in inputs.images.items()},
        passed_over=Studies.passedOver(inputs),
        segmentation="mask" if inputs.mask else "model",
        synthetic=Origins.isSynthetic(inputs.reference),
    )


def _checkedPatient(given: Mapping[str, Any]) -> Patient:
    try:
        return Patient.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"The patient's {fault['loc'][0]} cannot be {fault['input']!r}: {fault['msg']}.") from error


@cache
def _shared() -> tuple[Cases, Worker]:
    import qt

    from BTRSuperLib.Worker.Client import WorkerClient

    removeAbandoned()
    cases = Cases(slicer.mrmlScene, lambda function: qt.QTimer.singleShot(0, function))
    slicer.app.connect("aboutToQuit()", cases.close)
    return cases, WorkerClient()
