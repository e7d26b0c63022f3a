"""Opens a PDF and draws its pages with PyMuPDF, and reports the damage that it meets."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pymupdf
from PIL import Image

from ocrcli.core.errors import InputError, first_line
from ocrcli.core.geometry import Box, Size, scaled, whole_pixels
from ocrcli.sources import limits
from ocrcli.sources.base import Bookmark, PageSource, Picture, TextLayer, damage_warning
from ocrcli.sources.pdf.adapter import DAMAGE_ERRORS, limit_cache, take_log
from ocrcli.sources.pdf.adapter.drawing import Drawing, embedded_images, paints_text
from ocrcli.sources.pdf.adapter.reading import visible_spans
from ocrcli.sources.pdf.forms import refresh_fields

_FEWEST_PIXELS = 1600  # on the long side, so that a receipt can be read
_SMALLEST_TYPE_PIXELS = 12  # to the em. A page with smaller type is drawn larger
_PREVIEW_ZOOM = 1.25  # pixels to a point. Small print still shows as detail
_PART_ZOOM = 2.0  # likewise for a figure, whose labels of 7 points can then be read
_SCAN_SHARE = 0.8  # of a page. One image that covers more is a scan
_TAIL_BYTES = 65536  # searched for the end marker, which padding may follow

_XFA_WARNING = (
    "the page only stands in for an XFA form, which cannot be drawn; "
    "open the file in Adobe Reader and print it to a new PDF"
)

# MuPDF draws what it can of a damaged page and only logs the rest, among much that is harmless.
_LOST_CONTENT = re.compile(
    r"premature end|truncated|corrupt|read error|zlib error|format error|library error|syntax error"
    r"|page may not be correct|cannot (load|find|decode)|is not a stream",
    re.IGNORECASE,
)


class _LoadedPage:
    """A page that is ready to be drawn, as a viewer shows it."""

    def __init__(self, page: pymupdf.Page, dpi: int) -> None:
        self.number = page.number + 1
        self.size: Size = (page.rect.width, page.rect.height)
        self._least_zoom = max(dpi / 72, _FEWEST_PIXELS / max(self.size))
        self.display_list = page.get_displaylist()
        self._images = embedded_images(self.display_list)
        for embedded in self._images:
            limits.check_embedded_image(embedded.width, embedded.height, embedded.is_bilevel)
        self.pixels = sum(embedded.width * embedded.height for embedded in self._images)
        self.preview: Drawing | None = None
        self.log: list[str] = []  # MuPDF logs a fault only the first time that it meets it

    @cached_property
    def spans(self) -> list[dict[str, Any]]:
        return visible_spans(self.display_list)

    @cached_property
    def zoom(self) -> float:
        """The pixels to a point that a model needs."""
        # The text on a scan is a stamp or an old OCR layer, and says nothing of the scanned type's size.
        is_scan = any(embedded.area > _SCAN_SHARE * math.prod(self.size) for embedded in self._images)
        return max(self._least_zoom, 0 if is_scan else _zoom_for_type(self.spans))

    def drawn(self, zoom: float, box: Box | None = None) -> Image.Image:
        zoom = min(zoom, limits.largest_zoom(*self.size))
        # Even an empty box, as a model may give, is drawn as a pixel.
        width, height = (max(int(zoom * side), 1) for side in self.size)
        clip = box and scaled(whole_pixels(scaled(box, zoom, zoom), width, height), 1 / zoom, 1 / zoom)
        pixmap = self.display_list.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), alpha=False, clip=clip)
        return _as_image(pixmap)


class PdfSource(PageSource):
    def __init__(self, path: Path, password: str | None, dpi: int) -> None:
        self._dpi = dpi
        self._loaded: _LoadedPage | None = None
        try:
            # MuPDF takes only names that are valid UTF-8.
            if path.as_posix().isprintable():
                self.pdf = pymupdf.open(path, filetype="pdf")
            else:
                self.pdf = pymupdf.open(stream=path.read_bytes(), filetype="pdf")
            # MuPDF rebuilds a file that has lost its end, and pages would be missing without a sign.
            if self.pdf.is_repaired and _is_truncated(path):
                raise _damaged(path)
            self._unlock(password)
            limits.check_page_count(self._claimed_pages())
            # MuPDF repairs a file when it first meets damage. If that is here, no sound page is blamed.
            with suppress(*DAMAGE_ERRORS):  # `render` reports a first page that is itself damaged
                self.pdf.load_page(0)
            self.page_count: int = self.pdf.page_count
            limits.check_page_count(self.page_count)
        except InputError:
            raise
        except Exception as error:
            raise _damaged(path) from error
        if self.page_count == 0:
            raise InputError("The PDF has no pages. Export it again from its source.")

    def _unlock(self, password: str | None) -> None:
        self.needs_password = bool(self.pdf.needs_pass)
        if not self.needs_password:
            return
        if password is None:
            raise InputError("The PDF is encrypted. Give its password with --password or OCR_PASSWORD.")
        if not self.pdf.authenticate(password.encode(errors="replace").decode()):
            raise InputError("The password does not open this PDF. Check --password.")

    def _claimed_pages(self) -> int:
        """Return the page count that the file states. MuPDF would report an absurd one as damage."""
        kind, value = self.pdf.xref_get_key(self.pdf.pdf_catalog(), "Pages/Count")
        return int(value) if kind == "int" else 0

    def render(self, number: int) -> Picture:
        with self._drawing(number) as page:
            image = page.drawn(page.zoom)
        return self._picture(page, image)

    def preview(self, number: int) -> Picture | None:
        """Draw a page coarsely, which is enough to read its text layer by. None if it shows no text."""
        with self._drawing(number) as page:
            if not paints_text(page.display_list):
                return None
            page.preview = Drawing.of(page.display_list, min(_PREVIEW_ZOOM, limits.largest_zoom(*page.size)))
        return self._picture(page, _as_image(page.preview.pixmap))

    def render_part(self, number: int, box: Box) -> Image.Image:
        """Draw a box, given in points on the page as a viewer shows it."""
        with self._drawing(number) as page:
            return page.drawn(max(_PART_ZOOM, _FEWEST_PIXELS / max(page.size)), box)

    @contextmanager
    def _drawing(self, number: int) -> Iterator[_LoadedPage]:
        """Yield a page that is ready to draw, and raise InputError if that fails. The last one is kept."""
        try:
            if not (self._loaded and self._loaded.number == number):
                self._unload()
                self._loaded = self._load(number)
            else:
                take_log()  # of reading its text layer, which loses nothing that is drawn
            yield self._loaded
            self._loaded.log += take_log()
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the page cannot be drawn ({first_line(error)})") from error

    def _load(self, number: int) -> _LoadedPage:
        page = self.pdf[number - 1]
        # MuPDF draws a page that is gone as a white one.
        if not {"Type", "Contents", "MediaBox"} & set(self.pdf.xref_get_keys(page.xref)):
            raise ValueError("its entry in the PDF is missing")
        take_log()  # of its links, which may lead to pages that were cut out
        refresh_fields(page)
        return _LoadedPage(page, self._dpi)

    def _unload(self) -> None:
        if self._loaded:
            limit_cache(self._loaded.pixels)
        self._loaded = None
        take_log()  # what is there belongs to other pages

    def _picture(self, page: _LoadedPage, image: Image.Image) -> Picture:
        warnings = [damage_warning(line) for line in page.log if _LOST_CONTENT.search(line)][:1]
        warnings += [_XFA_WARNING] if self._is_xfa_placeholder(page) else []
        return Picture(image, round(page.size[0], 2), round(page.size[1], 2), tuple(warnings))

    def _is_xfa_placeholder(self, page: _LoadedPage) -> bool:
        catalog = self.pdf.pdf_catalog()
        needs_rendering = self.pdf.xref_get_key(catalog, "NeedsRendering")[1] == "true"
        if not needs_rendering and self.pdf.xref_get_key(catalog, "AcroForm/XFA")[0] == "null":
            return False
        text = " ".join(span["text"] for span in page.spans).strip().lower()
        # In any language the notice names the program to use.
        return bool(re.search("please wait|adobe|acrobat" if needs_rendering else "^please wait", text))

    def layer(self, number: int, image: Image.Image) -> TextLayer:
        from ocrcli.sources.pdf.text_layer import read_layer  # a process that only draws starts sooner

        preview = self._loaded.preview if self._loaded and self._loaded.number == number else None
        return read_layer(self.pdf[number - 1], image, preview)

    def outline(self) -> list[Bookmark]:
        with suppress(*DAMAGE_ERRORS):  # a damaged outline costs only the headings' levels
            return [Bookmark(*entry) for entry in self.pdf.get_toc()]
        return []

    def close(self) -> None:
        self._unload()
        self.pdf.close()


def _as_image(pixmap: pymupdf.Pixmap) -> Image.Image:
    return Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)


def _zoom_for_type(spans: list[dict[str, Any]]) -> float:
    """Return the zoom that makes three quarters of the characters legible. A chart's labels need not be."""
    sizes: list[float] = []
    for span in spans:
        left, top, right, bottom = span["bbox"]
        count = len(span["text"])
        # A Type 3 font may state any size. Its letters are then far larger than that, and do not count.
        if max(right - left, bottom - top) < 2 * span["size"] * count:
            sizes += [span["size"]] * count
    return _SMALLEST_TYPE_PIXELS / sorted(sizes)[len(sizes) // 4] if sizes else 0


def _is_truncated(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        _, marker, rest = file.read().rpartition(b"%%EOF")
    # Objects after the last marker belong to a part that was cut off; padding there is harmless.
    return not marker or b" obj" in rest


def _damaged(path: Path) -> InputError:
    cause = "truncated" if _is_truncated(path) else "damaged"
    return InputError(f"The PDF is {cause}. Copy or download it again, or repair it with `mutool clean`.")
