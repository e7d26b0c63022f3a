"""Finds the VLM's tables and listings that the printed words do not bear out."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from ocrcli.core.document import Block, Cell
from ocrcli.core.geometry import Box
from ocrcli.core.lines import find_lines
from ocrcli.core.options import LINE_READER
from ocrcli.core.words import Word
from ocrcli.pipeline.cross_check.comparison import Comparison
from ocrcli.pipeline.cross_check.tokens import Passage, Printed, letters, printed_box
from ocrcli.pipeline.reading.table_filling import filled_tables
from ocrcli.sources.ink.runs import InkRun

_SLACK = 0.4  # heights of a word, by which neighbouring rows or columns may reach into each other
_CODE_SIGN = re.compile(r"[][{};=<>_\\|]|\w\(|^#|//")
_MOST_CODE_SIGNS = 0.05  # for each word of prose


def is_prose(printed: Sequence[Printed]) -> bool:
    """Return whether the words under a listing begin as a sentence does, and have few of code's signs."""
    signs = sum(len(_CODE_SIGN.findall(token.word.text)) for token in printed)
    return bool(printed) and not printed[0].word.text[0].islower() and signs < _MOST_CODE_SIGNS * len(printed)


def misplaced_tables(comparison: Comparison) -> set[int]:
    """Return the ids of the tables with a cell in another row or column than its words are printed in."""
    words: defaultdict[Passage, list[Printed]] = defaultdict(list)
    for place, token in enumerate(comparison.printed):
        if (written := comparison.partner(place)) and written.passage.cell:
            words[written.passage].append(token)
    tables: defaultdict[int, list[tuple[Cell, Box]]] = defaultdict(list)
    for passage, own in words.items():
        if passage.cell and all(token.word.turn == 0 for token in own):
            tables[id(passage.block)].append((passage.cell, _firm_box(own)))
    return {key for key, cells in tables.items() if _clashes(cells, 0) or _clashes(cells, 1)}


def refilled(table: Block, printed: Sequence[Printed], ink: list[InkRun]) -> list[Block] | None:
    """Return the table's grid with the printed words in it, or None if they do not fit it."""
    lines = {token.line: number for number, token in enumerate(printed)}
    words = {token.word: Word(token.word.text, token.word.box, line=lines[token.line]) for token in printed}
    rows = enumerate(find_lines([*words.values()]))
    in_rows = [Word(word.text, word.box, line=number) for number, row in rows for word in row.words]
    blocks = filled_tables(in_rows, [table], ink) if in_rows else None
    for block in blocks or ():
        block.source, block.reader = "model", LINE_READER
    return blocks


def _firm_box(printed: Sequence[Printed]) -> Box:
    """Return where a cell's row and column begin at the latest, and end at the earliest.

    A number keeps within its own. Other text may reach over its neighbours', as a heading over two columns
    does, so its sides change places.
    """
    (left, top, right, bottom), slack = printed_box(printed), _SLACK * printed[0].word.size
    text = letters(printed)
    if sum(map(str.isdigit, text)) > len(text) / 2:
        return (left + slack, top + slack, right - slack, bottom - slack)
    return (right, bottom - slack, left, top + slack)


def _clashes(cells: Sequence[tuple[Cell, Box]], axis: int) -> bool:
    """Return whether two cells are printed in another order than the columns, or the rows, have them."""
    spans = [(c.row, c.row + c.row_span) if axis else (c.column, c.column + c.column_span) for c, _ in cells]
    borders = max(end for _, end in spans) + 1
    ends, starts = [-math.inf] * borders, [math.inf] * borders
    for (first, end), (_, box) in zip(spans, cells, strict=True):
        starts[first], ends[end] = min(starts[first], box[axis]), max(ends[end], box[axis + 2])
    return any(end > start for end, start in zip(accumulate(ends, max), starts, strict=True))
