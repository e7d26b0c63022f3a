"""Writes fitted words on a PDF's page, as text that is not painted.

The font draws nothing and stands for any text: each character gets a code, and all share one glyph.
tests/support/glyphless_font.py makes its file.
"""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

import pymupdf

from ocrcli.core.geometry import Transform
from ocrcli.core.words import LEVELLING, Word
from ocrcli.sources.pdf.adapter.editing import add_font, add_object, numbers

FONT_ASCENT = 0.8  # ems above the baseline. The rest of the em is below it
NARROWEST_SPACE = 0.22  # ems. Across less, viewers run two words together

_NAME = "Glyphless"
_TOP, _BOTTOM, _WIDTH = round(1000 * FONT_ASCENT), round(1000 * (FONT_ASCENT - 1)), 500
_MOST_SQUEEZE = 0.3  # of a letter's width. At 0.2 viewers take a doubled letter for one that is overprinted
_MOST_IN_A_SECTION = 100  # entries: the CMap format's limit


def _advance(text: str) -> float:
    """Return the text's width in ems. A combining mark has none, or viewers would end a line at it."""
    return sum(unicodedata.category(character) != "Mn" for character in text) * _WIDTH / 1000


class InvisibleText:
    """All the text that is added to one PDF."""

    def __init__(self, pdf: pymupdf.Document) -> None:
        self._pdf = pdf
        self._codes: dict[str, int] = {}
        self._xref = add_object(pdf, "<<>>")
        self._resource = f"{_NAME}{self._xref}"  # apart from an earlier run's font, which may still be in use

    def write_words(self, page: pymupdf.Page, words: list[Word], to_content: Transform) -> None:
        """Add the words after the page's own content. `to_content` maps their boxes to its space."""
        add_font(page, self._resource, self._xref)
        spaced = zip(words, map(_space_after, words, [*words[1:], None]), strict=True)
        operators = [text for word, space in spaced for text in self._operators(word, space, to_content)]
        layer = add_object(self._pdf, "<<>>", "\n".join(["\nq BT 3 Tr", *operators, "ET Q\n"]).encode())
        # Many pages leave their graphics state changed. The list is made anew, as other pages may share it.
        save, restore = add_object(self._pdf, "<<>>", b"q\n"), add_object(self._pdf, "<<>>", b"\nQ")
        _set_contents(page, [save, *page.get_contents(), restore])
        page.wrap_contents()
        _set_contents(page, [*page.get_contents(), layer])

    def _operators(self, word: Word, space: float, to_content: Transform) -> Iterator[str]:
        to_level = LEVELLING[word.turn]
        left, top, right, bottom = to_level(word.box)
        height = bottom - top
        matrix = Transform(d=-1, e=left, f=top + FONT_ASCENT * height).then(to_level.inverse).then(to_content)
        if right > left and (advance := _advance(word.text)):  # a word that is far too long is set smaller
            height = min(height, (right - left) / (_MOST_SQUEEZE * advance))
        # The size goes to the font and the width to its scaling, as viewers misjudge what is in the matrix.
        unit = abs(matrix.a) + abs(matrix.b)
        direction = (round(value / unit) for value in matrix[:4])
        yield f"/{self._resource} {numbers([height * unit])} Tf {numbers([*direction, *matrix[4:]])} Tm"
        for text, ems in ((word.text, (right - left) / height), (" ", space / height)):
            if ems > 0:
                yield f"{numbers([100 * ems / (_advance(text) or 1)])} Tz {self._encoded(text)} Tj"

    def _encoded(self, text: str) -> str:
        """Return the text as a string for a content stream. Each new character gets the next code."""
        codes = (self._codes.setdefault(character, len(self._codes) + 1) for character in text)
        return f"<{''.join(f'{code:04x}' for code in codes)}>"

    def write_font(self) -> None:
        """Write the font. Call it last, when all its characters are known."""
        pdf = self._pdf
        font = Path(__file__).with_name("glyphless.ttf").read_bytes()
        program = add_object(pdf, f"<</Length1 {len(font)}>>", font)
        descriptor = add_object(
            pdf,
            f"<</Type/FontDescriptor/FontName/{_NAME}/Flags 5/FontBBox[0 {_BOTTOM} {_WIDTH} {_TOP}]"
            f"/ItalicAngle 0/Ascent {_TOP}/Descent {_BOTTOM}/CapHeight {_TOP}/StemV 80"
            f"/FontFile2 {program} 0 R>>",
        )
        glyphs = add_object(pdf, "<<>>", b"\0\0" + b"\0\1" * len(self._codes))
        zero_widths = "".join(f"{code}[0]" for text, code in self._codes.items() if not _advance(text))
        descendant = add_object(
            pdf,
            f"<</Type/Font/Subtype/CIDFontType2/BaseFont/{_NAME}/DW {_WIDTH}/W[{zero_widths}]"
            "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
            f"/CIDToGIDMap {glyphs} 0 R/FontDescriptor {descriptor} 0 R>>",
        )
        unicodes = add_object(pdf, "<<>>", self._unicode_map().encode())
        pdf.update_object(
            self._xref,
            f"<</Type/Font/Subtype/Type0/BaseFont/{_NAME}/Encoding/Identity-H"
            f"/DescendantFonts[{descendant} 0 R]/ToUnicode {unicodes} 0 R>>",
        )

    def _unicode_map(self) -> str:
        pairs = [f"<{code:04x}> <{text.encode('utf-16-be').hex()}>" for text, code in self._codes.items()]
        lines = [
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
            "/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def",
            "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
            "1 begincodespacerange <0000> <ffff> endcodespacerange",
        ]
        for first in range(0, len(pairs), _MOST_IN_A_SECTION):
            section = pairs[first : first + _MOST_IN_A_SECTION]
            lines += [f"{len(section)} beginbfchar", *section, "endbfchar"]
        return "\n".join([*lines, "endcmap CMapName currentdict /CMap defineresource pop end end"])


def _space_after(word: Word, following: Word | None) -> float:
    """Return the width of the space to write after a word. It reaches the next word, if that is near."""
    if following and not following.spaced:
        return 0
    gap = following.level_box[0] - word.level_box[2] if following else 0
    return min(max(gap, NARROWEST_SPACE * word.size), word.size)


def _set_contents(page: pymupdf.Page, xrefs: list[int]) -> None:
    page.parent.xref_set_key(page.xref, "Contents", f"[{' '.join(f'{xref} 0 R' for xref in xrefs)}]")
