"""What the panel's buttons do, for the Python console and for scripts."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from pydantic import ValidationError

import slicer
from btrsuper.apps.worker.server import Message
from btrsuper.errors import InputError
from btrsuper.findings.editing import override
from btrsuper.imaging.volume import Volume
from btrsuper.language.llm.client import Server
from btrsuper.language.llm.drafting import Draft as Worded
from btrsuper.outputs import folder as documents
from btrsuper.schema.result import Patient, Result
from btrsuper.schema.terms import SCANS, Detail, Sequence
from BTRSuperLib.Scene import Geometry, Masks, Midline, Origins, Segments, Studies, Views
from BTRSuperLib.Scene.Case import Case, Staleness, imageFingerprints
from BTRSuperLib.Scene.Cases import Cases
from BTRSuperLib.Scene.Inputs import Inputs
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Worker import Export
from BTRSuperLib.Worker.Jobs import Cancelled, Job, WorkerError, removeAbandoned

T = TypeVar("T")
OnDone = Callable[[Any, Exception | None], None] | None
OnProgress = Callable[[str], None] | None


class Worker(Protocol):
    """Runs one job at a time, and calls `onDone` exactly once for each."""

    @property
    def busy(self) -> bool: ...
    @property
    def options(self) -> Message: ...
    def submit(self, request: Message, onStep: Callable[[str], None], onDone: Callable[[Message], None]) -> None: ...
    def wait(self) -> None: ...
    def cancel(self) -> None: ...


class BTRSuperLogic:
    """Segment, measure and report a brain MRI study that is loaded in the scene. It needs no main window.

    >>> from BTRSuperLib import BTRSuperLogic
    >>> logic = BTRSuperLogic()
    >>> case = logic.analyze(t1=getNode("t1"), t1c=getNode("t1c"), t2=getNode("t2"), flair=getNode("flair"))
    >>> case.result.midline.shift_mm, case.segmentation, case.vasari
    >>> case.override({"F16": "no"})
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
        given = zip(SCANS.values(), (t1, t1c, t2, flair, ct), strict=True)
        images = {name: node for name, node in given if node is not None}
        inputs = Inputs(images, mask)
        inputs.check()
        earlier = self.cases.find(inputs)
        name = earlier.name if earlier else Studies.studyName(inputs)
        about = {**((earlier and earlier.stored("patient")) or Origins.patientOf(inputs.reference)), **(patient or {})}
        facts: dict[str, Any] = {
            "images": imageFingerprints(inputs),
            "given": Masks.fingerprints(mask) if mask else None,
            "patient": _checkedPatient(about),
            "provenance": {
                "study": name,
                "series": {sequence.value: node.GetName() for sequence, node in images.items()},
                "segmentation": "mask" if mask else "model",
                **({"segmentation_file": mask.GetName()} if mask else {}),
                "synthetic": Origins.isSynthetic(inputs.reference),
            },
        }
        toWorld, parent = Geometry.matrixToWorld(inputs.reference), inputs.reference.GetParentTransformNode()

        def prepare(job: Job) -> None:
            job.addImages(images)
            if mask:
                job.addMask(mask)
            job.request |= {key: facts[key] for key in ("patient", "provenance")}

        def finish(job: Job, reply: Message) -> Case:
            self._checkPresent(*images.values(), mask)
            facts["provenance"].setdefault("segmentation_file", reply["weights"])
            case = self.cases.find(inputs) or self.cases.add(inputs, name)
            # Under a linear transform the segmentation joins the images there, and so moves with them.
            grid, follows = job.grids[inputs.reference], toWorld is not None and (not parent or parent.GetScene())
            with case.writing(), np.load(job.folder / "segmentation.npz") as saved:
                local = grid.moved(np.linalg.inv(toWorld)) if follows and toWorld is not None else grid
                node = case.output("segmentation")
                Segments.fill(
                    node,
                    saved["array"],
                    tuple(saved["start"]),
                    local,
                    parent if follows else None,
                    Detail(reply["detail"]),
                )
                case.store(**facts, detail=reply["detail"], segmented=Masks.fingerprints(node))
                case.align(reply["motions"], afresh=True)
                if measure:
                    self._takeMeasurements(case, job, reply, case.stored("segmented"))
                if measure and draft:
                    case.draftFindings()
            self.cases.synchronise()
            return case

        return self._run("measure" if measure else "segment", prepare, finish, onDone, onProgress)

    def update(self, case: Case, *, onDone: OnDone = None, onProgress: OnProgress = None) -> Case | None:
        """Measure the case's segmentation as it now is. The registration is reused unless the images have moved."""
        self._checkPresent(case.node)
        if case.outOfDate is Staleness.REPLACED:
            raise InputError(Staleness.REPLACED.value)
        images, segments = imageFingerprints(case.inputs), Masks.fingerprints(case.segmentation)
        given = Masks.fingerprints(case.inputs.mask) if case.inputs.mask else None

        def prepare(job: Job) -> None:
            self._addCase(job, case)
            job.request["provenance"] = case.stored("provenance") | {"segmentation_edited": case.segmentationEdited}

        def finish(job: Job, reply: Message) -> Case:
            self._checkPresent(case.node, case.segmentation or False)
            with case.writing():
                case.store(images=images, given=given)
                case.align(reply["motions"], afresh=not job.request.get("reused"))
                self._takeMeasurements(case, job, reply, segments)
            self.cases.synchronise()
            return case

        return self._run("measure", prepare, finish, onDone, onProgress)

    def export(
        self, case: Case, folder: str | PathLike[str], *, onDone: OnDone = None, onProgress: OnProgress = None
    ) -> Path | None:
        """Write what `btrsuper analyze` writes, with the reader's edits. Results that are out of date are refused."""
        self._checkPresent(case.node)
        folder, result, document = Path(folder).expanduser(), case.currentResult(), case.reportText()
        rewritten = case.text if case.rewritten else None
        files = map(Origins.fileOf, filter(None, (*case.inputs.images.values(), case.inputs.mask)))
        documents.check_destination(folder, [path for path in files if path and path.exists()])

        def prepare(job: Job) -> None:
            self._addCase(job, case)
            job.request["result"] = result.model_dump(mode="json")

        def finish(job: Job, reply: Message) -> Path:
            Export.publish(job.folder / "out", folder, document, rewritten)
            return folder

        return self._run("export", prepare, finish, onDone, onProgress)

    def exportDicom(
        self, case: Case, folder: str | PathLike[str], *, onDone: OnDone = None, onProgress: OnProgress = None
    ) -> Path | None:
        """Write a DICOM Segmentation and Structured Report that refer to the series that the DICOM module loaded."""
        self._checkPresent(case.node)
        folder, result, document = Path(folder).expanduser(), case.currentResult(), case.reportText()
        if not (files := Origins.dicomFiles(case.inputs.reference)):
            name = case.inputs.reference.GetName()
            raise InputError(f"“{name}” is not in the DICOM database; load the study with the DICOM module.")
        documents.check_dicom_destination(folder)

        def prepare(job: Job) -> None:
            self._addCase(job, case)
            job.request |= {"result": result.model_dump(mode="json"), "findings": document}
            job.request["dicom"] = [str(file) for file in files]
            job.request["regularised"] = Origins.isRegularised(case.inputs.reference)

        def finish(job: Job, reply: Message) -> Path:
            Export.copyAll(job.folder / "dicom", folder)
            return folder

        return self._run("export_dicom", prepare, finish, onDone, onProgress)

    def loadSyntheticStudy(self, *, onDone: OnDone = None, onProgress: OnProgress = None) -> dict[str, Node] | None:
        """Add the study of `btrsuper demo` to the scene; `logic.analyze(**logic.loadSyntheticStudy())` runs it."""

        def finish(job: Job, reply: Message) -> dict[str, Node]:
            nodes = {}
            for name in Sequence:
                with np.load(job.folder / f"{name}.npz") as saved:
                    volume = Volume(saved["array"], saved["affine"])
                nodes[name.value] = Geometry.addVolume(self.scene, volume, f"Synthetic {name.title_case}")
                nodes[name.value].SetAttribute(Origins.SYNTHETIC, "1")
            return nodes

        return self._run("synthetic", lambda job: None, finish, onDone, onProgress)

    def reword(
        self,
        case: Case,
        server: Server,
        examples: str | PathLike[str] | None = None,
        kind: str = "long",
        *,
        onDone: OnDone = None,
        onProgress: OnProgress = None,
    ) -> Worded | None:
        """Replace the Findings with a language model's if they pass the check.

        Otherwise they are the built-in draft; or, if the reader has typed in them, they stay as they are.
        """
        self._checkPresent(case.node)
        result, text = case.currentResult(), case.text

        def prepare(job: Job) -> None:
            job.request |= {"result": result.model_dump(mode="json"), "server": asdict(server), "kind": kind}
            job.request["examples"] = examples and str(examples)

        def finish(job: Job, reply: Message) -> Worded:
            self._checkPresent(case.node)
            if case.outOfDate or (case.result, case.text) != (result, text):
                raise Cancelled("The results or the Findings were changed meanwhile, so the new draft was dropped.")
            worded = Worded(**reply["draft"])
            if worded.source != "llm" and case.rewritten:
                return replace(worded, notice=f"The Findings are unchanged: {worded.notice.partition(': ')[2]}")
            case.draftFindings(afresh=True)
            case.text = worded.text
            return worded

        return self._run("reword", prepare, finish, onDone, onProgress)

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
        self,
        name: str,
        prepare: Callable[[Job], None],
        finish: Callable[[Job, Message], T],
        onDone: OnDone,
        onProgress: OnProgress,
    ) -> T | None:
        if self.worker.busy:
            raise InputError("BTRSuper is still working; wait for it, or cancel it.")
        job, outcome = Job(name), list[Any]()
        try:
            prepare(job)
        except BaseException as error:
            job.close()
            if isinstance(error, OSError):
                raise WorkerError(f"A temporary file cannot be written ({error.strerror}); free some space.") from error
            raise
        closing = self.scene.AddObserver(self.scene.StartCloseEvent, lambda *_: self.cancel())

        @Views.drawnOnce()
        def done(reply: Message) -> None:
            self.scene.RemoveObserver(closing)
            try:
                outcome[:] = (finish(job, reply), None) if reply["event"] == "done" else (None, job.error(reply))
            except Exception as error:
                if not isinstance(error, InputError | WorkerError):
                    logging.exception("BTRSuper could not take the worker's results")
                outcome[:] = None, error
            finally:
                job.close()
            if onDone:
                onDone(*outcome)

        self.worker.submit(job.request | self.worker.options, onProgress or (lambda step: None), done)
        if onDone:
            return None
        while not outcome:
            self.worker.wait()
        value: T = outcome[0]
        if outcome[1]:
            raise outcome[1]
        return value

    def _addCase(self, job: Job, case: Case) -> None:
        job.addImages(case.inputs.images)
        job.addMask(case.segmentation)
        job.request["mask"]["detail"] = case.stored("detail") or Detail.FULL
        job.request["patient"] = case.stored("patient")
        if case.registeredTo(imageFingerprints(case.inputs)) and (registration := case.storedRegistration):
            (job.folder / documents.REGISTRATION).write_bytes(registration)
            job.request["reused"] = True

    def _takeMeasurements(self, case: Case, job: Job, reply: Message, segments: Any) -> None:
        moved = not case.registeredTo(case.stored("images"))
        result, dropped = _withOverrides(Result.model_validate(reply["result"]), case.result, moved)
        case.store(measured=segments, registered=case.stored("images"), dropped=dropped)
        if not job.request.get("reused"):
            case.storedRegistration = (job.folder / documents.REGISTRATION).read_bytes()
        midlines = None
        if (job.folder / "midlines.npz").exists():
            with np.load(job.folder / "midlines.npz") as saved:
                midlines = dict(saved)
        Midline.showSurfaces(case.output, midlines)
        Midline.showProfile(case.output, result)
        Segments.codeCore(case.segmentation, result.volumes_ml)
        case.show(result)

    def _checkPresent(self, *nodes: Node) -> None:
        if any(node is not None and not (node and self.scene.IsNodePresent(node)) for node in nodes):
            raise Cancelled("Part of the study has been removed from the scene, so nothing was changed.")


def _withOverrides(result: Result, earlier: Result | None, moved: bool) -> tuple[Result, list[str]]:
    """The new result with the reader's overrides, and the keys of those that no longer have anything to apply to."""
    overrides = dict(earlier.overrides) if earlier else {}
    dropped = ["ruler"] if moved and overrides.pop("ruler", None) else []
    together: dict[str, Any] = {key: overrides.pop(key) for key in ("shift_mm", "direction") if key in overrides}
    for changes in [together] + [{key: value} for key, value in overrides.items()]:
        try:
            result = override(result, changes)
        except InputError:
            dropped += changes
    return result, dropped


def _checkedPatient(given: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return Patient.model_validate(given).model_dump(exclude_none=True)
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
