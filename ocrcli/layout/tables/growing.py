"""Adds to a table the rows and columns beside it that the layout model left out."""

from bisect import bisect
from statistics import median

from ocrcli.core.geometry import Box
from ocrcli.core.lines import find_lines
from ocrcli.core.words import Word, box_of
from ocrcli.layout.tables.free_words import FreeWords
from ocrcli.layout.tables.layout import TableLayout, lay_out
from ocrcli.layout.tables.phrases import PhraseLine, phrase_lines
from ocrcli.layout.tables.rows import is_record
from ocrcli.layout.tables.trimming import is_caption, is_row

# In ems.
_LONGEST_STEP = 2.6  # from a table's last line to one more, unless its rows are further apart
_OVERHANG = 2.0  # of a head or a label, past the rest of its column
_SAME_BASELINE = 0.2
_LOOK_AHEAD = 10  # how much is looked at in one go

_MOST_LONE_LINES = 2  # of one phrase each, between rows
_LEAST_LEVEL = 0.8  # share of a column's lines that must be level with the table's


def grown_table(words: list[Word], free: FreeWords) -> list[Word]:
    """Return a table's words with the free ones that go on with it, which are taken."""
    table = lay_out(words, free.page)
    if not table or table.turn:
        return words
    if beside := _columns_beside(table, box_of(words), free):
        free.take(beside)
        words = free.in_order([*words, *beside])
        table = lay_out(words, free.page) or table
    if len(table.columns) > 1:
        box = box_of(words)
        words = free.in_order(
            [*words, *_rows_beyond(table, box, free, -1), *_rows_beyond(table, box, free, 1)]
        )
    return words


def _columns_beside(table: TableLayout, box: Box, free: FreeWords) -> list[Word]:
    """Return the words at a table's sides that its own level lines reach, or that its figures lack as labels."""
    lines, (left, top, right, bottom) = table.lines, box
    inner = table.level.between(lines[0][0].middle, lines[-1][0].middle)
    inner = [rule for rule in inner if rule.start < right and rule.end > left]
    start, end = (
        min((rule.start for rule in inner), default=left),
        max((rule.end for rule in inner), default=right),
    )
    if 2 * sum(line[0].is_figure for line in lines) > len(lines):
        near = free.within((0, top, left, bottom))
        nearest = free.region_of[max(near, key=lambda word: word.box[2])] if near else None
        if nearest and top - lines[0][0].size < nearest.box[1] and nearest.box[3] < bottom + lines[0][0].size:
            start = min(start, nearest.box[0])
    found = []
    baselines, slack = [line[0].baseline for line in lines], _SAME_BASELINE * lines[0][0].size
    for side in ((start, top, left, bottom), (right, top, end, bottom)):
        words = [word for word in free.within(side) if word.turn == 0]
        own = [line.baseline for line in find_lines(words)]
        level = sum(bisect(baselines, y + slack) > bisect(baselines, y - slack) for y in own)
        if level >= _LEAST_LEVEL * len(own) and 2 * level >= len(lines):
            found += words
    return found


def _rows_beyond(table: TableLayout, box: Box, free: FreeWords, direction: int) -> list[Word]:
    """Take the rows that go on from a table, upwards (-1) or downwards (1)."""
    lines, found = table.lines, list[Word]()
    last = lines[-1 if direction > 0 else 0]
    size = last[0].size
    pitch = median(b[0].baseline - a[0].baseline for a, b in zip(lines, lines[1:], strict=False))
    longest = max(_LONGEST_STEP * size, pitch + size)
    left, right = box[0] - _OVERHANG * size, box[2] + _OVERHANG * size
    while True:
        edge, count = last[0].middle, len(found)
        top, bottom = sorted((edge, edge + direction * (_LOOK_AHEAD * size + longest)))
        words = [word for word in free.within((left, top, right, bottom)) if word.turn == 0]
        pending: list[PhraseLine] = []
        for line in phrase_lines(words, table.upright)[::direction]:
            before = pending[-1] if pending else last
            if (
                abs(line[0].middle - before[0].middle) > longest
                or is_caption(line)
                or len(pending) > _MOST_LONE_LINES
            ):
                break
            pending.append(line)
            if _fits(line, table, free, direction) or (
                direction < 0 and _is_spanning_head(line, table, before)
            ):
                ys = sorted((last[0].middle, line[0].middle + direction * size / 2))
                found += (taken := [w for w in free.within((left, ys[0], right, ys[1])) if w.turn == 0])
                free.take(taken)
                last, pending = line, []
            elif len(line) > 1 or _columns_of(line, table)[0][1] > _columns_of(line, table)[0][0]:
                break
        if len(found) == count:
            return found


def _columns_of(line: PhraseLine, table: TableLayout) -> list[tuple[int, int]]:
    borders = table.columns.borders
    return [(bisect(borders, p.left + p.size / 2), bisect(borders, p.right - p.size / 2)) for p in line]


def _fits(line: PhraseLine, table: TableLayout, free: FreeWords, direction: int) -> bool:
    """Return whether a line is a row with the table's columns, and not the head of another table."""
    spans = _columns_of(line, table)
    if not is_row(line) or len({first for first, _ in spans}) < len(line) or spans[0][0] == 0 < spans[0][1]:
        return False
    region = free.region_of[line[0].words[0]]
    is_full = len(line) >= max(len(table.columns) - 1, 3)
    if not is_full and (region.label in ("header", "footer", "image", "footnote", "list_item")):
        return False
    has_records = any(map(is_record, table.lines))
    if direction < 0:
        has_head = has_records and not is_record(table.lines[0]) and len(table.lines[0]) > 1
        is_topped = has_head and table.is_closed(0)
        return not (is_record(line) and has_head) and not (is_topped and spans[0][0] == 0 and not is_full)
    is_alike = is_record(line) if has_records else region.label == "table" or is_full or len(table.lines) < 4
    return is_alike and all(first >= last for first, last in spans)


def _is_spanning_head(line: PhraseLine, table: TableLayout, below: PhraseLine) -> bool:
    """Return whether a line stands clear of the first column, under a drawn line and over none as long."""
    stub, phrase = table.columns.centre(0, 0), line[0]
    is_under_rule = table.level.parting(phrase.middle - _LONGEST_STEP * phrase.size, phrase.middle, stub)
    is_over_rule = table.level.parting(phrase.middle, below[0].middle, stub)
    return phrase.left > table.columns.borders[0] and bool(is_under_rule) and not is_over_rule
