"""Passes or fails each ground-truth check on its page. (A page's own checks are in pipeline/checks/.)"""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from rapidfuzz.distance import Levenshtein

from ocrcli.converter import Document
from ocrcli.core.document import Cell, Page
from ocrcli.evaluation.formulas import CODE, formula_tokens, split_formulas
from ocrcli.evaluation.ground_truth import BaselineCheck, Check, MathCheck, OrderCheck, TableCheck, TextCheck
from ocrcli.evaluation.normalise import normalise_phrase

# Those that our Markdown writer adds. It escapes the page's own, except in code, which is matched to keep it.
_COMMENT_OR_FIGURE = re.compile(rf"(?P<code>{CODE})|^ *<!--.*-->$|^!\[.*\]\(.*\)$", re.MULTILINE)
# Kana, Han and emoji: what a model drifts into on a page in a Latin script.
_DISALLOWED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\U0001f1e6-\U0001f1ff\U0001f300-\U0001f6ff]")
_LONGEST_REPEAT = 5  # characters in the unit whose repeats a baseline check counts
_LONGEST_QUOTE = 60  # characters, so that a failure's reason stays short


class Verdict(BaseModel):
    id: str
    type: str
    page: int
    passed: bool
    reason: str | None = None  # why it failed


def score_checks(document: Document | None, checks: Iterable[Check]) -> list[Verdict]:
    """Return a verdict on each check. A `document` of None could not be read, and fails them all."""
    verdicts = []
    for check in checks:
        why = _failure(check, document) if document else "the document could not be read"
        verdicts.append(Verdict(id=check.id, type=check.type, page=check.page, passed=not why, reason=why))
    return verdicts


def _failure(check: Check, document: Document) -> str | None:
    """Return why the check fails, or None if it passes."""
    page = next((page for page in document.pages if page.number == check.page), None)
    # An `absent` check would pass on a page that was never read.
    if page is None:
        return f"page {check.page} is not among those read; the last is {document.source.page_count}"
    if page.status == "failed":
        return f"the page failed: {'; '.join(page.warnings)}"
    markdown = document.model_copy(update={"pages": [_without_styles(page)]}).to_markdown()
    markdown = _COMMENT_OR_FIGURE.sub(lambda found: found["code"] or "", markdown)
    match check:
        case TextCheck():
            return _text_failure(check, normalise_phrase(markdown))
        case OrderCheck():
            return _order_failure(check, normalise_phrase(markdown))
        case TableCheck():
            return _table_failure(check, page)
        case MathCheck():
            return _math_failure(check, markdown)
        case BaselineCheck():
            return _baseline_failure(check, normalise_phrase(markdown))
    return f"unknown check type {check.type!r}"


def _without_styles(page: Page) -> Page:
    """Return a copy whose Markdown has no marks amid its words, and no link's target."""
    page = page.model_copy(deep=True)
    for block in page.blocks:
        block.runs = None
        for cell in block.cells or ():
            cell.runs = None
    return page


def _text_failure(check: TextCheck, text: str) -> str | None:
    wanted = normalise_phrase(check.text)
    ends = {}
    if check.first_n:
        ends[f"first {check.first_n}"] = text[: check.first_n]
    if check.last_n:
        ends[f"last {check.last_n}"] = text[-check.last_n :]
    fold = str if check.case_sensitive else str.casefold
    edits = min(int(edits_from(fold(wanted), fold(part)).min()) for part in ends.values() or [text])
    where = f"in the {' or '.join(ends)} characters" if ends else "on the page"
    if check.type == "absent":
        return f"{_quoted(wanted)} is {where}" if edits <= check.max_diffs else None
    if edits <= check.max_diffs:
        return None
    return f"{_quoted(wanted)} is not {where} (edits needed: {edits}, allowed: {check.max_diffs})"


def _order_failure(check: OrderCheck, text: str) -> str | None:
    starts = []
    for wanted in map(normalise_phrase, (check.before, check.after)):
        (places,) = (edits_from(wanted, text) <= check.max_diffs).nonzero()
        if not len(places):
            return f"{_quoted(wanted)} is not on the page"
        starts.append(places)
    if starts[0][0] < starts[1][-1]:
        return None
    return f"{_quoted(check.before)} does not come before {_quoted(check.after)}"


def _math_failure(check: MathCheck, markdown: str) -> str | None:
    def spelled(latex: str) -> str:
        return f" {' '.join(formula_tokens(latex))} "

    formulas = split_formulas(markdown)[1::2]
    if not formulas:
        return "the page has no formula"
    delimited = split_formulas(check.math.strip())
    wanted = spelled(delimited[1] if delimited[::2] == ["", ""] else check.math)
    if any(wanted in spelled(formula) for formula in formulas):
        return None
    return f"no formula holds {_quoted(check.math)}"


def _baseline_failure(check: BaselineCheck, text: str) -> str | None:
    length = sum(map(str.isalnum, text))
    if check.max_length is not None:
        return f"{length} letters and digits, over {check.max_length}" if length > check.max_length else None
    if not length:
        return "the page has no text"
    for size in range(1, _LONGEST_REPEAT + 1):
        if check.max_repeats < len(text) and text.endswith(text[-size:] * (check.max_repeats + 1)):
            return f"it ends with {_quoted(text[-size:])} more than {check.max_repeats} times"
    if check.check_disallowed_characters and (found := _DISALLOWED.search(text)):
        return f"it holds {found[0]}; set check_disallowed_characters to false to allow that"
    return None


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[: _LONGEST_QUOTE - 3]}..."'


def _table_failure(check: TableCheck, page: Page) -> str | None:
    # The Markdown's pipe and HTML tables are written from these cells, so nothing need be parsed back.
    tables = [block.cells for block in page.blocks if block.type == "table" and block.cells]
    if not tables:
        return "the page has no table"
    failures = [
        _neighbour_failures(check, cell, cells)
        for cells in tables
        for cell in cells
        if _cell_matches(cell, check.cell, check.max_diffs)
    ]
    if not failures:
        return f'no table has the cell "{check.cell}"'
    fewest = min(failures, key=len)
    return "; ".join(fewest) or None


def _cell_matches(cell: Cell, text: str, max_diffs: int) -> bool:
    wanted = normalise_phrase(text)
    # The allowance is meant for the check's longest text, and would let a short one match anything.
    return Levenshtein.distance(normalise_phrase(cell.text), wanted) <= min(max_diffs, len(wanted) // 2)


def _neighbour_failures(check: TableCheck, cell: Cell, cells: list[Cell]) -> list[str]:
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
    failures = []
    for name, others in related.items():
        wanted = getattr(check, name)
        if wanted and not any(_cell_matches(other, wanted, check.max_diffs) for other in others):
            found = " or ".join(f'"{other.text}"' for other in others) or "nothing"
            failures.append(f'{name} of "{check.cell}" is {found}, not "{wanted}"')
    return failures


def _headings(cells: list[Cell], places: list[int], use_header_cells: bool) -> list[Cell]:
    """Return the outermost cells that have text, and optionally those that are marked as headers."""
    written = [(place, cell) for place, cell in zip(places, cells, strict=True) if cell.text.strip()]
    return [cell for place, cell in written if place == written[0][0] or (use_header_cells and cell.header)]


def _rows(cell: Cell) -> range:
    return range(cell.row, cell.row + cell.row_span)


def _columns(cell: Cell) -> range:
    return range(cell.column, cell.column + cell.column_span)


def edits_from(phrase: str, text: str) -> NDArray[np.int64]:
    """Return, for each place in the text and for its end, the fewest edits that make the phrase start there.

    rapidfuzz's partial_ratio gives a similarity over windows of the phrase's length, not a count of edits.
    """
    # Both run backwards, because the table of edit distances says where a match ends.
    letters = np.array([ord(char) for char in reversed(text)], dtype=np.int64)
    places = np.arange(len(text) + 1, dtype=np.int64)
    row = np.zeros_like(places)
    for char in reversed(phrase):
        below = row + 1
        below[1:] = np.minimum(below[1:], row[:-1] + (letters != ord(char)))
        row = np.minimum.accumulate(below - places) + places
    return row[::-1]
