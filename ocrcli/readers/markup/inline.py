"""Turns one line of a model's text into a block's content: plain text, with mathematics between dollars."""

import re
from collections.abc import Iterator

_PARENTHESES = re.compile(r"\\\((?P<latex>.+?)\\\)")
_EITHER = re.compile(rf"{_PARENTHESES.pattern}|(?<![\\$])\$(?P<dollars>(?:\\.|[^$\\])+)\$(?![0-9$])")
_LATEX_SIGN = re.compile(r"\\[A-Za-z{|]|[\^{]|(?<!_)_[A-Za-z0-9]")
# Not the stars after a figure in a table of results: "(0.1)**, (0.2)**".
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*)\]%])\*\*(?=[^\s*,;])([^*]+)(?<=\S)\*\*(?![A-Za-z0-9*])")
_CODE_SPAN = re.compile(r"(?<![`\w])`([^`\s](?:[^`]*[^`\s])?)`(?![`\w])")
_SCRIPT = re.compile(r"<(sup|sub)>([^<>$\\{}%#&_^]+)</\1>")
_ESCAPED = re.compile(r"\\([$*_#%&\[\]])")
_PRICE = re.compile(r"\\\$[\s0-9.,]*")


def plain_line(text: str, markdown: bool) -> str:
    """Return the line as plain text. With `markdown`, emphasis marks go, or the writer would print them."""
    if markdown:
        text = _CODE_SPAN.sub(r"\1", _EMPHASIS.sub(r"\1", text))
        text = _SCRIPT.sub(lambda tag: rf"\({'^' if tag[1] == 'sup' else '_'}{{{tag[2]}}}\)", text)
    line, position = "", 0
    for maths in _find_maths(text, markdown):
        line += _unescaped(text[position : maths.start()], markdown)
        position = maths.end()
        line += _between_dollars(maths[maths.lastgroup or 0].strip(), line, text[position : position + 1])
    return " ".join((line + _unescaped(text[position:], markdown)).split())


def _find_maths(text: str, markdown: bool) -> Iterator[re.Match[str]]:
    """Yield each inline formula. Dollars delimit one only for a model that writes Markdown."""
    position = 0
    while found := (_EITHER if markdown else _PARENTHESES).search(text, position):
        if found["latex"] or _is_maths(found["dollars"], text[found.end() : found.end() + 2]):
            yield found
            position = found.end()
        else:
            position = found.start() + 1


def _is_maths(between: str, after: str) -> bool:
    """Return whether two dollars enclose mathematics, and are not two prices or a program's variables."""
    if between.startswith(" ") != between.endswith(" ") or r"\(" in between:
        return False
    if _LATEX_SIGN.search(between):
        return True
    is_prose = re.search(r"[A-Za-z]{3}|[A-Za-z]{2} \w|^[^(]*\)|__|[^\x00-\u2e7f]|[,;:]\s*$|^\s*$", between)
    is_price = re.match(r"\s*[0-9]", between) and re.match(r" [0-9(]", after)
    is_variable = re.match("[A-Za-z]", after) and not between.isalnum()
    return not (is_prose or is_price or is_variable) and between.count("(") == between.count(")")


def _unescaped(text: str, markdown: bool) -> str:
    return _ESCAPED.sub(r"\1", text) if markdown else text


def _between_dollars(latex: str, before: str, after: str) -> str:
    """Return the formula between dollars, spaced so that neither it nor a nearby price is misread."""
    if not latex or _PRICE.fullmatch(latex):
        return latex.replace("\\", "")
    latex = re.sub(r"\\?\$", r"\\text{\\textdollar}", latex)
    latex += "{}" if latex.endswith("\\") else ""
    touches_word = re.search(r"\w", before[-1:] + after)
    if not re.search(r"[\\^{]", latex) and (touches_word or re.search("[*`]", latex)):
        latex = f"{{{latex}}}"
    follows_price = before.count("$") % 2 or before.endswith(("$", "\\"))
    return f"{' ' if follows_price else ''}${latex}${' ' if re.match('[0-9$]', after) else ''}"
