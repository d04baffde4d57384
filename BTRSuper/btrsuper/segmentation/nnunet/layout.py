"""Where a model folder keeps its files."""

from pathlib import Path

from btrsuper.errors import Code, InputError

PLANS, DATA_SET = "plans.json", "dataset.json"
CHECKPOINTS = ("checkpoint_final.pth", "checkpoint_best.pth")


def find_checkpoints(path: Path) -> tuple[Path, ...]:
    """Those of a model folder's numbered folds, or else of fold_all; or the one that `path` is or holds."""
    if path.is_file():
        return (path,)
    nearest = next(filter(None, (sorted(path.glob("*/" * depth + PLANS)) for depth in range(3))), [])
    models = [file.parent for file in nearest]  # as unpacked, a model lies a folder or two down
    if len(models) > 1:
        raise InputError(
            f"{path} holds {len(models)} models ({', '.join(one.name for one in models)})", "give one", Code.BAD_WEIGHTS
        )
    path = models[0] if models else path
    folds = sorted(path.glob("fold_[0-9]*")) or list(path.glob("fold_all")) or [path]
    found = (next((fold / name for name in CHECKPOINTS if (fold / name).is_file()), None) for fold in folds)
    if checkpoints := tuple(filter(None, found)):
        return checkpoints
    raise InputError(f"{path} has no fold with a {CHECKPOINTS[0]}", "give an nnU-Net v2 model folder", Code.BAD_WEIGHTS)
