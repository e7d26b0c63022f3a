"""Finds the tables that the layout model missed, by their level lines or by their alignment alone."""

from collections.abc import Iterator
from itertools import groupby
from statistics import median

from ocrcli.core.geometry import Box, share_inside
from ocrcli.core.words import PageWords, Word, box_of, by_line
from ocrcli.layout.tables.frames import find_bands
from ocrcli.layout.tables.free_words import FreeWords
from ocrcli.layout.tables.grid import build_grid
from ocrcli.layout.tables.layout import lay_out
from ocrcli.layout.tables.lookalikes import is_other_than_table
from ocrcli.layout.tables.phrases import PhraseLine, phrase_lines
from ocrcli.layout.tables.rows import is_record
from ocrcli.layout.tables.rulings import Rules, level_edges, level_rules
from ocrcli.layout.tables.trimming import is_caption, is_row

# In ems.
_NEAR_RULE = 2.0  # a table's text begins this near under its line
_LONGEST_STEP = 2.6  # between the baselines of rows that nothing but alignment holds together
_TALLEST_MARK = 3.0  # a taller drawing is no tick or icon in a cell

_STROKE = 6  # points by which the box of a stroked path may be larger than the path
_MOST_LINES_FOR_MODEL = 1000  # cells. The layout model sees any smaller table of words
_LONGEST_CELL_LINE = 6  # words. A longer line is likely to be prose
_FEWEST_RULED_ROWS, _FEWEST_ALIGNED_ROWS, _FEWEST_ALIGNED_COLUMNS = 3, 4, 3
_LEAST_FILLED = 0.5  # share of the cells. A chart's labels leave most of its grid empty
_LEAST_FILLED_IN_PICTURE = 0.8
_NO_RULES = Rules([])


def is_table(words: list[Word], free: FreeWords, fewest_rows: int) -> bool:
    """Return whether words that the layout model took for something else are plainly a table."""
    if any(word.field is not None for word in words) or has_drawing(words, free.page):
        return False
    table = lay_out(words, free.page)
    if not table or len(table.columns) < 2 or is_other_than_table(table, grid := build_grid(table)):
        return False
    filled = [cell for cell in grid.cells if cell.phrases]
    counts = [len([*cells]) for _, cells in groupby(filled, lambda cell: cell.row)]
    if free.share_labelled(words, "image") > 1 / 2:
        return len(filled) >= _LEAST_FILLED_IN_PICTURE * len(grid.cells) and grid.rows > fewest_rows
    is_to_fill_in = counts[0] == len(table.columns) and len(counts) > fewest_rows
    is_dense = len(filled) >= _LEAST_FILLED * len(grid.cells) and sum(n > 1 for n in counts) >= fewest_rows
    return is_dense or is_to_fill_in


def has_drawing(words: list[Word], page: PageWords) -> bool:
    """Return whether something large is drawn among some words, other than lines and shading."""
    box, least = box_of(words), _TALLEST_MARK * words[0].size
    large = [
        b for b in page.drawings if min(b[2] - b[0], b[3] - b[1]) > least and share_inside(b, box) > 1 / 2
    ]
    if not large:
        return False
    level = Rules([*level_rules(page.rules), *level_edges(page.fills)])
    return not all(level.parting(top - _STROKE, top + _STROKE, left + least / 2) for left, top, _, _ in large)


def between_rules(free: FreeWords) -> Iterator[list[Word]]:
    """Yield the tables that level lines of one length enclose."""
    for bands in find_bands(free.page):
        held = [(band, free.within(band)) for band in bands]
        for is_tabular, run in groupby(held, lambda entry: _is_tabular(*entry)):
            parts = [words for _, words in run]
            words = free.in_order(word for part in parts for word in part)
            if is_tabular and (len(parts) > _FEWEST_RULED_ROWS or _are_short(words)):
                if is_table(words, free, _FEWEST_RULED_ROWS):
                    yield words


def _is_tabular(band: Box, words: list[Word]) -> bool:
    if not words:
        return False
    top = min(words, key=lambda word: word.box[1])
    if top.box[1] - band[1] > _NEAR_RULE * top.size:
        return False
    opening = [word for word in words if word.turn == 0 and word.box[1] < top.box[3] + _NEAR_RULE * top.size]
    lines = phrase_lines(opening, _NO_RULES)
    return any(map(is_row, lines)) and not any(map(is_caption, lines))


def _are_short(words: list[Word]) -> bool:
    return median(map(len, by_line(words))) <= _LONGEST_CELL_LINE / 2


def aligned(free: FreeWords) -> Iterator[list[Word]]:
    """Yield the tables that are runs of lines with several short cells, and figures among them."""
    short = [
        word
        for line in by_line(free.within(free.page.box))
        if line[0].turn == 0 and free.region_of[line[0]].label not in ("image", "display_formula")
        if len(line) <= _LONGEST_CELL_LINE or 2 * sum(word.text[-1].isdecimal() for word in line) > len(line)
        for word in line
    ]
    if len({word.line for word in short}) < _FEWEST_ALIGNED_ROWS * (_FEWEST_ALIGNED_COLUMNS - 1):
        return
    runs: list[list[PhraseLine]] = []
    for line in phrase_lines(short, _NO_RULES):
        if len(line) >= _FEWEST_ALIGNED_COLUMNS and is_row(line):
            if not runs or line[0].baseline - runs[-1][-1][0].baseline > _LONGEST_STEP * line[0].size:
                runs.append([])
            runs[-1].append(line)
    for run in runs:
        if sum(map(is_record, run)) >= _FEWEST_ALIGNED_ROWS or sum(map(len, run)) > _MOST_LINES_FOR_MODEL:
            words = free.within(box_of(word for line in run for phrase in line for word in phrase.words))
            if words and _are_short_or_rows(words, short) and is_table(words, free, _FEWEST_ALIGNED_ROWS):
                yield words


def _are_short_or_rows(words: list[Word], short: list[Word]) -> bool:
    return len({*words} - {*short}) < len(words) / 5
