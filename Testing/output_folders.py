"""What readers and their programs do to an output folder."""

import csv

import nibabel as nib
import numpy as np

from btrsuper.files import LOCK


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LOCK}


def text_of(path):
    return path.read_text(encoding="utf-8")


def rows_of(path, key):
    with path.open(encoding="utf-8", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def retype(folder, old, new, encoding="utf-8", newline="\n"):
    text = text_of(folder / "findings.txt")
    assert old in text
    (folder / "findings.txt").write_text(text.replace(old, new, 1), encoding=encoding, newline=newline)


def repaint(folder, change):
    """`change(labels, within)` paints in place; `within(centre, radius_mm)` gives a ball. The header is not kept."""
    image = nib.load(folder / "segmentation.nii.gz")
    labels = np.asarray(image.dataobj).astype(np.int16)

    def within(centre, radius_mm):
        index = np.linalg.solve(image.affine, [*centre, 1])[:3]
        x, y, z = np.ix_(
            *((np.arange(n) - at) * mm for n, at, mm in zip(labels.shape, index, image.header.get_zooms(), strict=True))
        )
        return x**2 + y**2 + z**2 <= radius_mm**2

    change(labels, within)
    nib.save(nib.Nifti1Image(labels, image.affine), folder / "segmentation.nii.gz")
