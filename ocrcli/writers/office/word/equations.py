"""LaTeX as an equation that Word can draw and edit, by way of MathML."""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from ocrcli.writers.inline.mathml import to_mathml
from ocrcli.writers.office.word.template import element

_GROUPS = ("math", "mrow", "mstyle", "mpadded", "mtd")
# Word's element for each of MathML's, and the names of its parts in MathML's order.
_SCRIPTS = {
    "msub": ("sSub", "e", "sub"),
    "msup": ("sSup", "e", "sup"),
    "msubsup": ("sSubSup", "e", "sub", "sup"),
    "munder": ("limLow", "e", "lim"),
    "mover": ("limUpp", "e", "lim"),
}
_LIMITS = {"msub": ["sub"], "munder": ["sub"], "msup": ["sup"], "mover": ["sup"]}
_LIMITS |= {"msubsup": ["sub", "sup"], "munderover": ["sub", "sup"]}
_LARGE_OPERATORS = {*"∑∏∐∫∬∭∮"}
_BRACES: dict[str | None, str] = {"⏞": "top", "⏟": "bot"}
# Word wants the combining form of an accent.
_ACCENTS = dict(
    zip("^~¯\u2015\u203e→˙¨ˇ˘", "\u0302\u0303\u0305\u0305\u0305\u20d7\u0307\u0308\u030c\u0306", strict=True)
)
# LibreOffice parses an equation's characters again, and drops what it cannot parse, such as [0, 1) or a
# leading "=". So these are marked as plain text, and an operator at either end gets an invisible operand.
_READ_AS_SYNTAX = re.compile(r"[][()|‖⟨⟩#%&^_~`\"\\\u200b]|[A-Za-z]{2}")
_NOTHING, _THIN_SPACE = "\u200b", "\u2009"


class _UnsupportedError(Exception):
    """Word would show this part as something else."""


def equation(latex: str, display: str = "inline") -> Any:
    """Return the equation's XML element, or None for LaTeX that cannot be drawn faithfully."""
    try:
        mathml = to_mathml(latex, display)
        return element("m:oMath", *_converted(fromstring(mathml))) if mathml else None
    except (_UnsupportedError, ParseError, RecursionError):
        return None


def _converted(node: Element) -> list[Any]:
    if node.tag in ("mi", "mn", "mo", "mtext", "mspace"):
        return [_text(node)]
    if node.tag in _GROUPS:
        is_fenced = len(node) > 1 and node[0].get("form") == "prefix" and node[-1].get("form") == "postfix"
        if is_fenced:
            return [_fenced(node[0].text, node[1:-1], node[-1].text)]
        return _sequence([*node] or [Element("mtext")])
    if node.tag == "mover" and (accent := _ACCENTS.get("".join(node[1].itertext()))):
        return [element("m:acc", _settings("acc", chr=accent), _part("e", node[0]))]
    if node.tag in ("mover", "munder") and (side := _BRACES.get(node[1].text)):
        return [element("m:groupChr", _settings("groupChr", chr=node[1].text, pos=side), _part("e", node[0]))]
    if node.tag in _SCRIPTS:
        tag, *names = _SCRIPTS[node.tag]
        return [element(f"m:{tag}", *map(_part, names, node))]
    match node.tag:
        case "munderover":
            under = element("m:limLow", _part("e", node[0]), _part("lim", node[1]))
            return [element("m:limUpp", element("m:e", under), _part("lim", node[2]))]
        case "mfrac":
            kind = _settings("f", type="noBar" if node.get("linethickness") in ("0", "0pt") else "bar")
            return [element("m:f", kind, _part("num", node[0]), _part("den", node[1]))]
        case "msqrt":
            return [element("m:rad", _settings("rad", degHide=1), _part("deg"), _part("e", *node))]
        case "mroot":
            return [element("m:rad", _part("deg", node[1]), _part("e", node[0]))]
        case "mtable" if width := max(map(len, node), default=0):
            rows = ([*row, *[Element("mtd")] * (width - len(row))] for row in node)
            return [element("m:m", *(element("m:mr", *(_part("e", cell) for cell in row)) for row in rows))]
    raise _UnsupportedError


def _sequence(nodes: Iterable[Element]) -> list[Any]:
    """Return neighbours in a row. In Word, a sum holds its term, and brackets hold what they stretch over."""
    rest = deque(nodes)
    made: list[Any] = []
    if rest and _is_operator(rest[0]):
        rest.appendleft(Element("mtext"))
    if rest and _is_operator(rest[-1]):
        rest.append(Element("mtext"))
    while rest:
        node = rest.popleft()
        sign = (node[0] if node.tag in _LIMITS else node).text
        if sign in _LARGE_OPERATORS and rest:
            limits = dict(zip(_LIMITS.get(node.tag, ()), node[1:], strict=True))
            settings = _settings(
                "nary", chr=sign, subHide=int("sub" not in limits), supHide=int("sup" not in limits)
            )
            parts = (_part(name, limits[name]) if name in limits else _part(name) for name in ("sub", "sup"))
            return [*made, element("m:nary", settings, *parts, _part("e", *rest))]
        if (
            _is_bracket(node, "Ps")
            and rest
            and (rest[0].tag == "mtable" or rest[0].get("linethickness") == "0")
        ):
            inside = rest.popleft()
            closing = rest.popleft().text if rest and _is_bracket(rest[0], "Pe") else ""
            made.append(_fenced(node.text, [inside], closing))
        else:
            made += _converted(node)
    return made


def _is_operator(node: Element) -> bool:
    sign = node.text or _NOTHING
    return node.tag in ("mo", "mi") and not (
        sign.isalnum() or sign in {*_LARGE_OPERATORS, *"{}"} or _READ_AS_SYNTAX.search(sign)
    )


def _is_bracket(node: Element, category: str) -> bool:
    """Return whether it is a bar, or a bracket that opens (Ps) or closes (Pe)."""
    sign = node.text or ""
    return len(sign) == 1 and (sign in "|‖" or unicodedata.category(sign) == category)


def _fenced(opening: str | None, inside: list[Element], closing: str | None) -> Any:
    if len(opening or "") > 1 or len(closing or "") > 1:
        raise _UnsupportedError
    return element("m:d", _settings("d", begChr=opening or "", endChr=closing or ""), _part("e", *inside))


def _text(node: Element) -> Any:
    text = _THIN_SPACE if node.tag == "mspace" else node.text or _NOTHING
    if node.tag == "mo" and text.isalpha() and len(text) > 1:  # a function's name
        text += _THIN_SPACE
    is_plain = node.tag in ("mtext", "mspace") or _READ_AS_SYNTAX.search(text)
    is_variable = node.tag == "mi" and node.get("mathvariant") != "normal"
    letters = element("m:t")
    letters.text = text
    style = element("m:nor") if is_plain else element("m:sty", val="i" if is_variable else "p")
    letters.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return element("m:r", element("m:rPr", style), letters)


def _part(name: str, *nodes: Element) -> Any:
    return element(f"m:{name}", *_sequence(nodes))


def _settings(of: str, **values: object) -> Any:
    return element(f"m:{of}Pr", *(element(f"m:{name}", val=value) for name, value in values.items()))
