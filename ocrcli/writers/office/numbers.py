"""Decides which of a table's cells are numbers, from what the whole table shows. In doubt, a cell is text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ocrcli.writers.office.printed_number import Number, PrintedNumber
from ocrcli.writers.tables import Place, Table

_CODE_HEADER = re.compile(
    r"(?:\b(?:code|id|zip|postcode|plz|(?:tele)?phone|tel|fax|isbn|sku|iban|version|section|date)"
    r"|\b(?:account|invoice|order|part|serial|ref\w*)\W+(?:no|nr|number))\W*$",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"(?i:standard (?:error|deviation)|\b[tzp][- ](?:stat|value))|\((?:S\.?[ED]|s\.[ed])\b"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_CLEAR_MAJORITY = 3  # times as many numbers. The few others are misprints or lists, and stay text
# By the separator that they show to be for thousands. Means such as 12.345 often stand above one count.
_FEWEST_HUNDREDS = {",": 1, ".": 2}
_Printed = dict[Place, PrintedNumber]


class Numbers(NamedTuple):
    by_place: dict[Place, Number]
    unclear: dict[Place, str]  # cells that look like numbers and stay text, each with the reason


def numbers_in(table: Table) -> Numbers:
    printed = _candidates(table)
    columns: list[list[PrintedNumber]] = [[] for _ in table.rows[0]]
    for (_, column), number in printed.items():
        columns[column].append(number)
    # The first column may number the rows 1.1, 1.2 in any language, so it is no evidence for the others.
    separators = _decimal_separator(columns), _decimal_separator(columns[1:])
    shown = [_shown_separators(column).keys() for column in columns]
    unsettled = [{s for n in column if len(n.decimal_separators) > 1 for s in n.digits} for column in columns]
    groups_by_comma = separators[1] == "." and any("," in number.digits for number in printed.values())
    brackets_are_negative = _brackets_are_negative(table, printed)
    found = Numbers({}, {})
    for (row, column), number in printed.items():
        separator, possible = separators[column > 0], number.decimal_separators
        if len(re.findall("[.,]", number.digits)) != 1:  # with none or several, it speaks for itself
            separator = min(possible)
        elif len(possible) > 1 and shown[column] - {separator}:
            separator = None
        elif len(possible) > 1 and separator in {*number.digits} and {".", ","} <= unsettled[column]:
            separator = None  # beside 24,137 the point in 4.107 may be a misread comma
        if number.is_bracketed and not brackets_are_negative:
            found.unclear[row, column] = "the table does not show that brackets mean a negative"
        elif " " in number.digits and groups_by_comma:
            found.unclear[row, column] = "each may be two figures"
        elif reading := separator and number.read(separator):
            found.by_place[row, column] = reading
        else:
            found.unclear[row, column] = "the table does not settle which separator marks decimals"
    return found


def _candidates(table: Table) -> _Printed:
    """Return the cells that are written as numbers, except the header's and those in a column of codes."""
    printed = {
        (cell.row, cell.column): number
        for cell in table.cells
        if (number := PrintedNumber.parse(table.rows[cell.row][cell.column]))
    }
    first = table.header_rows
    # A table with no header may have had its first row taken for one.
    titles = [printed.get((0, column)) for column, text in enumerate(table.rows[0]) if column and text]
    if (
        first == 1
        and all(n and not n.is_bracketed and not _YEAR.fullmatch(n.digits) for n in titles)
        and titles
    ):
        first = 0
    codes = {
        column
        for column, texts in enumerate(zip(*table.rows, strict=True))
        if any(map(_CODE_HEADER.search, texts[:first])) or _are_padded(texts[first:])
    }
    return {
        (row, column): number
        for (row, column), number in printed.items()
        if row >= first and not (column in codes and number.is_bare)
    }


def _are_padded(texts: Sequence[str]) -> bool:
    """Return whether a column's figures are codes of one length. A lone 08 among others is a misread 0.8."""
    figures = [text for text in texts if re.fullmatch("[0-9.,]+", text)]
    return len({*map(len, figures)}) == 1 and any(re.fullmatch("0[0-9]+", text) for text in figures)


def _decimal_separator(columns: list[list[PrintedNumber]]) -> str | None:
    shown = sum(map(_shown_separators, columns), Counter[str]())
    shown = shown or Counter(filter(None, map(_implied_separator, columns)))
    return next((own for own, other in (".,", ",.") if shown[own] > _CLEAR_MAJORITY * shown[other]), None)


def _shown_separators(column: list[PrintedNumber]) -> Counter[str]:
    """Count the numbers that can have only one decimal separator, by that separator."""
    return Counter(min(possible) for number in column if len(possible := number.decimal_separators) == 1)


def _implied_separator(column: list[PrintedNumber]) -> str | None:
    """Return the decimal separator that a column implies, where each number could have either."""
    if any("," in number.digits and re.search("[$£¥₹]", number.before) for number in column):
        return "."  # these currencies do not go with three decimals after a comma
    used = {sign for number in column for sign in number.digits if sign in ".,"}
    # A column with three decimals would have 567.000, so beside 567 the figure 1.234 is over a thousand.
    hundreds = {number.digits for number in column if re.fullmatch("[0-9]{3}", number.digits)} - {"100"}
    if len(used) == 1 and len(hundreds) >= _FEWEST_HUNDREDS[min(used)]:
        return min({".", ","} - used)
    return None


def _brackets_are_negative(table: Table, printed: _Printed) -> bool:
    """Return whether brackets are an accountant's. A statistician's fill a column, or rows with no label."""
    bracketed = [place for place, number in printed.items() if number.is_bracketed]
    plain_columns = {column for (_, column), number in printed.items() if not number.is_bracketed}
    labelled = [(row, column) for row, column in bracketed if any(map(str.isalpha, "".join(table.rows[row])))]
    return (
        2 * len(labelled) >= len(bracketed)
        and any(column in plain_columns for _, column in labelled)
        and not any(number.has_minus for number in printed.values())
        and not any(_STATISTIC.search(text) for row in ([table.caption or ""], *table.rows) for text in row)
    )
