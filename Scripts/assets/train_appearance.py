"""Train the network that tells T1, T1c, T2 and FLAIR apart, and count its verdicts on other studies.

    python Scripts/assets/train_appearance.py --train train hospital/train --test validation hospital/validation

Each folder holds studies whose files are named for their sequences. Without --train the bundled weights are tested.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from btrsuper.errors import InputError
from btrsuper.formats.study import find_sequences, read_study
from btrsuper.imaging.volume import Volume
from btrsuper.preparation.appearance import BRIGHTEST, WEIGHTS, AppearanceNetwork, axial_slices, odds_from
from btrsuper.preparation.head import prepare_head
from btrsuper.preparation.identification import SURE
from btrsuper.schema.terms import T1_WEIGHTED, Sequence

POSES, MOST_TURN_DEGREES = 4, (20, 8, 12)
STEPS, SCANS_A_STEP, SLICES_A_SCAN = 8000, 10, 4

Scans = list[tuple[Sequence, Tensor]]


def sliced(brain: Volume) -> dict[str, Tensor]:
    """The slices as they are judged, and others from heads that lie differently, to learn from."""
    random, posed = np.random.default_rng(0), []
    for _ in range(POSES):
        pose = np.eye(4)
        turn = Rotation.from_rotvec(random.uniform(-1, 1, 3) * MOST_TURN_DEGREES, degrees=True)
        pose[:3] = np.column_stack([turn.as_matrix() * random.uniform(0.9, 1.1), random.uniform(-5, 5, 3)])
        posed.append(axial_slices(brain, pose))
    return {"upright": axial_slices(brain).half().contiguous(), "posed": torch.cat(posed).half().contiguous()}


def scans_in(roots: list[Path], cache: Path, kind: str) -> Scans:
    scans = []
    for study in sorted(path for root in roots for path in root.iterdir() if path.is_dir()):
        if not (kept := cache / f"{study.name}.safetensors").exists():
            try:
                images = prepare_head(read_study(find_sequences(study))).images
            except InputError as error:
                print(f"Left out: {error}")
                continue
            save_file({f"{name} {key}": one for name in images for key, one in sliced(images[name]).items()}, kept)
        stored = load_file(kept)
        scans += [(name, stored[f"{name} {kind}"]) for name in Sequence if f"{name} {kind}" in stored]
    return scans


def varied(slices: Tensor) -> Tensor:
    """One scan's slices as another scanner, coil and skull stripping might have left them."""
    images, (blur, rind, gamma, noise, flip) = slices[:, None].float(), torch.rand(5).tolist()
    inside = (images > 0).float()
    if blur < 0.3:
        images = functional.avg_pool2d(images, 2, 1, 1)[..., 1:, 1:]
    if rind < 0.25:
        inside = (functional.avg_pool2d(inside, 3, 1, 1) > 0.99).float()
    shading = functional.interpolate(0.12 * torch.randn(1, 1, 3, 3), images.shape[2:], mode="bilinear").exp()
    images = (images * shading) ** (0.65 + 0.8 * gamma) + 0.06 * noise**2 * torch.randn_like(images)
    images = (images * inside).clamp(0, BRIGHTEST)[:, 0]
    return images.flip(1) if flip < 0.5 else images


def train(scans: Scans) -> AppearanceNetwork:
    """A scan is judged by the mean of its slices, and each slice by itself too, as most show no tumour."""
    torch.manual_seed(0)
    network = AppearanceNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=STEPS, pct_start=0.1)
    chances = torch.tensor([2.0 if name in T1_WEIGHTED else 1.0 for name, _ in scans])  # the harder pair
    for _ in range(STEPS):
        drawn = [scans[index] for index in torch.multinomial(chances, SCANS_A_STEP).tolist()]
        slices = torch.cat([varied(own[torch.randint(len(own), (SLICES_A_SCAN,))]) for _, own in drawn])
        truth = torch.tensor([list(Sequence).index(name) for name, _ in drawn])
        scores = network(slices)
        loss = functional.cross_entropy(scores, truth.repeat_interleave(SLICES_A_SCAN))
        loss = loss + functional.cross_entropy(scores.unflatten(0, (-1, SLICES_A_SCAN)).mean(dim=1), truth)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", type=Path, nargs="+", default=[])
    parser.add_argument("--test", type=Path, nargs="+", default=[])
    parser.add_argument("--cache", type=Path, default=Path("appearance-slices"), help="keeps each study's slices")
    options = parser.parse_args()
    options.cache.mkdir(exist_ok=True)
    if options.train:
        save_file(train(scans_in(options.train, options.cache, "posed")).state_dict(), WEIGHTS)
    network = AppearanceNetwork().eval()
    network.load_state_dict(load_file(WEIGHTS))
    verdicts: Counter[tuple[str, str, str]] = Counter()
    for name, slices in scans_in(options.test, options.cache, "upright"):
        seen, share = max(odds_from(slices.float(), network).items(), key=lambda pair: pair[1])
        verdicts[name.title_case, "surely" if share >= SURE else "perhaps", seen.title_case] += 1
    for (named, how, seen_as), count in sorted(verdicts.items()):
        print(f"{count:4} named {named} are {how} {seen_as}")


if __name__ == "__main__":
    main()
