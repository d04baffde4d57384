"""The terms that VASARI's features share, and when a tissue is too little to count."""

from btrsuper.schema.lesion import Volumes

VASARI_KEYS = tuple(f"F{number}" for number in range(1, 31))
PROPORTIONS = ("none", "<5%", "6-33%", "34-67%", "68-95%", ">95%", "100%")
THICK_MM = 3.0  # F11: an enhancing margin is thick from here
NO, YES, NOT_APPLICABLE, NONE = "no", "yes", "n/a", "none"
BOTH_SIDES = "centre or bilateral"
LEAST_TISSUE_ML = 0.014  # a ball 3 mm across, as for a lesion
LEAST_TISSUE_SHARE = 0.2  # of a core so small that this is less


def is_present(part_ml: float | None, core_ml: float) -> bool:
    """Resampling alone makes and unmakes a few voxels of any label, so no category may rest on them."""
    return bool(part_ml and part_ml >= min(LEAST_TISSUE_ML, LEAST_TISSUE_SHARE * core_ml))


def proportion(percent: float) -> str:
    """Only exactly none is "none" and exactly all "100%"; the gaps close at 5.5, 33.5, 67.5 and 95.5."""
    if percent <= 0 or percent >= 100:
        return NONE if percent <= 0 else "100%"
    return PROPORTIONS[1 + sum(percent >= edge for edge in (5.5, 33.5, 67.5, 95.5))]


def proportion_of(part_ml: float, volumes: Volumes) -> str:
    if not is_present(part_ml, volumes.focus):
        return NONE
    if not is_present(volumes.outlined - part_ml, volumes.focus):
        return "100%"
    return proportion(100 * part_ml / volumes.outlined)
