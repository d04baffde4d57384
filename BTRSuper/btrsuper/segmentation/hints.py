"""A reader's corrections as the network sees them, the same in training and in prediction."""

from collections.abc import Sequence

import torch
from torch import Tensor

HINTS = 3  # channels: the outline so far, the clicks on tumour, and the clicks on what is not
CLICK_MM = 8.0  # at which a click's mark has fallen to 1/e
CLICK_HEIGHT = 4.0  # as bright as a lesion is in the images


def hint_channels(outline: Tensor, points_mm: Tensor, clicks: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
    """`outline` is each voxel's share of it. A click is its place and a sign: 1 for tumour, -1 for none, 0 for void."""
    tumour, none = torch.zeros_like(outline), torch.zeros_like(outline)
    for place_mm, sign in clicks:
        mark = sign * CLICK_HEIGHT * torch.exp((points_mm - place_mm).norm(dim=-1) / -CLICK_MM)
        tumour, none = torch.maximum(tumour, mark), torch.maximum(none, -mark)
    return torch.stack([2 * outline - 1, tumour, none])
