"""Other people's models, in the folders that nnU-Net v2 writes."""

from pathlib import Path


def is_nnunet(weights: Path | None) -> bool:
    """A model folder, one of its folds, or a fold's checkpoint."""
    return weights is not None and (weights.is_dir() or weights.suffix == ".pth")
