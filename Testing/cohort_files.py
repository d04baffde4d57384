"""Reading a cohort's tables, and correcting a case's mask as a reader would."""

import csv

import nibabel as nib
import numpy as np


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def paint(path, centre_mm, radius_mm):
    """Paint a ball of enhancement into a mask's file. Returns the millilitres that became enhancing."""
    image = nib.load(path)
    labels = np.asarray(image.dataobj).copy()
    centre = nib.affines.apply_affine(np.linalg.inv(image.affine), centre_mm)
    axes, spacing_mm = np.indices(labels.shape, sparse=True), image.header.get_zooms()
    ball = sum(((axis - at) * mm) ** 2 for axis, at, mm in zip(axes, centre, spacing_mm, strict=True)) < radius_mm**2
    added = np.count_nonzero(labels[ball] != 3)
    labels[ball] = 3
    nib.save(nib.Nifti1Image(labels, image.affine, image.header), path)
    return added * np.prod(spacing_mm) / 1000
