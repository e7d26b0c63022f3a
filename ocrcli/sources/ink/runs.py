"""Finds the runs of writing among a picture's marks. A run is one line of a column, or of a table's cell."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ocrcli.core.geometry import Box
from ocrcli.sources.ink.boxes import centres, gaps_between, linked_groups, nearest_pairs, outline, sides
from ocrcli.sources.ink.marks import Marks
from ocrcli.sources.ink.vertical import count_strokes, strokes_by_row, vertical_lines

# Linking two marks. In heights of the shorter one.
_NEIGHBOURS = 6  # marks that each is tried with
_LEAST_OVERLAP, _MOST_HEIGHT = 0.6, 2.2  # for letters of one line and one size
_WIDEST_SPACE, _SPACE_MARGIN = 1.1, 0.5  # their gap may be the first times their mean height, plus the second
# Measuring a run. In heights of its median mark.
_BRIDGE_HEIGHT, _LINE_STEP = 1.9, 1.3  # a mark that spans two lines, and the step from one to the other
_BAND, _MIDDLE_BAND = 0.7, 0.2  # either side of its middle: where gaps are sought, and strokes counted
_LETTER_GAP_QUANTILE = 0.4  # of its gaps, most of which lie within words
_SPACE_EXCESS, _SURE_SPACE = 0.22, 0.8  # a space is wider than a letter gap by the first, or is the second
_SHORT_QUANTILE, _TALL = 0.2, 1.25  # its short marks, and how many times as high a letter with a stem is
_ACCENT_HEIGHT, _ACCENT_REACH, _MOST_ACCENT_MARKS = 0.7, 0.6, 3  # accents are small, near and few
_STROKES_A_LETTER = 1.5  # that a line through the middle of Latin letters crosses
_CHARACTER_HEIGHT = 0.8  # of a vertical line's width, so that rendered Japanese has as many strokes each way
# Telling writing from parts of a picture. In the same heights.
_SMALLEST_WRITING = 6  # pixels
_FEWEST_STROKES, _SHORTEST_WORD = 4, 1.8  # about three letters
_MOST_STROKES = 5  # for each height of its length. More are hatching or a bar code
_LEVEL_ERROR, _LEVEL_SHARE = 0.1, 0.7  # that share of letters have a top or bottom level with the next one's
_LONG_MARKS, _LONG_STROKES, _LONG_ASPECT = 5, 12, 3.5  # a run this long need only have paper on both sides
_CLEARANCE, _CLEAR_INK = (0.4, 1.8), 0.12  # where that is sought, and its most ink as a share of the run's


@dataclass(frozen=True, eq=False)
class InkRun:
    """Marks that stand side by side, with what can be told of them unread. In the picture's pixels."""

    box: Box
    height: float  # of its typical letter
    marks: int  # as many as its letters, unless they touch or are broken
    letters: float  # estimated from its strokes, which holds within a fifth or so in any Latin type
    words: int
    uneven: int  # how many of its marks are much taller than its short ones
    is_writing: bool  # its marks stand in line as letters do, and those of a picture seldom do
    is_vertical: bool = False  # written down the page. Its `height` is then the width of its characters


def letters_of(runs: Iterable[InkRun]) -> float:
    return sum(run.letters for run in runs)


def are_vertical(runs: Sequence[InkRun]) -> bool:
    """Return whether most of the runs' letters are written down the page."""
    return letters_of(run for run in runs if run.is_vertical) > letters_of(runs) / 2


def typical_height(runs: Sequence[InkRun]) -> float:
    """Return the height of the median letter. There must be a run."""
    return float(np.median(np.repeat([run.height for run in runs], [run.marks for run in runs])))


def neighbours(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each box with the few whose left sides are nearest to its right side, as two lists of indices."""
    rows = 2 * centres(boxes)[:, 1]  # height counts double, to favour its own line
    rights, lefts = (np.column_stack([boxes[:, side], rows]) for side in (2, 0))
    return nearest_pairs(rights, lefts, _NEIGHBOURS)


def find_runs(marks: Marks, fewest_marks: int = 1) -> list[InkRun]:
    """Return the vertical lines among these marks, after the level runs of all the others."""
    lines, is_level = vertical_lines(marks), np.ones(len(marks.boxes), bool)
    for line in lines:
        is_level[line] = False
    level = level_runs(marks.only(is_level), fewest_marks)
    return level + [_vertical_run(marks.boxes[line], marks) for line in lines]


def level_runs(marks: Marks, fewest_marks: int = 1) -> list[InkRun]:
    """Return the runs of marks that are known to be written across the page."""
    boxes = marks.boxes
    if not len(boxes):
        return []
    first, second = neighbours(boxes)
    low, high = np.sort(sides(boxes)[[first, second], 1], axis=0)
    across, down = gaps_between(boxes[first], boxes[second]).T
    linked = (-down >= _LEAST_OVERLAP * low) & (high <= _MOST_HEIGHT * low)
    linked &= across <= _WIDEST_SPACE * (low + high) / 2 + _SPACE_MARGIN * low
    is_bridge = np.zeros(len(boxes), bool)
    for group in linked_groups(boxes, first[linked], second[linked]):
        if len(group) > _NEIGHBOURS:
            is_bridge[group] = _are_bridges(boxes[group])
    linked &= ~is_bridge[first] & ~is_bridge[second]
    groups = linked_groups(boxes, first[linked], second[linked])
    kept = (group for group in groups if len(group) >= fewest_marks and not marks.is_blob[group].all())
    return _without_accents([_run(boxes[group], marks) for group in kept])


def _are_bridges(boxes: np.ndarray) -> np.ndarray:
    """Return which marks of a group link two lines, as a letter does that touches one in the line below."""
    heights = sides(boxes)[:, 1]
    usual = _quantile(heights, 1 / 2)
    jumps = np.abs(np.diff(centres(boxes)[:, 1])) > _LINE_STEP * usual
    return (heights > _BRIDGE_HEIGHT * usual) & (jumps.sum() > 2)  # one stray mark makes two jumps


def _run(boxes: np.ndarray, marks: Marks) -> InkRun:
    left, top, right, bottom = outline(boxes).tolist()
    heights, width, zoom = sides(boxes)[:, 1], right - left, marks.zoom
    height = _quantile(heights, 1 / 2)
    # Its middle is followed from mark to mark, because a line may slope or curl.
    columns = np.arange(left, right)
    rows = np.interp(columns, *centres(boxes).T).astype(int)
    offsets = np.arange(-round(_BAND * height), round(_BAND * height) + 1)
    band = marks.mask[(rows + offsets[:, None]).clip(top, bottom - 1), columns]
    middle = band[np.abs(offsets) <= _MIDDLE_BAND * height]
    strokes = int(count_strokes(middle).sum()) / len(middle)

    gaps = np.diff(np.flatnonzero(band.any(axis=0))) - 1
    gaps = gaps[gaps > 0]
    letter_gap = _quantile(gaps, _LETTER_GAP_QUANTILE) if len(gaps) else 0
    words = 1 + int((gaps > min(letter_gap + _SPACE_EXCESS * height, _SURE_SPACE * height)).sum())

    steps = np.abs(np.diff(boxes[:, [1, 3]], axis=0)).min(axis=1)
    is_level = (steps <= max(_LEVEL_ERROR * height, 1)).sum() >= max(2, _LEVEL_SHARE * len(steps))
    is_long = (
        len(boxes) >= _LONG_MARKS and strokes >= _LONG_STROKES and width >= _LONG_ASPECT * (bottom - top)
    )
    is_writing = (
        height >= _SMALLEST_WRITING
        and width >= _SHORTEST_WORD * height
        and _FEWEST_STROKES <= strokes <= _MOST_STROKES * width / height
        # Korean, Arabic, handwriting and stained print do not keep to a line.
        and (is_level or (is_long and _stands_clear(marks.mask, rows, columns, height, middle.mean())))
    )
    box = (left / zoom, top / zoom, right / zoom, bottom / zoom)
    uneven = int((heights > _TALL * _quantile(heights, _SHORT_QUANTILE)).sum())
    return InkRun(
        box, height / zoom, len(boxes), strokes / _STROKES_A_LETTER, words, uneven, bool(is_writing)
    )


def _quantile(values: np.ndarray, share: float) -> float:
    """Return what `numpy.quantile` does, which on so few values spends thirty times as long setting up."""
    ordered = sorted(values.tolist())
    place, rest = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(place)], ordered[int(place) + bool(rest)]
    return low + rest * (high - low)


def _vertical_run(boxes: np.ndarray, marks: Marks) -> InkRun:
    left, top, right, bottom = outline(boxes).tolist()
    width, zoom = right - left, marks.zoom
    # Counted across each character, as in a level line, so that a character has as many either way.
    strokes = int(strokes_by_row(boxes, marks.mask).sum()) / (_CHARACTER_HEIGHT * width)
    box = (left / zoom, top / zoom, right / zoom, bottom / zoom)
    characters = round((bottom - top) / width)
    return InkRun(box, width / zoom, len(boxes), strokes / _STROKES_A_LETTER, characters, 0, True, True)


def _stands_clear(mask: np.ndarray, rows: np.ndarray, columns: np.ndarray, height: float, ink: float) -> bool:
    """Return whether a run has paper above and below it. The grain of a photograph goes on."""
    offsets = np.arange(*(round(reach * height) for reach in _CLEARANCE))[:, None]
    beside = (mask[(rows + side * offsets).clip(0, len(mask) - 1), columns] for side in (-1, 1))
    return all(band.mean(axis=1).min() < _CLEAR_INK * ink for band in beside)


def _without_accents(runs: list[InkRun]) -> list[InkRun]:
    """Drop dots, commas and accents, which link to no letter but lie within their line's box or beside it."""
    lines = np.array([(*run.box, run.height) for run in runs if run.marks > 1]).reshape(-1, 5)
    reach = _ACCENT_REACH * lines[:, 4:]
    starts, ends = lines[:, :2] - reach, lines[:, 2:4] + reach

    def is_accent(run: InkRun) -> bool:
        centre = (run.box[0] + run.box[2]) / 2, (run.box[1] + run.box[3]) / 2
        is_near = ((starts < centre) & (ends > centre)).all(axis=1)
        return bool((is_near & (run.height < _ACCENT_HEIGHT * lines[:, 4])).any())

    return [run for run in runs if run.marks > _MOST_ACCENT_MARKS or not is_accent(run)]
