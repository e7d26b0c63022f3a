"""Groups the printed lines of a table's body into rows, by its level lines, spacing and order of drawing."""

import re
from bisect import bisect
from itertools import pairwise

from ocrcli.layout.tables.columns import Columns
from ocrcli.layout.tables.drawing_order import drawn_rows
from ocrcli.layout.tables.phrases import Phrase, PhraseLine
from ocrcli.layout.tables.rulings import Rules

Row = list[PhraseLine]

# In ems, between baselines.
OVERLAPPING = 0.85  # closer lines are of cells that are centred beside each other
LEADING = 1.45  # the lines of a wrapped cell are seldom further apart
_BLANK_LINE = 1.8  # and never this far
_CLOSER = 0.15  # than rows are, for a step to be one within a row
# In ems, across.
_NARROWEST_WRAP = 7  # text is not wrapped to less, so a narrower column has room to spare
_INDENT = 0.3

_FEWEST_BANDS = 3  # between level lines, for these to be taken for the borders of all rows
_OPEN_END = re.compile(r"(?:[-,/&\xad]|\b(?:and|or|of|for|the|to|in|with|by|on|from))$")


def is_record(line: PhraseLine) -> bool:
    """Return whether a line is a label with its figures, which do not wrap as text does."""
    figures = sum(phrase.is_figure and phrase.text[0] not in "([" for phrase in line[1:])
    return 0 < 2 * figures >= len(line) - 1


def rule_between(above: PhraseLine, line: PhraseLine, columns: Columns, level: Rules) -> bool:
    """Return whether a line is drawn between two printed lines, across at least one column."""
    for rule in level.between(above[0].middle, line[0].middle):
        first = bisect(columns.borders, rule.start)
        if any(rule.start < columns.centre(n, n) < rule.end for n in range(first, len(columns))[:2]):
            return True
    return False


def body_rows(lines: list[PhraseLine], columns: Columns, level: Rules) -> list[Row]:
    bands = [lines[:1]]
    for above, line in pairwise(lines):
        if rule_between(above, line, columns, level):
            bands.append([])
        bands[-1].append(line)
    is_grid = all(columns.is_ruled)
    parted = [_unruled_rows(band, columns) if band[1:] else [band] for band in bands]
    if len(bands) < (2 if is_grid else _FEWEST_BANDS):
        return [row for parts in parted for row in parts]
    are_rows_ruled = is_grid or 2 * sum(len(parts) == 1 for parts in parted) > len(bands)
    rows: list[Row] = []
    for band, parts in zip(bands, parted, strict=True):
        rows += parts if len(parts) == 1 or _are_rows(parts, are_rows_ruled) else [band]
    return rows


def _are_rows(parts: list[Row], are_rows_ruled: bool) -> bool:
    """Return whether the parts between two level lines are rows. Among ruled rows, that takes proof."""
    lines = [line for part in parts for line in part]
    if any(_figures(a) & _figures(b) for a, b in pairwise(filter(is_record, lines))):
        return True
    whole = [n for n, part in enumerate(parts) if len({phrase.first for line in part for phrase in line}) > 1]
    if not (are_rows_ruled and whole[1:]):
        return bool(whole[1:])
    labelled = (n for n in whole[1:] if parts[n][0][0].first == 0)
    is_apart = any(_step(parts[n - 1][-1], parts[n][0]) > _BLANK_LINE for n in labelled)
    if drawn := drawn_rows(lines):
        return is_apart or any(number and not is_inside for number, is_inside in drawn.items())
    return is_apart or _are_drawn_across([parts[n] for n in whole])


def _are_drawn_across(parts: list[Row]) -> bool:
    """Return whether several parts are each drawn whole before the next, as the lines of cells are not."""
    orders = [[phrase.words[0].line for line in part for phrase in line] for part in parts]
    return len(parts) >= _FEWEST_BANDS and all(max(a) < min(b) for a, b in pairwise(orders))


def _figures(line: PhraseLine) -> set[int]:
    return {phrase.first for phrase in line if phrase.is_figure}


def _unruled_rows(lines: list[PhraseLine], columns: Columns) -> list[Row]:
    drawn, pitch = drawn_rows(lines), _row_pitch(lines)
    rows: list[Row] = []
    lowest: dict[int, Phrase] = {}  # of each column, in the last row
    for number, line in enumerate(lines):
        pairs = [(lowest[phrase.first], phrase) for phrase in line if phrase.first in lowest]
        step = _step(lines[number - 1], line)
        # A figure in brackets may be a part of the one above it.
        stacked = (b for a, b in pairs if a.is_figure and b.is_figure)
        has_new_figure = any(not (drawn.get(number) and b.text[0] in "([") for b in stacked)
        if not rows or has_new_figure or (step > _BLANK_LINE and line[0].first == 0 and len(pairs) > 1):
            goes_on = False
        elif number in drawn:
            goes_on = drawn[number]
        else:
            goes_on = step < OVERLAPPING or _goes_on(lowest, line, pairs, step, pitch, columns)
        if not goes_on:
            rows.append([])
            lowest = {}
        rows[-1].append(line)
        lowest |= {phrase.first: phrase for phrase in line}
    return rows


def _step(above: PhraseLine, line: PhraseLine) -> float:
    return (line[0].baseline - above[0].baseline) / max(line[0].size, above[0].size)


def _row_pitch(lines: list[PhraseLine]) -> float:
    """Return the usual step, in ems, down to a line that looks like the first of a row."""
    steps = sorted(
        step
        for above, line in pairwise(lines)
        if line[1:] and line[0].first == 0 and (is_record(line) or not line[0].text[0].islower())
        if (step := _step(above, line)) > OVERLAPPING
    )
    return steps[(len(steps) - 1) // 2] if steps else 0


def _goes_on(
    lowest: dict[int, Phrase],
    line: PhraseLine,
    pairs: list[tuple[Phrase, Phrase]],
    step: float,
    pitch: float,
    columns: Columns,
) -> bool:
    """Return whether a line holds the rest of the cells above it. `pairs` are the phrases of each column."""
    is_closer, has_label = step < pitch - _CLOSER, line[0].first == 0
    if not pairs:  # a label has its figures on the next line
        return step < LEADING and len(lowest) == 1 and not has_label and is_closer
    if step > _BLANK_LINE or any(a.is_bold != b.is_bold for a, b in pairs):
        return False
    is_rest = len(lowest) > 1 and not (has_label and line[1:])  # of a row that has its other cells already
    wraps = all(_is_full(a, b, columns) for a, b in pairs)
    if is_closer and (wraps or (is_rest and step < LEADING)):
        return True
    above, phrase = pairs[0]
    if above.is_figure or above.text.endswith(":"):
        return False
    # Where labels are in lower case, that says nothing.
    is_small = phrase.text[0].islower() or phrase.text[0] == "("
    is_whole_row = len(line) == len(columns) and len(above.words) == 1
    is_smaller = is_small and not above.text[0].islower() and not is_whole_row
    reads_on = (
        bool(_OPEN_END.search(above.text)) or is_smaller or (is_small and (is_rest or len(lowest) == 1))
    )
    if step > LEADING and not reads_on:  # rows are as far apart, so the text must show it
        return False
    if not has_label:
        return not any(each.is_figure for each in line) and (wraps or is_smaller)
    is_hanging = is_rest and phrase.left - above.left > _INDENT * phrase.size
    return (wraps and (reads_on or is_hanging)) or (reads_on and is_rest)


def _is_full(above: Phrase, phrase: Phrase, columns: Columns) -> bool:
    """Return whether a phrase's first word would not have fitted on the line above."""
    left, right = columns.extents[above.first][0], columns.extents[above.last][1]
    word = phrase.words[0].box
    needed = above.right - above.left + word[2] - word[0] + 2 * above.size
    return needed > max(right - left, _NARROWEST_WRAP * above.size)
