"""From closed outlines to the pixels inside them, and back. Points are pixel indices."""

from collections import defaultdict

import numpy as np

Corner = tuple[int, int]


def filled(outline: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie inside: those with an odd number of its crossings before them in their row."""
    start, end = outline, np.roll(outline, -1, axis=0)
    rows = np.arange(shape[0])[:, None]
    row, edge = np.nonzero((start[:, 0] <= rows) != (end[:, 0] <= rows))
    along = (row - start[edge, 0]) / (end[edge, 0] - start[edge, 0])
    crossed_at = start[edge, 1] + along * (end[edge, 1] - start[edge, 1])
    crossings = np.zeros((shape[0], shape[1] + 1), int)
    np.add.at(crossings, (row, np.ceil(crossed_at).clip(0, shape[1]).astype(int)), 1)
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1


def outlines_of(mask: np.ndarray) -> list[np.ndarray]:
    """Along the pixels' own edges, so that they enclose just the mask's area. A hole has an outline of its own."""
    padded, onward = np.pad(mask, 1), defaultdict[Corner, list[Corner]](list)
    for neighbour, start, end in (
        (padded[:-2, 1:-1], (0, 0), (0, 1)),
        (padded[1:-1, 2:], (0, 1), (1, 1)),
        (padded[2:, 1:-1], (1, 1), (1, 0)),
        (padded[1:-1, :-2], (1, 0), (0, 0)),
    ):
        for row, column in np.argwhere(mask & ~neighbour).tolist():
            onward[row + start[0], column + start[1]].append((row + end[0], column + end[1]))
    outlines = []
    for first in list(onward):
        while onward[first]:
            path = [first]
            while (corner := onward[path[-1]].pop()) != first:
                path.append(corner)
            outlines.append(_turns(np.array(path)) - 0.5)
    return outlines


def _turns(corners: np.ndarray) -> np.ndarray:
    steps = np.roll(corners, -1, axis=0) - corners
    return corners[(steps != np.roll(steps, 1, axis=0)).any(axis=1)]
