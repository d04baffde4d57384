"""A job's private folder, and the scene's nodes written into it."""

import io
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from btrsuper.apps.worker.exchange import get_volume, put_volume
from btrsuper.apps.worker.messages import FOLDER_PREFIX, Earlier, Image, Mask, Options, Segment, SentStudy
from btrsuper.imaging.volume import Grid
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.result import Result
from btrsuper.schema.terms import Scan
from BTRSuperLib.Scene import Fingerprints, Geometry, Masks, Outputs
from BTRSuperLib.Scene.Case import Case
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.Origins import dicomTag, fileOf, statedSliceMm

ABANDONED_AFTER_S = 3600


class Job:
    """Only this user can read the folder, and no file in it is named after the patient."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=FOLDER_PREFIX))
        self.grids: dict[Node, Grid] = {}

    def images(self, nodes: dict[Scan, Node]) -> dict[Scan, Image]:
        images = {}
        for scan, node in nodes.items():
            volume = Geometry.worldVolume(node)
            self.grids[node] = volume.grid
            images[scan] = Image(
                name=node.GetName(),
                file=put_volume(volume, self.folder / f"input-{scan}.npz"),
                study_uid=dicomTag(node, "StudyInstanceUID") or None,
                slice_mm=statedSliceMm(node),
            )
        return images

    def mask(self, node: Node, scheme: LabelScheme | None = None) -> Mask:
        """Of a segmentation or a label volume. Only a case's own segmentation has a `scheme`."""
        if not node.IsA("vtkMRMLSegmentationNode"):
            file = put_volume(Geometry.worldVolume(node), self.folder / "input-mask.npz")
            return Mask(name=node.GetName(), origin=fileOf(node), file=file)
        parts, meanings = Masks.numbered(node)
        segments = tuple(
            Segment(file=put_volume(part, self.folder / f"segment-{index}.npz"), number=number)
            for index, (number, part) in enumerate(parts)
        )
        return Mask(name=node.GetName(), origin=fileOf(node), segments=segments, meanings=meanings, scheme=scheme)

    def study(self, case: Case, options: Options) -> SentStudy:
        """A case as it now is, with the reader's segmentation."""
        state, images, registration = case.state, case.inputs.images, None
        stored = Outputs.content(case.registration)
        if stored and Fingerprints.same(Fingerprints.ofImages(images), state.registered):
            (registration := self.folder / "input-registration.npz").write_bytes(stored)
        return SentStudy(
            images=self.images(images),
            mask=self.mask(case.segmentation, state.scheme),
            patient=state.patient,
            stated=state.stated.model_copy(update={"segmentation_edited": case.segmentationEdited}),
            options=options,
            registration=registration,
        )

    def earlier(self, case: Case, result: Result) -> Earlier:
        """The case's result, and the map of its lesions, which goes wherever the images have gone."""
        if not (stored := Outputs.content(case.lesionMap)):
            return Earlier(result=result, lesion_map=None)
        images = Fingerprints.ofImages(case.inputs.images)
        motion = Fingerprints.motion(case.state.registered, images, result.provenance.reference)
        lesions = get_volume(io.BytesIO(stored)).moved(motion)
        return Earlier(result=result, lesion_map=put_volume(lesions, self.folder / "input-lesions.npz"))

    def close(self) -> None:
        for folder in self.folder.parent.glob(f"{self.folder.name}*"):  # a worker that is exiting renames it
            shutil.rmtree(folder, ignore_errors=True)


def removeAbandoned() -> None:
    """What a power cut, or the killing of both processes at once, has left behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{FOLDER_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.lstat().st_mtime > ABANDONED_AFTER_S:
                shutil.rmtree(folder)
