"""What Tesseract reads on a page. It serves for drafts and as a witness, and never enters the result."""

import re
from functools import cache

import pymupdf
from PIL import Image

from ocrcli.document import Box
from ocrcli.geometry import scaled
from ocrcli.layout.frames import unrotated
from ocrcli.sources.base import Line

# Ligatures are spelt out, as the models write them.
_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP
_TESSERACT_LONG_SIDE = 2200


def layer_lines(page: pymupdf.Page, width: int, height: int) -> list[Line]:
    """With boxes in the pixels of the page's picture."""
    across, down = width / page.rect.width, height / page.rect.height
    with unrotated(page) as shown:
        blocks = page.get_text("dict", flags=_FLAGS)["blocks"]
    lines = []
    for block in blocks:
        previous = None
        for line in block["lines"]:
            if text := draft_text("".join(span["text"] for span in line["spans"])):
                box = scaled(shown.turned(line["bbox"]), across, down)
                lines.append(Line(text, box, continues(previous, line["bbox"])))
            previous = line["bbox"]
    return lines


def draft_text(text: str) -> str:
    return re.sub(r"[\s\ud800-\udfff\ufffd]+", " ", text).strip()


def continues(previous: Box | None, line: Box) -> bool:
    """One that stands well to the right of the line before it in its block is a table's cell."""
    return previous is not None and line[0] < previous[2] + 0.9 * (line[3] - line[1])


def tesseract_lines(image: Image.Image) -> list[Line]:
    """There are none where it is not installed."""
    if not (tessdata := tesseract_data()):
        return []
    zoom = min(_TESSERACT_LONG_SIDE / max(image.size), 1 if max(image.size) > 1100 else 2)
    small = image.resize((round(image.width * zoom) or 1, round(image.height * zoom) or 1))
    pixmap = pymupdf.Pixmap(pymupdf.csRGB, *small.size, small.tobytes(), False)
    pixmap.set_dpi(200, 200)
    with pymupdf.open(stream=pixmap.pdfocr_tobytes(compress=False, tessdata=tessdata)) as pdf:
        return layer_lines(pdf[0], *image.size)


@cache
def tesseract_data() -> str | None:
    try:
        return pymupdf.get_tessdata()
    except RuntimeError:
        return None
