"""What a page says by its text layer or by Tesseract. The engine drafts from it, and nothing trusts it."""

import faulthandler
import re
from functools import cache

import pymupdf
from PIL import Image

from ocrcli.geometry import scaled
from ocrcli.sources.base import Line

# Ligatures are spelt out, as the models write them.
_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP
# On a photograph or a halftone Tesseract can take minutes, and no draft is worth that.
_TESSERACT_SECONDS = 20
_TESSERACT_LONG_SIDE = 2200


def layer_lines(page: pymupdf.Page, width: int, height: int) -> list[Line]:
    """With boxes in the pixels of the page's picture."""
    lines, previous = [], pymupdf.Rect()
    for block in page.get_text("dict", flags=_FLAGS)["blocks"]:
        for number, line in enumerate(block["lines"]):
            text = re.sub(r"[\s\ud800-\udfff\ufffd]+", " ", "".join(s["text"] for s in line["spans"])).strip()
            stored = pymupdf.Rect(line["bbox"])
            # One that stands well to the right of the line before it is a table's cell.
            continues = number > 0 and stored.x0 < previous.x1 + 0.9 * stored.height
            box = scaled(
                tuple(stored * page.rotation_matrix), width / page.rect.width, height / page.rect.height
            )
            if text:
                lines.append(Line(text, box, continues))
            previous = stored
    return lines


def tesseract_lines(image: Image.Image) -> list[Line]:
    """There are none where it is not installed. If it takes too long, this process ends."""
    if not (tessdata := _tessdata()):
        return []
    small = image.copy()
    small.thumbnail((_TESSERACT_LONG_SIDE, _TESSERACT_LONG_SIDE))
    pixmap = pymupdf.Pixmap(pymupdf.csRGB, *small.size, small.tobytes(), False)
    pixmap.set_dpi(200, 200)
    faulthandler.dump_traceback_later(_TESSERACT_SECONDS, exit=True)
    try:
        with pymupdf.open(stream=pixmap.pdfocr_tobytes(compress=False, tessdata=tessdata)) as pdf:
            return layer_lines(pdf[0], *image.size)
    finally:
        faulthandler.cancel_dump_traceback_later()


@cache
def _tessdata() -> str | None:
    try:
        return pymupdf.get_tessdata()
    except RuntimeError:
        return None
