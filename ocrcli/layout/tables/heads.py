"""Finds a table's head: which lines it has, which columns each of its phrases stands over, and its rows."""

import re

from ocrcli.layout.tables.columns import Columns, is_parted
from ocrcli.layout.tables.drawing_order import drawn_rows
from ocrcli.layout.tables.phrases import Phrase, PhraseLine
from ocrcli.layout.tables.printed_table import PrintedTable
from ocrcli.layout.tables.rows import OVERLAPPING, Row, is_record, rule_between
from ocrcli.layout.tables.rulings import Rules

_MOST_LINES = 12  # in a head that a line closes
_MOST_LABELS = 2  # in its first column. With more, its lines are rows of text
_MOST_OPEN_LINES = 6  # in a head that no line closes
_WIDEST_SEARCH = 20  # columns to each side of a phrase, so that the time does not grow with the table's width
# In ems.
_OFF_CENTRE = 1.5  # a head is centred over its cells, of which only the text is known
_LOOSE = 1.6  # between baselines. The lines of one cell are closer
_YEAR = re.compile(r"(19|20)\d\d([-\u2013/]\d{2,4})?\W*")


def count_head_lines(table: PrintedTable) -> int:
    """Return how many lines are the head. It is 0 if no drawn line or figures show where that ends."""
    lines = table.lines
    records = [n for n, line in enumerate(lines[: _MOST_LINES + 1]) if _is_data(line)]
    labelled = [n for n, line in enumerate(lines[: _MOST_LINES + 1]) if _has_label(line)]
    for count in range(1, min(len(lines), _MOST_LINES + 1)):
        if table.is_closed(count) and any(len(line) > 1 for line in lines[:count]):
            # The last line of a head may be figures, but then the rows below it have no lines of their own.
            are_rows_ruled = any(map(table.is_closed, range(count + 1, len(lines))[:_MOST_OPEN_LINES]))
            first = next((n for n in records if lines[n][0].first == 0), None)
            is_above_figures = first is None or count <= first + (not are_rows_ruled)
            if is_above_figures and sum(n < count for n in labelled) <= _MOST_LABELS:
                return count
            break
    count = min([records[0], *labelled[1:]]) if records else 0
    drawn = drawn_rows(lines[: 2 * _MOST_LINES])
    first_row = next(n for n in range(1, len(lines) + 1) if not drawn.get(n))
    count = first_row if 0 < count < first_row < len(lines) else count
    while count and len(lines[count - 1]) == 1 and lines[count - 1][0].first == 0:
        count -= 1  # it is the title of the first rows
    return count


def _has_label(line: PhraseLine) -> bool:
    return line[0].first == 0 and len(line) > 1 and line[0].text[0].isupper()


def _is_data(line: PhraseLine) -> bool:
    return is_record(line) and not all(_YEAR.fullmatch(p.text) for p in line[1:] if p.is_figure)


def rows_of_head(table: PrintedTable, count: int) -> list[Row]:
    """Return the head's rows, with each phrase widened to the columns that it heads."""
    lines, columns, level = table.lines[:count], table.columns, table.level
    for number, line in enumerate(lines[:-1]):
        below = lines[number + 1 :]
        if not [phrase for phrase in line if _widen_to_rule(phrase, line, below, columns, level)]:
            _widen_to_centre(line, below, table)
    rows: list[Row] = []
    for line in lines:
        if rows and not (rule_between(rows[-1][-1], line, columns, level) or _starts_row(rows[-1], line)):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def _widen_to_rule(
    phrase: Phrase, line: PhraseLine, below: list[PhraseLine], columns: Columns, level: Rules
) -> bool:
    """Widen a phrase to the columns of the line that is drawn under it alone. Return whether there is one."""
    under = (p for each in below for p in each if p.first <= phrase.last and p.last >= phrase.first)
    rule = level.parting(phrase.middle, next(under, below[-1][0]).middle, phrase.centre)
    if not rule or any(rule.start < other.centre < rule.end for other in line if other is not phrase):
        return False
    covered = [n for n in range(len(columns)) if rule.start < columns.centre(n, n) < rule.end]
    beside = (p for each in below for p in each if p.middle < rule.place and p.first in covered)
    if not 1 < len(covered) < len(columns) or any(beside):
        return False
    phrase.first, phrase.last = min(covered[0], phrase.first), max(covered[-1], phrase.last)
    return True


def _widen_to_centre(line: PhraseLine, below: list[PhraseLine], table: PrintedTable) -> None:
    """Widen each phrase to the most columns that it is centred over, if the line is one of such heads."""
    phrases = [phrase for phrase in line if phrase.first]
    headed = {n for each in below for phrase in each for n in range(phrase.first, phrase.last + 1)}
    beside = (p for p in below[0] if p.baseline - line[0].baseline < OVERLAPPING * p.size)
    headed -= {phrase.first for phrase in beside}
    columns, spans, start = table.columns, [], 1
    ruled = {n for n in range(len(columns) - 1) if is_parted(columns, n, line[0].middle, table.upright)}
    for number, phrase in enumerate(phrases):
        end = phrases[number + 1].first if phrases[number + 1 :] else len(columns)
        fitting = [
            (first, last)
            for first in range(max(start, phrase.first - _WIDEST_SEARCH), phrase.first + 1)
            for last in range(phrase.last, min(end, phrase.last + _WIDEST_SEARCH))
            if abs(columns.centre(first, last) - phrase.centre) < _OFF_CENTRE * phrase.size
            and headed.issuperset(range(first, last + 1))
            and ruled.isdisjoint(range(first, last))
        ]
        spans.append(max(fitting, key=lambda span: span[1] - span[0], default=(phrase.first, phrase.last)))
        start = spans[-1][1] + 1
    # Over one column, a phrase may as well be the first line of that column's head.
    covers_all = sum(last - first + 1 for first, last in spans if last > first) >= len(columns) - 1
    for phrase, span in zip(phrases, spans, strict=True):
        goes_on = any(p.first == phrase.first and p.text.lstrip("(")[:1].islower() for p in below[0])
        if phrase.first < phrase.last or (covers_all and not goes_on):
            phrase.first, phrase.last = span


def _starts_row(row: Row, line: PhraseLine) -> bool:
    for above in (phrase for each in row for phrase in each):
        under = [phrase for phrase in line if phrase.first <= above.last and phrase.last >= above.first]
        if under[1:]:
            return True
        for phrase in under:
            is_in_line = abs(phrase.centre - above.centre) < above.size or abs(phrase.left - above.left) < 1
            if (phrase.first, phrase.last) != (above.first, above.last) and not is_in_line:
                return True
    is_loose = line[0].baseline - row[-1][0].baseline > _LOOSE * line[0].size
    return is_loose and line[-1].is_bold != row[-1][-1].is_bold
