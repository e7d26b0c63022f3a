"""A document's tables as CSV: a file for each with an index of them, or all in one."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from ocrcli.core.document import DocumentRecord
from ocrcli.writers.files.naming import TABLE_INDEX
from ocrcli.writers.office.text import legal, pages_of
from ocrcli.writers.tables import Table, tables_of

# Excel reads a file without it in the system's old code page.
_BYTE_ORDER_MARK = "\ufeff"
# Where a spreadsheet would begin a formula. In much of Europe it also begins a cell at each semicolon.
_FORMULA_START = re.compile(r'(?:^\s*|(?<=;))(?="*[-=+@\uff1d\uff0b\uff0d\uff20])')
# A figure with a sign, or dashes that stand for none. Neither can compute anything.
_HARMLESS = re.compile(
    r"[-+] ?[$¢-¥\u20a0-\u20c0]? ?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[%$¢-¥\u20a0-\u20c0]?|-+|\+"
)
_TRUE_MINUS = re.compile("^[\u2212\u2013](?=.*[0-9])")


def table_files(document: DocumentRecord) -> dict[str, str]:
    """Return each table's file by its name, and an index of them with their captions, pages and doubts."""
    tables = {f"table-{number}.csv": table for number, table in enumerate(tables_of(document), start=1)}
    index = [["file", "caption", "pages", "doubts"]]
    index += [[name, t.caption or "", pages_of(t), "; ".join(_doubts(t))] for name, t in tables.items()]
    files = {TABLE_INDEX: index} | {name: table.rows for name, table in tables.items()}
    return {name: _BYTE_ORDER_MARK + _csv(rows) for name, rows in files.items()}


def to_csv(document: DocumentRecord, is_file: bool, is_alone: bool) -> str:
    """Return all the tables. Unless the whole output is one table, a line above each says which it is."""
    tables = tables_of(document)
    rows: list[Sequence[str]] = []
    for table in tables:
        about = (table.caption or "Table", f"{document.source.name}, {pages_of(table)}", *_doubts(table))
        rows += table.rows if is_alone and len(tables) == 1 else [about, *table.rows, ()]
    return _BYTE_ORDER_MARK * is_file + _csv(rows)


def _doubts(table: Table) -> list[str]:
    places = sorted(table.cell_doubts.items())
    return table.doubts + [f"row {r + 1}, column {c + 1}: {why}" for (r, c), own in places for why in own]


def _csv(rows: Iterable[Sequence[str]]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows(map(_inert, row) for row in rows)
    return file.getvalue()


def _inert(text: str) -> str:
    """Return a field that no spreadsheet takes for a formula. A negative figure stays a figure."""
    if _HARMLESS.fullmatch(signed := _TRUE_MINUS.sub("-", text)):
        return signed
    return _FORMULA_START.sub("'", legal(" ".join(text.split())))
