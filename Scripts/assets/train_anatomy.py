"""Train the anatomy network on the studies that anatomy_studies.txt lists.

    python Scripts/assets/train_anatomy.py DATA [-o WEIGHTS]

The labels are the unaided registration's, so the list leaves out the studies in which that goes wrong.
"""

import argparse
from pathlib import Path

from btrsuper.anatomy.network import BUNDLED, save_network
from btrsuper.devices import choose_device
from btrsuper.runtime import tune_process
from btrsuper.training.anatomy.lessons import read_lesson
from btrsuper.training.anatomy.trainer import Trainer

STUDIES = Path(__file__).with_name("anatomy_studies.txt")
STEPS, REPORT_EVERY = 11_000, 250


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that the listed paths lie under")
    parser.add_argument("-o", "--out", type=Path, default=BUNDLED)
    parser.add_argument("--studies", type=Path, default=STUDIES, help="a study folder on each line")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    tune_process()

    device, names = choose_device(options.device), options.studies.read_text(encoding="utf-8").splitlines()
    lessons = [lesson for name in names if (lesson := read_lesson(options.data / name, device))]
    print(f"{len(lessons)} of {len(names)} studies can be learnt from")
    trainer = Trainer(device)
    for step in range(options.steps):
        losses = trainer.step(lessons, step / options.steps)
        if step % REPORT_EVERY == 0:
            print(step, *(f"{name} {loss:.3f}" for name, loss in losses.items()), flush=True)
    save_network(trainer.network.cpu(), {"steps": options.steps, "studies": len(lessons)}, options.out)


if __name__ == "__main__":
    main()
