"""Replays a page's display list: to list its images, or to draw it with no text or with only its text."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pymupdf
from numpy.typing import NDArray
from pymupdf import mupdf

from ocrcli.core.geometry import grown
from ocrcli.sources.pdf.adapter import callbacks

_COLOUR_STEP = 0x9E3779  # 2**24 over the golden ratio, so that its multiples are colours far apart


class EmbeddedImage(NamedTuple):
    width: int  # pixels
    height: int
    is_bilevel: bool
    area: float  # square points that it covers on the page


def embedded_images(display_list: pymupdf.DisplayList) -> list[EmbeddedImage]:
    """Return the images and masks that a page draws, without decoding any.

    The page's resources would not do: they omit inline images, and may list those of every other page.
    """
    images = []

    def add(image: Any, matrix: Any, *rest: object) -> None:
        area = abs(matrix.a * matrix.d - matrix.b * matrix.c)
        images.append(EmbeddedImage(image.w, image.h, image.n * image.bpc == 1, area))

    _replay(display_list, fill_image=add, fill_image_mask=add, clip_image_mask=add)
    return images


def paints_text(display_list: pymupdf.DisplayList) -> bool:
    """Return whether a page paints any text. The OCR layer of most scans is not painted."""
    operations: list[None] = []

    def add(*_: object) -> None:
        operations.append(None)

    _replay(display_list, fill_text=add, stroke_text=add)
    return bool(operations)


class Drawing(NamedTuple):
    """A whole page that has been drawn."""

    display_list: pymupdf.DisplayList
    zoom: float
    pixmap: pymupdf.Pixmap

    @classmethod
    def of(cls, display_list: pymupdf.DisplayList, zoom: float) -> "Drawing":
        return cls(
            display_list, zoom, display_list.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), alpha=False)
        )


class Renderings:
    """A page drawn three ways, as arrays of [rows, columns, channels] that must not outlive this object.

    `whole` and `without_text` are RGB. `text_only` is premultiplied RGBA, with each of the page's text
    operations in a colour of its own.
    """

    def __init__(self, drawing: Drawing) -> None:
        display_list, zoom, whole = drawing.display_list, drawing.zoom, drawing.pixmap.this
        matrix, rgb = mupdf.FzMatrix(zoom, 0, 0, zoom, 0, 0), mupdf.fz_device_rgb()
        everywhere = [mupdf.ll_fz_make_rect(*grown(display_list.rect, *display_list.rect[2:]))]
        bare = mupdf.fz_new_pixmap_from_display_list_culling_text2(
            display_list.this, matrix, rgb, 0, everywhere
        )
        # The two calls round a page's size differently, by a pixel at the right or the bottom.
        area = mupdf.fz_intersect_irect(mupdf.fz_pixmap_bbox(whole), mupdf.fz_pixmap_bbox(bare))
        text = mupdf.fz_new_pixmap_with_bbox(rgb, area, mupdf.FzSeparations(), 1)
        mupdf.fz_clear_pixmap(text)
        self._operations: list[tuple[mupdf.FzText, mupdf.FzMatrix]] = []
        self._device = mupdf.fz_new_draw_device(matrix, text)
        _replay(display_list, fill_text=self._fill_text, stroke_text=self._stroke_text)
        mupdf.fz_close_device(self._device)
        self._pixmaps = (whole, bare, text)  # they own the arrays' memory
        self.whole, self.without_text, self.text_only = map(_as_array, self._pixmaps)

    @cached_property
    def glyphs(self) -> NDArray[np.float64]:
        """A row for each glyph drawn: its origin's x and y, its Unicode code, and its RGB in `text_only`."""
        rows = []
        for number, (text, m) in enumerate(self._operations):
            span, (a, b, c, d, e, f) = text.m_internal.head, (m.a, m.b, m.c, m.d, m.e, m.f)
            while span:
                for item in map(mupdf.FzTextSpan(span).items, range(span.len)):
                    x, y = item.x, item.y
                    rows.append((a * x + c * y + e, b * x + d * y + f, item.ucs, *_colour(number)))
                span = span.next
        return np.array(rows, float).reshape(-1, 6)

    def _fill_text(self, text: Any, matrix: Any, *rest: object) -> None:
        paint = (mupdf.ll_fz_device_rgb(), self._record(text, matrix), 1.0, mupdf.fz_default_color_params)
        mupdf.ll_fz_fill_text(self._device.m_internal, text, matrix, *paint)

    def _stroke_text(self, text: Any, stroke: Any, matrix: Any, *rest: object) -> None:
        floats = mupdf.new_floats(3)  # this call takes its colour only as a C array
        for place, channel in enumerate(self._record(text, matrix)):
            mupdf.floats_setitem(floats, place, channel)
        paint = (mupdf.ll_fz_device_rgb(), floats, 1.0, mupdf.fz_default_color_params)
        mupdf.ll_fz_stroke_text(self._device.m_internal, text, stroke, matrix, *paint)
        mupdf.delete_floats(floats)

    def _record(self, text: Any, matrix: Any) -> list[float]:
        """Keep a text operation, and return its colour from 0 to 1, nudged so that it rounds back exactly."""
        self._operations.append((mupdf.FzText(mupdf.ll_fz_keep_text(text)), mupdf.FzMatrix(matrix)))
        return [(channel + 0.25) / 255 for channel in _colour(len(self._operations) - 1)]


def _replay(display_list: pymupdf.DisplayList, **handlers: Callable[..., None]) -> None:
    everywhere = mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
    with callbacks(mupdf.FzDevice2, **handlers) as device:
        mupdf.fz_run_display_list(display_list.this, device, mupdf.FzMatrix(), everywhere, mupdf.FzCookie())
        mupdf.fz_close_device(device)


def _as_array(pixmap: mupdf.FzPixmap) -> NDArray[np.uint8]:
    samples = np.frombuffer(mupdf.fz_pixmap_samples_memoryview(pixmap), np.uint8)
    return samples.reshape(pixmap.h(), pixmap.w(), pixmap.n())


def _colour(operation: int) -> bytes:
    return (operation * _COLOUR_STEP % 2**24).to_bytes(3)
