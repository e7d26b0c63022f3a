"""Finds the text that a PDF's page already has, and removes an earlier OCR layer."""

from dataclasses import dataclass, field

import numpy as np
import pymupdf
from PIL import Image

from ocrcli.core.geometry import Box, Transform
from ocrcli.sources.ink.boxes import inside
from ocrcli.sources.pdf.adapter.editing import remove_glyphs
from ocrcli.sources.pdf.rotation import stored_to_pixels
from ocrcli.sources.pdf.text_layer import checked_words

_COMPARISON_SIDE = 1500  # pixels: enough for one lost letter to change the picture


@dataclass
class OldText:
    """The boxes of the words that a page already has, in the pixels of its picture."""

    well_encoded: list[Box] = field(default_factory=list)  # visible words that say what they show
    badly_encoded: list[Box] = field(default_factory=list)  # visible words whose font has a wrong Unicode map
    hidden: list[tuple[str, Box]] = field(default_factory=list)  # invisible words, with their text
    texts: list[str] = field(default_factory=list)  # of the well encoded words


def read_old_text(page: pymupdf.Page, image: Image.Image) -> OldText:
    old, to_pixels = OldText(), stored_to_pixels(page, image.size)
    for word in checked_words(page):
        if word.hidden:
            old.hidden.append((word.text, to_pixels(word.box)))
        elif word.bad_encoding:
            old.badly_encoded.append(to_pixels(word.box))
        else:
            old.well_encoded.append(to_pixels(word.box))
            old.texts.append(word.text)
    return old


def remove_hidden(page: pymupdf.Page, boxes: list[Box], old: OldText, to_pixels: Transform) -> bool:
    """Remove the hidden text in these boxes. If the page then looks different, undo it and return False."""
    outdated, visible = np.array(boxes), np.array(old.well_encoded + old.badly_encoded)

    def should_remove(x: float, y: float, is_painted: bool) -> bool:
        point = np.array([to_pixels((x, y, x, y))[:2]])
        # Some programs paint their text, and then the scan over it.
        return bool(inside(point, outdated)[0]) and not (is_painted and inside(point, visible)[0])

    before, entry = _picture_digest(page), page.parent.xref_object(page.xref)
    if remove_glyphs(page, should_remove) and _picture_digest(page) == before:
        return True
    page.parent.update_object(page.xref, entry)
    return False


def _picture_digest(page: pymupdf.Page) -> bytes:
    zoom = _COMPARISON_SIDE / max(page.rect.width, page.rect.height)
    return page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom)).digest
