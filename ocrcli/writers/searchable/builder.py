"""Builds the searchable PDF page by page, and saves it without voiding a signature."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pymupdf

from ocrcli.core.document import Page
from ocrcli.core.errors import InputError, first_line
from ocrcli.core.geometry import Transform, grown, share_inside, union
from ocrcli.core.words import Word
from ocrcli.sources.base import PageSource
from ocrcli.sources.image import ImageSource
from ocrcli.sources.pdf.adapter import editing, limit_cache
from ocrcli.sources.pdf.source import PdfSource
from ocrcli.writers.searchable.images import add_frame
from ocrcli.writers.searchable.invisible_text import InvisibleText
from ocrcli.writers.searchable.old_text import OldText, read_old_text, remove_hidden
from ocrcli.writers.searchable.placing import are_clear, place_words

_LEAST_REPLACED = 0.2  # of a hidden word's box. With less inside a new block, it belongs to a neighbour


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{first_line(error)}. The file may be damaged. Copy or export it again, or leave out -f pdf."
        ) from error
    finally:
        limit_cache(sys.maxsize)  # its images are not counted, so none is kept


class PdfBuilder:
    @_as_input_errors()
    def __init__(self, source: PageSource, path: Path, password: str | None) -> None:
        self._source, self._path = source, path
        # A second copy, because drawing a page and reading its text both change the document.
        is_pdf = isinstance(source, PdfSource)
        self._pdf = PdfSource(path, password, dpi=72).pdf if is_pdf else pymupdf.open()
        self._text = InvisibleText(self._pdf)
        self._is_changed = not is_pdf

    @_as_input_errors()
    def add(self, number: int, read: Page | None) -> None:
        """Add a page, with its text if it was read. Every page must be added, in order."""
        source = self._source
        if isinstance(source, ImageSource):
            if read and not read.width:  # it could not be drawn, and that was reported
                self._pdf.new_page()  # so that the other pages keep their numbers
                return
            add_frame(self._pdf, self._path, source.frames[number - 1])
        if not (
            read and read.width and read.blocks
        ):  # text may have been typed for a page that was not drawn
            return
        picture, page, old = source.render(number), self._pdf[number - 1], OldText()
        if isinstance(source, PdfSource):
            old = read_old_text(source.pdf[number - 1], picture.image)
        blocks = place_words(read, picture, old)
        if not blocks:
            return
        zoom = Transform.scaling((page.rect.width, page.rect.height), picture.image.size)
        to_pixels = editing.content_to_shown(page).then(zoom)
        if words := _replace_hidden_text(page, blocks, old, to_pixels):
            self._text.write_words(page, words, to_pixels.inverse)
            self._is_changed = True

    @_as_input_errors()
    def finish(self) -> bytes | None:
        """Return the new PDF, or None if the original is a PDF and has gained no text."""
        with self._pdf as pdf:
            if not self._is_changed:
                return None
            self._text.write_font()
            if editing.is_signed(pdf):
                return _with_signature_kept(pdf)
            return pdf.tobytes(garbage=1, deflate=True, encryption=pymupdf.PDF_ENCRYPT_KEEP, no_new_id=True)


def _with_signature_kept(pdf: pymupdf.Document) -> bytes:
    """Return the signed file with its changes appended. Raises InputError if that voids a signature."""
    refusal = "so added text would void the signature. Leave out -f pdf, or give an unsigned copy."
    if editing.forbids_changes(pdf):
        raise InputError(f"Its signer forbade changes, {refusal}")
    if not pdf.can_save_incrementally():
        raise InputError(f"It is signed and damaged, {refusal}")
    return editing.with_changes_appended(pdf)


def _replace_hidden_text(
    page: pymupdf.Page, blocks: list[list[Word]], old: OldText, to_pixels: Transform
) -> list[Word]:
    """Remove the old OCR text that lies under the new blocks, and return the words to write."""
    words = [word for block in blocks for word in block]
    outlines = [union(word.box for word in block) for block in blocks]
    outdated = [
        box for _, box in old.hidden if any(share_inside(box, new) > _LEAST_REPLACED for new in outlines)
    ]
    # Each box grows by half its height, so that the spaces between the words go too.
    spaced = [grown(box, *[0.5 * min(box[2] - box[0], box[3] - box[1])] * 2) for box in outdated]
    if not outdated or (not _is_tagged(page.parent) and remove_hidden(page, spaced, old, to_pixels)):
        return words
    # The old text must stay, as when tags point to it or it clips a picture. Only what it lacks is added.
    places = defaultdict(list)
    for text, box in old.hidden:
        places[text].append(box)
    return [word for word in words if are_clear([word], places[word.text])[0]]


def _is_tagged(pdf: pymupdf.Document) -> bool:
    """Return whether the PDF has a structure tree, through which a screen reader finds its text."""
    return pdf.xref_get_key(pdf.pdf_catalog(), "StructTreeRoot/K")[1] not in ("null", "[]")
