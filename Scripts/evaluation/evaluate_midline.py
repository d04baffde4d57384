"""Error of the midline shift on real brains that have been given a known one.

Each brain's tumour-free hemisphere is mirrored about its own midline, which leaves a real brain with no shift at all,
and is then bowed by 0 to 15 mm, turned, and given noise of its own, so that nothing about it is exactly symmetric.
With --whole the brain is bowed as it is, tumour and all, and the change at the peak of the bow is compared.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from btrsuper.anatomy.atlas import Layer, layer
from btrsuper.anatomy.registration import Registration
from btrsuper.anatomy.structures import Structure
from btrsuper.findings.midline.measuring import MidlineSurfaces, measure_midline
from btrsuper.formats.reading import ImageFile
from btrsuper.formats.study import Study, find_sequences, read_study
from btrsuper.imaging.resampling import coordinates, resample, resample_labels, sample_at
from btrsuper.imaging.segmentation import Segmentation
from btrsuper.imaging.volume import Volume, transform
from btrsuper.preparation.head import Head
from btrsuper.schema.labels import LabelScheme
from btrsuper.schema.terms import Direction, Sequence
from btrsuper.simulation.simulator import bow
from btrsuper.training.examples import find_examples
from btrsuper.workflow.examination import Examination

SHIFTS_MM = (0, 3, 6, 9, 12, 15)
LEAST_HEALTHY_SHARE = 0.98  # of the tumour on one side, for the other to be mirrored
MOST_OWN_SHIFT_MM = 3.5


def midlines_of(t1: Volume, mask: Volume) -> tuple[Head, Registration, MidlineSurfaces]:
    labels = Segmentation(mask.array, mask.affine, LabelScheme())
    examination = Examination(Study({Sequence.T1: ImageFile(Path("t1"), t1, t1.grid)}), device="cpu")
    examination = examination.with_mask(labels, Path("mask"))
    if not (midlines := examination.measurements.midlines):
        raise SystemExit(examination.registration.failure)
    return examination.head, examination.registration, midlines


def mirrored(t1: Volume, surfaces: MidlineSurfaces, side: float) -> Volume:
    """One hemisphere, moved so that its midline is the plane x = 0, on both sides of that plane."""
    points = coordinates(t1.grid).numpy()
    points[..., 0] = side * np.abs(points[..., 0]) + ndimage.gaussian_filter(surfaces.patient_x_mm, 3)
    return t1.with_array(sample_at(t1, points))


def signed_at(surfaces: MidlineSurfaces, head_mm: np.ndarray) -> float:
    return float(ndimage.map_coordinates(surfaces.shift_mm, surfaces.grid.to_index(head_mm)[1:, None], order=1)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("root", type=Path, help="folder of study folders, each with a T1 and a mask")
    parser.add_argument("--whole", action="store_true")
    options = parser.parse_args()

    rng, errors = np.random.default_rng(0), []
    septum = layer(Layer.STRUCTURES)
    septum_mm = septum.with_array(septum.array == Structure.SEPTUM_PELLUCIDUM).points_mm().mean(axis=0)
    for path in [example.mask for example in find_examples([options.root]) if example.mask]:
        study = read_study({Sequence.T1: find_sequences(path.parent)[Sequence.T1]}, path)
        assert study.mask is not None
        head, registration, before = midlines_of(study.reference.volume, study.mask)
        grid = head.alignment.grid(1.0)
        t1 = resample(head.images[Sequence.T1], grid)
        mask = resample_labels(study.mask.moved(head.alignment.world_to_head), grid)
        on_right = np.mean(mask.points_mm()[:, 0] > 0)
        own_mm = measure_midline(before, np.eye(4)).shift_mm
        if own_mm is None or own_mm > MOST_OWN_SHIFT_MM or max(on_right, 1 - on_right) < LEAST_HEALTHY_SHARE:
            continue
        plane = coordinates(grid).numpy()[grid.shape[0] // 2].reshape(-1, 3)
        centre = plane[np.argmin(np.square(registration.to_template(plane) - septum_mm)[:, 1:].sum(axis=1))]
        if not options.whole:
            t1, mask = mirrored(t1, before, -1 if on_right > 0.5 else 1), mask.with_array(0 * mask.array)

        row = []
        for size_mm in SHIFTS_MM:
            true_mm, peak = size_mm * rng.choice([-1, 1]), (centre[1], centre[2])
            turn = np.eye(4)
            turn[:3, :3] = Rotation.from_rotvec(rng.uniform(-10, 10, 3), degrees=True).as_matrix()
            sources = bow(t1, true_mm, peak)
            image = sample_at(t1, sources)
            brain = image > 0.1 * np.median(image[image > 0])
            noisy = (image + 0.02 * np.median(image[brain]) * rng.standard_normal(image.shape)).clip(min=1e-3) * brain
            core = mask.with_array(np.isin(mask.array, (1, 3)))
            bowed_core = core.with_array((sample_at(core, sources) > 0.5).astype(np.uint8))
            again, _, after = midlines_of(t1.with_array(noisy).moved(turn), bowed_core.moved(turn))
            if options.whole:
                at = transform(again.alignment.world_to_head @ turn, [true_mm, *peak])
                found_mm = signed_at(after, at) - signed_at(before, centre)
            else:
                midline = measure_midline(after, np.eye(4))
                assert midline.shift_mm is not None
                found_mm = midline.shift_mm * (-1 if midline.direction is Direction.LEFTWARD else 1)
            row.append(abs(found_mm - true_mm))
        errors.append(row)
        print(f"{path.parent.name:24}", *(f"{error:5.1f}" for error in row), flush=True)
    print(f"{'true shift (mm)':24}", *(f"{size:5}" for size in SHIFTS_MM))
    print(f"{'mean error (mm)':24}", *(f"{error:5.2f}" for error in np.mean(errors, axis=0)))
    print(f"{len(errors)} brains: mean error {np.mean(errors):.2f} mm, largest {np.max(errors):.1f} mm")


if __name__ == "__main__":
    main()
