"""VASARI features of where the tumour lies and what it reaches. They rest on the registration."""

import numpy as np

from btrsuper.anatomy.structures import CALLOSUM, CORTEX, VENTRICLES, WHITE_MATTER, Structure
from btrsuper.findings.evidence import Evidence, not_assessed
from btrsuper.findings.ventricles.measuring import UNSEEN
from btrsuper.imaging.resampling import resample, shrink
from btrsuper.imaging.shapes import VOXEL_ML, distances_mm, largest_piece, surface, volume_ml
from btrsuper.lesions.placement import Voxels
from btrsuper.lesions.sizing import LEAST_DEEP_ML, SMALL_LESION_SHARE, diameters_on
from btrsuper.schema.result import Feature
from btrsuper.schema.terms import Eloquence, Location, Side, Tissue
from btrsuper.schema.vasari import BOTH_SIDES, NO, NONE, NOT_APPLICABLE, YES

# A smaller overlap with a structure is none; a larger one is in doubt until it is enough to call it involved.
TOUCHING_ML = 0.1
CONTACT_MM, CONTACT_MM2 = 2.1, 20  # core this near the ventricle's fluid, over this area, is on the ependyma
# The midline inside a tumour is interpolated. Past it by the first depth a crossing is in doubt, by the second sure.
CROSSING_MM, CROSSING_ML = (2.0, 5.0), 0.2
GLIOMATOSIS_ML, GLIOMATOSIS_CORE_SHARE = 130, 0.1  # of one hemisphere's white matter (over half), with little core
EXTRA_AXIAL_ENHANCING, EXTRA_AXIAL_CONTACT = 0.85, 0.2  # shares of the core, and of its surface that lies on dura

_MARGINAL = "the overlap is within the atlas's uncertainty"
_DEEP_WHITE = (Structure.INTERNAL_CAPSULE, *CALLOSUM, Structure.BRAINSTEM)
# Brain can only cross the midline through these; elsewhere it is pushed across, under the falx.
_BRIDGES = (
    *CALLOSUM,
    *VENTRICLES,
    Structure.SEPTUM_PELLUCIDUM,
    Structure.THALAMUS,
    Structure.HYPOTHALAMIC_REGION,
    Structure.BRAINSTEM,
    Structure.CEREBELLUM,
)
EXTENT_FEATURES = ("F1", "F2", "F3", "F9", "F15", "F19", "F20", "F21", "F22", "F23", "F29", "F30")


def extent_features(evidence: Evidence) -> dict[str, Feature]:
    if failure := evidence.registration.failure:
        return dict.fromkeys(EXTENT_FEATURES, not_assessed(failure))
    lesion, foci, voxels = evidence.lesions[0], evidence.foci, evidence.voxels
    dominant, cores = foci[foci.focus == 1], foci[foci.in_core]
    lesions = voxels[voxels.lesion > 0]
    assert lesion.location is not None and lesion.side is not None
    located = dominant.location == list(Location).index(lesion.location) + 1
    side = lesion.side.value if lesion.side in (Side.LEFT, Side.RIGHT) else BOTH_SIDES
    # Contact is the core's. A dominant lesion that has none may be tumour throughout, but the mask does not say so.
    doubt = None if dominant.in_core.all() else "no core was segmented, so the whole abnormality stands in for it"
    reaching = dominant if doubt else dominant[dominant.in_core]
    return {
        "F1": evidence.feature(
            lesion.location.value, dominant.head_mm[located], share_of_core_percent=100 * located.mean()
        ),
        "F2": evidence.feature(side, on_right_percent=100 * float(np.mean(dominant.rightward_mm > 0))),
        "F3": _eloquent(evidence, reaching, doubt),
        "F9": _focality(evidence),
        "F15": _crossing(evidence, lesions, lesions.abnormality, lesions.label == Tissue.EDEMA),
        "F19": _ependymal(evidence, reaching, doubt),
        "F20": _overlap(evidence, reaching, (*CORTEX, Structure.HIPPOCAMPUS), doubt),
        "F21": _overlap(evidence, reaching, _DEEP_WHITE, doubt),
        "F22": _crossing(evidence, cores, cores.focus, (cores.label == Tissue.NECROSIS) & ~cores.necrotic),
        "F23": _crossing(evidence, cores, cores.focus, cores.label == Tissue.ENHANCING),
        **_diameters(evidence),
    }


def looks_extra_axial(evidence: Evidence) -> bool:
    """A solidly enhancing dominant mass with a broad base on the brain's surface, the falx or the tentorium."""
    tumour, volumes = evidence.tumour, evidence.lesions[0].volumes_ml
    if not volumes.enhancing or volumes.enhancing <= EXTRA_AXIAL_ENHANCING * (volumes.core or 0):
        return False
    edge = surface(tumour.foci == 1)
    at_surface = resample(shrink(evidence.head.brain, 2.0, 2.5), tumour.grid).array[edge] < 0.85
    folds = np.isin(evidence.voxels.structure[edge[tumour.labels > 0]], [Structure.FALX, Structure.TENTORIUM])
    return bool(np.mean(at_surface | folds) >= EXTRA_AXIAL_CONTACT)


def _sure_ml(voxels: Voxels) -> float:
    return min(LEAST_DEEP_ML, SMALL_LESION_SHARE * len(voxels) * VOXEL_ML)


def _overlap(evidence: Evidence, core: Voxels, structures: tuple[Structure, ...], doubt: str | None) -> Feature:
    rows = np.isin(core.structure, structures)
    overlap_ml = volume_ml(rows)
    involved = overlap_ml >= _sure_ml(core)
    if overlap_ml >= min(TOUCHING_ML, _sure_ml(core)) and volume_ml(rows & core.well_inside) < _sure_ml(core):
        doubt = _MARGINAL
    return evidence.feature(YES if involved else NO, core.head_mm[rows], doubt, overlap_ml=overlap_ml)


def _eloquent(evidence: Evidence, core: Voxels, doubt: str | None) -> Feature:
    """Speech is taken to be on the left."""
    areas = {}
    for number, area in enumerate(Eloquence, start=1):
        speech = area in (Eloquence.SPEECH_MOTOR, Eloquence.SPEECH_RECEPTIVE)
        areas[area.value] = (core.eloquence == number) & ((core.rightward_mm < 0) | (not speech))
    involved = [name for name, rows in areas.items() if volume_ml(rows) >= _sure_ml(core)]
    if sure := [name for name in involved if volume_ml(areas[name] & core.well_inside) >= _sure_ml(core)]:
        involved = sure
    elif involved:
        doubt = _MARGINAL
    shown_by = core.head_mm[max(areas.values(), key=np.count_nonzero)]
    overlaps = {f"{name.replace(' ', '_')}_ml": volume_ml(rows) for name, rows in areas.items()}
    return evidence.feature(involved or [NONE], shown_by, doubt, **overlaps)


def _ependymal(evidence: Evidence, core: Voxels, doubt: str | None) -> Feature:
    ventricles = evidence.ventricles
    if ventricles is None:
        return not_assessed(UNSEEN)
    wall = ventricles.grid.to_mm(np.argwhere(surface(ventricles.found > 0)))
    touching = wall[np.isfinite(distances_mm(wall, evidence.points_of(surface(evidence.tumour.foci == 1)), CONTACT_MM))]
    expected = np.isin(core.structure, VENTRICLES)
    seen = len(touching) >= CONTACT_MM2
    if not seen and (len(touching) or volume_ml(expected) >= TOUCHING_ML):
        doubt = "the core lies where the ventricle should be, but little or no fluid is seen against it"
    value = YES if seen or volume_ml(expected) >= TOUCHING_ML else NO
    shown_by = touching if len(touching) else core.head_mm[expected]
    return evidence.feature(value, shown_by, doubt, contact_mm2=len(touching), overlap_ml=volume_ml(expected))


def _crossing(evidence: Evidence, voxels: Voxels, units: np.ndarray, tissue: np.ndarray) -> Feature:
    """Whether a tissue lies beyond the patient's midline, seen from the side that holds most of its own unit."""
    if not tissue.any():
        return evidence.feature(NOT_APPLICABLE, beyond_midline_ml=0)
    home = np.where(np.bincount(units, np.sign(voxels.rightward_mm)) > 0, 1, -1)
    beyond_mm = np.where(tissue, -home[units] * voxels.rightward_mm, -np.inf)
    on_bridge = (np.abs(voxels.rightward_mm) <= 1) & np.isin(voxels.structure, _BRIDGES)
    bridged = (np.bincount(units, on_bridge) > 0)[units]
    perhaps, surely = beyond_mm > CROSSING_MM[0], (beyond_mm > CROSSING_MM[1]) & bridged
    crosses, doubt = volume_ml(surely) >= CROSSING_ML, None
    if not crosses and volume_ml(perhaps) >= CROSSING_ML / 2:
        crosses = volume_ml(perhaps & bridged) >= CROSSING_ML
        doubt = "it may push the midline ahead of it rather than cross it"
    shown_by = voxels.head_mm[beyond_mm >= min(beyond_mm.max() - 1, CROSSING_MM[0])]
    return evidence.feature(
        YES if crosses else NO,
        shown_by,
        doubt,
        beyond_midline_ml=volume_ml(perhaps),
        furthest_beyond_mm=beyond_mm.max(),
    )


def _focality(evidence: Evidence) -> Feature:
    lesions, foci, voxels = evidence.lesions, evidence.foci, evidence.voxels
    own = voxels[voxels.lesion == 1]
    white = np.isin(own.structure, WHITE_MATTER)
    widest_ml = max(volume_ml(white & (own.rightward_mm > 0)), volume_ml(white & (own.rightward_mm < 0)))
    if widest_ml >= GLIOMATOSIS_ML and own.in_core.mean() < GLIOMATOSIS_CORE_SHARE and not evidence.volumes.enhancing:
        doubt = "judged from extent alone"
        return evidence.feature("gliomatosis", None, doubt, lesions=len(lesions), white_matter_ml=widest_ml)
    abnormality = np.zeros(len(lesions) + 1, int)
    abnormality[foci.focus] = foci.abnormality
    reached = [(lesions[0].location, lesions[0].side), *((lobe.name, lobe.side) for lobe in lesions[0].lobes)]
    apart = [
        number
        for number, lesion in enumerate(lesions, start=1)
        if abnormality[number] != abnormality[1]
        and not any(name == lesion.location and side in (lesion.side, Side.BILATERAL) for name, side in reached)
    ]
    value = "multicentric" if apart else "multifocal" if len(lesions) > 1 else "focal"
    shown_by = foci.head_mm[foci.focus == (apart[0] if apart else 2)]
    return evidence.feature(value, shown_by, lesions=len(lesions))


def _diameters(evidence: Evidence) -> dict[str, Feature]:
    """Of the abnormality around the dominant lesion, on the axial slice where it is largest."""
    tumour = evidence.tumour
    whole = tumour.abnormalities == tumour.abnormalities[tumour.foci == 1][0]
    sections = {int(k): whole[..., k] for k in np.flatnonzero(whole.any(axis=(0, 1)))}
    sections = {k: largest_piece(section, section) for k, section in sections.items()}
    largest = max(sections, key=lambda k: np.count_nonzero(sections[k]))
    pair = diameters_on(sections[largest], largest, tumour.grid.moved(evidence.head.alignment.head_to_world))
    lines = {"F29": (pair.longest_mm, pair.longest_ends), "F30": (pair.perpendicular_mm, pair.perpendicular_ends)}
    area = {"area_mm2": float(sections[largest].sum())}
    return {
        key: Feature(value=length_mm, measurements=area, point=np.mean(ends, axis=0).tolist())
        for key, (length_mm, ends) in lines.items()
    }
