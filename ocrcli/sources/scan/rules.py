"""Finds the level and upright lines that are drawn in an image. They may be broken, or a little askew."""

from collections.abc import Iterator

import numpy as np
import scipy

from ocrcli.core.geometry import Box

# In ems, that is, in sizes of the page's usual type.
_STEP = 0.15  # along a line. It is looked at in steps of this length, and is dark throughout each
_SIDE = 0.2  # from a line to the paper on each side of it. A thicker one is a bar
_LONGEST_BREAK = 0.45  # where another line or a letter crosses it, or the ink failed
_SHORTEST_PIECE = 0.9  # the strokes of letters are shorter, so a row of them is not joined into a line
_SHORTEST_LEVEL, _SHORTEST_UPRIGHT = 2.0, 1.2  # a dash is shorter, and a table's one row is not

_FAINTEST = 20  # grey levels between a line and the paper beside it
_STEEPEST = 0.03  # of its length, by which one end may be higher than the other


def find_rules(grey: np.ndarray, em: float) -> list[Box]:
    """Return a box with no thickness along each line. `em` is the size of the usual type, in pixels.

    The stems of type that is twice as large pass for upright lines, unless its words are painted out.
    """
    level = [(a, y, b, y) for y, a, b in _lines(grey, em, _SHORTEST_LEVEL, along=1)]
    return level + [(x, a, x, b) for x, a, b in _lines(grey, em, _SHORTEST_UPRIGHT, along=0)]


def _lines(grey: np.ndarray, em: float, shortest: float, along: int) -> Iterator[tuple[float, float, float]]:
    """Yield the place, the start and the end of each line that runs along an axis."""
    step, side = max(round(_STEP * em), 1), max(round(_SIDE * em), 2)
    pixels = grey if along else grey.T
    count = pixels.shape[1] // step
    if not count or len(pixels) <= 2 * side:
        return
    lightest = pixels[:, : count * step : step].copy(order="K")
    for offset in range(1, step):
        np.maximum(lightest, pixels[:, offset : count * step : step], out=lightest)
    beside = np.minimum(lightest[: -2 * side], lightest[2 * side :])
    is_dark = np.maximum(beside, _FAINTEST) - _FAINTEST > lightest[side:-side]
    rows, columns = np.divmod(np.flatnonzero(is_dark), count)

    pieces = _connected(rows, columns, gap=0)
    starts, ends = _extents(columns, pieces)
    is_long = ((ends - starts) * step >= _SHORTEST_PIECE * em)[pieces]
    rows, columns = rows[is_long], columns[is_long]
    lines = _connected(rows, columns, gap=round(_LONGEST_BREAK * em / step))
    (starts, ends), (tops, bottoms) = _extents(columns, lines), _extents(rows, lines)
    places = np.bincount(lines, rows) / np.bincount(lines) + side + 0.5
    lengths = (ends - starts) * step
    is_line = (lengths >= shortest * em) & (bottoms - tops <= 2 * side + _STEEPEST * lengths)
    yield from np.column_stack([places, starts * step, ends * step])[is_line].tolist()


def _connected(rows: np.ndarray, columns: np.ndarray, gap: int) -> np.ndarray:
    """Return the number of each point's group. Points touch if at most `gap` columns lie between them."""
    if not len(rows):
        return rows
    # A stretch of empty rows is shortened to one, as most of a page is empty.
    rows = np.diff(rows, prepend=rows[0]).clip(max=2).cumsum()
    drawn = np.zeros((rows[-1] + 1, columns.max() + gap + 1), bool)
    for offset in range(gap + 1):
        drawn[rows, columns + offset] = True
    return scipy.ndimage.label(drawn, np.ones((3, 3)))[0][rows, columns] - 1


def _extents(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the least of each group's values, and one more than the greatest."""
    count = groups.max(initial=-1) + 1
    least, most = np.full(count, values.max(initial=0)), np.zeros(count, int)
    np.minimum.at(least, groups, values)
    np.maximum.at(most, groups, values)
    return least, most + 1
