"""Makes the font of the searchable PDF's text. Run it to write that file again."""

import io
from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

FILE = Path(__file__).resolve().parents[2] / "ocrcli/writers/searchable/glyphless.ttf"
NAME, TOP, BOTTOM, WIDTH = "Glyphless", 800, -200, 500


def glyphless_font():
    """Return the TrueType file. Its glyph has two empty strokes, as some viewers size a match by outlines."""
    pen = TTGlyphPen(None)
    for x, y, step in ((0, BOTTOM, 1), (WIDTH, TOP, -1)):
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
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (WIDTH, 0)))
    builder.setupHorizontalHeader(ascent=TOP, descent=BOTTOM)
    builder.setupNameTable({"familyName": NAME, "styleName": "Regular", "psName": NAME})
    builder.setupPost()
    builder.save(stream := io.BytesIO())
    return stream.getvalue()


if __name__ == "__main__":
    FILE.write_bytes(glyphless_font())
