"""Inline text without markup. Of the styles, only striking out changes what a text says, so only it shows."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby

from ocrcli.core.document import Block, Run, table_text
from ocrcli.core.runs import styles_of, trimmed
from ocrcli.writers.inline.tree import Marked, Node, inline_tree

_SIGNS = "0123456789+-\u2212=()"
_SCRIPTS = {"^": str.maketrans(_SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾"), "_": str.maketrans(_SIGNS, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")}
_RAISED_LETTERS = str.maketrans("abcdefghijklmnoprstuvwxyz", "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ")
_NUMERIC_SCRIPT = re.compile(rf"\$([_^])\{{([{re.escape(_SIGNS)}]+)\}}\$")
_ANY_SCRIPT = re.compile(r"\$[_^]\{[^${}]*\}\$")


def _noted(struck: str) -> str:
    return f"[struck out: {struck}]"


def plain_block(block: Block, replace_struck: Callable[[str], str] = _noted) -> str:
    """Return a block's content, with each stretch that is struck out replaced."""
    if block.cells and any(cell.runs for cell in block.cells):
        texts = (_replaced(cell.text, cell.runs, replace_struck) for cell in block.cells)
        return table_text([c.model_copy(update={"text": t}) for c, t in zip(block.cells, texts, strict=True)])
    return _replaced(block.content, block.runs, replace_struck)


def with_unicode_scripts(text: str) -> str:
    """Return the text with its raised and lowered numbers in Unicode, which lacks most other scripts."""
    return _NUMERIC_SCRIPT.sub(lambda script: script[2].translate(_SCRIPTS[script[1]]), text)


def _replaced(text: str, runs: Sequence[Run] | None, replace_struck: Callable[[str], str]) -> str:
    if not any(run.struck for run in runs or ()):
        return text
    are_struck = [style.struck for style in trimmed(text, styles_of(text, runs))]
    for script in _ANY_SCRIPT.finditer(text):  # it is struck whole or not at all
        start, end = script.span()
        are_struck[start:end] = [any(are_struck[start:end])] * (end - start)
    parts, end = [], 0
    for is_struck, group in groupby(are_struck):
        part = text[end : (end := end + len([*group]))]
        parts.append(replace_struck(part) if is_struck else part)
    return "".join(parts)


def plain_line(text: str, runs: Sequence[Run] | None = None) -> str:
    """Return a text as one line for a spreadsheet, where a raised mark must not join the figure before it."""
    return "".join(map(_plain, inline_tree(text, runs)))


def _plain(node: Node) -> str:
    if isinstance(node, Marked):
        inner = "".join(map(_plain, node.children))
        return _noted(inner) if node.mark == "struck" else inner
    if node.kind not in ("sup", "sub"):
        return f"${node.text}$" if node.kind == "maths" else node.text
    sign = "^" if node.kind == "sup" else "_"
    script = node.text.translate(_SCRIPTS[sign]).translate(_RAISED_LETTERS if sign == "^" else {})
    is_whole = not any(map(str.isalnum, {*script} & {*node.text}))
    return script if is_whole else f"{sign}({node.text})"
