"""Opens a PDF and draws its pages with PyMuPDF, and reports the damage that it meets."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pymupdf
from PIL import Image

from ocrcli.core.errors import InputError, first_line
from ocrcli.sources import limits
from ocrcli.sources.base import Bookmark, PageSource, Picture, TextLayer, damage_warning
from ocrcli.sources.pdf.adapter import DAMAGE_ERRORS, empty_cache, take_log
from ocrcli.sources.pdf.adapter.drawing import embedded_images
from ocrcli.sources.pdf.adapter.reading import visible_spans
from ocrcli.sources.pdf.forms import refresh_fields

_FEWEST_PIXELS = 1600  # on the long side, so that a receipt can be read
_SMALLEST_TYPE_PIXELS = 12  # to the em. A page with smaller type is drawn larger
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


class PdfSource(PageSource):
    def __init__(self, path: Path, password: str | None, dpi: int) -> None:
        self._dpi = dpi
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
        take_log()  # what is there belongs to other pages
        try:
            page = self.pdf[number - 1]
            # MuPDF draws a page that is gone as a white one.
            if not {"Type", "Contents", "MediaBox"} & set(self.pdf.xref_get_keys(page.xref)):
                raise ValueError("its entry in the PDF is missing")
            refresh_fields(page)
            display_list = page.get_displaylist()
            images = embedded_images(display_list)
            for embedded in images:
                limits.check_embedded_image(embedded.width, embedded.height, embedded.is_bilevel)
            spans = visible_spans(display_list)
            # The text on a scan is a stamp or an old OCR layer, and says nothing of the scanned type's size.
            is_scan = any(embedded.area > _SCAN_SHARE * abs(page.rect) for embedded in images)
            zoom = max(self._dpi / 72, _FEWEST_PIXELS / max(page.rect.width, page.rect.height))
            zoom = max(zoom, 0 if is_scan else _zoom_for_type(spans))
            zoom = min(zoom, limits.largest_zoom(page.rect.width, page.rect.height))
            pixmap = display_list.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), alpha=False)
            image = Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)
            is_placeholder = self._is_xfa_placeholder(spans)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the page cannot be drawn ({first_line(error)})") from error
        finally:
            empty_cache()
        losses = [line for line in take_log() if _LOST_CONTENT.search(line)]
        warnings = tuple(map(damage_warning, losses[:1])) + ((_XFA_WARNING,) if is_placeholder else ())
        return Picture(image, round(page.rect.width, 2), round(page.rect.height, 2), warnings)

    def _is_xfa_placeholder(self, spans: list[dict[str, Any]]) -> bool:
        catalog = self.pdf.pdf_catalog()
        text = " ".join(span["text"] for span in spans).strip().lower()
        if self.pdf.xref_get_key(catalog, "NeedsRendering")[1] == "true":
            # In any language the notice names the program to use.
            return bool(re.search("please wait|adobe|acrobat", text))
        return text.startswith("please wait") and self.pdf.xref_get_key(catalog, "AcroForm/XFA")[0] != "null"

    def layer(self, number: int, image: Image.Image) -> TextLayer:
        from ocrcli.sources.pdf.text_layer import read_layer  # a process that only draws starts sooner

        return read_layer(self.pdf[number - 1], image)

    def outline(self) -> list[Bookmark]:
        with suppress(*DAMAGE_ERRORS):  # a damaged outline costs only the headings' levels
            return [Bookmark(*entry) for entry in self.pdf.get_toc()]
        return []

    def close(self) -> None:
        self.pdf.close()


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
