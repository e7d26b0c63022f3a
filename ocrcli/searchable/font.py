"""A font that draws nothing and stands for any text: each character gets a code, and all share one glyph."""

import io
import unicodedata
from functools import cache

import pymupdf
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from ocrcli.searchable.objects import add_object

ASCENT = 0.8  # ems

_NAME = "Glyphless"
_TOP, _BOTTOM, _WIDTH = round(1000 * ASCENT), round(1000 * (ASCENT - 1)), 500
_MOST_IN_A_SECTION = 100  # of a CMap


def advance(text: str) -> float:
    """In ems. An accent or a vowel point has none, or viewers would end a line at it."""
    return sum(unicodedata.category(character) != "Mn" for character in text) * _WIDTH / 1000


class GlyphlessFont:
    """One serves a whole PDF, so it is written last, when its characters are known."""

    def __init__(self, pdf: pymupdf.Document) -> None:
        self._pdf = pdf
        self._codes: dict[str, int] = {}
        self.xref = add_object(pdf, "<<>>")

    def encoded(self, text: str) -> str:
        """As a string of a content stream."""
        codes = (self._codes.setdefault(character, len(self._codes) + 1) for character in text)
        return f"<{''.join(f'{code:04x}' for code in codes)}>"

    def write(self) -> None:
        pdf = self._pdf
        program = add_object(pdf, f"<</Length1 {len(_program())}>>", _program())
        descriptor = add_object(
            pdf,
            f"<</Type/FontDescriptor/FontName/{_NAME}/Flags 5/FontBBox[0 {_BOTTOM} {_WIDTH} {_TOP}]"
            f"/ItalicAngle 0/Ascent {_TOP}/Descent {_BOTTOM}/CapHeight {_TOP}/StemV 80"
            f"/FontFile2 {program} 0 R>>",
        )
        glyphs = add_object(pdf, "<<>>", b"\0\0" + b"\0\1" * len(self._codes))
        marks = "".join(f"{code}[0]" for text, code in self._codes.items() if not advance(text))
        descendant = add_object(
            pdf,
            f"<</Type/Font/Subtype/CIDFontType2/BaseFont/{_NAME}/DW {_WIDTH}/W[{marks}]"
            "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
            f"/CIDToGIDMap {glyphs} 0 R/FontDescriptor {descriptor} 0 R>>",
        )
        unicodes = add_object(pdf, "<<>>", self._unicode_map().encode())
        pdf.update_object(
            self.xref,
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


@cache
def _program() -> bytes:
    """TrueType. The glyph is two lines that enclose nothing, as some viewers measure a match by outlines."""
    pen = TTGlyphPen(None)
    for x, y, step in ((0, _BOTTOM, 1), (_WIDTH, _TOP, -1)):
        pen.moveTo((x, y))
        pen.lineTo((x + step, y))
        pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "blank": pen.glyph()}
    builder = FontBuilder(1000)
    builder.font.recalcTimestamp = False  # the same input makes the same file
    builder.updateHead(created=0, modified=0)
    builder.setupGlyphOrder([*glyphs])
    builder.setupCharacterMap({})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (_WIDTH, 0)))
    builder.setupHorizontalHeader(ascent=_TOP, descent=_BOTTOM)
    builder.setupNameTable({"familyName": _NAME, "styleName": "Regular", "psName": _NAME})
    builder.setupPost()
    builder.save(stream := io.BytesIO())
    return stream.getvalue()
