"""Checks a model's LaTeX against the numbers, letters and signs of a usable text layer."""

import re
import unicodedata
from collections import Counter

from latex2mathml.symbols_parser import convert_symbol

from ocrcli.core.document import Block
from ocrcli.core.words import GAP
from ocrcli.pipeline.checks.readings import LATEX_COMMAND, NUMBER

_EQUATION_NUMBER = re.compile(r"(?:^|(?<=\s))\(((?:[A-Z]\.?)?[0-9]+(?:[.-][0-9]+)*[a-z]?)\)(?=\s|$)")
# What LaTeX has that prints nothing.
_LAYOUT = re.compile(
    r"\\(?:[hv]space\*?|label|end)\s*\{[^}]*\}|\\begin\s*\{[^}]*\}(?:\s*\{[ lcr|]*\})?"
    r"|\[\s*-?[0-9. ]+(?:pt|e[mx]|[cm]m)\s*\]"
)
# Several publishers' fonts for mathematics give these in place of "=", "+" and brackets.
_MISMAPPED = re.compile("[\xbc\xbd\xde\xf0\xfe]")
_FUNCTION = re.compile(
    r"(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|lg|exp|lim|sup|inf|m(?:ax|in|od)|arg|de[gt]|dim|gcd|ker|Pr"
)
_SIGNS = frozenset("+-=<>%\xb1\u2213\xd7\xf7\u2248\u2260\u2264\u2265")
_SAME_SIGNS = str.maketrans("\u2212\u2013\u2010\u2a7d\u2a7e\u2206", "---\u2264\u2265\u0394")
# It counts as two signs, "=" and the stroke through it, as a text layer may have a gap for the stroke alone.
_NOT_EQUAL = re.compile(r"\u2260|[/\u0338]\s*=")
_SCRIPT = re.compile(r"([_^])(?:\{(-?[0-9]+)\}|([0-9]))")
# A text layer has the parts of these above and below the line, as if they were scripts.
_STACKED = re.compile(r"frac|sum|prod|int|lim|binom|sqrt|begin|over|under|\\\\")


def agrees(layer: str, latex: str) -> bool:
    """Return whether the LaTeX has each number, letter and sign of the layer, and adds no digit or sign."""
    layer = _MISMAPPED.sub(GAP, layer)
    ours, theirs = _spelt(layer), _spelt(latex)
    if _symbols(ours) - _symbols(theirs):
        return False
    if GAP not in layer and any(not symbol.isalpha() for symbol in _symbols(theirs) - _symbols(ours)):
        return False
    # Some models put a space between any two characters, and a list may have none after its commas.
    closed_up = re.sub(r"(?<=[0-9.,]) (?=[0-9.,])", "", theirs.replace("{,}", ",").replace("{ , }", ","))
    numbers = {*NUMBER.findall(f"{theirs} {closed_up} {closed_up.replace(',', ' ')}")}
    if not numbers.issuperset(NUMBER.findall(ours)):
        return False
    return GAP in layer or bool(_STACKED.search(latex)) or not _scripts(layer) - _scripts(latex)


def _spelt(text: str) -> str:
    """Return the text with each LaTeX command as what it prints, and each letter and sign in one form."""

    def printed(command: re.Match[str]) -> str:
        if _FUNCTION.fullmatch(name := command[0][1:]):
            return name
        code = convert_symbol(command[0])
        return chr(int(code, 16)) if code else " "

    text = LATEX_COMMAND.sub(printed, _LAYOUT.sub("", text))
    return _NOT_EQUAL.sub("=\u2260", unicodedata.normalize("NFKC", text)).translate(_SAME_SIGNS)


def _symbols(text: str) -> Counter[str]:
    return Counter(character for character in text if character.isalnum() or character in _SIGNS)


def _scripts(text: str) -> Counter[tuple[str, str]]:
    """Return the exponents and indices that are whole numbers."""
    found = _SCRIPT.findall(text.replace(" ", "").translate(_SAME_SIGNS))
    return Counter((sign, long or short) for sign, long, short in found)


def checked_formula(layer: str, model_blocks: list[Block]) -> list[Block] | None:
    """Return the model's blocks if they agree with the layer, or else None.

    An equation's number that it left out is put back, and one character that it misread is put right.
    """
    blocks = [block.model_copy() for block in model_blocks if block.content]
    if not blocks:
        return None
    before, last = " ".join(block.content for block in blocks[:-1]), blocks[-1].content
    may_tag = blocks[-1].type == "formula" and r"\tag" not in last
    tags = ["", *(rf" \tag{{{number}}}" for number in _EQUATION_NUMBER.findall(layer) if may_tag)]
    candidates = [last + tag for tag in tags]
    candidates += [_corrected(last, layer, f"{before} {last}{tag}") + tag for tag in tags]
    for latex in candidates:
        if agrees(layer, f"{before} {latex}"):
            blocks[-1].content = latex
            return blocks
    return None


def _corrected(latex: str, layer: str, whole: str) -> str:
    """Return the LaTeX with the layer's character put in, if the `whole` reading differs in one alone."""
    ours, theirs = (_symbols(_spelt(text)) for text in (_MISMAPPED.sub(GAP, layer), whole))
    lost, added = ours - theirs, theirs - ours
    if lost.total() != 1 or added.total() != 1:
        return latex
    (right,), (wrong,) = lost, added
    places = [found for found in re.finditer(rf"{LATEX_COMMAND.pattern}|.", latex) if found[0] == wrong]
    return latex[: places[0].start()] + right + latex[places[0].end() :] if len(places) == 1 else latex
