"""Gives each block its marks, and each of its printed lines a profile. All is in the pixels of the mask."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from ocrcli.core.geometry import Box, area, grown
from ocrcli.sources.ink.boxes import centres, inside, sides, split_at_gaps
from ocrcli.sources.ink.cutting import cut, lines_of
from ocrcli.sources.ink.marks import Marks
from ocrcli.sources.ink.runs import InkRun, letters_of, level_runs

# In sizes of a letter.
_BLOCK_REACH = (2, 0.6)  # across and down, by which a model's box may miss its own marks
_PUNCTUATION_REACH = 0.7  # from the end of a run, which leaves out its commas and stops
_TALLEST = 2.5  # of a run that is not writing. A drawing or an initial is level with several lines
_FLAT = 0.3  # a lower run is a dash, dirt or a bit of a rule
# In ems.
_CAPITAL_HEIGHT = 0.72
_LONGEST_SEGMENT = 0.6  # where letters touch, a word may still have to end among them

_TALL_QUANTILE = 0.8  # of a line's marks. Those under half as high are punctuation
_TOP_QUANTILE = 0.1  # of its letters' tops: the height of its capitals and stems
_SAME_SIZE = (0.6, 1.35)  # of the block's usual size, as a line without stems or with brackets measures
_FEWEST_TO_CUT = 6  # runs. Fewer cannot make two columns
_MOST_SPANNING = 2  # cells that cross the gap between two of a table's columns


@dataclass(frozen=True, eq=False)
class LineProfile:
    """Where a printed line has ink, for words to be laid on."""

    segments: np.ndarray  # [segments, 2]: where each stretch of ink begins and ends, from the left
    baseline: float
    size: float  # of its type

    def mirrored(self) -> "LineProfile":
        return replace(self, segments=-self.segments[::-1, ::-1])

    def between(self, left: float, right: float) -> "LineProfile":
        starts, ends = self.segments.T
        return replace(self, segments=self.segments[(ends > left) & (starts < right)])


def segments_of(left: float, right: float, size: float) -> np.ndarray:
    """Return a stretch of ink in type of this size, cut into equal segments."""
    edges = np.linspace(left, right, math.ceil((right - left) / (_LONGEST_SEGMENT * size)) + 1)
    return np.column_stack([edges[:-1], edges[1:]])


def share_out(marks: Marks, boxes: Sequence[Box]) -> list[Marks]:
    """Return each box's marks. A mark goes to the smallest box that holds it, or else to one that is near."""
    points = centres(marks.boxes)
    # So that the edge of a box never divides a line into its tall letters and its short ones.
    for run in level_runs(marks):
        if run.is_writing:
            points[inside(points, [run.box]), 1] = (run.box[1] + run.box[3]) / 2
    owners, least = np.full(len(points), -1), np.ones(len(points))
    reach = np.array(_BLOCK_REACH) * max(marks.letter_size, 1)
    for index in sorted(range(len(boxes)), key=lambda index: area(boxes[index])):
        distances = (np.maximum(boxes[index][:2] - points, points - boxes[index][2:]).clip(0) / reach).max(1)
        owners[distances < least] = index
        least = np.minimum(least, distances)
    return [marks.only(owners == index) for index in range(len(boxes))]


def line_profiles(marks: Marks, by_column: bool = False) -> list[LineProfile]:
    """Return the lines from the top. They go the whole way across, unless columns of prose are asked for."""
    tallest = _TALLEST * marks.letter_size
    runs = [run for run in level_runs(marks) if run.is_writing or run.box[3] - run.box[1] <= tallest]
    parts = cut(runs, lambda part: not by_column or len(part) < _FEWEST_TO_CUT)
    return [line for part in parts for line in _profiles(part, marks)]


def table_columns(marks: Marks, count: int) -> Iterator[list[Marks]]:
    """Yield ways to split a table into columns, at the widest gaps that no cell crosses, or only a few."""
    crossings = np.zeros(marks.mask.shape[1] + 1, int)
    for left, _, right, _ in marks.boxes:
        crossings[left:right] += 1
    # A cell that is longer than the others reaches into the gap, which is then split beyond its end.
    busy = uniform_filter1d(crossings.astype(float), round(2 * marks.letter_size) + 1)
    for allowed in range(_MOST_SPANNING + 1):
        inked = np.flatnonzero(crossings > allowed)
        steps = np.diff(inked)
        if np.count_nonzero(steps > 1) >= count - 1:
            gaps = [slice(*inked[index : index + 2]) for index in np.sort(np.argsort(-steps)[: count - 1])]
            cuts = [gap.start + busy[gap].argmin() for gap in gaps]
            columns = np.searchsorted(cuts, centres(marks.boxes)[:, 0])
            yield [marks.only(columns == column) for column in range(count)]


def _profiles(runs: list[InkRun], marks: Marks) -> list[LineProfile]:
    points, profiles = centres(marks.boxes), []
    is_free = np.ones(len(points), bool)
    # A flat run may join a line but makes none, or it would chain two lines together.
    least = _FLAT * marks.letter_size
    flat = [run for run in runs if run.box[3] - run.box[1] < least]
    lines = lines_of([run for run in runs if run.box[3] - run.box[1] >= least])
    # The longest lines choose first, so that a stray accent takes no letters from its line.
    for line in sorted(lines, key=letters_of, reverse=True):
        _, top, _, bottom = max(line, key=lambda run: run.letters).box
        line += [run for run in flat if top < run.box[1] and run.box[3] < bottom]
        own = is_free & inside(points, [grown(run.box, _PUNCTUATION_REACH * run.height, 0) for run in line])
        if own.any():
            profiles.append(_profile(marks.boxes[own]))
            is_free &= ~own
    return in_one_size(sorted(profiles, key=lambda profile: profile.baseline)) if profiles else []


def _profile(boxes: np.ndarray) -> LineProfile:
    heights = sides(boxes)[:, 1]
    letters = boxes[heights >= np.quantile(heights, _TALL_QUANTILE) / 2]
    baseline = float(np.median(letters[:, 3]))
    size = max(baseline - float(np.quantile(letters[:, 1], _TOP_QUANTILE)), 1) / _CAPITAL_HEIGHT
    segments = [segments_of(boxes[own[0], 0], boxes[own, 2].max(), size) for own in split_at_gaps(boxes, 0)]
    return LineProfile(np.concatenate(segments), baseline, size)


def in_one_size(lines: list[LineProfile]) -> list[LineProfile]:
    """Even out the lines' sizes, since viewers begin a paragraph wherever the size changes."""
    usual = float(np.median([line.size for line in lines for _ in line.segments]))
    return [
        replace(line, size=usual) if _SAME_SIZE[0] < line.size / usual < _SAME_SIZE[1] else line
        for line in lines
    ]
