"""Reads filled forms. A field's value is drawn as text like any other, but a tick box's state is not."""

import pymupdf

from ocrcli.core.geometry import area, share_inside
from ocrcli.core.words import LEVELLING
from ocrcli.sources.pdf.adapter.reading import TEXT_FIELDS, FormField, form_fields, redraw_stale_fields
from ocrcli.sources.pdf.words import MID_HEIGHT, PdfWord

_LEAST_ON_PAGE = 0.5  # of a field's box. With less, the field is cropped away
_LEAST_IN_FIELD = 0.4  # of a word's box. A value may overflow a field that is too small for it
_LARGEST_TICK = 12  # points, so that a large tick box does not pass for a heading


def refresh_fields(page: pymupdf.Page) -> None:
    """Bring the fields' appearances up to date if the form asks for it. Call it before the page is drawn."""
    pdf = page.parent
    if page.first_widget and pdf.xref_get_key(pdf.pdf_catalog(), "AcroForm/NeedAppearances")[1] == "true":
        redraw_stale_fields(page)


def with_fields(words: list[PdfWord], page: pymupdf.Page, turn: int) -> list[PdfWord]:
    """Return the words with `field` set on the fields' values, and with a character for each tick box."""
    for number, field in enumerate(form_fields(page)):
        if not area(field.box) or share_inside(field.box, tuple(page.rect)) < _LEAST_ON_PAGE:
            continue
        inside = [word for word in words if share_inside(word.box, field.box) > _LEAST_IN_FIELD]
        if field.kind in (pymupdf.PDF_WIDGET_TYPE_CHECKBOX, pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON):
            words = [word for word in words if word not in inside or len(word.text) > 1]
            line = max((word.line for word in words), default=0) + 1
            words.append(_tick_box(field, number, turn, line))
        elif field.kind in TEXT_FIELDS:
            for word in inside:
                word.field = number
            if field.kind == pymupdf.PDF_WIDGET_TYPE_LISTBOX:
                _hide_other_choices(inside, field.value)
    return words


def _hide_other_choices(words: list[PdfWord], value: str) -> None:
    """Hide the lines of a list box other than the chosen one, provided that one is among them."""
    choices = {word.line: " ".join(w.text for w in words if w.line == word.line) for word in words}
    if value in choices.values():
        for word in words:
            word.hidden |= choices[word.line] != value


def _tick_box(field: FormField, number: int, turn: int, line: int) -> PdfWord:
    # The buttons of a group share one value, so each one's own state comes first.
    text = "☐" if (field.state or field.value) in ("", "Off") else "☑"
    _, top, _, bottom = LEVELLING[turn](field.box)
    size = min(bottom - top, _LARGEST_TICK)
    baseline = (top + bottom) / 2 + MID_HEIGHT * size
    return PdfWord(text, field.box, size, baseline, turn, -line, line, field=number, glyphs=[])
