"""Finds a table's cells from its rules and words, and says whether they leave any doubt."""

import re
from bisect import bisect
from collections import defaultdict
from itertools import pairwise, product

from ocrcli.core.document import Cell
from ocrcli.core.geometry import Box, union
from ocrcli.core.lines import Line, find_lines, joined_text
from ocrcli.core.words import Word, box_of, usual_size

_X, _Y = 0, 1
_SNAP = 3.0  # points. No rule is thicker, and one this near the table's edge is its frame
_DOUBLE_RULE = 4.5  # points. No text fits between closer rules
_MOST_PLACES = 5000  # in a grid. More is a chart's mesh, and would be slow
_SHORTEST_LEADER = 4  # dots. Two or three are a cell's value
# In ems.
_COLUMN_GAP = 0.8  # parts two columns that have no rule between them
_COLUMN_GAP_WITHIN_RULES = 2.0  # justified text in a narrow cell has wide spaces
_WIDEST_LEADER_GAP = 1.0  # single dots further apart are cells' values
_MIDDLE_OF_LETTERS = 0.3  # above the baseline
_UNEVEN_ROWS = 0.4  # the lines of a wrapped cell are at least this much closer than rows
_NUMBER = r"[-\u2212($€£]*[0-9][0-9.,]*[%)A-Z]?"


def without_leaders(lines: list[Line]) -> list[Line]:
    """Remove the dots that lead from a label to its figures, each of which would be taken for a cell."""
    kept = []
    for line in lines:
        dots = [word for word in line.words[1:] if not word.text.strip(".")]
        leaders = {
            word
            for run in _phrases(Line(dots), _WIDEST_LEADER_GAP)
            if sum(len(word.text) for word in run) >= _SHORTEST_LEADER
            for word in run
        }
        kept.append(Line([word for word in line.words if word not in leaders]))
    return kept


def _within(rules: list[Box], box: Box) -> list[Box]:
    return [r for r in rules if r[0] < box[2] and r[2] > box[0] and r[1] < box[3] and r[3] > box[1]]


def _dividers(rules: list[Box], axis: int, box: Box) -> list[float]:
    """Return the places along an axis where rules part the table."""
    places: list[float] = []
    for place in sorted((r[axis] + r[axis + 2]) / 2 for r in rules if r[axis + 2] - r[axis] < _SNAP):
        is_double = places and place - places[-1] <= _DOUBLE_RULE
        if box[axis] + _SNAP < place < box[axis + 2] - _SNAP and not is_double:
            places.append(place)
    return places


def ruled_cells(words: list[Word], rules: list[Box]) -> list[Cell] | None:
    """Return a table's cells, or None unless rules part every cell from its neighbours."""
    box = box_of(words)
    rules = _within(rules, box)
    xs, ys = ([box[axis], *_dividers(rules, axis, box), box[axis + 2]] for axis in (_X, _Y))
    if min(len(xs), len(ys)) < 3 or len(xs) * len(ys) > _MOST_PLACES:
        return None
    owners = _owners(xs, ys, rules)
    held: defaultdict[tuple[int, int], list[Word]] = defaultdict(list)
    for word in words:
        row = bisect(ys[1:-1], word.baseline - _MIDDLE_OF_LETTERS * word.size)
        inset = min(_SNAP, word.box[2] - word.box[0]) / 2  # a word may touch a rule
        first, last = (owners[row, bisect(xs[1:-1], x)] for x in (word.box[0] + inset, word.box[2] - inset))
        if first != last:
            return None
        held[first].append(word)
    places = defaultdict(list)
    for place, owner in owners.items():
        places[owner].append(place)
    cells = []
    for (row, column), covered in places.items():
        height, width = (len({place[axis] for place in covered}) for axis in (0, 1))
        lines = find_lines(held[row, column])
        if height * width != len(covered) or _hides_rows(lines) or any(map(_hides_columns, lines)):
            return None
        spans = {"row_span": height, "column_span": width}
        cells.append(Cell(row=row, column=column, header=row == 0, text=joined_text(lines), **spans))
    return cells


def _owners(xs: list[float], ys: list[float], rules: list[Box]) -> dict[tuple[int, int], tuple[int, int]]:
    """Return, for each row and column of the grid, the first row and column of the cell that covers it."""

    def rules_at(place: float, axis: int) -> list[Box]:
        return [r for r in rules if r[axis + 2] - r[axis] < _SNAP and abs(r[axis] - place) <= 2 * _SNAP]

    upright, level = [rules_at(x, _X) for x in xs], [rules_at(y, _Y) for y in ys]
    owners: dict[tuple[int, int], tuple[int, int]] = {}
    for row, column in product(range(len(ys) - 1), range(len(xs) - 1)):
        x, y = (xs[column] + xs[column + 1]) / 2, (ys[row] + ys[row + 1]) / 2
        if column and not any(rule[1] <= y <= rule[3] for rule in upright[column]):
            owners[row, column] = owners[row, column - 1]
        elif row and not any(rule[0] <= x <= rule[2] for rule in level[row]):
            owners[row, column] = owners[row - 1, column]
        else:
            owners[row, column] = (row, column)
    return owners


def _hides_columns(line: Line) -> bool:
    """Return whether a line between two rules is several cells."""
    is_negative = re.fullmatch(f"[-\u2212] {_NUMBER}", line.text)  # accounts set the sign far from its figure
    return len(_phrases(line, _COLUMN_GAP_WITHIN_RULES)) > 1 and not is_negative


def _hides_rows(lines: list[Line]) -> bool:
    """Return whether the lines between two rules are several rows. Figures, unlike text, do not wrap."""
    return sum(bool(re.fullmatch(_NUMBER, line.text)) for line in lines) > 1


def _phrases(line: Line, gap: float) -> list[list[Word]]:
    """Cut a line at the gaps of so many ems. A currency sign goes with its figure."""
    phrases: list[list[Word]] = []
    for word in sorted(line.words, key=lambda word: word.box[0]):
        before = phrases[-1][-1] if phrases else None
        if before and (word.box[0] - before.box[2] < gap * line.size or before.text in ("$", "€", "£")):
            phrases[-1].append(word)
        else:
            phrases.append([word])
    return [sorted(phrase, key=line.words.index) for phrase in phrases]


def unruled_cells(rows: list[Line], rules: list[Box]) -> tuple[list[Cell], bool]:
    """Return cells by the gaps between words, and whether they are settled. They always hold every word."""
    extent = union(row.box for row in rows)
    dividers = _dividers(_within(rules, extent), _Y, extent)
    phrases = [_phrases(row, _COLUMN_GAP) for row in rows]
    most = max(map(len, phrases))
    # The fullest rows set the columns, so that a heading over two of them does not make them one.
    spans = [(box[0], box[2]) for row in phrases if len(row) == most for box in map(box_of, row)]
    gutters = [
        (max(end for _, end in spans[column::most]), min(start for start, _ in spans[column + 1 :: most]))
        for column in range(most - 1)
    ]
    borders = sorted((start + end) / 2 for start, end in gutters)
    grid: list[list[list[Word]]] = [[[] for _ in range(most)] for _ in rows]
    is_clean = True
    for places, row in zip(grid, phrases, strict=True):
        for phrase in row:
            left, _, right, _ = box_of(phrase)
            column = bisect(borders, (left + right) / 2)
            reaches_over = any(left < start and right > end for start, end in gutters)
            is_clean &= not (places[column] or reaches_over)
            places[column] += phrase
    texts = [[Line(place).text if place else "" for place in places] for places in grid]
    cells = [
        Cell(row=row, column=column, header=row == 0, text=text)
        for row, line in enumerate(texts)
        for column, text in enumerate(line)
    ]
    is_clean &= all(start < end for start, end in gutters)
    return cells, is_clean and _is_unambiguous(texts) and _is_evenly_spaced(rows, dividers)


def _is_unambiguous(texts: list[list[str]]) -> bool:
    """Return False if an empty place may be in a spanning cell, or a row the rest of the one above."""
    head, *body = texts
    if len(head) < 2 or not body or not all(head[1:]) or not all(map(all, body)):
        return False
    runs_on = any(a[0][:1].isupper() and (b[0][0].islower() or b[0][0] == "(") for a, b in pairwise(texts))
    is_crowded = any(re.fullmatch(f"{_NUMBER}( {_NUMBER})+", text) for row in body for text in row)
    return not (runs_on or is_crowded)


def _is_evenly_spaced(rows: list[Line], dividers: list[float]) -> bool:
    """Return False if a rule shows that the head has two lines, or close spacing that a cell wraps."""
    if dividers and 1 < sum(row.baseline < dividers[0] for row in rows) <= len(rows) / 2:
        return False
    steps = [b.baseline - a.baseline for a, b in pairwise(rows[1:])]
    # The last row may be a total, set apart.
    return len(steps) < 2 or max(steps[:-1]) - min(steps) < _UNEVEN_ROWS * usual_size(rows[0].words)
