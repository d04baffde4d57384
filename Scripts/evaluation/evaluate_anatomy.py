"""The midline shift with and without the anatomy network, and a contact sheet on which to judge both.

    python Scripts/evaluation/evaluate_anatomy.py STUDY... -o SHEET.png [--masks] [--alone]

A study's own mask is used if it has one. Shifts are in mm, positive rightward. Each tile is the slice of the greater
shift, with the patient's left on the left: the unaided midline is red, the final one green, and the ideal one blue.
For a study with a ventricles.nii.gz, the ventricles are scored against it.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from btrsuper.anatomy.registration import Registration, register, register_unaided
from btrsuper.anatomy.structures import HORNS
from btrsuper.devices import CPU
from btrsuper.findings.midline.measuring import MidlineSurfaces, find_midlines, measure_midline
from btrsuper.formats.reading import read_image
from btrsuper.formats.recognition import MASK, find_image
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.resampling import resample
from btrsuper.imaging.volume import Grid, Volume
from btrsuper.lesions.scoring import dice
from btrsuper.preparation.head import Head
from btrsuper.runtime import tune_process
from btrsuper.schema.terms import CORE, Scan, Sequence, Tissue
from btrsuper.workflow.examination import Examination

LOW_MM, HIGH_MM, PIXEL_MM = (-44, -84), (44, 68), 0.5
COLUMNS = 8
MASK_CHANGE_MM = 2.0


class Reading:
    """The headline shift of one registration: NaN if it is not assessed."""

    def __init__(self, registration: Registration, mask: Volume) -> None:
        self.surfaces: MidlineSurfaces = find_midlines(registration, mask)
        ruler = measure_midline(self.surfaces, np.eye(4)).ruler
        self.shift_mm, self.height_mm = float("nan"), 10.0
        if ruler and not registration.failure:
            foot, tip = np.array(ruler)
            self.shift_mm, self.height_mm = float(np.sign(tip[0] - foot[0]) * np.linalg.norm(tip - foot)), tip[2]


def resized(mask: Volume, change_mm: float) -> Volume:
    """The abnormality and its core, each grown by so much, or shrunk if it is negative."""

    def changed(region: np.ndarray) -> np.ndarray:
        if change_mm > 0:
            return region.any() & (ndimage.distance_transform_edt(~region, mask.grid.spacing_mm) <= change_mm)
        return ndimage.distance_transform_edt(region, mask.grid.spacing_mm) > -change_mm

    labels = np.where(changed(mask.array > 0), Tissue.EDEMA, 0).astype(np.uint8)
    labels[changed(np.isin(mask.array, CORE))] = Tissue.NECROSIS
    return mask.with_array(labels)


def without_mask(examination: Examination, scan: Scan | None = None) -> Examination:
    """With the model's segmentation; and from one scan alone, read and prepared afresh, if that is given."""
    study = replace(examination.study, mask=None, mask_path=None)
    if scan:
        return Examination(replace(study, images={scan: study.images[scan]}), device="cpu")
    other = Examination(study, device="cpu")
    other.head, other.outlines = examination.head, examination.outlines
    return other


def shift_of(examination: Examination) -> float:
    return Reading(examination.registration, examination.foreign).shift_mm


def ventricle_scores(examination: Examination, outline: Path) -> str:
    """Of the lateral ventricles, on the outline's own voxels, which are those of the FLAIR."""
    found, head, truth = examination.measurements.ventricles, examination.head, read_image(outline).volume
    assert found
    placed = truth.moved(head.alignment.world_to_head @ head.motions.get(Sequence.FLAIR, np.eye(4)))
    lateral = Volume(np.isin(found.found, list(HORNS.values())), found.grid.affine)
    ours, true = resample(lateral, placed.grid).array > 0.5, truth.array > 0
    volumes_ml = [np.count_nonzero(mask) * truth.grid.voxel_ml for mask in (ours, true)]
    return f"ventricles: Dice {dice(ours, true):.2f}, {volumes_ml[0]:.1f} mL for {volumes_ml[1]:.1f}"


def tile(name: str, head: Head, unaided: Reading, final: Reading) -> Image.Image:
    height_mm = max(final, unaided, key=lambda reading: np.nan_to_num(abs(reading.shift_mm))).height_mm
    grid = Grid.spanning([*LOW_MM, height_mm - PIXEL_MM / 2], [*HIGH_MM, height_mm + PIXEL_MM / 2], PIXEL_MM)
    section = np.rot90(resample(head.images[head.anatomy_scan], grid).array[..., 0])
    greys = (section / np.percentile(section, 99.5)).clip(0, 1)
    picture = Image.fromarray((230 * greys).astype(np.uint8)).convert("RGB")
    pen, slab = ImageDraw.Draw(picture), final.surfaces.grid
    level, rows = np.abs(slab.axis_mm(2) - height_mm).argmin(), (HIGH_MM[1] - slab.axis_mm(1)) / PIXEL_MM
    lines = final.surfaces.ideal_x_mm, unaided.surfaces.patient_x_mm, final.surfaces.patient_x_mm
    for x_mm, colour in zip(lines, ("deepskyblue", "red", "lime"), strict=True):
        pen.point(list(zip((x_mm[:, level] - LOW_MM[0]) / PIXEL_MM, rows, strict=True)), colour)
    pen.text((2, 0), f"{name}\n{unaided.shift_mm:.1f} > {final.shift_mm:.1f}", "yellow")
    return picture


def contact_sheet(tiles: list[Image.Image]) -> Image.Image:
    width, height = tiles[0].size
    sheet = Image.new("RGB", (COLUMNS * width, -(-len(tiles) // COLUMNS) * height))
    for index, picture in enumerate(tiles):
        sheet.paste(picture, (index % COLUMNS * width, index // COLUMNS * height))
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", type=Path, nargs="+")
    parser.add_argument("-o", "--out", type=Path, required=True)
    parser.add_argument("--masks", action="store_true", help="also with it grown, shrunk, and the model's")
    parser.add_argument("--alone", action="store_true", help="also from T2 alone and from FLAIR alone")
    options = parser.parse_args()
    tune_process()

    tiles = []
    print(
        f"{'':24} unaided   final   apart", "  grown  shrunk   model" * options.masks, "     T2   FLAIR" * options.alone
    )
    for folder in options.studies:
        study = read_study(find_sequences(folder), find_image(folder, MASK), binary=True)
        examination = Examination(study, device="cpu")
        head, mask, registration = examination.head, examination.foreign, examination.registration
        assert registration.disagreement is not None
        unaided, final = Reading(register_unaided(head, mask, CPU), mask), Reading(registration, mask)
        row = [unaided.shift_mm, final.shift_mm, registration.disagreement.central_mm]
        if options.masks:
            for other in (resized(mask, MASK_CHANGE_MM), resized(mask, -MASK_CHANGE_MM)):
                row.append(Reading(register(head, other, examination.outlines, CPU), other).shift_mm)
            row.append(shift_of(without_mask(examination)))
        for scan in (Sequence.T2, Sequence.FLAIR) if options.alone else ():
            row.append(shift_of(without_mask(examination, scan)) if scan in study.images else np.nan)
        print(f"{folder.name:24}", *(f"{value:7.1f}" for value in row), flush=True)
        if (outline := folder / "ventricles.nii.gz").is_file():
            print(ventricle_scores(examination, outline))
        tiles.append(tile(folder.name, head, unaided, final))
    contact_sheet(tiles).save(options.out)


if __name__ == "__main__":
    main()
