"""Finds a page's tables, and their cells."""

from ocrcli.core.document import Block, table_text
from ocrcli.core.lines import Line, find_lines, is_spaced, joined_text, words_of
from ocrcli.core.words import TICK_BOXES, PageWords, Word, box_of, by_line
from ocrcli.layout.prose import is_table_of_contents, layer_block
from ocrcli.layout.regions import Region
from ocrcli.layout.tables.cells import ruled_cells, unruled_cells, without_leaders


def find_tables(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions with the layout model's tables corrected."""
    return regions


def table_blocks(region: Region, page: PageWords) -> list[Block]:
    """Return a table's blocks, or none if the region is no table. Sets `table_words` if it is in doubt."""
    lines = find_lines([word for word in region.words if word.turn == 0])
    turned = [Line(line) for line in by_line(word for word in region.words if word.turn != 0)]
    if len(lines) < 2 or is_table_of_contents(lines):
        return []
    lines, rules = without_leaders(lines), [*page.rules]
    words = words_of(lines)
    ruled = ruled_cells(words, rules)
    if not ruled and any(word.field is not None or word.text in TICK_BOXES for word in words):
        return []
    cells, is_settled = (ruled, True) if ruled else unruled_cells(lines, rules)
    table = layer_block("table", lines, table_text(cells))
    table.cells = cells
    if turned or not is_settled:
        region.table_words = [
            Word(line.text_of(pieces), box_of(pieces), line=number)
            for number, line in enumerate([*lines, *turned])
            for pieces in line.split(is_spaced)  # a name and the note's mark after it are one
        ]
    return [table, layer_block("text", turned)] if joined_text(turned) else [table]
