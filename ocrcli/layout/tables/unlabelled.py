"""Finds the tables that the layout model missed, by their lines or by their alignment alone."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from statistics import median

from ocrcli.core.geometry import Box
from ocrcli.core.words import Word, box_of, by_line
from ocrcli.layout.tables.frames import find_bands
from ocrcli.layout.tables.free_words import FreeWords
from ocrcli.layout.tables.grid import build_grid
from ocrcli.layout.tables.lookalikes import is_other_than_table
from ocrcli.layout.tables.phrases import PhraseLine, phrase_lines
from ocrcli.layout.tables.printed_table import lay_out
from ocrcli.layout.tables.rows import is_record
from ocrcli.layout.tables.trimming import is_caption, is_row

# In ems.
_NEAR_RULE = 2.0  # a table's text begins this near under its line
_LONGEST_STEP = 2.6  # between the baselines of rows that nothing but alignment holds together

# In words.
_SHORT_LINE = 6  # a longer one is likely to be prose
_SHORT_CELL = 12  # likewise
_LONGEST_CELL = 100  # a longer one that holds most of the words is the body of a framed page

_FEWEST_ROWS = 3  # that are plainly a table without upright lines
_FEWEST_ALIGNED_ROWS, _FEWEST_ALIGNED_COLUMNS = 4, 3
_MANY_CELLS = 1000  # so many in rows are a table even without figures, and too many for the layout model
_LEAST_FILLED = 0.5  # share of the cells. A chart's labels leave most of its grid empty
_LEAST_FILLED_IN_PICTURE = 0.8


def is_table(words: list[Word], free: FreeWords, is_framed: bool = False) -> bool:
    """Return whether words that the layout model took for something else are plainly a table."""
    if any(word.field is not None for word in words) or free.has_drawing(words):
        return False
    table = lay_out(words, free.drawn)
    if not table or len(table.columns) < 2 or is_other_than_table(table, grid := build_grid(table)):
        return False
    filled = [cell for cell in grid.cells if cell.phrases]
    lengths = [sum(len(phrase.words) for phrase in cell.phrases) for cell in filled]
    are_short = 3 * sum(length for length in lengths if length <= _SHORT_CELL) > 2 * sum(lengths)
    rules = table.count_rules()
    if max(lengths) > max(_LONGEST_CELL, sum(lengths) / 2) or (is_framed and not rules):
        return False
    if not (are_short or is_framed or rules >= _FEWEST_ROWS):
        return False
    if free.share_labelled(words, "image") > 1 / 2:
        is_legend = not is_framed and 2 * len(words) < len(free.region_of[words[0]].words)
        # A table may be sparse, but then it has a head for each column and a label for each row.
        edges = [cell for cell in grid.cells if not (cell.row and cell.first)] if is_framed else grid.cells
        is_full = sum(bool(cell.phrases) for cell in edges) >= _LEAST_FILLED_IN_PICTURE * len(edges)
        return is_full and grid.rows >= _FEWEST_ROWS and not is_legend
    counts = Counter(cell.row for cell in filled)
    is_dense = len(filled) >= _LEAST_FILLED * len(grid.cells)
    has_rows = sum(count > 1 for count in counts.values()) >= _FEWEST_ROWS - is_framed
    is_to_fill_in = are_short and counts[0] >= max(len(table.columns) - 1, 2) and len(counts) > _FEWEST_ROWS
    return (is_dense and has_rows) or is_to_fill_in


def between_rules(free: FreeWords) -> Iterator[list[Word]]:
    """Yield the tables that level lines of one length enclose."""
    for bands in find_bands(free.level):
        held = [(band, free.within(band)) for band in bands]
        for opens_with_row, run in groupby(held, lambda entry: _opens_with_row(*entry)):
            parts = [words for _, words in run]
            words = free.in_order(word for part in parts for word in part) if opens_with_row else []
            is_likely = words and (parts[_FEWEST_ROWS:] or median(map(len, by_line(words))) < _SHORT_LINE)
            if is_likely and is_table(words, free):
                yield words


def _opens_with_row(band: Box, words: list[Word]) -> bool:
    top = min(words, key=lambda word: word.box[1], default=None)
    if not top or top.box[1] - band[1] > _NEAR_RULE * top.size:
        return False
    lines = phrase_lines([word for word in words if word.box[1] < top.box[3] + _NEAR_RULE * top.size])
    return any(map(is_row, lines)) and not any(map(is_caption, lines))


def aligned(free: FreeWords) -> Iterator[list[Word]]:
    """Yield the tables that are runs of lines with several short cells, and figures among them."""
    short = [
        line
        for line in by_line(free.within(free.page.box))
        if free.region_of[line[0]].label != "display_formula"
        if len(line) <= _SHORT_LINE or 2 * sum(word.text[-1].isdecimal() for word in line) > len(line)
    ]
    words = [word for line in short for word in line]
    figures = sum(word.text[-1].isdecimal() or word.text[-1] in "%)" for word in words)
    if figures < _FEWEST_ALIGNED_ROWS and len(short) < _MANY_CELLS:
        return
    runs: list[list[PhraseLine]] = []
    for line in phrase_lines(words):
        if len(line) >= _FEWEST_ALIGNED_COLUMNS and is_row(line):
            if not runs or line[0].baseline - runs[-1][-1][0].baseline > _LONGEST_STEP * line[0].size:
                runs.append([])
            runs[-1].append(line)
    for run in runs:
        if sum(map(is_record, run)) >= _FEWEST_ALIGNED_ROWS or sum(map(len, run)) > _MANY_CELLS:
            held = free.within(box_of(word for line in run for phrase in line for word in phrase.words))
            if held and is_table(held, free):
                yield held
