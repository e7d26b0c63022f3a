"""LaTeX to the MathML that browsers draw."""

import html
import re
import unicodedata
from contextlib import suppress
from xml.etree.ElementTree import Element, tostring

from latex2mathml.commands import FUNCTIONS
from latex2mathml.converter import convert_to_element
from latex2mathml.symbols_parser import convert_symbol

TAGS = {
    *("math", "mrow", "mstyle", "mi", "mn", "mo", "mtext", "mspace", "mpadded", "mphantom", "menclose"),
    *("mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover"),
    *("mtable", "mtr", "mtd"),
}
# None that links, colours or styles.
ATTRIBUTES = {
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
_SCRIPTS = {"msub": 1, "msup": 1, "munder": 1, "mover": 1, "msubsup": 2, "munderover": 2}


def to_mathml(latex: str, display: str) -> str | None:
    """None for LaTeX that cannot be drawn faithfully."""
    if _REFUSED.search(latex):
        return None
    for pattern, spelling in _RESPELLINGS:
        latex = re.sub(pattern, spelling, latex)
    try:
        math = convert_to_element(latex, display=display)
        for element in list(math.iter()):
            _gather_base(element)
            _spell_out(element)
            _space_function(element)
        # The library's own `convert` unescapes its output, which turns \text{<b>} into a tag.
        return tostring(math, encoding="unicode") if all(map(_is_sound, math.iter())) else None
    except Exception:  # its errors share no base, and broken input also raises IndexError and the like
        return None


def _is_sound(element: Element) -> bool:
    if element.tag in ("mfrac", "mroot"):
        return len(element) == 2
    if element.tag in _SCRIPTS:
        return len(element) == 1 + _SCRIPTS[element.tag]
    # A command that the library does not know comes through as its name.
    return not re.search(r"\\[a-zA-Z]", element.text or "")


def _gather_base(element: Element) -> None:
    """A matrix under a script comes as three children, two of them its brackets, where one is allowed."""
    if (scripts := _SCRIPTS.get(element.tag)) and len(element) > scripts + 1:
        base = Element("mrow")
        base.extend(element[:-scripts])
        element[:-scripts] = [base]


def _spell_out(element: Element) -> None:
    """The library leaves character references in its text, and commands after \\Big and inside \\text."""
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
    """As an identifier, "sin" would touch its argument."""
    if element.tag == "mi" and f"\\{element.text}" in FUNCTIONS:
        element.tag = "mo"
        element.attrib.update(lspace="0.17em", rspace="0.17em")


def _in_variant(character: str, variant: str) -> str:
    letter = re.sub(r"^(?:LATIN|GREEK) |LETTER ", "", unicodedata.name(character, ""))
    style = variant.upper().replace("-ITALIC", " ITALIC")
    # A few, such as the R of the real numbers, were in Unicode before the rest and have shorter names.
    for prefix in (f"MATHEMATICAL {style}", style.replace("FRAKTUR", "BLACK-LETTER")):
        with suppress(KeyError):
            return unicodedata.lookup(f"{prefix} {letter}")
    return character
