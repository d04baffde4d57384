"""Each lesion's volumes, size, diameters, side and the structures that it involves."""

import math

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.registration import Registration
from btrsuper.anatomy.structures import CALLOSUM, CORTEX, WHITE_MATTER, Structure
from btrsuper.imaging.shapes import (
    VOXEL_ML,
    ball_radius_mm,
    largest_piece,
    most_central,
    perpendicular_diameters,
    volume_ml,
)
from btrsuper.imaging.volume import Grid, Volume, transform
from btrsuper.lesions.placement import Voxels
from btrsuper.lesions.tumour import Tumour
from btrsuper.schema.labels import LabelScheme, Region
from btrsuper.schema.lesion import Diameters, Involvement, Lesion, Size, Volumes
from btrsuper.schema.terms import LOBES, Location, Side, Status, Tissue
from btrsuper.schema.vasari import is_present

BOTH_SIDES_SHARE = 0.3  # of the core on the lesser side, from which a lesion has no one side
MIDLINE_WIDTH_MM = 30  # such a lesion is "midline" up to this width, and "bilateral" beyond it
EPICENTRE_SPREAD = 0.4  # the epicentre's votes fall off over this share of the core's radius
# The atlas is uncertain by a few millimetres beside a tumour, so a structure is involved only from this volume, or
# from this share of a small lesion.
LEAST_LOBE_ML, LEAST_LOBE_SHARE = 3.0, 0.1
LEAST_DEEP_ML, SMALL_LESION_SHARE = 0.5, 0.2

_LOBAR = (*CORTEX, *WHITE_MATTER, Structure.HIPPOCAMPUS, Structure.AMYGDALA)
_DEEP = {
    "basal ganglia": (Structure.CAUDATE_NUCLEUS, Structure.LENTIFORM_NUCLEUS),
    "internal capsule": (Structure.INTERNAL_CAPSULE,),
    "thalamus": (Structure.THALAMUS,),
    "hippocampus": (Structure.HIPPOCAMPUS,),
    "corpus callosum": CALLOSUM,
    "brainstem": (Structure.BRAINSTEM,),
    "cerebellum": (Structure.CEREBELLUM,),
}


def total_volumes(segmentation: Volume, tumour: Tumour) -> Volumes:
    """Counted on the segmentation's own voxels."""
    counts = np.bincount(segmentation.array[segmentation.array > 0], minlength=len(Tissue))
    enclosed = tumour.necrosis.sum() / max(np.count_nonzero(tumour.labels == Tissue.NECROSIS), 1)
    return _volumes(counts * segmentation.grid.voxel_ml, enclosed)


def as_far_as_known(volumes: Volumes, scheme: LabelScheme) -> Volumes:
    """What a segmentation does not tell apart is taken out, so that it cannot read as absent."""
    if not scheme.knows(Region.CORE):
        return Volumes(whole=volumes.whole if scheme.knows(Region.WHOLE) else None)
    return volumes if scheme.knows(Region.EDEMA) else volumes.model_copy(update={"whole": None, "edema": None})


def measure_lesions(
    tumour: Tumour, voxels: Voxels, totals: Volumes, registration: Registration, scheme: LabelScheme
) -> list[Lesion]:
    """Each one's id is its number in `tumour`."""
    to_world, failure = registration.alignment.head_to_world, registration.failure
    # Lesions share out the totals, so that one lesion's volumes are exactly those of the segmentation.
    totals_ml = np.zeros(len(Tissue))
    totals_ml[[Tissue.NECROSIS, Tissue.EDEMA, Tissue.ENHANCING]] = totals.necrosis, totals.edema, totals.enhancing
    ml_per_voxel = totals_ml / np.bincount(voxels.label, minlength=len(Tissue)).clip(min=1)
    hosts = _hosts(voxels) if scheme.knows(Region.EDEMA) else {}
    lesions = []
    for number, box in enumerate(ndimage.find_objects(tumour.foci), start=1):
        own = voxels[voxels.lesion == number]
        focus = own[own.focus == number]
        counts = np.bincount(own.label, minlength=len(Tissue))
        volumes = _volumes(counts * ml_per_voxel, own.necrotic.sum() / max(counts[Tissue.NECROSIS], 1))
        satellites = len(np.unique(own.satellite[own.satellite > 0])) + list(hosts.values()).count(number)
        lesion = Lesion(
            id=number,
            status=Status.NOT_ASSESSED if failure else Status.MEASURED,
            reason=failure,
            volumes_ml=as_far_as_known(volumes, scheme),
            satellites=satellites if scheme.knows(Region.EDEMA) else None,
            satellite_of=hosts.get(number),
            centre=transform(to_world, most_central(focus.head_mm)).tolist(),
        )
        if not failure:
            tv, ap, cc = (side.stop - side.start for side in box)
            location = epicentre(focus)
            placed: dict[str, object] = {
                "side": _side(focus.rightward_mm, midline=tv <= MIDLINE_WIDTH_MM or location is Location.BRAINSTEM),
                "location": location,
                "size_mm": Size(ap=ap, tv=tv, cc=cc),
                "lobes": _lobes(focus),
                "deep_structures": _deep_structures(focus),
            }
            if scheme.knows(Region.ENHANCING):
                inside, rano = tumour.foci[box] == number, None
                if is_present(volumes.enhancing, volumes.focus):
                    enhancing = inside & (tumour.labels[box] == Tissue.ENHANCING)
                    rano = _rano(inside, enhancing, tumour.grid.cropped(box).moved(to_world))
                placed |= {"rano": rano, "rano_measurable": rano is not None and rano.measurable}
            lesion = lesion.model_copy(update=placed)
        lesions.append(lesion)
    return lesions


def _hosts(voxels: Voxels) -> dict[int, int]:
    """For each lesion that enhances within the abnormal signal of a greater one, that one's number."""
    foci = voxels[voxels.focus > 0]
    core_ml = np.bincount(foci.focus) * VOXEL_ML
    enhancing_ml = np.bincount(foci.focus, foci.label == Tissue.ENHANCING) * VOXEL_ML
    numbers, rows = np.unique(foci.focus, return_index=True)
    greatest: dict[int, int] = {}
    hosts = {}
    for number, abnormality in zip(numbers.tolist(), foci.abnormality[rows].tolist(), strict=True):
        host = greatest.setdefault(abnormality, number)
        if host != number and is_present(enhancing_ml[number], core_ml[number]):
            hosts[number] = host
    return hosts


def epicentre(focus: Voxels) -> Location:
    """A vote of the core's voxels that favours those near its centre."""
    squared_mm = np.square(focus.head_mm - focus.head_mm.mean(axis=0)).sum(axis=1)
    radius_mm = ball_radius_mm(len(focus))
    votes = np.exp((squared_mm.min() - squared_mm) / (2 * (EPICENTRE_SPREAD * radius_mm) ** 2))
    return list(Location)[np.bincount(focus.location, votes).argmax() - 1]


def diameters_on(section: np.ndarray, slice_index: int, world_grid: Grid) -> Diameters:
    ends = perpendicular_diameters(section)
    longest, perpendicular = world_grid.to_mm(np.pad(ends, [(0, 0), (0, 0), (0, 1)], constant_values=slice_index))
    return Diameters(
        longest_mm=math.dist(*longest),
        perpendicular_mm=math.dist(*perpendicular),
        longest_ends=longest.tolist(),
        perpendicular_ends=perpendicular.tolist(),
    )


def _volumes(label_ml: np.ndarray, enclosed_share: float) -> Volumes:
    unenhanced, edema, enhancing = label_ml[[Tissue.NECROSIS, Tissue.EDEMA, Tissue.ENHANCING]]
    return Volumes(
        whole=unenhanced + edema + enhancing,
        core=unenhanced + enhancing,
        enhancing=enhancing,
        necrosis=unenhanced,
        edema=edema,
        enclosed_necrosis=unenhanced * enclosed_share,
        non_enhancing=unenhanced * (1 - enclosed_share),
    )


def _rano(core: np.ndarray, enhancing: np.ndarray, world_grid: Grid) -> Diameters | None:
    """On the axial slice where the product of the enhancing tumour's two diameters is greatest."""
    measured = [
        diameters_on(largest_piece(core[..., k], enhancing[..., k]) & enhancing[..., k], int(k), world_grid)
        for k in np.flatnonzero(enhancing.any(axis=(0, 1)))
    ]
    return max(measured, key=lambda pair: pair.longest_mm * pair.perpendicular_mm, default=None)


def _side(rightward_mm: np.ndarray, midline: bool = False) -> Side:
    right = np.mean(rightward_mm > 0)
    if min(right, 1 - right) >= BOTH_SIDES_SHARE:
        return Side.MIDLINE if midline else Side.BILATERAL
    return Side.RIGHT if right > 0.5 else Side.LEFT


def _lobes(focus: Voxels) -> list[Involvement]:
    lobar = np.isin(focus.structure, _LOBAR)
    parts = {lobe.value: lobar & (focus.location == list(Location).index(lobe) + 1) for lobe in LOBES}
    return _involved(focus, parts, max(LEAST_LOBE_ML, LEAST_LOBE_SHARE * len(focus) * VOXEL_ML))


def _deep_structures(focus: Voxels) -> list[Involvement]:
    parts = {name: focus.well_inside & np.isin(focus.structure, members) for name, members in _DEEP.items()}
    return _involved(focus, parts, LEAST_DEEP_ML)


def _involved(focus: Voxels, parts: dict[str, np.ndarray], least_ml: float) -> list[Involvement]:
    least_ml = min(least_ml, SMALL_LESION_SHARE * len(focus) * VOXEL_ML)
    found = [
        Involvement(name=name, side=_side(focus.rightward_mm[rows]), volume_ml=volume_ml(rows))
        for name, rows in parts.items()
        if volume_ml(rows) >= least_ml
    ]
    return sorted(found, key=lambda part: -(part.volume_ml or 0))
