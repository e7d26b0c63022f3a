"""Estimates a page's orientation from the boxes of its marks: which way its lines run, and which way up."""

import math

import numpy as np

from ocrcli.sources.ink.boxes import centres, gaps_between, nearest_pairs, sides
from ocrcli.sources.ink.marks import Marks
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.runs import neighbours

_FEWEST_FOR_TURN, _FEWEST_FOR_SKEW = 4, 20  # letters. Fewer line up by chance
_LETTER_SIZES, _THINNEST_LETTER = (0.5, 4), 8  # times the median size, and its long side over its short one
_NEAREST = 7  # boxes among which a letter's closest neighbour is sought, its own included
_SIDEWAYS_SHARE = 0.6  # of letters whose closest neighbour is above or below them
_PLAINLY_UPRIGHT = 1.9  # standard deviations
_SCRIPT_BIAS = 0.02  # the variance, between scripts, of the share by which rising letters are in excess
# In heights of a letter.
_ADJACENT = 0.5  # the widest gap within a word
_LEVEL, _STEM = 0.13, (0.22, 0.9)  # how far two edges differ that are level, and that a stem sets apart
_ROWS_A_LETTER = 6  # of the histogram in which edges line up
# In degrees.
_STEEPEST, _ROUGH_STEP, _FINE_STEP = 20, 0.5, 0.05  # of the search for a skew
_SLIGHTEST = 0.6  # the models read a smaller skew as well as none, and turning blurs
_PLAINLY_SHARPER = 1.25  # times as well as they already do must the letters line up


def guess_orientation(marks: Marks) -> tuple[Orientation, bool]:
    """Return the orientation that the marks suggest, and whether the page surely needs no turn."""
    boxes, turn = _letter_boxes(marks), 0
    if is_sideways(marks):
        boxes, turn = boxes[:, [3, 0, 1, 2]] * (-1, 1, -1, 1), 90
    evidence = _uprightness(boxes)
    is_inverted = evidence < 0 if turn else evidence <= -_PLAINLY_UPRIGHT
    return Orientation(turn + 180 * is_inverted, _skew(boxes)), not turn and evidence >= _PLAINLY_UPRIGHT


def is_sideways(marks: Marks) -> bool:
    """Return whether the lines run down the page. A letter's closest neighbour is beside it in its line."""
    boxes = _letter_boxes(marks)
    if len(boxes) < _FEWEST_FOR_TURN:
        return False
    near = nearest_pairs(centres(boxes), centres(boxes), _NEAREST)[1].reshape(len(boxes), -1)[:, 1:]
    gaps = gaps_between(boxes[:, None], boxes[near])
    closest = gaps[np.arange(len(boxes)), gaps.max(axis=2).argmin(axis=1)]
    across, down = closest[closest.max(axis=1) < sides(boxes).max(axis=1)].T
    return bool(np.count_nonzero(down > across) > max(_SIDEWAYS_SHARE * len(down), 2))


def _letter_boxes(marks: Marks) -> np.ndarray:
    short, long = np.sort(sides(marks.boxes)).T
    least, most = (times * marks.letter_size for times in _LETTER_SIZES)
    return marks.boxes[(least < long) & (long < most) & (long < _THINNEST_LETTER * short) & ~marks.is_blob]


def _skew(boxes: np.ndarray) -> float:
    """Return the clockwise turn in degrees that lines the letters up best, or 0 if that is hardly better."""
    if len(boxes) < _FEWEST_FOR_SKEW:
        return 0.0
    x, step = centres(boxes)[:, 0], np.median(sides(boxes)[:, 1]) / _ROWS_A_LETTER

    def sharpness(degrees: float) -> float:
        total = 0.0
        for edge in (boxes[:, 1], boxes[:, 3]):  # either may be the baseline
            y = (edge * math.cos(math.radians(degrees)) + x * math.sin(math.radians(degrees))) / step
            total += np.square(np.convolve(np.bincount((y - y.min()).astype(int)), (1, 2, 1))).sum()
        return total

    best = 0.0
    for reach, stride in ((_STEEPEST, _ROUGH_STEP), (_ROUGH_STEP, _FINE_STEP)):
        best = float(max(np.arange(best - reach, best + reach + stride / 2, stride), key=sharpness))
    is_skewed = abs(best) >= _SLIGHTEST and sharpness(best) > _PLAINLY_SHARPER * sharpness(0)
    return round(best, 2) if is_skewed else 0.0


def _uprightness(boxes: np.ndarray) -> float:
    """Return by how many standard deviations more letters rise above their neighbours than hang below them.

    That is positive for upright Latin type, and near 0 for capitals and for many other scripts.
    """
    if len(boxes) < _FEWEST_FOR_TURN:
        return 0.0
    a, b = (boxes[indices] for indices in neighbours(boxes))
    low = np.minimum(sides(a), sides(b))[:, 1]
    adjacent = (b[:, 0] > a[:, 0]) & (b[:, 0] - a[:, 2] < _ADJACENT * low)
    tops, bottoms = (np.abs(a[:, side] - b[:, side]) / low for side in (1, 3))
    rising, hanging = (
        np.count_nonzero(adjacent & (level < _LEVEL) & (uneven > _STEM[0]) & (uneven < _STEM[1]))
        for level, uneven in ((bottoms, tops), (tops, bottoms))
    )
    # On a full page a slight excess is many deviations, and may be only the way of its script.
    variance = rising + hanging + 1 + _SCRIPT_BIAS * (rising + hanging) ** 2
    return float((rising - hanging) / math.sqrt(variance))
