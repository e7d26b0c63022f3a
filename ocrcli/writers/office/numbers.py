"""Decides which of a table's cells are numbers, from what the whole table shows. In doubt, a cell is text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from ocrcli.writers.office.printed_number import Number, PrintedNumber
from ocrcli.writers.tables import Place, Table

_CODE_HEADER = re.compile(
    r"(?:\b(?:code|id|zip|postcode|plz|(?:tele)?phone|tel|fax|isbn|sku|iban|version|section|date)"
    r"|\b(?:account|invoice|order|part|serial|ref\w*)\W+(?:no|nr|number))\W*$",
    re.IGNORECASE,
)
_STATISTIC = re.compile(
    r"standard (?:error|deviation)|\b(?:S\.?[ED]|s\.[ed])\b|\b[tzp][- ](?:stat|value)", re.I
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_Printed = dict[Place, PrintedNumber]


class Numbers(NamedTuple):
    by_place: dict[Place, Number]
    unclear: dict[Place, str]  # cells that look like numbers and stay text, each with the reason


def numbers_in(table: Table) -> Numbers:
    printed = _candidates(table)
    columns: defaultdict[int, list[PrintedNumber]] = defaultdict(list)
    for (_, column), number in printed.items():
        columns[column].append(number)
    shown = {column: _shown_separators(numbers) for column, numbers in columns.items()}
    # The first column may number the rows 1.1, 1.2 in any language.
    in_table = {separator for column, separators in shown.items() if column for separator in separators}
    groups_by_comma = "." in in_table and any("," in number.digits for number in printed.values())
    brackets_are_negative = _brackets_are_negative(table, printed)
    found = Numbers({}, {})
    for place, number in printed.items():
        separators = shown[place[1]] or in_table
        if not re.search("[.,]", number.digits):
            separators = {"."}
        if number.is_bracketed and not brackets_are_negative:
            found.unclear[place] = "the table does not show that brackets mean a negative"
        elif " " in number.digits and groups_by_comma:
            found.unclear[place] = "it may be two figures"
        elif len(readings := _readings(number, separators)) == 1:
            found.by_place[place] = readings[0]
        else:
            found.unclear[place] = "the table does not show which separator marks decimals"
    return found


def _readings(number: PrintedNumber, separators: set[str]) -> list[Number]:
    return [reading for separator in separators or ".," if (reading := number.read(separator))]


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
        if any(map(_CODE_HEADER.search, texts[:first]))
        or any(re.fullmatch(r"0\d+", t) for t in texts[first:])
    }
    return {
        (row, column): number
        for (row, column), number in printed.items()
        if row >= first and not (column in codes and number.is_bare)
    }


def _shown_separators(column: Iterable[PrintedNumber]) -> set[str]:
    """Return the decimal separators that a column's numbers give evidence for."""
    shown: set[str] = set()
    for_thousands: set[str] = set()
    has_hundreds = False
    for number in column:
        if len(possible := number.decimal_separators) == 1:
            shown |= possible
        elif "," in number.digits and re.search(
            "[$£¥₹]", number.before
        ):  # never written with a decimal comma
            shown.add(".")
        else:
            for_thousands |= {*number.digits} & {".", ","}
            has_hundreds |= len(number.digits) == 3
    # A column with three decimals would have 567.000, so beside 567 the figure 1.234 is over a thousand.
    return {".", ","} - for_thousands if not shown and has_hundreds and len(for_thousands) == 1 else shown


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
