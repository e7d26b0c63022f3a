"""Marks to runs: the stretches of level writing, each a line of a column or a table's cell."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ocrcli.document import Box
from ocrcli.ink.marks import Marks

_NEIGHBOURS = 6
# A line through the middle of Latin letters crosses this many strokes for each.
_STROKES_A_LETTER = 1.5


@dataclass(frozen=True, eq=False)
class Run:
    """In the picture's pixels."""

    box: Box
    height: float  # of its typical letter
    marks: int  # as many as its letters, unless they touch or are broken
    letters: float  # reckoned from its strokes, which holds within a fifth or so in any Latin type
    words: int
    uneven: int  # of its marks, those that are much taller than its short ones
    is_writing: bool  # its marks stand in line as letters do, and those of a picture seldom do


def letters_of(runs: Iterable[Run]) -> float:
    return sum(run.letters for run in runs)


def typical_height(runs: list[Run]) -> float:
    """That of the middle letter. There must be a run."""
    return float(np.median(np.repeat([run.height for run in runs], [run.marks for run in runs])))


def neighbours(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each box, the few whose left sides are nearest to its right side, as two lists of indices."""
    middles = (boxes[:, 1] + boxes[:, 3]) / 2
    count = min(_NEIGHBOURS, len(boxes))
    # Height counts double, to favour its own line.
    tree = KDTree(np.column_stack([boxes[:, 0], 2 * middles]))
    _, nearest = tree.query(np.column_stack([boxes[:, 2], 2 * middles]), count)
    return np.repeat(np.arange(len(boxes)), count), np.ravel(nearest)


def find_runs(marks: Marks) -> list[Run]:
    boxes = marks.boxes
    if not len(boxes):
        return []
    first, second = neighbours(boxes)
    a, b = boxes[first], boxes[second]
    heights = np.stack([a[:, 3] - a[:, 1], b[:, 3] - b[:, 1]])
    low, high = heights.min(axis=0), heights.max(axis=0)
    shared = np.minimum(a[:, 3], b[:, 3]) - np.maximum(a[:, 1], b[:, 1])
    gap = np.maximum(a[:, 0], b[:, 0]) - np.minimum(a[:, 2], b[:, 2])
    linked = (shared >= 0.6 * low) & (high <= 2.2 * low) & (gap <= 1.1 * (low + high) / 2 + 0.5 * low)
    is_bridge = np.zeros(len(boxes), bool)
    for group in _groups(boxes, first[linked], second[linked]):
        if len(group) > _NEIGHBOURS:
            is_bridge[group] = _bridges(boxes[group])
    linked &= ~is_bridge[first] & ~is_bridge[second]
    groups = _groups(boxes, first[linked], second[linked])
    return _without_accents([_run(boxes[group], marks) for group in groups if not marks.is_blob[group].all()])


def _groups(boxes: np.ndarray, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    """The indices of the boxes that these pairs link, each group from the left."""
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(boxes), len(boxes)))
    _, groups = connected_components(links, directed=False)
    order = np.lexsort((boxes[:, 0], groups))
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def _bridges(boxes: np.ndarray) -> np.ndarray:
    """A letter that touches one in the line below makes a tall mark, which links the two lines."""
    heights = boxes[:, 3] - boxes[:, 1]
    usual = np.median(heights)
    jumps = np.abs(np.diff(boxes[:, 1] + boxes[:, 3])) / 2 > 1.3 * usual
    return (heights > 1.9 * usual) & (jumps.sum() > 2)


def _run(boxes: np.ndarray, marks: Marks) -> Run:
    left, top = boxes[:, :2].min(axis=0)
    right, bottom = boxes[:, 2:].max(axis=0)
    height = float(np.median(boxes[:, 3] - boxes[:, 1]))
    # Followed from mark to mark, because a line may slope or curl.
    rows = np.interp(np.arange(left, right), (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 1] + boxes[:, 3]) / 2)
    offsets = np.arange(-round(0.7 * height), round(0.7 * height) + 1)
    band = marks.mask[(rows.astype(int) + offsets[:, None]).clip(top, bottom - 1), np.arange(left, right)]
    middle = band[np.abs(offsets) <= 0.2 * height]
    strokes = np.count_nonzero(np.diff(middle, prepend=False) & middle) / len(middle)

    gaps = np.diff(np.flatnonzero(band.any(axis=0))) - 1
    gaps = gaps[gaps > 0]
    usual = np.quantile(gaps, 0.4) if len(gaps) else 0
    words = 1 + np.count_nonzero(gaps > min(usual + 0.22 * height, 0.8 * height))

    steps = np.abs(np.diff(boxes[:, [1, 3]], axis=0)).min(axis=1)
    in_line = np.count_nonzero(steps <= max(0.1 * height, 1))
    is_long = len(boxes) >= 5 and strokes >= 12 and right - left >= 3.5 * (bottom - top)
    is_writing = (
        height >= 6
        and strokes >= 4
        and right - left >= 1.8 * height
        and strokes <= 5 * (right - left) / height
        and (
            in_line >= max(2, 0.7 * len(steps))
            # Korean, Arabic, handwriting and stained print do not keep to a line.
            or (is_long and _stands_clear(marks.mask, rows.astype(int), left, height, middle.mean()))
        )
    )
    zoom = marks.zoom
    box = (float(left / zoom), float(top / zoom), float(right / zoom), float(bottom / zoom))
    heights = boxes[:, 3] - boxes[:, 1]
    uneven = int((heights > 1.25 * np.quantile(heights, 0.2)).sum())
    letters = strokes / _STROKES_A_LETTER
    return Run(box, height / zoom, len(boxes), letters, int(words), uneven, bool(is_writing))


def _stands_clear(mask: np.ndarray, rows: np.ndarray, left: int, height: float, inked: float) -> bool:
    """A line has paper above and below it. The grain of a photograph goes on."""
    offsets = np.arange(round(0.4 * height), round(1.8 * height))[:, None]
    columns = left + np.arange(len(rows))
    sides = (mask[(rows + side * offsets).clip(0, len(mask) - 1), columns] for side in (-1, 1))
    return all(side.mean(axis=1).min() < 0.12 * inked for side in sides)


def _without_accents(runs: list[Run]) -> list[Run]:
    """Dots, commas and accents link to no letter, but lie within their line's box or against it."""
    lines = np.array([(*run.box, run.height) for run in runs if run.marks > 1]).reshape(-1, 5)
    reach = 0.6 * lines[:, 4]

    def is_accent(run: Run) -> bool:
        x, y = (run.box[0] + run.box[2]) / 2, (run.box[1] + run.box[3]) / 2
        across = (lines[:, 0] - reach < x) & (x < lines[:, 2] + reach)
        down = (lines[:, 1] - reach < y) & (y < lines[:, 3] + reach)
        return bool((across & down & (run.height < 0.7 * lines[:, 4])).any())

    return [run for run in runs if run.marks > 3 or not is_accent(run)]
