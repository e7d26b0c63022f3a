"""Tells mathematics, which a text layer holds only as scattered symbols, from prose with a symbol in it."""

import re
from functools import lru_cache
from itertools import groupby, pairwise

from ocrcli.core.lines import Line, words_of
from ocrcli.core.words import DRAWN_MATHS, Word

_FONT = re.compile(
    r"math|katex|mjx|stixsize|cm(mi|b?sy|ex)|ms[ab]m|eu[fs][mb]|rsfs|[tp]x(mi|sy|ex)|mt(mi|sy|ex)|mt.?extra",
    re.IGNORECASE,
)
# These have limits or an argument, or occur only in formulas.
_OPERATOR = re.compile(
    "[\u2200-\u2205\u2207-\u220d\u220f-\u2211\u221a\u221d\u2227-\u2233\u2282-\u228b\u2295-\u2299\u22c0-\u22c3\u239b-\u23b3]"
)
_VARIABLE = re.compile("[A-Za-z\u0370-\u03ff\u2102-\u2138\U0001d400-\U0001d7cb]")
_STYLED_LETTER = re.compile("[\U0001d400-\U0001d7cb]")
_RELATION = re.compile("[=<>\u2248\u2260\u2261\u2264\u2265]")
_SIGN = re.compile(f"{_RELATION.pattern}|[+\u2212\xd7\xb7\u22c5(|]")
_LONG_WORD = re.compile(r"[^\W\d_]{3}")
_RARE_LETTER = re.compile("[\u0370-\u03ff\u2102-\u2138\U0001d400-\U0001d7cb]")
# A variable, which may be squared or have its degrees of freedom in brackets, and then a figure.
_VALUE = re.compile(
    rf"{_VARIABLE.pattern} ?(?:\$\^\{{2\}}\$)? ?(?:\([\d, ]+\))? ?{_RELATION.pattern} ?[-\u2212]?\.?\d[\d.,]*"
)
_STRUCTURE = re.compile(f"{_RELATION.pattern}|[$+\u2212\xd7\xb7\u22c5|]")
_NOTE_MARK = re.compile(r"(?<=[.,;:])\$\^\{[^$]*\$")  # after punctuation, a superscript is no power
_MOST_PROSE = 0.25  # of a formula's characters, which allows for "log" and "where"


def has_maths(line: Line) -> bool:
    """Return whether a line has mathematics that plain text does not do justice to."""
    expressions = (line.text_of(run) for run in _expressions(line))
    return _has_operator(line) or _has_fraction(line) or not all(map(_reads_plainly, expressions))


def is_formula(lines: list[Line]) -> bool:
    """Return whether lines hold mathematics and next to no prose."""
    words = words_of(lines)
    prose = sum(len(w.text) for w in words if _LONG_WORD.search(w.text) and not _is_in_maths_font(w))
    return prose < _MOST_PROSE * sum(len(word.text) for word in words) and any(
        _has_operator(line) or any(not _is_statistic(line.text_of(run)) for run in _expressions(line))
        for line in lines
    )


def _has_operator(line: Line) -> bool:
    is_drawn = any(word.bad_encoding == DRAWN_MATHS for word in line.words)
    return is_drawn or bool(_OPERATOR.search("".join([word.text for word in line.words])))


def _has_fraction(line: Line) -> bool:
    """Return whether one small number stands over another, which as text would be two numbers."""
    return any(
        a.box[0] < b.box[2] and b.box[0] < a.box[2] and {line.script(a), line.script(b)} == {"^", "_"}
        for a, b in pairwise(line.words)
        if a.baseline != b.baseline and a.text.isdecimal() and b.text.isdecimal()
    )


def _expressions(line: Line) -> list[list[Word]]:
    if not any(_is_in_maths_font(word) or "=" in word.text for word in line.words):
        return []
    runs = groupby(line.words, key=lambda word: _is_in_maths_font(word) or not _LONG_WORD.search(word.text))
    return [run for run in ([*run] for is_terse, run in runs if is_terse) if _is_expression(run, line)]


def _is_statistic(text: str) -> bool:
    """Return whether an expression only gives values to variables, as "R$^{2}$ = 0.9, p < 0.05" does."""
    rest, count = _VALUE.subn("", text)
    return count > 0 and not _STRUCTURE.search(_NOTE_MARK.sub("", rest))


def _reads_plainly(text: str) -> bool:
    """Return whether an expression is a statistic, or has no script and is no equation in Greek letters."""
    is_level = "$" not in _NOTE_MARK.sub("", text)
    return _is_statistic(text) or (is_level and not (_RARE_LETTER.search(text) and _RELATION.search(text)))


def _is_in_maths_font(word: Word) -> bool:
    return _is_maths_font(word.font) or (not word.text.isascii() and bool(_STYLED_LETTER.search(word.text)))


@lru_cache
def _is_maths_font(name: str) -> bool:
    return bool(_FONT.search(name))


def _is_expression(words: list[Word], line: Line) -> bool:
    """Return whether words have a variable with a script or a sign. A lone one reads well as plain text."""
    has_script = any(line.script(word) for word in words[1:])
    text = "".join(word.text for word in words)
    if any(
        _is_in_maths_font(word) and _VARIABLE.search(word.text) for word in words if not line.script(word)
    ):
        return has_script or bool(_SIGN.search(text.lstrip("(")))
    return has_script and "=" in text and bool(_VARIABLE.search(text))
