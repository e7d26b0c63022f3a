"""PDF pages, rasterised by PyMuPDF."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pymupdf
from PIL import Image
from pymupdf import mupdf

from ocrcli.errors import InputError, first_line
from ocrcli.layer import draw_fields, read_layer
from ocrcli.layout.builtin import find_regions
from ocrcli.sources import limits
from ocrcli.sources.base import Bookmark, Layer, Picture, damage_warning

# The long side in pixels: a receipt gets enough to be read.
_FEWEST_PIXELS = 1600
_SMALLEST_TYPE_PIXELS = 12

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


class PdfSource:
    def __init__(self, path: Path, password: str | None, dpi: int) -> None:
        self._dpi = dpi
        try:
            # MuPDF takes only names that are valid UTF-8.
            if path.as_posix().isprintable():
                self.pdf = pymupdf.open(path, filetype="pdf")
            else:
                self.pdf = pymupdf.open(stream=path.read_bytes(), filetype="pdf")
            # MuPDF rebuilds a file that has lost its end, and pages would be missing without a sign.
            if self.pdf.is_repaired and _lacks_its_end(path):
                raise _damaged(path)
            self._unlock(password)
            limits.check_page_count(self._claimed_pages())
            # A repair is made when damage is first met. Meeting it here keeps the blame off a sound page.
            if self.pdf.page_count:
                with suppress(Exception):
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
        """MuPDF's own count raises, as if for damage, where the claim is absurd."""
        kind, value = self.pdf.xref_get_key(self.pdf.pdf_catalog(), "Pages/Count")
        return int(value) if kind == "int" else 0

    def render(self, number: int, with_regions: bool = False) -> Picture:
        pymupdf.TOOLS.reset_mupdf_warnings()
        try:
            page = self.pdf[number - 1]
            # MuPDF draws a page that is gone as a white one.
            if not {"Type", "Contents", "MediaBox"} & set(self.pdf.xref_get_keys(page.xref)):
                raise ValueError("its entry in the PDF is missing")
            draw_fields(page)
            drawing = page.get_displaylist()
            images = _Images(drawing)
            for width, height, is_bilevel in images.sizes:
                limits.check_embedded_image(width, height, is_bilevel)
            spans = _visible_spans(drawing)
            # The type on a scan is a stamp or an old reading, and says nothing of the scan's own.
            is_scan = images.largest_area > 0.8 * abs(page.rect)
            zoom = max(self._dpi / 72, _FEWEST_PIXELS / max(page.rect.width, page.rect.height))
            zoom = max(zoom, 0 if is_scan else _zoom_for_type(spans))
            zoom = min(zoom, limits.largest_zoom(page.rect.width, page.rect.height))
            pixmap = drawing.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), alpha=False)
            image = Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)
            is_placeholder = self._is_xfa_placeholder(spans)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the page cannot be drawn ({first_line(error)})") from error
        finally:
            # Its store of decoded images would otherwise grow with the document.
            pymupdf.TOOLS.store_shrink(100)
        losses = [line for line in pymupdf.TOOLS.mupdf_warnings().splitlines() if _LOST_CONTENT.search(line)]
        warnings = tuple(map(damage_warning, losses[:1])) + ((_XFA_WARNING,) if is_placeholder else ())
        picture = Picture(image, round(page.rect.width, 2), round(page.rect.height, 2), warnings)
        if not with_regions:
            return picture
        try:
            return replace(picture, regions=tuple(find_regions(page, zoom)))
        except Exception as error:  # the page can still be read whole
            return replace(picture, warnings=(*warnings, f"its layout cannot be found ({first_line(error)})"))

    def _is_xfa_placeholder(self, spans: list[dict[str, Any]]) -> bool:
        catalog = self.pdf.pdf_catalog()
        text = " ".join(span["text"] for span in spans).strip().lower()
        if self.pdf.xref_get_key(catalog, "NeedsRendering")[1] == "true":
            # In any language the notice names the program to use.
            return bool(re.search("please wait|adobe|acrobat", text))
        return text.startswith("please wait") and self.pdf.xref_get_key(catalog, "AcroForm/XFA")[0] != "null"

    def layer(self, number: int, image: Image.Image, with_parts: bool) -> Layer:
        return read_layer(self.pdf[number - 1], image, with_parts)

    def outline(self) -> list[Bookmark]:
        with suppress(Exception):  # a damaged one costs only the headings' levels
            return [Bookmark(*entry) for entry in self.pdf.get_toc()]
        return []

    def close(self) -> None:
        self.pdf.close()


class _Images(mupdf.FzDevice2):  # type: ignore[misc]
    """The images and masks that a page draws, found without decoding any.

    The page's resources would not do: they omit inline images, and may list those of every other page.
    """

    def __init__(self, drawing: pymupdf.DisplayList) -> None:
        super().__init__()
        self.sizes: list[tuple[int, int, bool]] = []  # width, height and whether it is bilevel
        self.largest_area = 0.0  # in square points
        self.use_virtual_fill_image()
        self.use_virtual_fill_image_mask()
        self.use_virtual_clip_image_mask()
        everywhere = mupdf.FzRect(mupdf.FzRect.Fixed_INFINITE)
        mupdf.fz_run_display_list(drawing.this, self, mupdf.FzMatrix(), everywhere, mupdf.FzCookie())
        mupdf.fz_close_device(self)

    def fill_image(self, context: object, image: Any, matrix: Any, *rest: object) -> None:
        self.sizes.append((image.w, image.h, image.n * image.bpc == 1))
        self.largest_area = max(self.largest_area, abs(matrix.a * matrix.d - matrix.b * matrix.c))

    fill_image_mask = clip_image_mask = fill_image


def _visible_spans(drawing: pymupdf.DisplayList) -> list[dict[str, Any]]:
    blocks = pymupdf.TextPage(drawing.get_textpage(pymupdf.TEXT_MEDIABOX_CLIP)).extractDICT()["blocks"]
    spans = (span for block in blocks for line in block["lines"] for span in line["spans"])
    return [span for span in spans if span["alpha"] and span["text"].strip()]


def _zoom_for_type(spans: list[dict[str, Any]]) -> float:
    """Enough for three quarters of the characters, so that a chart's labels do not enlarge a page."""
    sizes: list[float] = []
    for span in spans:
        left, top, right, bottom = span["bbox"]
        count = len(span["text"])
        # A Type 3 font may state any size, and shows it by letters far larger than that.
        if max(right - left, bottom - top) < 2 * span["size"] * count:
            sizes += [span["size"]] * count
    return _SMALLEST_TYPE_PIXELS / sorted(sizes)[len(sizes) // 4] if sizes else 0


def _lacks_its_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 65536, 0))
        _, marker, rest = file.read().rpartition(b"%%EOF")
    # Objects after the last marker belong to a part that was cut off; padding there is harmless.
    return not marker or b" obj" in rest


def _damaged(path: Path) -> InputError:
    cause = "truncated" if _lacks_its_end(path) else "damaged"
    return InputError(f"The PDF is {cause}. Copy or download it again, or repair it with `mutool clean`.")
