"""Writes a PDF's objects, where PyMuPDF has no call that would leave them as they are given."""

from collections.abc import Iterable

import pymupdf
from pymupdf import mupdf


def add_object(pdf: pymupdf.Document, source: str, stream: bytes | None = None) -> int:
    xref = pdf.get_new_xref()
    pdf.update_object(xref, source)
    if stream is not None:
        pdf.update_stream(xref, stream)
    return xref


def numbers(values: Iterable[float]) -> str:
    """A PDF has no exponents."""
    return " ".join(f"{value:.4f}".rstrip("0").rstrip(".") for value in values)


def shown_matrix(page: pymupdf.Page) -> pymupdf.Matrix:
    """From the space of its content to the page as shown. PyMuPDF's own leaves out /Rotate and /UserUnit."""
    matrix = mupdf.FzMatrix()
    mupdf.pdf_page_transform(mupdf.pdf_page_from_fz_page(page.this), mupdf.FzRect(), matrix)
    return pymupdf.Matrix(matrix.a, matrix.b, matrix.c, matrix.d, matrix.e, matrix.f)
