"""Keeps a soft hyphen only where it says that a word is broken at a line's end."""

from collections.abc import Sequence

from ocrcli.core.spellings import SOFT_HYPHEN
from ocrcli.core.words import by_line
from ocrcli.sources.pdf.glyphs import NO_EXTENT
from ocrcli.sources.pdf.words import PdfWord


def harden_hyphens(words: Sequence[PdfWord]) -> None:
    """Make real hyphens of the soft ones in each font that shows one inside a line, as it maps all so."""
    if not any(SOFT_HYPHEN in word.text for word in words):
        return
    fonts = {
        word.font
        for line in by_line(words)
        for word in line
        for glyph in word.glyphs
        if glyph.text == SOFT_HYPHEN and not glyph.is_filler and glyph.bottom - glyph.top > NO_EXTENT
        if word is not line[-1] or glyph is not word.glyphs[-1]
    }
    for word in words:
        if word.font in fonts:
            word.text = word.text.replace(SOFT_HYPHEN, "-")
