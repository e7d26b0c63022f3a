"""Finds how a page's words are set."""

import re
from typing import Any

import pymupdf

from ocrcli.core.words import Style
from ocrcli.sources.pdf.words import PdfWord

_BOLD = re.compile("bold|black|heavy|demi|cmbx|-medi$", re.IGNORECASE)
_ITALIC = re.compile("ital|oblique|cmti", re.IGNORECASE)


def mark_styles(words: list[PdfWord], page: pymupdf.Page, paths: list[dict[str, Any]]) -> None:
    """Set the style of an unrotated page's words. The list is changed in place."""
    for word in words:
        flags = word.glyphs[0].span["flags"] if word.glyphs else 0
        bold = bool(flags & pymupdf.TEXT_FONT_BOLD or _BOLD.search(word.font))
        word.style = Style(bold, bool(flags & pymupdf.TEXT_FONT_ITALIC or _ITALIC.search(word.font)))
