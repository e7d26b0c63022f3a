"""Passes or fails each check on its page."""

import re
from collections.abc import Iterable

from pydantic import BaseModel

from ocrcli.document import Document, Page
from ocrcli.evaluation.check_files import BaselineCheck, Check, MathCheck, OrderCheck, TableCheck, TextCheck
from ocrcli.evaluation.formulas import CODE, formula_tokens, split_formulas
from ocrcli.evaluation.normalising import phrase
from ocrcli.evaluation.searching import edits_from
from ocrcli.evaluation.table_checks import table_fault

MATH_NOTE = (
    "LaTeX is compared as normalised text, not rendered, so a right formula spelled otherwise can fail."
)

# In code, a comment or a link is the page's own. Anywhere else the writer would have escaped it.
_OURS = re.compile(rf"(?P<code>{CODE})|^ *<!--.*-->$|^!\[.*\]\(.*\)$", re.MULTILINE)
# Kana, Han and emoji: what a model drifts into on a page in a Latin script.
_DISALLOWED = re.compile("[\u3040-\u30ff\u4e00-\u9fff\U0001f1e6-\U0001f1ff\U0001f300-\U0001f6ff]")
_LONGEST_REPEATED = 5


class Verdict(BaseModel):
    id: str
    type: str
    page: int
    passed: bool
    reason: str | None = None  # why it failed


def score_checks(document: Document | None, checks: Iterable[Check]) -> list[Verdict]:
    """None stands for a document that could not be read."""
    verdicts = []
    for check in checks:
        fault = _fault(check, document) if document else "the document could not be read"
        verdicts.append(
            Verdict(id=check.id, type=check.type, page=check.page, passed=not fault, reason=fault)
        )
    return verdicts


def _fault(check: Check, document: Document) -> str | None:
    page = next((page for page in document.pages if page.number == check.page), None)
    # An `absent` check would pass on a page that was never read.
    if page is None:
        return f"page {check.page} is not among those read; the last is {document.source.page_count}"
    if page.status == "failed":
        return f"the page failed: {'; '.join(page.warnings)}"
    markdown = _markdown(document, page)
    match check:
        case TextCheck():
            return _text_fault(check, phrase(markdown))
        case OrderCheck():
            return _order_fault(check, phrase(markdown))
        case TableCheck():
            return table_fault(check, page)
        case MathCheck():
            return _math_fault(check, markdown)
        case BaselineCheck():
            return _baseline_fault(check, phrase(markdown))
    return f"unknown check type {check.type!r}"


def _markdown(document: Document, page: Page) -> str:
    markdown = document.model_copy(update={"pages": [page]}).to_markdown()
    return _OURS.sub(lambda found: found["code"] or "", markdown)


def _text_fault(check: TextCheck, text: str) -> str | None:
    wanted = phrase(check.text)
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


def _order_fault(check: OrderCheck, text: str) -> str | None:
    starts = []
    for wanted in map(phrase, (check.before, check.after)):
        (places,) = (edits_from(wanted, text) <= check.max_diffs).nonzero()
        if not len(places):
            return f"{_quoted(wanted)} is not on the page"
        starts.append(places)
    if starts[0][0] < starts[1][-1]:
        return None
    return f"{_quoted(check.before)} does not come before {_quoted(check.after)}"


def _math_fault(check: MathCheck, markdown: str) -> str | None:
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


def _baseline_fault(check: BaselineCheck, text: str) -> str | None:
    length = sum(map(str.isalnum, text))
    if check.max_length is not None:
        return f"{length} letters and digits, over {check.max_length}" if length > check.max_length else None
    if not length:
        return "the page has no text"
    for size in range(1, _LONGEST_REPEATED + 1):
        if check.max_repeats < len(text) and text.endswith(text[-size:] * (check.max_repeats + 1)):
            return f"it ends with {_quoted(text[-size:])} more than {check.max_repeats} times"
    if check.check_disallowed_characters and (found := _DISALLOWED.search(text)):
        return f"it holds {found[0]}, and check_disallowed_characters is not false"
    return None


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'
