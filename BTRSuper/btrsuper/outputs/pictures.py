"""Cut the key slices out of a study, in radiological convention, with the tumour's outlines drawn in."""

import base64
import io
from collections.abc import Iterator

import numpy as np
from PIL import Image

from btrsuper.findings.measuring import Measurements
from btrsuper.findings.midline.measuring import MidlineSurfaces
from btrsuper.imaging.resampling import resample
from btrsuper.imaging.shapes import surface
from btrsuper.imaging.volume import Grid, Volume, transform
from btrsuper.outputs.key_slices import DOUBT, KeySlice, KeySlices
from btrsuper.outputs.page import COLOURS
from btrsuper.preparation.head import Head
from btrsuper.schema.terms import Modality, Scan, Sequence, Tissue

PIXEL_MM = 0.4
SIDE_MM = 200
MOST_DOUBTS = 3  # that get a slice
BRAIN_WINDOW_HU = (0, 80)
# The picture's rightward and downward directions, and the letters at its left and right edges.
_PLANES = {
    "Axial": ((-1, 0, 0), (0, -1, 0), "RL"),
    "Coronal": ((-1, 0, 0), (0, 0, -1), "RL"),
    "Sagittal": ((0, -1, 0), (0, 0, -1), "AP"),
}


def cut_key_slices(head: Head, segmentation: Volume, measured: Measurements) -> KeySlices:
    cutter = Cutter(head, segmentation, trust_axes=measured.midlines is not None)
    return KeySlices(slices=list(_choose(cutter, measured)))


def _choose(cutter: "Cutter", measured: Measurements) -> Iterator[KeySlice]:
    result, images = measured.result, cutter.head.images
    anatomical = cutter.head.anatomy_scan
    enhanced = Sequence.T1C if Sequence.T1C in images else anatomical
    fluid = next((name for name in (Sequence.FLAIR, Sequence.T2) if name in images), anatomical)
    if result.lesions:
        lesion = result.lesions[0]
        ends = lesion.rano.longest_ends if lesion.rano and lesion.rano_measurable else None
        through = ends[0] if ends else lesion.centre
        yield cutter.cut("Axial", enhanced, through, "dominant lesion")
        yield cutter.cut("Axial", fluid, result.vasari["F29"].point or lesion.centre, "largest extent")
        yield cutter.cut("Coronal", enhanced, lesion.centre, "dominant lesion")
        yield cutter.cut("Sagittal", enhanced, lesion.centre, "dominant lesion")
    midline, shown = result.midline, []
    if midline.ruler:
        shown.append(cutter.cut("Axial", anatomical, midline.ruler[1], "midline shift", measured.midlines))
    if result.lesions and len(result.lesions) > 1:
        second = result.lesions[1]
        yield cutter.cut("Axial", enhanced if second.volumes_ml.enhancing else fluid, second.centre, "second lesion")
    if midline.maximum and not (shown and shown[0].line(midline.maximum.ruler)):
        shown.append(cutter.cut("Axial", anatomical, midline.maximum.ruler[1], "3D maximum", measured.midlines))
    elif midline.ruler and len(result.lesions or []) < 2:
        shown.append(cutter.cut("Coronal", anatomical, midline.ruler[1], "midline shift", measured.midlines))
    yield from shown
    for number, doubt in enumerate(result.quality.doubts[:MOST_DOUBTS] if result.quality else [], start=1):
        scan = fluid if doubt.about.seen_on_flair else anatomical
        yield cutter.cut("Axial", scan, doubt.point, f"{DOUBT} {number}")


class Cutter:
    """Slices along the head's axes or, where those cannot be trusted, along the file's."""

    def __init__(self, head: Head, segmentation: Volume, trust_axes: bool) -> None:
        self.head, self.segmentation = head, segmentation
        self.to_head = np.eye(4) if trust_axes else head.alignment.world_to_head
        self.from_world = np.linalg.inv(self.to_head) @ head.alignment.world_to_head
        self.middle = transform(np.linalg.inv(self.to_head), (head.alignment.low_mm + head.alignment.high_mm) / 2)

    def cut(
        self,
        plane: str,
        name: Scan,
        through: tuple[float, ...],
        subject: str,
        midlines: MidlineSurfaces | None = None,
    ) -> KeySlice:
        right, down, marks = _PLANES[plane]
        normal, placement = np.cross(right, down), np.eye(4)
        centre = self.middle + normal * (normal @ (transform(self.from_world, through) - self.middle))
        placement[:3] = np.column_stack([right, down, normal, centre - np.add(right, down) * SIDE_MM / 2])
        grid = Grid.spanning([0, 0, -PIXEL_MM / 2], [SIDE_MM, SIDE_MM, PIXEL_MM / 2], PIXEL_MM)
        grid = grid.moved(self.to_head @ placement)
        to_picture = np.linalg.inv(placement)
        lines = _midlines(midlines, int(np.abs(normal).argmax()), centre, to_picture) if midlines else {}
        return KeySlice(
            title=f"{plane} {name.title_case}: {subject}",
            jpeg_base64=self._picture(name, grid),
            width_mm=SIDE_MM,
            height_mm=SIDE_MM,
            world_to_picture=(to_picture @ self.from_world).round(6).tolist(),
            left_mark=marks[0],
            right_mark=marks[1],
            **lines,
        )

    def _picture(self, name: Scan, grid: Grid) -> str:
        """As it was scanned, skull and all, so that the reader can see what the brain mask left out."""
        signal = self.head.images[name].array[::3, ::3, ::3]
        black, white = np.percentile(signal[signal > 0], [0.5, 99.8]) * (0.8, 1.05)
        if name is Modality.CT:
            black, white = BRAIN_WINDOW_HU
        image = self.head.originals.get(name, self.head.images[name])
        grey = (resample(image, grid).array[..., 0].T - black) / (white - black)
        pixels = np.repeat((255 * grey.clip(0, 1)).astype(np.uint8)[..., None], 3, axis=-1)
        labels = resample(self.segmentation, grid, "nearest").array[..., 0].T
        for tissue in (Tissue.EDEMA, Tissue.NECROSIS, Tissue.ENHANCING, Tissue.CAVITY):
            region = labels > 0 if tissue is Tissue.EDEMA else labels == tissue
            pixels[surface(region) & (labels == tissue)] = tuple(bytes.fromhex(COLOURS[tissue.name.lower()][1:]))
        encoded = io.BytesIO()
        Image.fromarray(pixels).save(encoded, "JPEG", quality=88, subsampling=0)
        return base64.b64encode(encoded.getvalue()).decode()


def _midlines(
    surfaces: MidlineSurfaces, normal_axis: int, centre: np.ndarray, to_picture: np.ndarray
) -> dict[str, list]:
    y, z = np.meshgrid(surfaces.grid.axis_mm(1), surfaces.grid.axis_mm(2), indexing="ij")
    offsets = np.abs((y, z)[normal_axis - 1] - centre[normal_axis])
    on_slice = (offsets == offsets.min()) & (surfaces.structures > 0)
    return {
        name: transform(to_picture, np.column_stack([x[on_slice], y[on_slice], z[on_slice]]))[:, :2].tolist()
        for name, x in (("patient_midline", surfaces.patient_x_mm), ("ideal_midline", surfaces.ideal_x_mm))
    }
