"""Whether a page's tables have a cell, with the neighbours and headings that a check names."""

from rapidfuzz.distance import Levenshtein

from ocrcli.document import Cell, Page
from ocrcli.evaluation.check_files import TableCheck
from ocrcli.evaluation.normalising import phrase


def table_fault(check: TableCheck, page: Page) -> str | None:
    # The Markdown's pipe and HTML tables are written from these cells, so nothing need be parsed back.
    tables = [block.cells for block in page.blocks if block.type == "table" and block.cells]
    if not tables:
        return "the page has no table"
    faults = [
        _faults(check, cell, cells)
        for cells in tables
        for cell in cells
        if _says(cell, check.cell, check.max_diffs)
    ]
    if not faults:
        return f'no table has the cell "{check.cell}"'
    fewest = min(faults, key=len)
    return "; ".join(fewest) or None


def _says(cell: Cell, text: str, max_diffs: int) -> bool:
    wanted = phrase(text)
    # The allowance is meant for the check's longest text, and would let a short one match anything.
    return Levenshtein.distance(phrase(cell.text), wanted) <= min(max_diffs, len(wanted) // 2)


def _faults(check: TableCheck, cell: Cell, cells: list[Cell]) -> list[str]:
    column = [other for other in cells if set(_columns(other)) & set(_columns(cell))]
    row = [other for other in cells if set(_rows(other)) & set(_rows(cell))]
    # A pipe table cannot mark any heading but its first row.
    is_html = any(other.row_span > 1 or other.column_span > 1 for other in cells)
    above = sorted((other for other in column if other.row < cell.row), key=lambda other: other.row)
    before = sorted((other for other in row if other.column < cell.column), key=lambda other: other.column)
    related = {
        "up": [other for other in above if _rows(other).stop == cell.row],
        "down": [other for other in column if other.row == _rows(cell).stop],
        "left": [other for other in before if _columns(other).stop == cell.column],
        "right": [other for other in row if other.column == _columns(cell).stop],
        "top_heading": _headings(above, [other.row for other in above], is_html),
        "left_heading": _headings(before, [other.column for other in before], is_html),
    }
    faults = []
    for name, others in related.items():
        wanted = getattr(check, name)
        if wanted and not any(_says(other, wanted, check.max_diffs) for other in others):
            found = " or ".join(f'"{other.text}"' for other in others) or "nothing"
            faults.append(f'{name} of "{check.cell}" is {found}, not "{wanted}"')
    return faults


def _headings(cells: list[Cell], places: list[int], marks_count: bool) -> list[Cell]:
    """The outermost cells that have text, and those marked as headings."""
    written = [(place, cell) for place, cell in zip(places, cells, strict=True) if cell.text.strip()]
    return [cell for place, cell in written if place == written[0][0] or (marks_count and cell.header)]


def _rows(cell: Cell) -> range:
    return range(cell.row, cell.row + cell.row_span)


def _columns(cell: Cell) -> range:
    return range(cell.column, cell.column + cell.column_span)
