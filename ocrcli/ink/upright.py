"""Which way a page's lines run, and which way up they stand, from the boxes of its marks."""

import math

import numpy as np
from scipy.spatial import KDTree

from ocrcli.ink.marks import Marks
from ocrcli.ink.runs import neighbours

_FEWEST_LETTERS = 4
_FEWEST_FOR_SKEW = 20
_STEEPEST = 20  # degrees
_SLIGHTEST = 0.6  # the models read a smaller skew as well as none, and turning blurs


def letter_boxes(marks: Marks) -> np.ndarray:
    """The marks of about the usual size."""
    short, long = np.sort(marks.boxes[:, 2:] - marks.boxes[:, :2], axis=1).T
    is_usual = (long > 0.5 * marks.letter_size) & (long < 4 * marks.letter_size)
    return marks.boxes[is_usual & (long < 8 * short) & ~marks.is_blob]


def is_sideways(boxes: np.ndarray) -> bool:
    """A letter's closest neighbour is beside it in its line."""
    if len(boxes) < _FEWEST_LETTERS:
        return False
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    near = boxes[np.asarray(KDTree(centres).query(centres, min(7, len(boxes)))[1])[:, 1:]]
    own = boxes[:, None]
    gaps = np.maximum(own[..., :2], near[..., :2]) - np.minimum(own[..., 2:], near[..., 2:])
    closest = gaps[np.arange(len(boxes)), gaps.max(axis=2).argmin(axis=1)]
    closest = closest[closest.max(axis=1) < (boxes[:, 2:] - boxes[:, :2]).max(axis=1)]
    return bool(np.count_nonzero(closest[:, 1] > closest[:, 0]) > max(0.6 * len(closest), 2))


def skew_of(boxes: np.ndarray) -> float:
    """The clockwise turn in degrees that lines the letters up best, or 0 if that is hardly better."""
    if len(boxes) < _FEWEST_FOR_SKEW:
        return 0.0
    x, step = (boxes[:, 0] + boxes[:, 2]) / 2, np.median(boxes[:, 3] - boxes[:, 1]) / 6

    def sharpness(degrees: float) -> float:
        total = 0.0
        for edge in (boxes[:, 1], boxes[:, 3]):  # either may be the baseline
            y = (edge * math.cos(math.radians(degrees)) + x * math.sin(math.radians(degrees))) / step
            total += np.square(np.convolve(np.bincount((y - y.min()).astype(int)), (1, 2, 1))).sum()
        return total

    rough = max(np.arange(-_STEEPEST, _STEEPEST + 0.1, 0.5), key=sharpness)
    best = float(max(np.arange(rough - 0.5, rough + 0.51, 0.05), key=sharpness))
    return round(best, 2) if abs(best) >= _SLIGHTEST and sharpness(best) > 1.25 * sharpness(0) else 0.0


def uprightness(boxes: np.ndarray) -> float:
    """In standard deviations; negative for upside down. It is near 0 for capitals and for many scripts.

    In Latin type more letters rise above their neighbours than hang below them.
    """
    if len(boxes) < _FEWEST_LETTERS:
        return 0.0
    a, b = (boxes[indices] for indices in neighbours(boxes))
    low = np.minimum(a[:, 3] - a[:, 1], b[:, 3] - b[:, 1])
    adjacent = (b[:, 0] > a[:, 0]) & (b[:, 0] - a[:, 2] < 0.5 * low)
    tops, bottoms = (np.abs(a[:, side] - b[:, side]) / low for side in (1, 3))
    rising, hanging = (
        np.count_nonzero(adjacent & (level < 0.13) & (uneven > 0.22) & (uneven < 0.9))
        for level, uneven in ((bottoms, tops), (tops, bottoms))
    )
    # On a full page a slight excess is many deviations, and may be only the way of its script.
    return float((rising - hanging) / math.sqrt(rising + hanging + 1 + 0.02 * (rising + hanging) ** 2))
