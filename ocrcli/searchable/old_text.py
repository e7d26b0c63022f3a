"""The text that a PDF's page already has, and the removal of an earlier reading's."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pymupdf
from PIL import Image
from pymupdf import mupdf

from ocrcli.document import Box
from ocrcli.geometry import scaled
from ocrcli.layer.lies import mark_lies
from ocrcli.layer.visibility import hide_covered, hide_inkless
from ocrcli.layer.words import read_words
from ocrcli.layout.frames import unrotated

_UNPAINTED = 3  # the text rendering mode
_TRIAL_SIDE = 1500  # pixels


@dataclass
class OldText:
    """The boxes of its words, in the pixels of the page's picture."""

    true: list[Box] = field(default_factory=list)  # they show, and say what they show
    false: list[Box] = field(default_factory=list)  # they show, and say something else
    hidden: list[tuple[str, Box]] = field(default_factory=list)  # with what they say


def old_text(page: pymupdf.Page, image: Image.Image) -> OldText:
    with unrotated(page) as shown:
        words = read_words(page)
        hide_inkless(words, image, shown)
        if any(not word.hidden for word in words):
            hide_covered(words, page, page.get_bboxlog())
    mark_lies([word for word in words if not word.hidden])
    old = OldText()
    for word in words:
        box = scaled(shown.turned(word.stored), image.width / shown.box[2], image.height / shown.box[3])
        if word.hidden:
            old.hidden.append((word.text, box))
        else:
            (old.false if word.lie else old.true).append(box)
    return old


def remove_hidden(page: pymupdf.Page, boxes: list[Box], old: OldText, to_pixels: pymupdf.Matrix) -> bool:
    """Of the words in these boxes. If the page would look different, it does nothing and says so."""
    pdf, look = page.parent, _look(page)
    entry = pdf.xref_object(page.xref)
    remover = _Remover(boxes, old.true + old.false, to_pixels)
    # Not a redaction, which would also apply those that the author had only marked, and delete links.
    options = pymupdf._make_PdfFilterOptions(recurse=0, instance_forms=1, sanitize=1, sopts=remover)
    own = mupdf.pdf_page_from_fz_page(page.this)
    with suppress(mupdf.FzErrorBase):  # content that can be drawn may still be too broken to rewrite
        mupdf.pdf_filter_page_contents(own.doc(), own, options)
        if _look(page) == look:
            return True
    pdf.update_object(page.xref, entry)
    return False


def _look(page: pymupdf.Page) -> bytes:
    zoom = _TRIAL_SIDE / max(page.rect.width, page.rect.height)
    return page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom)).digest


class _Remover(mupdf.PdfSanitizeFilterOptions2):  # type: ignore[misc]
    def __init__(self, doomed: list[Box], showing: list[Box], to_pixels: pymupdf.Matrix) -> None:
        super().__init__()
        self._doomed, self._showing = (np.array(boxes).reshape(-1, 4).T for boxes in (doomed, showing))
        self._to_pixels = to_pixels
        self.use_virtual_text_filter()

    def text_filter(
        self,
        context: object,
        text: object,
        length: int,
        own: Any,
        ctm: Any,
        box: Any,
        mode: int,
        *alphas: float,
    ) -> int:
        """Whether to remove a glyph. Some programs paint their text, and then the scan over it."""
        point = mupdf.ll_fz_make_point((box.x0 + box.x1) / 2, 0.3)
        point = mupdf.ll_fz_transform_point(point, mupdf.ll_fz_concat(own, ctm))
        x, y = pymupdf.Point(point.x, point.y) * self._to_pixels

        def is_in(boxes: np.ndarray) -> bool:
            return bool(((boxes[0] <= x) & (x <= boxes[2]) & (boxes[1] <= y) & (y <= boxes[3])).any())

        return int(
            is_in(self._doomed) and (mode == _UNPAINTED or not any(alphas) or not is_in(self._showing))
        )
