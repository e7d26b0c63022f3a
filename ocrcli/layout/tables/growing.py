"""Adds to a table the rows and columns beside it that the layout model left out."""

from bisect import bisect
from itertools import pairwise
from statistics import median

from ocrcli.core.lines import find_lines
from ocrcli.core.words import Word, box_of
from ocrcli.layout.tables.free_words import FreeWords
from ocrcli.layout.tables.phrases import PhraseLine, phrase_lines
from ocrcli.layout.tables.printed_table import PrintedTable, lay_out
from ocrcli.layout.tables.rows import is_record
from ocrcli.layout.tables.rulings import TOUCHING
from ocrcli.layout.tables.trimming import is_caption, is_row

# In ems.
_LONGEST_STEP = 2.6  # from a table's last line to one more, unless its rows are further apart
_FARTHEST_RULE = 20  # from its last line to the drawn one that closes it
_OVERHANG = 2.0  # of a head or a label, past the rest of its column
_SAME_BASELINE = 0.2

_MOST_LONE_LINES = 2  # of one phrase each, between rows
_LEAST_LEVEL = 0.8  # share of a column's lines that must be level with the table's
_FEWEST_IN_FULL_ROW = 3  # phrases. Two may be a running head, or an item and its number
_OWN_LABELS = ("header", "footer", "image", "footnote", "list_item")  # only a full row is taken from these
_UP, _DOWN = -1, 1


def grown_table(table: PrintedTable, free: FreeWords, is_framed: bool) -> PrintedTable:
    """Take the free words that go on with a table. One in a frame can lack only its head."""

    def with_words(words: list[Word]) -> PrintedTable:
        return (words and lay_out(free.in_order([*table.words, *words]), free.drawn)) or table

    if table.turn or (is_framed and _has_head(table)):
        return table
    if not is_framed:
        table = with_words(_columns_beside(table, free))
    if len(table.columns) == 1:
        return table
    directions = [_UP] if is_framed else [_UP, _DOWN]
    return with_words([word for way in directions for word in _rows_beyond(table, free, way, is_framed)])


def count_level(baselines: list[float], others: list[float], size: float) -> int:
    """Return how many baselines are level with one of the others, which are sorted."""
    slack = _SAME_BASELINE * size
    return sum(bisect(others, y + slack) > bisect(others, y - slack) for y in baselines)


def _has_head(table: PrintedTable) -> bool:
    first = next((line for line in table.lines if line[1:]), table.lines[0])
    return first[-1].is_bold or (not is_record(first) and any(map(is_record, table.lines)))


def _columns_beside(table: PrintedTable, free: FreeWords) -> list[Word]:
    """Take the words beside a table that its level lines reach, or that its figures lack as labels."""
    lines, (left, top, right, bottom) = table.lines, box_of(table.words)
    size, inner = lines[0][0].size, table.level.between(lines[0][0].middle, lines[-1][0].middle)
    ends = [x for _, start, end in inner if start < right and end > left for x in (start, end)]
    start, end = min([left, *ends]), max([right, *ends])
    has_labels = 2 * sum(line[0].is_figure for line in lines) <= len(lines)
    if not has_labels and (near := free.within((0, top, left, bottom))):
        nearest = free.region_of[max(near, key=lambda word: word.box[2])].box
        start = min(start, nearest[0]) if top - size < nearest[1] and nearest[3] < bottom + size else start
    found = []
    for side in ((start, top, left, bottom), (right, top, end, bottom)):
        words = [word for word in free.within(side) if word.turn == 0]
        own = [line.baseline for line in find_lines(words)]
        level = count_level(own, [line[0].baseline for line in lines], size)
        if level >= max(_LEAST_LEVEL * len(own), len(lines) / 2):
            found += words
    free.take(found)
    return found


def _rows_beyond(table: PrintedTable, free: FreeWords, direction: int, is_framed: bool) -> list[Word]:
    """Take the rows that go on from a table, upwards or downwards."""
    last, box = table.lines[-1 if direction == _DOWN else 0], box_of(table.words)
    size = last[0].size
    steps = [line[0].baseline - above[0].baseline for above, line in pairwise(table.lines)]
    longest = max(_LONGEST_STEP * size, (max(steps) if is_framed else median(steps)) + size)
    is_closed = table.is_closed(len(table.lines) if direction == _DOWN else 0)
    closing = last[0].middle if is_closed else _closing_rule(table, free, direction)
    has_records, has_head = any(map(is_record, table.lines)), _has_head(table)

    def level_words(y: float, other: float) -> list[Word]:
        band = (box[0] - _OVERHANG * size, min(y, other), box[2] + _OVERHANG * size, max(y, other))
        return [word for word in free.within(band) if word.turn == 0]

    def goes_on(line: PhraseLine, before: PhraseLine) -> bool:
        if direction == _UP and not is_framed and _is_spanning_head(line, table, before):
            return True
        spans, label = _columns_of(line, table), free.label_of_line[line[0].words[0].line]
        are_in_columns = all(first == last for first, last in spans)
        room = direction * (closing - line[0].middle)
        # A short heading may stand between a table and a far line.
        is_enclosed = room > 0 and (room < longest or spans[-1][0] > 0)
        if is_enclosed and are_in_columns and not is_framed:
            return True
        is_full = len(line) >= max(len(table.columns) - 1, _FEWEST_IN_FULL_ROW)
        if (
            not is_row(line)
            or len({first for first, _ in spans}) < len(line)
            or spans[0][0] == 0 < spans[0][1]
        ):
            return False
        if not is_full and (is_framed or label in _OWN_LABELS):
            return False
        if direction == _UP:  # above a head there may only be more of the head
            return not (has_head and (is_record(line) or (table.is_closed(0) and spans[0][0] == 0)))
        return are_in_columns and (is_record(line) if has_records else is_full)

    found: list[Word] = []
    while True:
        reach = last[0].middle + direction * longest * (_MOST_LONE_LINES + 1)
        near, before = phrase_lines(level_words(last[0].middle, reach), table.upright)[::direction], last
        for line in near[: _MOST_LONE_LINES + 1]:
            if abs(line[0].middle - before[0].middle) > longest or is_caption(line):
                return found
            if goes_on(line, before):
                break
            if any(first < last for first, last in _columns_of(line, table)) or line[1:]:
                return found
            before = line
        else:
            return found
        words = level_words(last[0].middle, line[0].middle + direction * size / 2)
        if not words:
            return found
        free.take(words)
        found += words
        last = line


def _closing_rule(table: PrintedTable, free: FreeWords, direction: int) -> float:
    """Return the height of the next line that is as long as one of the table's, or else of its last row."""
    top, bottom = table.lines[0][0].middle, table.lines[-1][0].middle
    left, right = table.columns.centre(0, 0), table.columns.extents[-1][0]
    reach = _LONGEST_STEP * table.lines[0][0].size
    across = [
        rule
        for rule in free.level.between(top - reach, bottom + reach)
        if rule.start < left and rule.end > right
    ]
    far = _FARTHEST_RULE * table.lines[0][0].size
    beyond = free.level.between(*((bottom, bottom + far) if direction == _DOWN else (top - far, top)))
    alike = (
        rule.place
        for rule in beyond[::direction]
        if any(
            max(abs(rule.start - own.start), abs(rule.end - own.end)) < TOUCHING
            for own in across[:2]
            if own != rule
        )
    )
    return next(alike, bottom if direction == _DOWN else top)


def _columns_of(line: PhraseLine, table: PrintedTable) -> list[tuple[int, int]]:
    """Return the first and last column whose text each phrase stands in line with, or else the nearest."""
    spans = []
    for phrase in line:
        first = bisect(table.columns.extents, phrase.left, key=lambda extent: extent[1])
        last = bisect(table.columns.extents, phrase.right, key=lambda extent: extent[0]) - 1
        nearest = bisect(table.columns.borders, phrase.centre)
        spans.append((first, last) if first <= last else (nearest, nearest))
    return spans


def _is_spanning_head(line: PhraseLine, table: PrintedTable, below: PhraseLine) -> bool:
    """Return whether a line stands clear of the first column, under a drawn line and over none as long."""
    stub, phrase = table.columns.centre(0, 0), line[0]
    is_under_rule = table.level.parting(phrase.middle - _LONGEST_STEP * phrase.size, phrase.middle, stub)
    is_over_rule = table.level.parting(phrase.middle, below[0].middle, stub)
    return phrase.left > table.columns.borders[0] and bool(is_under_rule) and not is_over_rule
