"""Cuts captions, notes and prose off the words that were taken for a table, and parts tables that follow."""

import re
from bisect import bisect
from itertools import pairwise
from statistics import median

from ocrcli.core.words import LEVELLING, Word
from ocrcli.layout.captions import CAPTION
from ocrcli.layout.tables.phrases import PhraseLine
from ocrcli.layout.tables.printed_table import PrintedTable
from ocrcli.layout.tables.rows import is_record

_NOTE = re.compile(r"(?i:(?:foot)?notes?|sources?|abbreviations?|quelle|fuente) ?[:.\u2014]|[*†‡§]+ ?\w")
_UNITS = re.compile(r"[(\[].*[)\]]")
_WIDE = 0.6  # of the table's width. A longer phrase is prose
_APART = 1.6  # times the usual step between lines, before the head of another table
_TITLE = 1.3  # times the size of a table's type
_FEWEST_LINES = 2  # of a table that another follows
_LONGEST_HEAD = 6  # lines
_LONGEST_MARK = 3  # characters, of the mark before a note


def trimmed(table: PrintedTable, is_framed: bool) -> list[list[Word]]:
    """Return the words of each table in a layout."""
    if not any(len(line) > 1 for line in table.lines):
        return [table.words]
    lines = table.lines
    middles = [(a[0].middle + b[0].middle) / 2 for a, b in pairwise(lines)]
    kept: dict[int, int] = {}  # for each line of a table, the number of that table's first
    for start, end in pairwise([0, *_breaks(table, is_framed), len(lines)]):
        if rows := [number for number in range(start, end) if _is_table_row(lines[number], table)]:
            numbers = range(_first_line(table, start, rows[0]), _end(table, rows[-1] + 1, end))
            kept |= dict.fromkeys(numbers, start)
    parts: dict[int, list[Word]] = {}
    for word in table.words:
        _, top, _, bottom = LEVELLING[table.turn](word.box) if table.turn else word.box
        if (part := kept.get(bisect(middles, (top + bottom) / 2))) is not None:
            parts.setdefault(part, []).append(word)
    return [*parts.values()]


def is_row(line: PhraseLine) -> bool:
    """Return whether a line is several cells, by its own looks."""
    return any(phrase.gap == 1 or phrase.is_figure for phrase in line[1:]) and not is_caption(line)


def is_caption(line: PhraseLine) -> bool:
    is_number_and_title = sum(phrase.gap == 1 for phrase in line) <= 2 and not is_record(line)
    return is_number_and_title and bool(CAPTION.match(line[0].text))


def _is_table_row(line: PhraseLine, table: PrintedTable) -> bool:
    is_mark = len(line[0].text) <= _LONGEST_MARK or _NOTE.match(line[0].text)
    is_note = len(line) == 2 and is_mark and line[1].first < line[1].last and _is_wide(line[1:], table)
    has_cells = is_row(line) or all(phrase.first == phrase.last for phrase in line)
    return len(line) > 1 and has_cells and not (is_note or is_caption(line))


def _is_wide(line: PhraseLine, table: PrintedTable) -> bool:
    extents = table.columns.extents
    return line[0].right - line[0].left > _WIDE * (extents[-1][1] - extents[0][0])


def _is_prose(line: PhraseLine, table: PrintedTable) -> bool:
    return len(line) == 1 and line[0].first == 0 < line[0].last


def _breaks(table: PrintedTable, is_framed: bool) -> list[int]:
    """Return the numbers of the lines at which another table, or its caption, begins."""
    lines, breaks, records = table.lines, [], 0
    pitch = median(line[0].baseline - above[0].baseline for above, line in pairwise(lines))
    texts = [[phrase.text for phrase in line] for line in lines]
    for number, (above, line) in enumerate(pairwise(lines), 1):
        records += is_record(above)
        is_apart = line[0].baseline - above[0].baseline > _APART * pitch
        is_paragraph = all(_is_prose(each, table) and _is_wide(each, table) for each in (above, line))
        is_head = texts[number] == texts[0] or (len(line) > 2 and not any(p.is_figure for p in line))
        is_new = is_head and records > 1 and (is_apart or (len(above) == 1 and table.is_closed(number)))
        is_new = is_new and any(map(is_record, lines[number : number + _LONGEST_HEAD]))
        is_new = is_new or _is_ruled_off(table, number)
        is_titled = is_caption(line) and (not is_framed or _is_prose(line, table))
        if is_titled or (not is_framed and (is_paragraph or is_new)):
            breaks.append(number)
            records = 0
    return breaks


def _is_ruled_off(table: PrintedTable, number: int) -> bool:
    """Return whether one drawn line ends a table above a printed line, and another begins the next."""
    above, line = table.lines[number - 1 : number + 1]
    rules = table.level.between(above[0].middle, line[0].middle)
    is_apart = rules and rules[-1].place - rules[0].place > line[0].size
    is_body = any(phrase.is_figure for phrase in line[1:]) or (len(line) == 1 and line[0].first == 0)
    return bool(is_apart and not is_body and number > _FEWEST_LINES and table.is_closed(number))


def _first_line(table: PrintedTable, start: int, first_row: int) -> int:
    """Return the number of a table's first line, after whatever stands above it."""
    lines = table.lines
    top_rule = next((n for n in range(start, first_row + 1) if table.is_closed(n)), None)
    first = start if top_rule is None else top_rule
    for number in range(first, first_row):
        line = lines[number]
        goes_on = number == first > start and top_rule is None and line[0].first == 0
        is_outside = top_rule is None and (_is_prose(line, table) or _UNITS.fullmatch(line[0].text))
        is_title = line[0].size > _TITLE * lines[first_row][0].size
        if is_caption(line) or is_title or is_outside or goes_on:
            closing = (n for n in range(number + 1, first_row + 1) if table.is_closed(n))
            first = max(first, next(closing, number + 1))
    return first


def _end(table: PrintedTable, after_rows: int, end: int) -> int:
    """Return the number of the line after a table's last."""
    lines = table.lines
    last_rule = max((n for n in range(after_rows, end + 1) if table.is_closed(n)), default=None)
    for number in range(after_rows, end):
        line = lines[number]
        is_note = line[0].first == 0 and _NOTE.match(line[0].text)
        is_prose = _is_prose(line, table)
        is_set_apart = table.is_closed(number) and (is_note or (is_prose and _is_wide(line, table)))
        if is_set_apart or (is_note and is_prose):
            return number
        if number == last_rule and (line[0].first == 0 or line[0].first < line[0].last):
            return number
        if last_rule is None and (is_prose or len(line) > 1):
            return number
    return end
