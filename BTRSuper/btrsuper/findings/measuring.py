"""All the measurements of one study, gathered into a Result."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from btrsuper.anatomy.registration import Registration
from btrsuper.findings.evidence import Evidence, not_assessed
from btrsuper.findings.midline.measuring import MidlineSurfaces, find_midlines, measure_midline
from btrsuper.findings.old_composition import composition_features
from btrsuper.findings.old_extent import extent_features, looks_extra_axial
from btrsuper.findings.old_signal import signal_features
from btrsuper.findings.old_withholding import withhold
from btrsuper.findings.ventricles.measuring import VentricleMap, find_ventricles, measure_ventricles
from btrsuper.imaging.volume import Volume
from btrsuper.lesions.placement import place
from btrsuper.lesions.sizing import measure_lesions, total_volumes
from btrsuper.lesions.tumour import find_lesions
from btrsuper.preparation.head import Head
from btrsuper.schema.result import Midline, Patient, Provenance, RegistrationCheck, Result, Ventricles
from btrsuper.schema.terms import T2_WEIGHTED, Detail, Status
from btrsuper.schema.vasari import FEATURES
from btrsuper.segmentation.detail import as_measured

# The atlas finds sides and lobes on T2 and on FLAIR, but on each it invented a shift in one of 12 real studies.
NO_T1 = "no T1 or T1c of the whole head"


@dataclass(frozen=True)
class Measurements:
    """The result, and the maps behind it, which are None where they could not be made."""

    result: Result
    midlines: MidlineSurfaces | None
    ventricles: VentricleMap | None


def measure(
    head: Head, segmentation: Volume, registration: Registration, patient: Patient, provenance: Provenance
) -> Measurements:
    """`segmentation` is in the head frame, on any grid."""
    failure, to_world = registration.failure, head.alignment.head_to_world
    segmentation = as_measured(segmentation, provenance.detail)
    unsure = failure or (NO_T1 if head.reference_sequence in T2_WEIGHTED else None)

    def anatomy() -> tuple[MidlineSurfaces | None, VentricleMap | None]:
        if unsure:
            return None, None
        return find_midlines(registration, segmentation), find_ventricles(head, segmentation, registration)

    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(anatomy)
        tumour = find_lesions(segmentation)
        voxels = place(tumour, registration)
        volumes = total_volumes(segmentation, tumour)
        lesions = measure_lesions(tumour, voxels, volumes, registration)
        evidence = Evidence(head, registration, tumour, voxels, volumes, lesions, None)
        features = composition_features(evidence) | signal_features(evidence) if lesions else {}
    midlines, ventricle_map = found.result()

    midline = Midline(status=Status.NOT_ASSESSED, reason=unsure)
    ventricles = Ventricles(status=Status.NOT_ASSESSED, reason=unsure)
    if midlines:
        midline = measure_midline(midlines, to_world)
        ventricles = measure_ventricles(
            ventricle_map, None if provenance.detail is Detail.NONE else voxels, head, midline
        )

    extra_axial = None
    if lesions:
        features |= extent_features(replace(evidence, ventricles=ventricle_map))
        extra_axial = None if failure else looks_extra_axial(evidence)
    unmeasured = {True: not_assessed("left to the reader"), False: not_assessed("no lesion was segmented")}

    result = Result(
        patient=patient,
        provenance=provenance,
        registration=RegistrationCheck(
            status=Status.NOT_ASSESSED if failure else Status.MEASURED,
            reason=failure,
            correlation=registration.correlation,
            min_jacobian=registration.min_jacobian,
            head_to_world=to_world.round(6).tolist(),
        ),
        volumes_ml=volumes,
        lesions=lesions,
        looks_extra_axial=extra_axial,
        midline=midline,
        ventricles=ventricles,
        vasari={key: features.get(key, unmeasured[entry.left_to_reader]) for key, entry in FEATURES.items()},
    )
    return Measurements(withhold(result), midlines, ventricle_map)
