"""LaTeX to the MathML that browsers draw."""

import html
import re
import unicodedata
from contextlib import suppress
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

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
# latex2mathml does not know `aligned`, and makes up numbers for the rows of `align`.
_ALIGNED = re.compile(r"\\(begin|end)\s*\{\s*align(?:ed)?\s*\}")
# On a page it is a percent sign, and never the start of a comment.
_BARE_PERCENT = re.compile(r"(?<!\\)%")
_REFERENCE = re.compile(r"&#x[0-9A-Fa-f]+;")
_COMMAND = re.compile(r"\\[a-zA-Z]")
# A browser draws these wrongly, or not at all, with any other number of children.
_CHILDREN = {
    **dict.fromkeys(("mfrac", "mroot", "msub", "msup", "munder", "mover"), 2),
    **dict.fromkeys(("msubsup", "munderover"), 3),
}


def to_mathml(latex: str, display: str) -> str | None:
    """None for LaTeX that cannot be drawn faithfully."""
    if _REFUSED.search(latex):
        return None
    try:
        math = convert_to_element(
            _BARE_PERCENT.sub(r"\\%", _ALIGNED.sub(r"\\\1{align*}", latex)), display=display
        )
        if not all(map(_is_sound, math.iter())):
            return None
        for element in math.iter():
            _spell_out(element)
        # The library's own `convert` unescapes its output, which turns \text{<b>} into a tag.
        return tostring(math, encoding="unicode", short_empty_elements=False)
    except Exception:  # its errors share no base, and broken input also raises IndexError and the like
        return None


def _is_sound(element: Element) -> bool:
    """A command that the library does not know comes through as its name."""
    is_whole = len(element) == _CHILDREN.get(element.tag, len(element))
    return is_whole and not _COMMAND.search(element.text or "")


def _spell_out(element: Element) -> None:
    if not element.text:
        return
    element.text = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), element.text)
    # Chromium knows no variant but "normal": it wants Unicode's own bold and script letters.
    variant = element.get("mathvariant", "normal")
    if variant != "normal" and element.tag != "mtext":
        element.text = "".join(_in_variant(character, variant) for character in element.text)


def _in_variant(character: str, variant: str) -> str:
    letter = re.sub(r"^(?:LATIN|GREEK) |LETTER ", "", unicodedata.name(character, ""))
    style = variant.upper().replace("-ITALIC", " ITALIC")
    # A few, such as the R of the real numbers, were in Unicode before the rest and have shorter names.
    for prefix in (f"MATHEMATICAL {style}", style.replace("FRAKTUR", "BLACK-LETTER")):
        with suppress(KeyError):
            return unicodedata.lookup(f"{prefix} {letter}")
    return character
