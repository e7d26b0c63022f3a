"""Parts a table from another table, or from a column of prose, that was taken for more of its columns."""

from itertools import accumulate

from ocrcli.core.words import Word, box_of
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.lookalikes import is_prose
from ocrcli.layout.tables.printed_table import PrintedTable, lay_out


def tables_side_by_side(table: PrintedTable, drawn: Drawn) -> list[list[Word]]:
    """Return the words of each table among some columns. Prose is in none."""
    sides = [] if table.turn else _drawn_apart(table.words)
    if not sides:
        return [table.words]
    end, start = box_of(sides[0])[2], box_of(sides[1])[0]
    left, right = (lay_out(words, drawn) for words in sides)
    if not (left and right) or any(rule.start < end and rule.end > start for rule in table.level):
        return [table.words]
    kept = [side for side in (left, right) if not is_prose(side)]
    # Figures that are level with the rows before them may be more columns, drawn as a block.
    are_figures = 2 * sum(line[0].is_figure for line in right.lines) >= len(right.lines)
    goes_on = kept[1:] and are_figures and len(table.lines) == max(len(left.lines), len(right.lines))
    are_tables = kept and all(side.is_drawn_by_row for side in kept)
    return [side.words for side in kept] if are_tables and not goes_on else [table.words]


def _drawn_apart(words: list[Word]) -> list[list[Word]]:
    """Return the words left and right of the widest gap of which one side is wholly drawn first, if any."""
    gaps = []
    for ordered in (words, words[::-1]):
        ends = accumulate((word.box[2] for word in ordered), max)
        starts = [*accumulate((word.box[0] for word in ordered[::-1]), min)][-2::-1]
        gaps += [(start - end, end) for end, start in zip(ends, starts, strict=False) if start > end]
    if not gaps:
        return []
    _, end = max(gaps)
    return [[word for word in words if (word.box[2] > end) == is_right] for is_right in (False, True)]
