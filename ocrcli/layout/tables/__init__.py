"""Finds a page's tables, and their cells."""

import re

from ocrcli.core.document import Block, Cell, table_text
from ocrcli.core.lines import Line, find_lines, is_spaced, joined_text
from ocrcli.core.words import PageWords, Style, Word, box_of
from ocrcli.layout.regions import Region
from ocrcli.layout.tables.doubts import is_in_doubt
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.finding import TableRegion, find_tables
from ocrcli.layout.tables.grid import GridCell, build_grid
from ocrcli.layout.tables.lookalikes import is_other_than_table
from ocrcli.layout.tables.printed_table import PrintedTable, lay_out

__all__ = ["find_tables", "table_blocks"]

_SIGNS_APART = re.compile(r"(?:[-+\u2212\u2013($€£¥] ?)+\d[\d.,]*(?: ?\))?")


def table_blocks(region: Region, page: PageWords) -> list[Block]:
    """Return a table's blocks, or none if the region is no table. Sets `table_words` if it is in doubt."""
    table = lay_out(region.words, region.drawn if isinstance(region, TableRegion) else Drawn(page))
    if not table or is_other_than_table(table, grid := build_grid(table)):
        return []
    cells = [
        Cell(
            row=cell.row,
            column=cell.first,
            row_span=cell.last_row - cell.row + 1,
            column_span=cell.last - cell.first + 1,
            header=cell.row < max(grid.head, 1),
            text=_text(cell, table),
        )
        for cell in grid.cells
    ]
    if not table.turn and is_in_doubt(table, grid):  # a model's grid is matched only with level words
        region.table_words = _words_for_model(table)
    box = box_of(region.words)
    return [Block(type="table", bbox=box, content=table_text(cells), source="text-layer", cells=cells)]


def _text(cell: GridCell, table: PrintedTable) -> str:
    words = [word for phrase in cell.phrases for word in phrase.words]
    words.sort(key=lambda word: table.ranks[word.line, word.box[0]])
    level = [word for word in words if word not in table.turned]
    lines = [Line(level)] if len(level) == 1 else find_lines(level)
    text = joined_text(lines + [Line(table.turned[word]) for word in words if word in table.turned])
    return text.replace(" ", "") if _SIGNS_APART.fullmatch(text) else text


def _words_for_model(table: PrintedTable) -> list[Word]:
    lines = (Line([word for phrase in line for word in phrase.words]) for line in table.lines)
    return [
        Word(line.text_of(pieces), box_of(pieces), line=number, style=_style(pieces))
        for number, line in enumerate(lines)
        for pieces in line.split(is_spaced)  # a name and the note's mark after it are one
    ]


def _style(pieces: list[Word]) -> Style:
    """Return the style of a word's longest piece."""
    return max(pieces, key=lambda piece: len(piece.text)).style
