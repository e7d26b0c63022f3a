"""Reads a page's text and its form fields in ways that PyMuPDF's documented calls do not offer."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pymupdf
from pymupdf import mupdf

from ocrcli.core.geometry import Box

# Bits of a span's "char_flags".
PAINTED: int = mupdf.FZ_STEXT_FILLED | mupdf.FZ_STEXT_STROKED


TEXT_FIELDS = (mupdf.PDF_WIDGET_TYPE_TEXT, mupdf.PDF_WIDGET_TYPE_COMBOBOX, mupdf.PDF_WIDGET_TYPE_LISTBOX)


class FormField(NamedTuple):
    kind: int  # one of PyMuPDF's PDF_WIDGET_TYPE constants
    box: Box
    value: str
    state: str  # the name of a button's appearance, such as "Off"


def glyph_blocks(page: pymupdf.Page) -> list[dict[str, Any]]:
    """Return the blocks of the page's "rawdict", with each glyph's box as tall as its own ink."""
    flags = pymupdf.TEXT_CLIP | pymupdf.TEXT_ACCURATE_BBOXES | pymupdf.TEXT_PRESERVE_LIGATURES
    tools = pymupdf.TOOLS
    corrections, subsets = tools.unset_quad_corrections(), tools.set_subset_fontnames()
    tools.unset_quad_corrections(True)  # they would stretch every glyph's box to its font's height
    tools.set_subset_fontnames(True)  # each subset of a font has a Unicode map of its own
    try:
        return page.get_textpage(flags=flags).extractRAWDICT()["blocks"]
    finally:
        tools.unset_quad_corrections(corrections)
        tools.set_subset_fontnames(subsets)


def visible_spans(display_list: pymupdf.DisplayList) -> list[dict[str, Any]]:
    """Return the spans of a page's "dict" that are neither blank nor transparent."""
    blocks = pymupdf.TextPage(display_list.get_textpage(pymupdf.TEXT_MEDIABOX_CLIP)).extractDICT()["blocks"]
    spans = (span for block in blocks for line in block["lines"] for span in line["spans"])
    return [span for span in spans if span["alpha"] and span["text"].strip()]


def form_fields(page: pymupdf.Page) -> Iterator[FormField]:
    """Yield the fields that a viewer shows. `Page.widgets` misplaces them on a page with a /UserUnit."""
    for widget in _widgets(page):
        rect, value = mupdf.pdf_bound_widget(widget), mupdf.pdf_annot_field_value(widget)
        state = mupdf.pdf_to_name(mupdf.pdf_dict_gets(mupdf.pdf_annot_obj(widget), "AS"))
        yield FormField(mupdf.pdf_widget_type(widget), (rect.x0, rect.y0, rect.x1, rect.y1), value, state)


def redraw_stale_fields(page: pymupdf.Page) -> None:
    """Give a new appearance to each text field whose stored one does not show its value."""
    for widget in _widgets(page):
        with suppress(mupdf.FzErrorBase):  # a damaged field keeps its stored appearance, as in a viewer
            if mupdf.pdf_widget_type(widget) in TEXT_FIELDS and _is_stale(widget):
                mupdf.pdf_annot_request_resynthesis(widget)
                mupdf.pdf_update_annot(widget)


def _widgets(page: pymupdf.Page) -> Iterator[mupdf.PdfAnnot]:
    widget = mupdf.pdf_first_widget(mupdf.pdf_page_from_fz_page(page.this))
    while widget.m_internal:
        if not mupdf.pdf_annot_flags(widget) & (mupdf.PDF_ANNOT_IS_HIDDEN | mupdf.PDF_ANNOT_IS_NO_VIEW):
            yield widget
        widget = mupdf.pdf_next_widget(widget)


def _is_stale(widget: mupdf.PdfAnnot) -> bool:
    drawn = pymupdf.TextPage(mupdf.FzStextPage(widget, mupdf.FzStextOptions())).extractText()
    return "".join(mupdf.pdf_annot_field_value(widget).split()) not in "".join(drawn.split())
