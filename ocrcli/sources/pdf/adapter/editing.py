"""The changes to a PDF, and the checks of its signatures, that the searchable writer needs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pymupdf
from pymupdf import mupdf

from ocrcli.core.geometry import Transform
from ocrcli.sources.pdf.adapter import callbacks

_UNPAINTED = 3  # PDF's text rendering mode for invisible text
_GLYPH_MIDDLE = 0.3  # ems above the baseline, which is inside letters of any height


def content_to_shown(page: pymupdf.Page) -> Transform:
    """Return the map from a page's content to the page as shown. PyMuPDF's omits /Rotate and /UserUnit."""
    matrix = mupdf.FzMatrix()
    mupdf.pdf_page_transform(mupdf.pdf_page_from_fz_page(page.this), mupdf.FzRect(), matrix)
    return Transform(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)


def add_object(pdf: pymupdf.Document, source: str, stream: bytes | None = None) -> int:
    """Add an object that is written in PDF's syntax, and return its number.

    PyMuPDF's own calls for fonts and images would alter what they are given.
    """
    xref = pdf.get_new_xref()
    pdf.update_object(xref, source)
    if stream is not None:
        pdf.update_stream(xref, stream)
    return xref


def numbers(values: Iterable[float]) -> str:
    """Return the values in PDF's syntax, which has no exponents."""
    return " ".join(f"{value:.4f}".rstrip("0").rstrip(".") for value in values)


def add_font(page: pymupdf.Page, name: str, xref: int) -> None:
    """List a font in the page's resources, which may be inherited or missing."""
    entry = mupdf.pdf_page_from_fz_page(page.this).obj()
    pdf = mupdf.pdf_get_bound_document(entry)
    resources = mupdf.pdf_dict_gets_inheritable(entry, "Resources")
    if not mupdf.pdf_is_dict(resources):
        mupdf.pdf_dict_puts(entry, "Resources", resources := mupdf.pdf_new_dict(pdf, 1))
    mupdf.pdf_dict_putp(resources, f"Font/{name}", mupdf.pdf_new_indirect(pdf, xref, 0))


def remove_glyphs(page: pymupdf.Page, should_remove: Callable[[float, float, bool], bool]) -> bool:
    """Rewrite the page without some glyphs, and return whether its content was sound enough to rewrite.

    `should_remove` gets the x and y of a glyph's middle in the page's content, and whether it is painted.
    A redaction would not do: it also applies those that the author had only marked, and deletes links.
    """

    def text_filter(
        text: object, length: int, own: Any, ctm: Any, box: Any, mode: int, *alphas: float
    ) -> int:
        point = mupdf.ll_fz_make_point((box.x0 + box.x1) / 2, _GLYPH_MIDDLE)
        point = mupdf.ll_fz_transform_point(point, mupdf.ll_fz_concat(own, ctm))
        return int(should_remove(point.x, point.y, mode != _UNPAINTED and any(alphas)))

    pdf_page = mupdf.pdf_page_from_fz_page(page.this)
    with callbacks(mupdf.PdfSanitizeFilterOptions2, text_filter=text_filter) as sanitiser:
        options = pymupdf._make_PdfFilterOptions(recurse=0, instance_forms=1, sanitize=1, sopts=sanitiser)
        try:
            mupdf.pdf_filter_page_contents(pdf_page.doc(), pdf_page, options)
        except mupdf.FzErrorBase:
            return False
    return True


def is_signed(pdf: pymupdf.Document) -> bool:
    """Return whether a signature covers the PDF: one in a field, or one that grants or limits rights."""
    return mupdf.pdf_dict_len(_in_catalog(pdf, "Perms")) > 0 or any(True for _ in _signed_fields(pdf))


def forbids_changes(pdf: pymupdf.Document) -> bool:
    """Return whether a signer certified or locked the PDF. Even the mildest level lets no page change."""
    locks = [mupdf.pdf_dict_getp(field, "Lock/P") for field in _signed_fields(pdf)]
    return not all(map(mupdf.pdf_is_null, [_in_catalog(pdf, "Perms/DocMDP"), *locks]))


def with_changes_appended(pdf: pymupdf.Document) -> bytes:
    """Return the original bytes with an incremental update. `saveIncr` would write to the user's file."""
    options = mupdf.PdfWriteOptions()
    options.do_incremental, options.do_encrypt = 1, mupdf.PDF_ENCRYPT_KEEP
    output = mupdf.FzOutput(buffer := mupdf.FzBuffer(0))
    mupdf.pdf_write_document(mupdf.pdf_specifics(pdf.this), output, options)
    output.fz_close_output()
    return buffer.fz_buffer_extract()


def _in_catalog(pdf: pymupdf.Document, path: str) -> mupdf.PdfObj:
    return mupdf.pdf_dict_getp(mupdf.pdf_trailer(mupdf.pdf_specifics(pdf.this)), f"Root/{path}")


def _signed_fields(pdf: pymupdf.Document) -> Iterator[mupdf.PdfObj]:
    # Every object is looked at, because a signature's field need not be on a page or listed in the form.
    for xref in range(1, pdf.xref_length()):
        field = mupdf.pdf_new_indirect(mupdf.pdf_specifics(pdf.this), xref, 0)
        if mupdf.pdf_is_array(mupdf.pdf_dict_getp(field, "V/ByteRange")):
            yield field
