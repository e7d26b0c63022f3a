"""Reads a page with Tesseract. Its text serves as a draft and as a check, and never enters the result."""

from functools import cache
from itertools import groupby

import pymupdf
from PIL import Image

from ocrcli.core.lines import Line, source_lines
from ocrcli.core.words import Word
from ocrcli.sources.pdf.rotation import stored_to_pixels

_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP  # alone, so ligatures are spelt out as the models write them
_DPI = 200
_LONG_SIDE = 11 * _DPI  # pixels of a Letter page. A larger picture is shrunk, and one of half this is doubled


def tesseract_lines(image: Image.Image) -> list[Line]:
    """Return the lines that Tesseract reads, or none if it is not installed."""
    if not (tessdata := tesseract_data()):
        return []
    zoom = 2 if max(image.size) <= _LONG_SIDE / 2 else min(_LONG_SIDE / max(image.size), 1)
    resized = image.resize((round(image.width * zoom) or 1, round(image.height * zoom) or 1))
    pixmap = pymupdf.Pixmap(pymupdf.csRGB, *resized.size, resized.tobytes(), False)
    pixmap.set_dpi(_DPI, _DPI)
    with pymupdf.open(stream=pixmap.pdfocr_tobytes(compress=False, tessdata=tessdata)) as pdf:
        found, to_pixels = pdf[0].get_text("words", flags=_FLAGS), stored_to_pixels(pdf[0], image.size)
    lines = groupby(found, key=lambda word: word[5:7])  # its block, and its line within that
    return source_lines(
        Word(word[4], to_pixels(word[:4]), block=block, line=number)
        for number, ((block, _), words) in enumerate(lines)
        for word in words
    )


@cache
def tesseract_data() -> str | None:
    """Return the folder of Tesseract's languages, or None if it is not installed."""
    try:
        return pymupdf.get_tessdata()
    except RuntimeError:
        return None
