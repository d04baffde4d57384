"""VASARI features read from the dominant lesion's signal. No data validates these rules, so all are estimates."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from btrsuper.anatomy.atlas import Layer, look_up
from btrsuper.anatomy.structures import WHITE_MATTER
from btrsuper.findings.evidence import Evidence, not_assessed
from btrsuper.imaging.resampling import as_tensor, filter_axes, gaussian_filters, resample, sample_at
from btrsuper.imaging.shapes import VOXEL_ML, most_central, surface
from btrsuper.schema.result import Feature
from btrsuper.schema.terms import Scan, Sequence, Tissue
from btrsuper.schema.vasari import NO, NONE, NOT_APPLICABLE, YES

DOUBT = "unvalidated rule on signal"
# Signal is relative to normal white matter on the same sequence.
MARKED_RISE = 0.3  # from T1 to T1c
BRIGHT_BEFORE_CONTRAST = 1.2
CYST_T2, CYST_T1, CYST_T2_VARIATION, CYST_ML = 2.0, 0.52, 0.04, 1.0
DARK_ON_T1 = 0.8
EXPANSIVE_SHARE, INFILTRATIVE_SHARE = 2 / 3, 1 / 3
NEAR_MM, FAR_MM = 1.5, 4.0  # to either side of a margin
SHARP_SHARE = 0.7  # of the fall in signal across a margin that happens within NEAR_MM of it
SHARP_FLAIR_SHARE = 0.55  # the same for FLAIR, on which even a distinct margin is softer
ROUGH_RATIO = 1.35  # surface over that of the same shape smoothed


def signal_features(evidence: Evidence) -> dict[str, Feature]:
    signal = _Signal(evidence)
    t2_like = Sequence.FLAIR if Sequence.FLAIR in evidence.head.images else Sequence.T2
    enhances = signal.enhancing.any()
    rules: dict[str, tuple[Callable[..., Feature], tuple[Sequence, ...]]] = {
        "F4": (signal.enhancement_quality, (Sequence.T1, Sequence.T1C)),
        "F8": (signal.cysts, (Sequence.T1, Sequence.T2)),
        "F10": (signal.t1_flair_ratio, (Sequence.T1,)),
        "F12": (signal.enhancing_margin, (Sequence.T1C,)),
        "F13": (signal.non_enhancing_margin, (t2_like,)),
    }
    # That nothing enhances is the mask's word, whichever sequences come with it.
    features = {} if enhances else {key: evidence.feature(value, enhancing_ml=0) for key, value in _UNENHANCED.items()}
    for key in rules.keys() - features.keys():
        rule, needed = rules[key]
        if missing := [name.title_case for name in needed if name not in signal.white]:
            features[key] = not_assessed(evidence.registration.failure or f"needs {' and '.join(missing)}")
        else:
            features[key] = rule(*needed)
    return features


_UNENHANCED = {"F4": NONE, "F12": NOT_APPLICABLE}


class _Signal:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.tumour, self.images = evidence, evidence.tumour, evidence.head.images
        self.lesion = self.tumour.lesions == 1
        self.enhancing = (self.tumour.foci == 1) & (self.tumour.labels == Tissue.ENHANCING)
        self.white = {} if evidence.registration.failure else self._white_matter_levels()

    def _white_matter_levels(self) -> dict[Scan, float]:
        grid = self.evidence.head.alignment.grid(4.0)
        white = np.isin(look_up(Layer.STRUCTURES, self.evidence.registration.to_template(grid)), WHITE_MATTER)
        points = grid.to_mm(np.argwhere(white))
        points = points[sample_at(self.evidence.tumour.volume, points) == 0]
        samples = {name: sample_at(image, points) for name, image in self.images.items()}
        return {name: float(np.median(values[values > 0])) for name, values in samples.items() if (values > 0).any()}

    def _at(self, name: Sequence, points: np.ndarray) -> np.ndarray:
        return sample_at(self.images[name], points) / self.white[name]

    def enhancement_quality(self, t1: Sequence, t1c: Sequence) -> Feature:
        points = self.evidence.points_of(self.enhancing)
        before, after = self._at(t1, points), self._at(t1c, points)
        if np.median(before) > BRIGHT_BEFORE_CONTRAST:
            return not_assessed("the tumour is already bright on T1, which may have been taken after contrast")
        rise = float(np.median(after / before.clip(min=0.05))) - 1
        brightest = points[after >= np.percentile(after, 90)]
        return self.evidence.feature(
            "marked" if rise >= MARKED_RISE else "mild", brightest, DOUBT, rise_percent=100 * rise
        )

    def cysts(self, t1: Sequence, t2: Sequence) -> Feature:
        """A pocket of unenhanced core that is as even and as bright on T2 as fluid."""
        unenhanced = self.lesion & (self.tumour.labels == Tissue.NECROSIS)
        if not unenhanced.any():
            return self.evidence.feature(NO, None, DOUBT, largest_ml=0)
        core = self.tumour.volume.with_array(unenhanced).tight()
        dark, bright = (resample(self.images[name], core.grid).array / self.white[name] for name in (t1, t2))
        mean, square = _blurred(np.stack([bright, bright**2]), 1.2)
        even = square - mean**2 < (CYST_T2_VARIATION * mean) ** 2
        pockets, _ = ndimage.label(core.array & even & (bright > CYST_T2) & (dark < CYST_T1))
        sizes_ml = np.bincount(pockets[pockets > 0], minlength=1) * VOXEL_ML
        found = sizes_ml.max() >= CYST_ML
        shown_by = core.with_array(pockets == sizes_ml.argmax()).points_mm() if found else None
        return self.evidence.feature(YES if found else NO, shown_by, DOUBT, largest_ml=sizes_ml.max())

    def t1_flair_ratio(self, t1: Sequence) -> Feature:
        """How much of the abnormality, whose outline is FLAIR's, is also abnormal on T1."""
        points = self.evidence.points_of(self.lesion)
        share = np.mean((self._at(t1, points) < DARK_ON_T1) | self.tumour.core[self.lesion])
        value = "expansive" if share >= EXPANSIVE_SHARE else "mixed" if share >= INFILTRATIVE_SHARE else "infiltrative"
        return self.evidence.feature(value, points, DOUBT, abnormal_on_t1_percent=100 * share)

    def enhancing_margin(self, t1c: Sequence) -> Feature:
        sharpness, shown_by, _ = self._margin(self.enhancing | (self.lesion & self.tumour.necrosis), t1c)
        return self.evidence.feature(
            "well" if sharpness >= SHARP_SHARE else "poor", shown_by, DOUBT, sharpness=sharpness
        )

    def non_enhancing_margin(self, t2_like: Sequence) -> Feature:
        if not (self.lesion & ((self.tumour.labels == Tissue.EDEMA) | self.tumour.non_enhancing)).any():
            return self.evidence.feature(NOT_APPLICABLE, volume_ml=0)
        sharpness, shown_by, roughness = self._margin(self.lesion, t2_like)
        value = "smooth" if sharpness >= SHARP_FLAIR_SHARE and roughness < ROUGH_RATIO else "irregular"
        return self.evidence.feature(value, shown_by, DOUBT, sharpness=sharpness, roughness=roughness)

    def _margin(self, mask: np.ndarray, name: Sequence) -> tuple[float, np.ndarray, float]:
        """How abruptly the signal falls across a mask's edge, a point on the edge, and how ragged it is."""
        shape = self.tumour.volume.with_array(mask).tight(margin=4)
        edge, smooth = surface(shape.array), shape.with_array(_blurred(shape.array, 2.0))
        points = shape.with_array(edge).points_mm()
        inward = np.stack(
            [sample_at(smooth, points + step) - sample_at(smooth, points - step) for step in np.eye(3)], 1
        )
        inward /= np.linalg.norm(inward, axis=1, keepdims=True).clip(min=1e-6)
        depths_mm = np.array([FAR_MM, NEAR_MM, -NEAR_MM, -FAR_MM])[:, None, None] - 0.5
        profile = self._at(name, points + depths_mm * inward)
        in_brain = (profile > 0).all(axis=0)
        deep, inner, outer, far = np.median(profile[:, in_brain], axis=1) if in_brain.any() else np.zeros(4)
        sharpness = np.clip((inner - outer) / max(max(deep, inner) - min(far, outer), 1e-3), 0, 1)
        roughness = edge.sum() / max(surface(smooth.array > 0.5).sum(), 1)
        return float(sharpness), most_central(points)[None], float(roughness)


def _blurred(array: np.ndarray, sigma_mm: float) -> np.ndarray:
    return filter_axes(as_tensor(array), gaussian_filters(array.shape[-3:], sigma_mm)).numpy()
