"""The searchable PDF while it is being made, page by page."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pymupdf

from ocrcli.document import Page
from ocrcli.errors import InputError, first_line
from ocrcli.geometry import grown, share_inside, union
from ocrcli.searchable.fitting import FittedWord
from ocrcli.searchable.font import GlyphlessFont
from ocrcli.searchable.images import add_frame
from ocrcli.searchable.objects import shown_matrix
from ocrcli.searchable.old_text import OldText, old_text, remove_hidden
from ocrcli.searchable.placing import are_clear, place_words
from ocrcli.searchable.writing import write_words
from ocrcli.sources.base import PageSource
from ocrcli.sources.image import ImageSource
from ocrcli.sources.pdf import PdfSource


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{first_line(error)}. The file may be damaged. Copy or export it again, or leave out -f pdf."
        ) from error
    finally:
        pymupdf.TOOLS.store_shrink(100)


class Edition:
    @_explained()
    def __init__(self, source: PageSource, path: Path, password: str | None) -> None:
        self._source, self._path = source, path
        # A second copy, because drawing a page and reading its text both change the document.
        is_pdf = isinstance(source, PdfSource)
        self._pdf = PdfSource(path, password, dpi=72).pdf if is_pdf else pymupdf.open()
        self._font = GlyphlessFont(self._pdf)

    @_explained()
    def add(self, number: int, read: Page | None) -> None:
        """Every page must be added, in order."""
        source = self._source
        if isinstance(source, ImageSource):
            if (
                read and not read.width
            ):  # it could not be drawn, and was reported. The rest keep their numbers
                self._pdf.new_page()
                return
            add_frame(self._pdf, self._path, source.frames[number - 1])
        if not (read and read.blocks):
            return
        picture, page = source.render(number), self._pdf[number - 1]
        old = old_text(source.pdf[number - 1], picture.image) if isinstance(source, PdfSource) else OldText()
        blocks = place_words(read, picture, old)
        if not blocks:
            return
        zoom = pymupdf.Matrix(picture.image.width / page.rect.width, picture.image.height / page.rect.height)
        to_pixels = shown_matrix(page) * zoom
        words = _in_place_of_hidden(page, blocks, old, to_pixels)
        write_words(page, words, self._font, ~to_pixels)

    @_explained()
    def finish(self) -> bytes:
        with self._pdf as pdf:
            self._font.write()
            keep = pymupdf.mupdf.PDF_ENCRYPT_KEEP
            return pdf.tobytes(garbage=1, deflate=True, encryption=keep, no_new_id=True)


def _in_place_of_hidden(
    page: pymupdf.Page, blocks: list[list[FittedWord]], old: OldText, to_pixels: pymupdf.Matrix
) -> list[FittedWord]:
    """The words to write. An earlier reading gives way to them, and stays where they have nothing."""
    words = [word for block in blocks for word in block]
    outlines = [union(word.box for word in block) for block in blocks]
    outdated = [box for _, box in old.hidden if any(share_inside(box, new) > 0.2 for new in outlines)]
    # The spaces between its words go with them.
    spaced = [grown(box, *[0.5 * min(box[2] - box[0], box[3] - box[1])] * 2) for box in outdated]
    if not outdated or remove_hidden(page, spaced, old, to_pixels):
        return words
    # It cannot go, as when the page uses its letters for a stencil. So only what it lacks is added.
    places = defaultdict(list)
    for text, box in old.hidden:
        places[text].append(box)
    return [word for word in words if are_clear([word], places[word.text])[0]]
