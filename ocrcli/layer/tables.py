"""A table's cells from its rules and words, and whether they leave any doubt."""

import re
from bisect import bisect
from collections import defaultdict
from itertools import pairwise, product

import pymupdf

from ocrcli.document import Box, Cell
from ocrcli.geometry import union
from ocrcli.layer.rows import Row, joined, rows_of
from ocrcli.layer.words import Word, box_of, usual_size
from ocrcli.layout.frames import Frame

_X, _Y = 0, 1
_SNAP = 3.0  # points within which rules are one
_COLUMN_GAP = 0.8  # ems
_MOST_PLACES = 5000
_NUMBER = r"[-\u2212($€£]*[0-9][0-9.,]*[%)A-Z]?"


def find_rules(page: pymupdf.Page, frame: Frame) -> list[Box]:
    """The level and upright lines that a page draws, as boxes with no thickness to speak of."""
    rules: list[Box] = []
    for path in page.get_cdrawings():
        is_stroked = "s" in path["type"]
        boxes = [] if is_stroked else [path["rect"]]
        for kind, *points in path["items"]:
            if kind == "l" and is_stroked:
                boxes.append((*points[0], *points[1]))
            elif kind == "re":
                x0, y0, x1, y1 = points[0]
                sides = [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]
                boxes += sides if is_stroked else [points[0]]
        for x0, y0, x1, y1 in boxes:
            if min(abs(x1 - x0), abs(y1 - y0)) < _SNAP < max(abs(x1 - x0), abs(y1 - y0)):
                rules.append(frame.turned((min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))))
    return rules


def _within(rules: list[Box], box: Box) -> list[Box]:
    return [r for r in rules if r[0] < box[2] and r[2] > box[0] and r[1] < box[3] and r[3] > box[1]]


def _lines(rules: list[Box], axis: int, box: Box) -> list[float]:
    """The places along an axis where rules part the table."""
    lines: list[float] = []
    for place in sorted((r[axis] + r[axis + 2]) / 2 for r in rules if r[axis + 2] - r[axis] < _SNAP):
        if box[axis] + _SNAP < place < box[axis + 2] - _SNAP and (
            not lines or place - lines[-1] > 1.5 * _SNAP
        ):
            lines.append(place)
    return lines


def ruled_cells(words: list[Word], rules: list[Box]) -> list[Cell] | None:
    """There are none unless rules part every cell from its neighbours."""
    box = box_of(words)
    rules = _within(rules, box)
    xs, ys = ([box[axis], *_lines(rules, axis, box), box[axis + 2]] for axis in (_X, _Y))
    if min(len(xs), len(ys)) < 3 or len(xs) * len(ys) > _MOST_PLACES:
        return None
    owners = _owners(xs, ys, rules)
    held: defaultdict[tuple[int, int], list[Word]] = defaultdict(list)
    for word in words:
        row = bisect(ys[1:-1], word.baseline - 0.3 * word.size)
        inset = min(1.5, (word.box[2] - word.box[0]) / 2)
        first, last = (owners[row, bisect(xs[1:-1], x)] for x in (word.box[0] + inset, word.box[2] - inset))
        if first != last:
            return None
        held[first].append(word)
    places = defaultdict(list)
    for place, owner in owners.items():
        places[owner].append(place)
    cells, stacked = [], defaultdict(list)
    for (row, column), covered in places.items():
        height, width = (len({place[axis] for place in covered}) for axis in (0, 1))
        rows = rows_of(held[row, column])
        if height * width != len(covered) or any(len(_phrases(line, 2.0)) > 1 for line in rows):
            return None
        stacked[row].append(rows)
        spans = {"row_span": height, "column_span": width}
        cells.append(Cell(row=row, column=column, header=row == 0, text=joined(rows), **spans))
    return None if any(map(_hides_rows, stacked.values())) else cells


def _owners(xs: list[float], ys: list[float], rules: list[Box]) -> dict[tuple[int, int], tuple[int, int]]:
    """For each place in the grid, the first place of the cell that it belongs to."""
    upright, level = (
        [
            [r for r in rules if r[axis + 2] - r[axis] < _SNAP and abs(r[axis] - at) <= 2 * _SNAP]
            for at in lines
        ]
        for axis, lines in ((_X, xs), (_Y, ys))
    )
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


def _hides_rows(cells: list[list[Row]]) -> bool:
    """Whether what stands between two rules is several rows, and not one of wrapped text."""
    has_stack = any(sum(bool(re.fullmatch(_NUMBER, row.text)) for row in rows) > 1 for rows in cells)
    counts = {len(rows) for rows in cells}
    return has_stack or (len(cells) > 1 and len(counts) == 1 and min(counts) > 2)


def _phrases(row: Row, gap: float) -> list[list[Word]]:
    """The runs of a row between gaps of so many ems. A currency sign goes with its figure."""
    phrases: list[list[Word]] = []
    for word in sorted(row.words, key=lambda word: word.box[0]):
        before = phrases[-1][-1] if phrases else None
        if before and (word.box[0] - before.box[2] < gap * row.size or before.text in ("$", "€", "£")):
            phrases[-1].append(word)
        else:
            phrases.append([word])
    return [sorted(phrase, key=row.words.index) for phrase in phrases]


def plain_cells(rows: list[Row], rules: list[Box]) -> tuple[list[Cell], bool]:
    """By the gaps between words, and whether that settles them. Unsettled cells still hold every word."""
    extent = union(row.box for row in rows)
    lines = _lines(_within(rules, extent), _Y, extent)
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
    texts = [[Row(place).text if place else "" for place in places] for places in grid]
    cells = [
        Cell(row=row, column=column, header=row == 0, text=text)
        for row, line in enumerate(texts)
        for column, text in enumerate(line)
    ]
    is_clean &= all(start < end for start, end in gutters)
    return cells, is_clean and _is_unambiguous(texts) and _is_evenly_set(rows, lines)


def _is_unambiguous(texts: list[list[str]]) -> bool:
    """An empty place may be part of a spanning cell, and a row in lower case the rest of the one above."""
    head, *body = texts
    if len(head) < 2 or not body or not all(head[1:]) or not all(map(all, body)):
        return False
    runs_on = any(a[0][:1].isupper() and (b[0][0].islower() or b[0][0] == "(") for a, b in pairwise(texts))
    is_crowded = any(re.fullmatch(f"{_NUMBER}( {_NUMBER})+", text) for row in body for text in row)
    return not (runs_on or is_crowded)


def _is_evenly_set(rows: list[Row], lines: list[float]) -> bool:
    """A heading on two lines shows by its rule, and wrapped cells by their closer spacing."""
    if lines and 1 < sum(row.baseline < lines[0] for row in rows) <= len(rows) / 2:
        return False
    steps = [b.baseline - a.baseline for a, b in pairwise(rows[1:])]
    # The last row may be a total, set apart.
    return len(steps) < 2 or max(steps[:-1]) - min(steps) < 0.4 * usual_size(rows[0].words)
