"""Writes fitted words on a PDF's page, as text that is not painted."""

from collections.abc import Iterable, Iterator

import pymupdf
from pymupdf import mupdf

from ocrcli.layout.frames import Frame
from ocrcli.searchable.fitting import FittedWord
from ocrcli.searchable.font import ASCENT, GlyphlessFont, advance
from ocrcli.searchable.objects import add_object, numbers


def write_words(
    page: pymupdf.Page, words: Iterable[FittedWord], font: GlyphlessFont, to_content: pymupdf.Matrix
) -> None:
    """`to_content` takes the words' boxes to the space of the page's content."""
    pdf, entry = page.parent, mupdf.pdf_page_from_fz_page(page.this).obj()
    owner = mupdf.pdf_get_bound_document(entry)
    # An earlier run's font may still be in use, under the name that its own number gave it.
    name = f"Glyphless{font.xref}"
    resources = mupdf.pdf_dict_gets_inheritable(entry, "Resources")
    if not mupdf.pdf_is_dict(resources):
        mupdf.pdf_dict_puts(entry, "Resources", resources := mupdf.pdf_new_dict(owner, 1))
    mupdf.pdf_dict_putp(resources, f"Font/{name}", mupdf.pdf_new_indirect(owner, font.xref, 0))

    operators = [operator for word in words for operator in _operators(word, name, font, to_content)]
    layer = add_object(pdf, "<<>>", "\n".join(["\nq BT 3 Tr", *operators, "ET Q\n"]).encode())
    # Many pages leave their matrix changed, or a state unrestored. Other pages may share their list.
    _set_contents(
        page, [add_object(pdf, "<<>>", b"q\n"), *page.get_contents(), add_object(pdf, "<<>>", b"\nQ")]
    )
    page.wrap_contents()
    _set_contents(page, [*page.get_contents(), layer])


def _set_contents(page: pymupdf.Page, xrefs: list[int]) -> None:
    page.parent.xref_set_key(page.xref, "Contents", f"[{' '.join(f'{xref} 0 R' for xref in xrefs)}]")


def _operators(word: FittedWord, name: str, font: GlyphlessFont, to_content: pymupdf.Matrix) -> Iterator[str]:
    frame = Frame(0, 0, word.turn)
    left, top, right, bottom = frame.turned(word.box)
    height = bottom - top
    matrix = pymupdf.Matrix(1, 0, 0, -1, left, top + ASCENT * height) * ~frame.matrix * to_content
    # The size goes to the font and the width to its scaling, as viewers misjudge what is in the matrix.
    unit = abs(matrix.a) + abs(matrix.b)
    direction = (round(value / unit) for value in (matrix.a, matrix.b, matrix.c, matrix.d))
    yield f"/{name} {numbers([height * unit])} Tf {numbers([*direction, matrix.e, matrix.f])} Tm"
    for text, ems in ((word.text, (right - left) / height), (" ", word.space / height)):
        if ems > 0:
            yield f"{numbers([100 * ems / (advance(text) or 1)])} Tz {font.encoded(text)} Tj"
