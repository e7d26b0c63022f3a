"""PDF pages, rasterised by PyMuPDF."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pymupdf
from PIL import Image

from ocrcli.errors import InputError, first_line
from ocrcli.layout.builtin import find_regions
from ocrcli.sources.base import Line, Picture, damage_warning
from ocrcli.sources.lines import layer_lines

# The long side in pixels: a receipt gets enough to be read, and a poster costs bounded memory.
_FEWEST_PIXELS = 1600
_MOST_PIXELS = 4096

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
                self._pdf = pymupdf.open(path, filetype="pdf")
            else:
                self._pdf = pymupdf.open(stream=path.read_bytes(), filetype="pdf")
            # MuPDF rebuilds a file that has lost its end, and pages would be missing without a sign.
            if self._pdf.is_repaired and _lacks_its_end(path):
                raise _damaged(path)
            self._unlock(password)
            # A repair is made when damage is first met. Meeting it here keeps the blame off a sound page.
            if self._pdf.page_count:
                with suppress(Exception):
                    self._pdf.load_page(0)
            self.page_count: int = self._pdf.page_count
        except InputError:
            raise
        except Exception as error:
            raise _damaged(path) from error
        if self.page_count == 0:
            raise InputError("The PDF has no pages. Export it again from its source.")

    def _unlock(self, password: str | None) -> None:
        if not self._pdf.needs_pass:
            return
        if password is None:
            raise InputError("The PDF is encrypted. Give its password with --password or OCR_PASSWORD.")
        if not self._pdf.authenticate(password.encode(errors="replace").decode()):
            raise InputError("The password does not open this PDF. Check --password.")

    def render(self, number: int, with_regions: bool = False) -> Picture:
        pymupdf.TOOLS.reset_mupdf_warnings()
        try:
            page = self._pdf[number - 1]
            # MuPDF draws a page that is gone as a white one.
            if not {"Type", "Contents", "MediaBox"} & set(self._pdf.xref_get_keys(page.xref)):
                raise ValueError("its entry in the PDF is missing")
            long_side = max(page.rect.width, page.rect.height)
            zoom = min(max(self._dpi / 72, _FEWEST_PIXELS / long_side), _MOST_PIXELS / long_side)
            pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
            image = Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)
        except Exception as error:
            raise InputError(f"the page cannot be drawn ({first_line(error)})") from error
        finally:
            # Its store of decoded images would otherwise grow with the document.
            pymupdf.TOOLS.store_shrink(100)
        losses = [line for line in pymupdf.TOOLS.mupdf_warnings().splitlines() if _LOST_CONTENT.search(line)]
        warnings = tuple(map(damage_warning, losses[:1]))
        picture = Picture(image, round(page.rect.width, 2), round(page.rect.height, 2), warnings)
        if not with_regions:
            return picture
        try:
            return replace(picture, regions=tuple(find_regions(page, zoom)))
        except Exception as error:  # the page can still be read whole
            return replace(picture, warnings=(*warnings, f"its layout cannot be found ({first_line(error)})"))

    def lines(self, number: int, width: int, height: int) -> list[Line]:
        return layer_lines(self._pdf[number - 1], width, height)

    def close(self) -> None:
        self._pdf.close()


def _lacks_its_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 65536, 0))
        _, marker, rest = file.read().rpartition(b"%%EOF")
    # Objects after the last marker belong to a part that was cut off; padding there is harmless.
    return not marker or b" obj" in rest


def _damaged(path: Path) -> InputError:
    cause = "truncated" if _lacks_its_end(path) else "damaged"
    return InputError(f"The PDF is {cause}. Copy or download it again, or repair it with `mutool clean`.")
