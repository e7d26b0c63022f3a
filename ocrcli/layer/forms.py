"""Filled forms. A field's value is drawn as text like any other, but a tick box's state is not."""

from contextlib import suppress
from dataclasses import replace

import pymupdf

from ocrcli.document import Box
from ocrcli.geometry import area, share_inside
from ocrcli.layer.words import Word
from ocrcli.layout.frames import Frame

TICK_BOXES = {"☐": False, "☑": True, "☒": True}

_mupdf = pymupdf.mupdf
_TICKS = (_mupdf.PDF_WIDGET_TYPE_CHECKBOX, _mupdf.PDF_WIDGET_TYPE_RADIOBUTTON)
_VALUES = (_mupdf.PDF_WIDGET_TYPE_TEXT, _mupdf.PDF_WIDGET_TYPE_COMBOBOX, _mupdf.PDF_WIDGET_TYPE_LISTBOX)
_UNSEEN = _mupdf.PDF_ANNOT_IS_HIDDEN | _mupdf.PDF_ANNOT_IS_NO_VIEW


def draw_fields(page: pymupdf.Page) -> None:
    """Call it before the page is drawn. With /NeedAppearances, a field's stored look may be out of date."""
    pdf = page.parent
    if not page.first_widget or pdf.xref_get_key(pdf.pdf_catalog(), "AcroForm/NeedAppearances")[1] != "true":
        return
    for widget in _widgets(page):
        with suppress(_mupdf.FzErrorBase):
            if _mupdf.pdf_widget_type(widget) in _VALUES and _is_stale(widget):
                _mupdf.pdf_annot_request_resynthesis(widget)
                _mupdf.pdf_update_annot(widget)


def with_fields(words: list[Word], page: pymupdf.Page, frame: Frame) -> list[Word]:
    """Marks the words that are fields' values, and puts a character in the place of each tick box."""
    for number, widget in enumerate(_widgets(page)):
        bounds, kind = _mupdf.pdf_bound_widget(widget), _mupdf.pdf_widget_type(widget)
        box = (bounds.x0, bounds.y0, bounds.x1, bounds.y1)
        if not area(box) or share_inside(frame.turned(box), frame.box) < 0.5:
            continue
        inside = [word for word in words if share_inside(word.stored, box) > 0.4]
        if kind in _TICKS:
            words = [word for word in words if word not in inside or len(word.text) > 1]
            line = max((word.line for word in words), default=0) + 1
            words.append(_tick_box(box, _is_ticked(widget), frame, line, number))
        elif kind in _VALUES:
            value = _mupdf.pdf_annot_field_value(widget)
            for word in inside:
                word.field = number
                # A list shows its other choices too.
                if kind == _mupdf.PDF_WIDGET_TYPE_LISTBOX and _is_passed_over(word, inside, value):
                    word.hidden = True
    return words


def _widgets(page: pymupdf.Page) -> list[pymupdf.mupdf.PdfAnnot]:
    """PyMuPDF's own `Widget` misplaces a field on a page with a /UserUnit."""
    widgets = []
    widget = _mupdf.pdf_first_widget(_mupdf.pdf_page_from_fz_page(page.this))
    while widget.m_internal:
        if not _mupdf.pdf_annot_flags(widget) & _UNSEEN:
            widgets.append(widget)
        widget = _mupdf.pdf_next_widget(widget)
    return widgets


def _is_stale(widget: pymupdf.mupdf.PdfAnnot) -> bool:
    drawn = pymupdf.TextPage(_mupdf.FzStextPage(widget, _mupdf.FzStextOptions())).extractText()
    return "".join(_mupdf.pdf_annot_field_value(widget).split()) not in "".join(drawn.split())


def _is_ticked(widget: pymupdf.mupdf.PdfAnnot) -> bool:
    """The buttons of a group share one value, so each one's own state comes first."""
    state = _mupdf.pdf_to_name(_mupdf.pdf_dict_gets(_mupdf.pdf_annot_obj(widget), "AS"))
    return (state or _mupdf.pdf_annot_field_value(widget)) not in ("", "Off")


def _is_passed_over(word: Word, choices: list[Word], value: str) -> bool:
    def choice(line: int) -> str:
        return " ".join(other.text for other in choices if other.line == line)

    return choice(word.line) != value and any(choice(other.line) == value for other in choices)


def _tick_box(stored: Box, is_ticked: bool, frame: Frame, line: int, field: int) -> Word:
    box = frame.turned(stored)
    size = min(box[3] - box[1], 12)
    baseline = (box[1] + box[3]) / 2 + 0.3 * size
    word = Word(
        "☑" if is_ticked else "☐", box, baseline, size, stored, frame.turn, -line, line, True, "", 0, []
    )
    return replace(word, field=field)
