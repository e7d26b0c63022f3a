"""Gives up the VLM's tables and listings that the printed words do not bear out."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from ocrcli.core.document import Block, Cell
from ocrcli.core.geometry import Box
from ocrcli.core.lines import find_lines
from ocrcli.core.options import LINE_READER
from ocrcli.core.words import Word
from ocrcli.pipeline.cross_check.comparison import MOST_UNCONFIRMED, Comparison, holds
from ocrcli.pipeline.cross_check.tokens import Passage, Printed, by_line, letters, printed_box
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.table_filling import filled_tables
from ocrcli.sources.ink.runs import InkRun

_SLACK = 0.4  # sizes of the type, by which neighbouring rows or columns may reach into each other
_CODE_SIGN = re.compile(r"[][{};=<>_\\|]|\w\(|^#|//")
_MOST_CODE_SIGNS = 0.05  # for each word of prose


def settle_structure(comparison: Comparison, context: PageContext) -> None:
    for block in comparison.blocks:
        places = comparison.places_in[id(block)]
        if block.is_from_words or block.type in ("figure", "formula", "checkbox"):
            continue
        if not block.content.strip():  # the words that it should have had come in as skipped
            if any(holds(block.bbox, comparison.printed[place]) for place in comparison.skipped):
                comparison.gone.add(id(block))
        elif places and block.cells:
            _settle_table(comparison, block, context)
        elif (
            places
            and block.type == "code"
            and context.options.task != "code"
            and _is_prose(comparison, block)
        ):
            _give_up(comparison, block)


def _give_up(comparison: Comparison, block: Block) -> None:
    comparison.gone.add(id(block))
    comparison.skipped.update(comparison.places_in[id(block)])


def _is_prose(comparison: Comparison, listing: Block) -> bool:
    """Return whether a listing's words begin as a sentence does, and have few of code's signs."""
    printed, homes = (
        comparison.printed_in(listing),
        (comparison.homes[n] for n in comparison.places_in[id(listing)]),
    )
    if comparison.unconfirmed[id(listing)] or any(home and home.type == "code" for home in homes):
        return False
    signs = sum(len(_CODE_SIGN.findall(own[0].text)) for own in by_line(printed))
    return not printed[0].word.text[0].islower() and signs < _MOST_CODE_SIGNS * len(printed)


def _settle_table(comparison: Comparison, table: Block, context: PageContext) -> None:
    """Leave a table whose cells match the words. Give any other the words' grid, or refill its own."""
    places, printed = comparison.places_in[id(table)], comparison.printed_in(table)
    box, lines = printed_box(printed), {token.line for token in printed}
    grids = {id(home) for place in places if (home := comparison.homes[place]) and home.cells}
    skipped = {
        n for n in comparison.skipped if id(comparison.homes[n]) in grids or holds(box, comparison.printed[n])
    }
    # A word that was skipped within a line goes into its neighbour's cell.
    if all(comparison.printed[n].line in lines for n in skipped) and not _has_misplaced_cell(
        comparison, table
    ):
        return
    problem = comparison.problem("a table's rows and columns do not match its words", box, table, "table")
    lost = comparison.unconfirmed[id(table)]
    if lost > MOST_UNCONFIRMED * len(letters(printed)):  # too much of it is beyond the line reader
        comparison.doubts.append(problem)
        return
    is_unclear = not grids or any(
        id(b) in grids for r in comparison.regions if r.table_words for b in r.blocks
    )
    words = [comparison.printed[place] for place in sorted({*places, *skipped})]
    if is_unclear and (tables := _refilled(table, words, context.runs_in(box))):
        comparison.gone.add(id(table))
        comparison.skipped -= skipped
        comparison.new += [(min(places), block) for block in tables]
        is_unclear = False
    else:
        _give_up(comparison, table)
    (comparison.doubts if lost or is_unclear else comparison.changes).append(problem)


def _refilled(table: Block, printed: Sequence[Printed], ink: list[InkRun]) -> list[Block] | None:
    """Return the table's grid with the printed words in it, or None if they do not fit it."""
    words = [
        Word(word.text, word.box, line=number)
        for number, own in enumerate(by_line(printed))
        for word in own[0].line.words[own[0].index : own[-1].index + 1]
    ]
    rows = enumerate(find_lines(words))
    blocks = filled_tables([Word(w.text, w.box, line=n) for n, row in rows for w in row.words], [table], ink)
    for block in blocks or ():
        block.source, block.reader = "model", LINE_READER
    return blocks


def _has_misplaced_cell(comparison: Comparison, table: Block) -> bool:
    words: defaultdict[Passage, list[Printed]] = defaultdict(list)
    counts = Counter(token.key for token in comparison.printed_in(table))
    for place in comparison.places_in[id(table)]:
        token, written = comparison.printed[place], comparison.partner(place)
        # Wrapped cells are not printed in the order of writing, so a word that recurs may be mispaired.
        is_known = counts[token.key] == 1 or not token.key.isalpha()
        if written and is_known and token.word.turn == 0:
            words[written.passage].append(token)
    cells = [(passage.cell, _firm_box(own)) for passage, own in words.items() if passage.cell]
    return bool(cells) and (_clashes(cells, 0) or _clashes(cells, 1))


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
