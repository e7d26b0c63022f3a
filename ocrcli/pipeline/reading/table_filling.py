"""Fills the rows and columns that a model found with the words of a table's text layer.

Words that both have once anchor the model's cells to places on the page. Every word of the layer then goes to
the cell in whose place it stands, so the model's own characters are not used.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from ocrcli.core.document import Block, Cell, table_text
from ocrcli.core.geometry import Box, area, intersection, share_inside, union
from ocrcli.core.text import join_lines
from ocrcli.core.words import GAP, Word
from ocrcli.pipeline.checks.readings import NUMBER, letters_in
from ocrcli.pipeline.reading.gap_filling import filled_texts
from ocrcli.sources.ink.runs import InkRun

_MOST_WRONG = 0.2  # of the words, or of the anchored cells. A grid that gets more wrong is not this table's
_COLUMN_GAP = 0.8  # heights of a word
_OVERLAP = 0.3  # heights of a word. The boxes of tightly set lines reach into each other
_NUMBER = re.compile(rf"[-\u2212$\u20ac\xa3]?{NUMBER.pattern}[%KMBkm]?")
_SIGN_ON_NUMBER = re.compile(r"(?<!\S)[-$\u20ac\xa3\xa5](?=\S)")
_DASHES = str.maketrans("\u2010\u2011\u2012\u2013\u2014\u2212", "------")


@dataclass(eq=False)
class _GridCell:
    """One of the model's cells, and where it is on the page."""

    original: Cell
    unmatched: str  # what no word of the layer has yet accounted for, as `_key` gives it
    anchors: list[Box] = field(default_factory=list)
    box: Box = (0, 0, 0, 0)  # what the words of its rows and columns take up
    reach: Box = (0, 0, 0, 0)  # and the gaps around that
    words: list[Word] = field(default_factory=list)


def filled_tables(words: Sequence[Word], model_blocks: list[Block], ink: list[InkRun]) -> list[Block] | None:
    """Return the tables, and any lines above or below them as text. None if the model's grid does not fit."""
    grids = [
        [_GridCell(cell, "".join(map(_key, cell.text.split()))) for cell in block.cells]
        for block in model_blocks
        if block.cells
    ]
    cells = [cell for grid in grids for cell in grid]
    _find_anchors(cells, words)
    for cell in cells:  # a sign that the model wrote against its number may stand apart in the layer
        cell.unmatched += "".join(_SIGN_ON_NUMBER.findall(cell.original.text.translate(_DASHES)))
    slack = _OVERLAP * float(np.median([_height(word) for word in words]))
    if not grids or not all(_locate(grid, slack) for grid in grids):
        return None
    if (strays := _assign_words(words, cells)) is None or any(map(_mixes_numbers, grids)):
        return None
    drawn = [run.box for run in ink if not any(area(intersection(run.box, word.box)) for word in words)]
    order = {word: index for index, word in enumerate(words)}
    blocks = [_table(grid, order, drawn) for grid in grids if any(cell.words for cell in grid)]
    lines = [[*line] for _, line in groupby(strays, key=lambda word: word.line)]
    notes = [_layer_block("text", line, _text(line)) for line in lines]
    is_inside = any(t.bbox[1] < _middle(note.bbox)[1] < t.bbox[3] for note in notes for t in blocks)
    if is_inside or any(_is_apart(*pair) for line in lines for pair in pairwise(line)):
        return None  # it is a row that the model left out
    return sorted([*blocks, *notes], key=lambda block: block.bbox[1]) if notes else blocks


def _key(word: str) -> str:
    """Return what must be equal for two words to be one, however a model spells its signs."""
    return letters_in(word) or word.translate(_DASHES)


def _find_anchors(cells: list[_GridCell], words: Sequence[Word]) -> None:
    """Give each cell the boxes of those of its words that can be told from all others on the page."""
    ours: defaultdict[str, list[Word]] = defaultdict(list)
    theirs: defaultdict[str, list[_GridCell]] = defaultdict(list)
    for word in words:
        ours[_key(word.text)].append(word)
    for cell in cells:
        for text in cell.original.text.split():
            theirs[_key(text)].append(cell)
    for key, found in theirs.items():
        # The words of a wrapped cell come in another order than they are printed in. Whole cells do not.
        is_plain = len(found) == 1 or all(cell.unmatched == key for cell in found)
        if is_plain and len(ours[key]) == len(found):
            for cell, word in zip(found, ours[key], strict=True):
                cell.anchors.append(word.box)


def _locate(grid: list[_GridCell], slack: float) -> bool:
    """Give each cell its box. Return False if too many stand otherwise on the page than in the grid."""
    anchored = [cell for cell in grid if cell.anchors]
    if not anchored:
        return False
    boxes = np.array([union(cell.anchors) for cell in anchored])
    spans = np.array([_span(cell.original) for cell in anchored])
    # Two cells clash if the grid has one before the other and the page does not. The worst are dropped.
    clashes = ((spans[:, None, 2:] <= spans[:, :2]) & (boxes[:, None, 2:] > boxes[:, :2] + slack)).any(axis=2)
    clashes |= clashes.T
    counts, is_kept = clashes.sum(axis=1), np.ones(len(anchored), bool)
    while counts[worst := (counts * is_kept).argmax()] and is_kept[worst]:
        is_kept[worst] = False
        counts -= clashes[worst]
    if 1 - is_kept.mean() > _MOST_WRONG:
        return False
    # For each border in the grid, [borders, axes]: where all before it ends, and all after it begins.
    spans, boxes, all_spans = spans[is_kept], boxes[is_kept], np.array([_span(c.original) for c in grid])
    borders = np.arange(all_spans.max() + 1)[:, None, None]
    ends = np.where(spans[:, 2:] <= borders, boxes[:, 2:], -np.inf).max(axis=1)
    starts = np.where(spans[:, :2] >= borders, boxes[:, :2], np.inf).min(axis=1)
    first, last, axes = all_spans[:, :2], all_spans[:, 2:], [0, 1]
    reaches = np.hstack([ends[first, axes], starts[last, axes]])
    taken = np.hstack([starts[first, axes], ends[last, axes]])
    is_anchored = np.tile(taken[:, :2] < taken[:, 2:], 2)
    taken = np.where(is_anchored, taken, reaches)
    for cell, box, reach in zip(grid, taken.tolist(), reaches.tolist(), strict=True):
        cell.box, cell.reach = tuple(box), tuple(reach)
    return True


def _assign_words(words: Sequence[Word], cells: list[_GridCell]) -> list[Word] | None:
    """Put the words in their cells, and return those of lines that no cell has. None if one fits nowhere."""
    boxes, reaches = np.array([cell.box for cell in cells]), np.array([cell.reach for cell in cells])

    def nearest(word: Word, in_any_column: bool = False) -> Iterator[_GridCell]:
        middle = np.array(_middle(word.box))
        is_within = (reaches[:, :2] <= middle) & (middle <= reaches[:, 2:])
        near = np.flatnonzero(is_within[:, 1] & (is_within[:, 0] | in_any_column))
        distances = np.maximum(boxes[near, :2] - middle, middle - boxes[near, 2:]).clip(0).sum(axis=1)
        return (cells[index] for index in near[distances.argsort(kind="stable")])

    left = sorted(words, key=lambda word: -len(word.text))  # or a short word would match part of a long one
    # A heading may stand over several columns where the model gave it one. A number must be in its own.
    for in_any_column in (False, True):
        unplaced = []
        for word in left:
            key = _key(word.text)
            near = nearest(word, in_any_column) if not in_any_column or any(map(str.isalpha, key)) else ()
            if cell := next((cell for cell in near if key in cell.unmatched), None):
                cell.unmatched = cell.unmatched.replace(key, " ", 1)
                cell.words.append(word)
            else:
                unplaced.append(word)
        left = unplaced
    if sum(word.text != GAP for word in left) > _MOST_WRONG * len(words):
        return None

    lines, strays = {word.line for cell in cells for word in cell.words}, []
    for word in sorted(left, key=_in_order):
        near_by = [*nearest(word)]
        if word.line not in lines and not any(c.box[1] < _middle(word.box)[1] < c.box[3] for c in near_by):
            strays.append(word)
        elif cell := _cell_for_unmatched(word, near_by, cells):
            cell.words.append(word)
        else:
            return None
    return strays


def _cell_for_unmatched(word: Word, near: list[_GridCell], cells: list[_GridCell]) -> _GridCell | None:
    """Return a cell for a word that the model misread or left out: its neighbour's, or one with room."""

    def on_its_line(cell: _GridCell) -> list[Word]:
        return [other for other in cell.words if other.line == word.line]

    if near and not near[0].words and near[0].unmatched.strip():
        return near[0]
    beside = (c for c in (*near, *cells) if any(not _is_apart(word, other) for other in on_its_line(c)))
    return next(beside, None) or next((cell for cell in near if not on_its_line(cell)), None)


def _mixes_numbers(grid: list[_GridCell]) -> bool:
    """Return whether the grid joins numbers of several printed columns or rows, or parts those of a row."""
    rows_of_line: defaultdict[int, set[int]] = defaultdict(set)
    stacks: Counter[int] = Counter()  # by row: its cells that have numbers, and little else, on several lines
    for cell in grid:
        numbers = [word for word in cell.words if _NUMBER.fullmatch(word.text)]
        if len(numbers) < len(cell.words) / 2 or cell.original.row_span > 1:
            continue
        if any(a.line == b.line and _is_apart(a, b) for a, b in pairwise(sorted(numbers, key=_in_order))):
            return True
        stacks[cell.original.row] += len({word.line for word in numbers}) > 1
        for word in numbers:
            rows_of_line[word.line].add(cell.original.row)
    del stacks[0]  # the head may stack a year on a year
    return any(stacks.values()) or any(len(rows) > 1 for rows in rows_of_line.values())


def _in_order(word: Word) -> tuple[int, float]:
    return word.line, word.box[0]


def _table(grid: list[_GridCell], order: dict[Word, int], drawn: list[Box]) -> Block:
    """Return a grid's block. `drawn` is the ink that is no word of the layer's."""
    cells = []
    for cell in grid:
        if text := _text(sorted(cell.words, key=order.__getitem__)):
            (text,), _ = filled_texts([text], cell.original.text)
        elif any(share_inside(box, cell.box) > 1 / 2 for box in drawn):  # a tick, say
            text = cell.original.text
        cells.append(cell.original.model_copy(update={"text": text}))
    cells = _without_empty_lines(cells)
    table = _layer_block("table", [word for cell in grid for word in cell.words], table_text(cells))
    table.cells = cells
    return table


def _without_empty_lines(cells: list[Cell]) -> list[Cell]:
    """Renumber the cells without the rows and columns in which no text begins, as those may be made up."""
    rows, columns = ({getattr(cell, axis) for cell in cells if cell.text} for axis in ("row", "column"))
    for cell in cells:
        cell.column, cell.row, column_end, row_end = (
            sum(line < border for line in lines)
            for border, lines in zip(_span(cell), (columns, rows) * 2, strict=True)
        )
        cell.column_span, cell.row_span = column_end - cell.column, row_end - cell.row
    return [cell for cell in cells if cell.row_span and cell.column_span]


def _text(words: list[Word]) -> str:
    lines = groupby(words, key=lambda word: word.line)
    return join_lines(" ".join(word.text for word in line) for _, line in lines)


def _layer_block(kind: str, words: list[Word], content: str) -> Block:
    return Block(type=kind, bbox=union(word.box for word in words), content=content, source="text-layer")


def _span(cell: Cell) -> tuple[int, int, int, int]:
    """Return a cell's box in the grid, in columns and rows."""
    return cell.column, cell.row, cell.column + cell.column_span, cell.row + cell.row_span


def _is_apart(a: Word, b: Word) -> bool:
    return max(a.box[0] - b.box[2], b.box[0] - a.box[2]) > _COLUMN_GAP * max(_height(a), _height(b))


def _height(word: Word) -> float:
    return word.box[3] - word.box[1]


def _middle(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
