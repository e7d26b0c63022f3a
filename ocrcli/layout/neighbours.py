"""Finds which boxes overlap which, without comparing every pair."""

from collections.abc import Sequence

import numpy as np

from ocrcli.core.geometry import Box

_MOST_DEPTH = 4  # cells that a box covers on average, beyond which the grid is made coarser


def overlapping(boxes: Sequence[Box], others: Sequence[Box]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, for each pair that overlaps, its place in `boxes`, its place in `others` and the area shared.

    Only boxes that reach the same cell of a grid are compared. The pairs are sorted by their places.
    """
    if not (boxes and others):
        return np.zeros(0, int), np.zeros(0, int), np.zeros(0)
    first, second = np.array(boxes, float), np.array(others, float)
    origin, extent = first[:, :2].min(axis=0), np.ptp(first.reshape(-1, 2), axis=0).clip(1)
    # Every box in shares of the first ones' extent.
    shares = ((np.concatenate([first, second]).reshape(-1, 2) - origin) / extent).clip(0, 1).reshape(-1, 4)
    # With about as many cells as boxes, each holds a few. Large boxes need fewer, or they would fill all.
    depth = (shares[:, 2:] - shares[:, :2]).prod(axis=1).sum()
    count = int((len(shares) / max(depth / _MOST_DEPTH, 1)) ** 0.5)
    spans = (shares * count).astype(int)
    (places, cells), (other_places, other_cells) = (
        _cells(s, count + 1) for s in np.split(spans, [len(first)])
    )
    order = other_cells.argsort()
    starts, ends = other_cells[order].searchsorted([cells, cells + 1])
    entries, steps = _repeated(ends - starts)
    pairs = np.unique(places[entries] * len(second) + other_places[order[starts[entries] + steps]])
    a, b = np.divmod(pairs, len(second))
    sides = np.minimum(first[a, 2:], second[b, 2:]) - np.maximum(first[a, :2], second[b, :2])
    areas = sides.clip(0).prod(axis=1)
    return a[areas > 0], b[areas > 0], areas[areas > 0]


def neighbours(boxes: Sequence[Box], others: Sequence[Box]) -> list[list[int]]:
    """Return, for each of `boxes`, the places in `others` of those that it overlaps."""
    found: list[list[int]] = [[] for _ in boxes]
    places, other_places, _ = overlapping(boxes, others)
    for place, other in zip(places.tolist(), other_places.tolist(), strict=True):
        found[place].append(other)
    return found


def _cells(spans: np.ndarray, across: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a box's place and a cell's number for each cell under boxes that are given in cells."""
    widths, heights = (spans[:, 2:] - spans[:, :2] + 1).clip(1).T
    places, steps = _repeated(widths * heights)
    rows, columns = np.divmod(steps, widths[places])
    return places, (spans[places, 1] + rows) * across + spans[places, 0] + columns


def _repeated(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each place as many times as its count, and which time that is, from 0."""
    places = np.repeat(np.arange(len(counts)), counts)
    return places, np.arange(len(places)) - (counts.cumsum() - counts)[places]
