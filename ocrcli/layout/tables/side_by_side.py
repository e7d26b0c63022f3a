"""Parts a table from another table, or from a column of prose, that was taken for more of its columns."""

from itertools import accumulate

from ocrcli.core.words import Word, box_of
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.printed_table import PrintedTable, lay_out

_FEWEST_PROSE_LINES = 3
_SHORTEST_PROSE_LINE = 3  # words, on average


def tables_side_by_side(table: PrintedTable, drawn: Drawn) -> list[list[Word]]:
    """Return the words of each table among some columns. Prose is in none."""
    sides = [] if table.turn else _drawn_apart(table.words)
    if not sides:
        return [table.words]
    end, start = box_of(sides[0])[2], box_of(sides[1])[0]
    left, right = (lay_out(words, drawn) for words in sides)
    if not (left and right) or any(rule.start < end and rule.end > start for rule in table.level):
        return [table.words]
    if left.is_drawn_by_row and right.is_drawn_by_row:
        # Figures that are level with the rows before them may be more columns, drawn as a block.
        has_labels = 2 * sum(line[0].is_figure for line in right.lines) < len(right.lines)
        is_level = len(table.lines) == max(len(left.lines), len(right.lines))
        return sides if has_labels or not is_level else [table.words]
    kept = [side for side in (left, right) if not _is_prose(side)]
    return [kept[0].words] if len(kept) == 1 and kept[0].is_drawn_by_row else [table.words]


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


def _is_prose(side: PrintedTable) -> bool:
    return (
        len(side.lines) >= _FEWEST_PROSE_LINES
        and len(side.words) >= _SHORTEST_PROSE_LINE * len(side.lines)
        and 2 * sum(line[0].text[0].islower() for line in side.lines) >= len(side.lines)
        and not side.is_drawn_by_row
    )
