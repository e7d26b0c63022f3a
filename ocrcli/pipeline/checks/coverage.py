"""Finds which reading each run of ink belongs to, and groups the writing that none accounts for."""

from collections.abc import Sequence

import numpy as np

from ocrcli.core.geometry import Box, area, grown, intersection, share_inside, union
from ocrcli.pipeline.checks.amount import Amount
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.checks.scripts import is_alphabetic
from ocrcli.sources.ink.cutting import box_of, lines_of
from ocrcli.sources.ink.runs import InkRun, letters_of, typical_height

PARTLY_INSIDE = 0.3  # the share of a line that a box must hold to have any claim to it
_WHOLLY_INSIDE = 0.9  # of a run's length
# These settle a tie between boxes that hold the same share of a run, and the first counts most.
_PREFER_OWN_KIND, _PREFER_MORE_HEIGHT, _PREFER_SMALLER = 0.2, 0.01, 0.004
_BOX_ERROR = 15  # letters. A run may reach this far out of its box
_RAGGED_STRETCH = 8  # heights of a line. Few in rendered Japanese, Korean and Arabic are longer
_TRANSPOSED = [1, 0, 3, 2]

# For grouping unread writing. Distances are in heights of a letter.
_LINE_GAP, _WORD_GAP, _PARAGRAPH_GAP = 2, 3, 8
_RECENT_GROUPS, _RECENT_RUNS = 30, 8  # those before them are too far up the page to be neighbours
_LONGEST_CELL = 200  # letters. Shorter groups side by side are a table's, however far apart
_MOSTLY_INSIDE, _BARELY_INSIDE = 0.8, 0.1  # shares of a box's area
_FEWEST_IN_A_COLUMN = 4  # numbers
_DIGIT_HEIGHTS, _DIGIT_SPREAD, _MISALIGNMENT = (0.9, 1.8), 0.1, 0.3  # of numbers in one column


class Coverage:
    """The share of each run that lies in each reading's box, and the one reading that owns each run."""

    def __init__(self, runs: Sequence[InkRun], readings: Sequence[Reading]) -> None:
        self._runs = [*runs]
        self._index = {reading: index for index, reading in enumerate(readings)}
        self._counts = np.array([(run.marks, run.letters, run.words) for run in runs]).reshape(-1, 3)
        self._is_writing = np.array([run.is_writing for run in runs], bool)
        self._is_picture = np.array([reading.is_picture for reading in readings], bool)
        self._is_paragraph = np.array([reading.holds("text", "list_item") for reading in readings], bool)
        self._parts = [part for reading in readings for part in reading.parts]
        self._shares = shares(runs, self._parts)
        self._owners = np.full(len(runs), -1)
        if readings:
            starts = np.cumsum([0, *(len(reading.parts) for reading in readings[:-1])])
            self._shares = np.maximum.reduceat(self._shares, starts, axis=1)
            # Text may flow round a picture or an inset, and its box then covers them.
            sizes = np.array([sum(map(area, reading.parts)) for reading in readings])
            is_own_kind = self._is_writing[:, None] != self._is_picture
            preference = _PREFER_SMALLER * (1 - sizes / (sizes.max() or 1)) + _PREFER_OWN_KIND * is_own_kind
            best = (self._shares + preference * (self._shares > 1 / 2)).argmax(axis=1)
            self._owners = np.where(self._shares.sum(axis=1) >= 1 / 2, best, -1)
        self._in_any = self._shares.sum(axis=1)
        self._in_text = self._shares[:, ~self._is_picture].sum(axis=1)

    def owned(self, reading: Reading) -> list[InkRun]:
        return self._where(self._owns(reading))

    def own_writing(self, reading: Reading) -> list[InkRun]:
        return self._where(self._owns(reading) & self._is_writing)

    def unowned(self) -> list[InkRun]:
        return self._where(self._owners < 0)

    def unread(self) -> list[list[InkRun]]:
        """Return the unowned writing, in groups as large as a crop can be without taking in what was read."""
        groups: list[list[InkRun]] = []
        for paragraph in _paragraphs([run for run in self.unowned() if run.is_writing]):
            for other in groups[-_RECENT_GROUPS:]:
                if _can_join(other, paragraph, self._parts):
                    groups.remove(other)
                    paragraph = other + paragraph
            groups.append(paragraph)
        scraps = [run for run in self.unowned() if not run.is_writing]
        for group in groups:  # short words and punctuation
            reach = grown(box_of(group), _WORD_GAP * group[0].height, group[0].height)
            group += [run for run in scraps if share_inside(run.box, reach) > _MOSTLY_INSIDE]
            scraps = [run for run in scraps if share_inside(run.box, reach) <= _MOSTLY_INSIDE]
        writing = self._where(self._is_writing)
        return groups + (_columns_of_numbers(scraps, typical_height(writing)) if writing else [])

    def runs_to_reread(self, reading: Reading) -> list[InkRun]:
        """Return a reading's runs, and the lines at its edge that a neighbouring paragraph owns instead."""
        index, (_, top, _, bottom), chosen = self._index[reading], reading.box, self._owns(reading)
        if self._is_paragraph[index]:
            is_shared = (self._shares[:, index] > _WHOLLY_INSIDE) & self._is_paragraph[self._owners]
            for place in np.flatnonzero(is_shared):
                run = self._runs[place]
                chosen[place] |= min(run.box[1] - top, bottom - run.box[3]) < run.height
        return self._where(chosen)

    def likely(self, reading: Reading) -> Amount:
        """Return how much writing a reading probably stands for: that which it owns."""
        return self._amount(reading, self._counted_writing(reading))

    def least(self, reading: Reading) -> Amount:
        """Return how much writing a reading surely stands for: that which no other text's box holds."""
        is_alone = self._in_text - self._shares[:, self._index[reading]] < _WHOLLY_INSIDE
        return self._amount(reading, is_alone & self._counted_writing(reading))

    def most(self, reading: Reading) -> Amount:
        """Return how much ink a reading could stand for: all in its box that no picture owns."""
        return self._amount(reading, (self._owners < 0) | ~self._is_picture[self._owners])

    def most_lines(self, reading: Reading) -> int:
        """Return how many lines of ink a reading could stand for. Specks may link two into one."""
        is_inside = self._shares[:, self._index[reading]] > 0
        return max(len(lines_of(self._where(own))) for own in (is_inside, is_inside & self._is_writing))

    def letters_outside(self, reading: Reading) -> float:
        """Return the letters of those of a reading's lines that go on well past every box."""
        is_long = (1 - self._in_any) * self._counts[:, 1] > _BOX_ERROR
        return letters_of(self._where(self._owns(reading) & self._is_writing & is_long))

    def _counted_writing(self, reading: Reading) -> np.ndarray:
        """Return which runs count as a reading's writing.

        A script that is not alphabetic breaks into runs of which some are too ragged to be known for
        writing. There a run counts if it continues one that is known.
        """
        is_counted = self._owns(reading) & self._is_writing
        if not is_alphabetic(reading.text):
            is_ragged = self._owns(reading) & ~self._is_writing
            lines = [run.box for run in self._where(is_counted)]
            longer = [grown(box, _RAGGED_STRETCH * min(box[2] - box[0], box[3] - box[1]), 0) for box in lines]
            within, near = ((shares(self._where(is_ragged), b) > 1 / 2).any(axis=1) for b in (lines, longer))
            is_counted[is_ragged] = near & ~within  # the strokes of those within a line are counted with it
        return is_counted

    def _owns(self, reading: Reading) -> np.ndarray:
        return self._owners == self._index[reading]

    def _amount(self, reading: Reading, chosen: np.ndarray) -> Amount:
        return Amount(*map(float, (self._shares[:, self._index[reading]] * chosen) @ self._counts))

    def _where(self, chosen: np.ndarray) -> list[InkRun]:
        return [self._runs[index] for index in np.flatnonzero(chosen)]


def share_covered(box: Box, runs: Sequence[InkRun]) -> float:
    """Return the share of a box's area that these runs within it take up."""
    return sum(area(run.box) for run in runs) / (area(box) or 1)


def shares(runs: Sequence[InkRun], boxes: Sequence[Box]) -> np.ndarray:
    """Return [runs, boxes]: the share of each run's length in each box, give or take a letter at its ends."""
    own, given = (np.array(all_, float).reshape(-1, 4) for all_ in ([run.box for run in runs], boxes))
    slack = np.array([run.height for run in runs])[:, None]
    found = _shares_along(own, given, slack)
    if vertical := [place for place, run in enumerate(runs) if run.is_vertical]:
        found[vertical] = _shares_along(own[vertical][:, _TRANSPOSED], given[:, _TRANSPOSED], slack[vertical])
    return found


def _shares_along(own: np.ndarray, given: np.ndarray, slack: np.ndarray) -> np.ndarray:
    left, top, right, bottom = (side[:, None] for side in own.T)
    across = (np.minimum(right, given[:, 2] + slack) - np.maximum(left, given[:, 0] - slack)) / (right - left)
    down = (np.minimum(bottom, given[:, 3]) - np.maximum(top, given[:, 1])) / (bottom - top)
    return across.clip(0) * (down > PARTLY_INSIDE) * (1 - _PREFER_MORE_HEIGHT + _PREFER_MORE_HEIGHT * down)


def _paragraphs(runs: list[InkRun]) -> list[list[InkRun]]:
    groups: list[list[InkRun]] = []
    for line in lines_of(runs):
        for run in line:
            reach = grown(run.box, _LINE_GAP * run.height, _LINE_GAP * run.height)
            for group in groups[-_RECENT_GROUPS:]:
                if any(area(intersection(reach, other.box)) for other in group[-_RECENT_RUNS:]):
                    group.append(run)
                    break
            else:
                groups.append([run])
    return groups


def _can_join(a: list[InkRun], b: list[InkRun], read: Sequence[Box]) -> bool:
    """Return whether two groups belong in one crop, which would take in none of the boxes that were read."""
    first, second = box_of(a), box_of(b)
    both = union([first, second])
    gap = max(max(first[axis], second[axis]) - min(first[axis + 2], second[axis + 2]) for axis in (0, 1))
    is_level = min(first[3], second[3]) > max(first[1], second[1])
    if gap > _PARAGRAPH_GAP * a[0].height and not (is_level and max(map(letters_of, (a, b))) < _LONGEST_CELL):
        return False
    return gap < 0 or all(share_inside(box, both) < _BARELY_INSIDE for box in read)


def _columns_of_numbers(scraps: list[InkRun], height: float) -> list[list[InkRun]]:
    """Return the columns of numbers that are each too short to be known for writing."""
    lowest, tallest = (share * height for share in _DIGIT_HEIGHTS)
    short = [run for run in scraps if run.marks > 1 and lowest < run.height < tallest]
    columns: list[list[InkRun]] = []
    for run in sorted(short, key=lambda run: run.box[2]):
        if not columns or run.box[2] - columns[-1][-1].box[2] > _MISALIGNMENT * height:
            columns.append([])
        columns[-1].append(run)
    long = (column for column in columns if len(lines_of(column)) >= _FEWEST_IN_A_COLUMN)
    return [column for column in long if np.std([run.height for run in column]) < _DIGIT_SPREAD * height]
