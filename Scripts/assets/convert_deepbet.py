"""Make the bundled brain-extraction weights from deepbet's wheel, and check them against the original.

pip download --no-deps deepbet==1.0.2
python Scripts/assets/convert_deepbet.py deepbet-1.0.2-py3-none-any.whl
"""

import argparse
import io
import zipfile

import torch
from safetensors.torch import save_file

from btrsuper.imaging.resampling import as_tensor, resample
from btrsuper.imaging.volume import Grid
from btrsuper.preparation.extraction_network import WEIGHTS, extraction_network
from btrsuper.preparation.template import template

MODEL = "data/models/bbox_model.pt"  # the first of deepbet's two stages, which sees the whole head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel")
    with zipfile.ZipFile(parser.parse_args().wheel) as wheel:
        original = torch.jit.load(io.BytesIO(wheel.read(MODEL))).eval()
    save_file({name: tensor.half().contiguous() for name, tensor in original.state_dict().items()}, WEIGHTS)
    image = as_tensor(resample(template(), Grid.spanning([-112] * 3, [112] * 3, 1.75)).array)[None, None] / 255
    with torch.no_grad():
        difference = (extraction_network()(image) - original(image)[:, 1]).abs().max()
    print(f"{WEIGHTS}: probabilities differ from the original's by at most {difference:.4f}")


if __name__ == "__main__":
    main()
