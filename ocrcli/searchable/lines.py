"""The printed lines of each block, found from the page's marks. All is in the pixels of their mask."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from ocrcli.document import Box
from ocrcli.geometry import area, grown
from ocrcli.ink.cutting import cut
from ocrcli.ink.marks import Marks
from ocrcli.ink.runs import Run, find_runs

_CAPITAL_HEIGHT = 0.72  # ems
_LONGEST_PIECE = 0.6  # ems. Where letters touch, a word may still have to end among them


@dataclass(frozen=True, eq=False)
class InkLine:
    pieces: np.ndarray  # [pieces, 2]: where each stretch of ink begins and ends, from the left
    baseline: float
    size: float  # of its type

    def mirrored(self) -> "InkLine":
        return replace(self, pieces=-self.pieces[::-1, ::-1])

    def between(self, left: float, right: float) -> "InkLine":
        return replace(self, pieces=self.pieces[(self.pieces[:, 1] > left) & (self.pieces[:, 0] < right)])


def chosen(marks: Marks, which: np.ndarray) -> Marks:
    return replace(
        marks, boxes=marks.boxes[which], is_blob=marks.is_blob[which], is_pale=marks.is_pale[which]
    )


def centres(marks: Marks) -> np.ndarray:
    return (marks.boxes[:, :2] + marks.boxes[:, 2:]) / 2


def inside(points: np.ndarray, box: Box) -> np.ndarray:
    x, y = points.T
    return (box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3])


def share_out(marks: Marks, boxes: Sequence[Box]) -> list[Marks]:
    """Each mark goes to the smallest box that holds it, or else to the nearest, if that is close."""
    points = centres(marks)
    # So that the edge of a box never divides a line into its tall letters and its short ones.
    for run in find_runs(marks):
        if run.is_writing:
            points[inside(points, run.box), 1] = (run.box[1] + run.box[3]) / 2
    owners, least = np.full(len(points), -1), np.ones(len(points))
    reach = np.array([2, 0.6]) * max(marks.letter_size, 1)
    for index in sorted(range(len(boxes)), key=lambda index: area(boxes[index])):
        distances = (np.maximum(boxes[index][:2] - points, points - boxes[index][2:]).clip(0) / reach).max(1)
        owners[distances < least] = index
        least = np.minimum(least, distances)
    return [chosen(marks, owners == index) for index in range(len(boxes))]


def is_written_downwards(marks: Marks) -> bool:
    """Square characters fit a grid either way, so only the paper between the lines tells."""
    if not len(marks.boxes):
        return False
    size = np.quantile((marks.boxes[:, 2:] - marks.boxes[:, :2]).max(axis=1), 0.9)
    across, down = (np.median(np.diff(_stretches(marks.boxes[:, axis::2], 0.3 * size))) for axis in (0, 1))
    return bool(across < 2 * size < down)


def lines_across(marks: Marks) -> list[InkLine]:
    """From the top, each the whole way across."""
    return _lines(find_runs(marks), marks)


def lines_by_column(marks: Marks) -> list[InkLine]:
    """For a block whose box takes in several columns, as it does when the model gave none."""
    runs = find_runs(marks)
    pieces = cut(runs, lambda piece: len(piece) <= 5) if runs else []
    return [line for piece in pieces for line in _lines(piece, marks)]


def table_columns(marks: Marks, count: int) -> Iterator[list[Marks]]:
    """Ways to part them, at the widest gaps that nothing crosses, or only a cell or two that span."""
    crossings = np.zeros(marks.mask.shape[1] + 1, int)
    for left, _, right, _ in marks.boxes:
        crossings[left:right] += 1
    # A cell that is longer than the others reaches into the gap, which is then parted beyond its end.
    busy = uniform_filter1d(crossings.astype(float), round(2 * marks.letter_size) + 1)
    for allowed in range(3):
        inked = np.flatnonzero(crossings > allowed)
        steps = np.diff(inked)
        if np.count_nonzero(steps > 1) >= count - 1:
            gaps = [slice(*inked[index : index + 2]) for index in np.sort(np.argsort(-steps)[: count - 1])]
            columns = np.searchsorted([gap.start + busy[gap].argmin() for gap in gaps], centres(marks)[:, 0])
            yield [chosen(marks, columns == column) for column in range(count)]


def _lines(runs: Sequence[Run], marks: Marks) -> list[InkLine]:
    # The longest run of a line sets its level, so that specks and accents cannot chain two lines together.
    groups: list[list[Run]] = []
    tallest = 2.5 * marks.letter_size or math.inf
    for run in sorted(runs, key=lambda run: run.box[0] - run.box[2]):
        if not run.is_writing and run.box[3] - run.box[1] > tallest:
            continue  # a table's rule, a drawing or an initial, which is level with several lines
        nearest = max(groups, key=lambda group: _shared_height(group[0].box, run.box), default=None)
        if nearest and _shared_height(nearest[0].box, run.box) > 0.55:
            nearest.append(run)
        else:
            groups.append([run])
    points, lines = centres(marks), []
    is_free = np.ones(len(points), bool)
    for group in groups:
        held = [inside(points, grown(run.box, 0.7 * run.height, 0)) for run in group]
        if (own := np.any(held, axis=0) & is_free).any():
            lines.append(_line(marks.boxes[own]))
            is_free &= ~own
    return _in_one_size(sorted(lines, key=lambda line: line.baseline))


def _shared_height(a: Box, b: Box) -> float:
    return (min(a[3], b[3]) - max(a[1], b[1])) / min(a[3] - a[1], b[3] - b[1])


def _line(boxes: np.ndarray) -> InkLine:
    heights = boxes[:, 3] - boxes[:, 1]
    letters = boxes[heights >= 0.5 * np.quantile(heights, 0.8)]
    baseline = float(np.median(letters[:, 3]))
    size = max(baseline - float(np.quantile(letters[:, 1], 0.1)), 1) / _CAPITAL_HEIGHT
    pieces = []
    for left, right in _stretches(boxes[:, ::2]):
        edges = np.linspace(left, right, math.ceil((right - left) / (_LONGEST_PIECE * size)) + 1)
        pieces.append(np.column_stack([edges[:-1], edges[1:]]))
    return InkLine(np.concatenate(pieces), baseline, size)


def _stretches(extents: np.ndarray, least_gap: float = 0) -> np.ndarray:
    """Joins those of these beginnings and ends that overlap or nearly do."""
    starts, ends = extents[np.argsort(extents[:, 0])].T
    reached = np.maximum.accumulate(ends)
    is_first = np.append(True, starts[1:] >= reached[:-1] + least_gap)
    return np.column_stack([starts[is_first], reached[np.roll(is_first, -1)]])


def _in_one_size(lines: list[InkLine]) -> list[InkLine]:
    """Viewers begin a new paragraph where the size changes. Lines far smaller than the rest are dirt."""
    if not lines:
        return []
    usual = float(np.median(np.repeat([line.size for line in lines], [len(line.pieces) for line in lines])))
    return [
        replace(line, size=usual) if 0.6 < line.size / usual < 1.35 else line
        for line in lines
        if line.size > 0.45 * usual or len(line.pieces) > 20
    ]
