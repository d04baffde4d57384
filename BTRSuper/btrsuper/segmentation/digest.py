"""Which files decide a segmentation, and their digest. Nothing here imports torch."""

import hashlib
from pathlib import Path

from btrsuper.errors import Code, InputError
from btrsuper.files import DATA
from btrsuper.segmentation.nnunet import is_nnunet
from btrsuper.segmentation.nnunet.layout import DATA_SET, PLANS, find_checkpoints

BUNDLED = DATA / "weights" / "btrsuper.safetensors"
CHUNK_BYTES = 1 << 20


def weight_files(weights: Path) -> list[Path]:
    """Of a model folder, not its logs and predictions, which come and go."""
    if not is_nnunet(weights):
        return [weights]
    checkpoints = find_checkpoints(weights)
    return [*checkpoints, *(checkpoints[0].absolute().parents[1] / name for name in (PLANS, DATA_SET))]


def weights_digest(weights: Path | None) -> str:
    """The SHA-256 of those files, one after the other; of the bundled weights for None."""
    digest = hashlib.sha256()
    for path in weight_files(weights or BUNDLED):
        try:
            with path.open("rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    digest.update(chunk)
        except OSError as error:
            raise InputError(f"{path} cannot be read", "check the path of the weights", Code.BAD_WEIGHTS) from error
    return digest.hexdigest()
