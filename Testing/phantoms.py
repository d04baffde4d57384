"""Masks of known shape, measured in a healthy head whose registration is known: the template itself."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np

from btrsuper.anatomy.registration import Registration
from btrsuper.findings.measuring import measure
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.alignment import Alignment
from btrsuper.preparation.head import Head
from btrsuper.schema.result import Patient, Provenance
from btrsuper.schema.terms import Sequence
from btrsuper.simulation.simulator import Mass, paint, simulate

RING = Mass((30, 30, 24), (12, 18, 9), rim_mm=5, edema_mm=6)  # right frontal; 24 TV x 36 AP x 18 CC


@cache
def healthy():
    images, _ = simulate([])
    images = {name: image.with_array(image.array.astype(np.float32)) for name, image in images.items()}
    alignment = Alignment(np.eye(4), np.eye(4), np.array([-80, -112, -80]), np.array([80, 80, 88]), 10.0)
    head = Head(images, images[Sequence.T1].with_array(images[Sequence.T1].array > 0), Sequence.T1, alignment)
    grid = alignment.grid(8.0)
    return head, Registration(alignment, Volume(np.zeros((3, *grid.shape), np.float32), grid.affine), 1.0, 1.0)


@cache
def bowed(shift_mm):
    """The healthy head with a known shift at the septum; positive is rightward."""
    images, _ = simulate([], shift_mm)
    images = {name: image.with_array(image.array.astype(np.float32)) for name, image in images.items()}
    return replace(healthy()[0], images=images, brain=images[Sequence.T1].with_array(images[Sequence.T1].array > 0))


def mirrored(head):
    flip = np.diag([-1.0, 1, 1, 1])
    return replace(
        head, images={name: image.moved(flip) for name, image in head.images.items()}, brain=head.brain.moved(flip)
    )


def mask_of(*masses):
    return paint(masses, healthy()[0].brain)


def measured(mask, head=None, registration=None, **stated):
    head = head or healthy()[0]
    series = {name: f"{name}.nii" for name in head.images}
    provenance = Provenance(version="0", study="phantom", series=series, segmentation="mask", segmentation_file="m.nii")
    provenance = provenance.model_copy(update=stated)
    mask = Segmentation(mask.array, mask.affine, provenance.scheme)
    return measure(head, mask, registration or healthy()[1], Patient(), provenance).result


@cache
def result_of(*masses):
    return measured(mask_of(*masses))


def values(result, *keys):
    return [result.vasari[key].value for key in keys]


def metastases(count):
    """Small ring lesions in the white matter of both hemispheres, each a little smaller than the last."""
    sites = [(x, y, z) for z in (34, 12) for y in (30, 5, -20, -45, -70) for x in (-30, 30)]
    return tuple(Mass(site, (8 - index / 5,) * 3, rim_mm=2, edema_mm=1) for index, site in enumerate(sites[:count]))


def rewritten(source, target, change):
    """Save a copy of a NIfTI file after `change(array, affine)`, which returns both."""
    image = nib.load(source)
    array, affine = change(np.asarray(image.dataobj), image.affine.copy())
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(np.ascontiguousarray(array), affine), target)
    return target
