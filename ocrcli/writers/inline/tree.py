"""Turns a text and its runs, whose styles may overlap, into marks that nest."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from ocrcli.core.document import Run
from ocrcli.core.runs import common, styles_of, trimmed
from ocrcli.core.text import split_maths
from ocrcli.core.words import PLAIN, Style

_MARKS = ("link", "struck", "bold", "italic")  # of those that cover the same words, the outermost first
_LONE_SCRIPT = re.compile(r"\s*([_^])\s*\{((?:[^\\{}^_~]|\\[%#&_{}])+)\}\s*")
_WORD = re.compile(r"[^\W_]")
_INSIDE_A_NUMBER = re.compile(r"(?<=\d)[.,](?=\d)")
# What a stretch must hold to keep its mark. A lone letter in italics is a variable, in a script that has any.
_NEEDED = {
    "bold": _WORD,
    "italic": re.compile(r"[^\W_]{2}|[\u0590-\u1fff\u3040-\ud7ff]"),
    "link": re.compile(r"[^\s.,;]"),
}
# At a stretch's ends, these belong to the words beside it.
_LEADING, _TRAILING = " ,;:)]\u3001\u3002\uff0c", " (["


class Piece(NamedTuple):
    text: str  # LaTeX, if it is mathematics
    kind: Literal["text", "code", "maths", "sup", "sub"] = "text"
    style: Style = PLAIN


class Marked(NamedTuple):
    """Pieces that share a style. They neither begin nor end with a space."""

    mark: str  # a field of `Style`
    children: "list[Node]"
    target: str = ""  # of a link


Node = Piece | Marked


def inline_tree(text: str, runs: Sequence[Run] | None, is_head: bool = False) -> list[Node]:
    """Return a text as one line. A heading or a header cell stands out already, so it is not emphasised."""
    parts = split_maths(text)
    if not runs:
        return [_maths(part, PLAIN) if n % 2 else Piece(part) for n, part in enumerate(parts) if part]
    line = "$".join(parts)
    styles = _worth_marking(line, styles_of(line, runs), is_head)
    return _nested([*_pieces(parts, styles)], _MARKS)


def _worth_marking(line: str, styles: list[Style], is_head: bool) -> list[Style]:
    """Return the styles without what only the typesetting caused, such as a bold comma."""
    styles = trimmed(line, styles)
    for stop in _INSIDE_A_NUMBER.finditer(line):
        before, own, after = styles[stop.start() - 1 : stop.end() + 1]
        styles[stop.start()] = before if before == after and before.struck == own.struck else own
    for mark, needed in _NEEDED.items():
        end = 0
        for value, length in [(value, len([*group])) for value, group in groupby(styles, attrgetter(mark))]:
            start, end = end, end + length
            if not value:
                continue
            text = line[start:end]
            is_whole = is_head and not (_WORD.search(line, 0, start) or _WORD.search(line, end))
            is_implied = (is_head and mark == "bold") or (is_whole and mark == "italic")
            first = end - len(text.lstrip(_LEADING))
            last = start + len(text.rstrip(_TRAILING + ".,;" * (mark == "link")))
            if is_implied or not needed.search(text):
                first = last = end
            for place in (*range(start, first), *range(last, end)):
                styles[place] = styles[place]._replace(**{mark: getattr(PLAIN, mark)})
    return styles


def _pieces(parts: list[str], styles: list[Style]) -> Iterator[Piece]:
    """Yield the stretches of one style. A space at the edge of one is a piece of its own."""
    start = 0
    for number, part in enumerate(parts):
        own, start = styles[start : start + len(part)], start + len(part) + 1
        if number % 2:
            inked = [style for character, style in zip(part, own, strict=True) if character not in "^_{} "]
            style = common(inked)._replace(struck=any(style.struck for style in inked))
            piece = _maths(part, style)
            yield Piece(f"${part}$", "code", style) if piece.kind == "maths" and style.code else piece
            continue
        end = 0
        for style, group in groupby(own):
            stretch = part[end : (end := end + len([*group]))]
            for text in filter(None, re.split("(^ | $)", stretch)):
                yield Piece(text, "code" if style.code and text != " " else "text", style)


def _maths(latex: str, style: Style) -> Piece:
    """Return a formula, or plain text for a note's mark or the like, which needs no support for LaTeX."""
    if (script := _LONE_SCRIPT.fullmatch(latex)) and (text := script[2].replace("\\", "").strip()):
        return Piece(text, "sup" if script[1] == "^" else "sub", style)
    return Piece(latex, "maths", style)


def _nested(pieces: list[Piece], marks: Sequence[str]) -> list[Node]:
    """Return the pieces under these marks. Where several begin together, the longest is the outermost."""
    nodes: list[Node] = []
    start = 0
    while start < len(pieces):
        piece = pieces[start]
        ends = {mark: _end_of(mark, pieces, start) for mark in marks if getattr(piece.style, mark)}
        if not ends or piece.text == " ":
            nodes.append(piece)
            start += 1
            continue
        mark = max(ends, key=ends.__getitem__)
        children = _nested(pieces[start : ends[mark]], [other for other in marks if other != mark])
        nodes.append(Marked(mark, children, (piece.style.link or "") if mark == "link" else ""))
        start = ends[mark]
    return nodes


def _end_of(mark: str, pieces: list[Piece], start: int) -> int:
    value, end = getattr(pieces[start].style, mark), start + 1
    while end < len(pieces) and getattr(pieces[end].style, mark) == value:
        end += 1
    return end - (pieces[end - 1].text == " ")
