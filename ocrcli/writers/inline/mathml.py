"""LaTeX as MathML, with nothing in it but mathematics."""

import html
import re
import unicodedata
from contextlib import suppress
from xml.etree.ElementTree import Element, tostring

from latex2mathml.commands import FUNCTIONS
from latex2mathml.converter import convert_to_element
from latex2mathml.symbols_parser import convert_symbol

# The only tags and attributes that a formula may put on the page. None links, colours or styles.
_MATHML_TAGS = {
    *("math", "mrow", "mstyle", "mi", "mn", "mo", "mtext", "mspace", "mpadded", "mphantom", "menclose"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd"),
}
_MATHML_ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "linethickness", "notation", "columnalign"),
    *("accent", "accentunder", "fence", "form", "largeop", "movablelimits", "separator", "stretchy"),
    *("width", "height", "depth", "lspace", "rspace", "voffset", "minsize", "maxsize"),
}
# Macros can expand without end. The others would hide some of what was read, or show it as something else.
_REFUSED = re.compile(
    r"\\(?:def|newcommand|newenvironment|DeclareMathOperator|href|style|class)(?![a-zA-Z])|&#"
)
_RESPELLINGS = (
    # latex2mathml does not know these, except `align`, for whose rows it makes up numbers.
    (r"\\(begin|end)\s*\{\s*align(?:ed)?\s*\}", r"\\\1{align*}"),
    (r"\\(begin|end)\s*\{\s*gather(?:ed|\*)?\s*\}", r"\\\1{matrix}"),
    (r"\\arg(?![a-zA-Z])", r"\\operatorname{arg}"),
    # On a page it is a percent sign, and never the start of a comment.
    (r"(?<!\\)%", r"\\%"),
)
_SCRIPT_COUNTS = {"msub": 1, "msup": 1, "munder": 1, "mover": 1, "msubsup": 2, "munderover": 2}


def to_mathml(latex: str, display: str) -> str | None:
    """Return the MathML, or None for LaTeX that cannot be drawn faithfully."""
    if _REFUSED.search(latex):
        return None
    for pattern, spelling in _RESPELLINGS:
        latex = re.sub(pattern, spelling, latex)
    try:
        math = convert_to_element(latex, display=display)
        for element in list(math.iter()):
            _group_base(element)
            _decode_text(element)
            _space_function(element)
            element.attrib = {key: value for key, value in element.items() if key in _MATHML_ATTRIBUTES}
        # This escapes all text and values. The library's own `convert` would turn \text{<b>} into a tag.
        mathml = tostring(math, encoding="unicode", short_empty_elements=False)
        return mathml if all(map(_is_valid, math.iter())) else None
    except Exception:  # its errors share no base, and broken input also raises IndexError and the like
        return None


def _is_valid(element: Element) -> bool:
    if element.tag in ("mfrac", "mroot"):
        return len(element) == 2
    if element.tag in _SCRIPT_COUNTS:
        return len(element) == 1 + _SCRIPT_COUNTS[element.tag]
    # A command that the library does not know comes through as its name.
    return element.tag in _MATHML_TAGS and not re.search(r"\\[a-zA-Z]", element.text or "")


def _group_base(element: Element) -> None:
    """Group a script's base into one child. The library gives a matrix and its brackets as three."""
    if (scripts := _SCRIPT_COUNTS.get(element.tag)) and len(element) > scripts + 1:
        base = Element("mrow")
        base.extend(element[:-scripts])
        element[:-scripts] = [base]


def _decode_text(element: Element) -> None:
    r"""Decode the character references, and the commands after \Big or in \text, that the library leaves."""
    if not element.text:
        return
    if element.text.startswith("\\") and (code := convert_symbol(element.text)):
        element.text = f"&#x{code};"
    element.text = re.sub(r"&#x[0-9A-Fa-f]+;", lambda reference: html.unescape(reference[0]), element.text)
    element.text = re.sub(r"\\([%&_#$])", r"\1", element.text)
    # Chromium knows no variant but "normal": it wants Unicode's own bold and script letters.
    variant = element.get("mathvariant", "normal")
    if variant != "normal" and element.tag != "mtext":
        element.text = "".join(_in_variant(character, variant) for character in element.text)


def _space_function(element: Element) -> None:
    """Make a function's name an operator. As an identifier, "sin" would touch its argument."""
    if element.tag == "mi" and f"\\{element.text}" in FUNCTIONS:
        element.tag = "mo"
        element.attrib.update(lspace="0.17em", rspace="0.17em")


def _in_variant(character: str, variant: str) -> str:
    """Return Unicode's bold, script or other variant of a character, or the character if there is none."""
    letter = re.sub(r"^(?:LATIN|GREEK) |LETTER ", "", unicodedata.name(character, ""))
    style = variant.upper().replace("-ITALIC", " ITALIC")
    # A few, such as the R of the real numbers, were in Unicode before the rest and have shorter names.
    for prefix in (f"MATHEMATICAL {style}", style.replace("FRAKTUR", "BLACK-LETTER")):
        with suppress(KeyError):
            return unicodedata.lookup(f"{prefix} {letter}")
    return character
