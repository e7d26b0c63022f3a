"""The layout model on pages of unusual sizes."""

import pymupdf
from layer_pages import (
    PROSE,
    new_page,
    read,
    said,
    with_prose,
)

from ocrcli.sources.pdf.adapter import layout_model
from ocrcli.sources.pdf.adapter.layout_model import detect_on_page


def test_the_layout_model_runs_on_a_band_of_a_tall_page():
    page = with_prose(with_prose(new_page(400, 14000)), top=13000)
    groups = detect_on_page(page)
    assert [round(group.box[1], -2) for group in groups] == [0, 13000]
    assert said(read(page, zoom=0.3)) == [PROSE, PROSE]


def test_a_page_with_too_many_lines_is_refused_before_it_is_segmented(monkeypatch):
    page, asked, usual = with_prose(new_page()), [], pymupdf.Page.get_textpage
    monkeypatch.setattr(layout_model, "_MOST_LINES", 2)
    monkeypatch.setattr(pymupdf.Page, "get_textpage", lambda *given: asked.append(given[2]) or usual(*given))
    assert detect_on_page(page) == []
    assert asked == [0]
