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


def test_a_page_with_too_many_lines_gets_no_regions(monkeypatch):
    monkeypatch.setattr(layout_model, "_MOST_LINES", 2)
    assert detect_on_page(with_prose(new_page())) == []


def test_a_page_with_many_drawings_gets_regions_without_being_segmented(monkeypatch):
    shape = (page := with_prose(new_page())).new_shape()
    for number in range(600):
        left, top = 20 + number % 30 * 12, 150 + number // 30 * 12
        shape.draw_rect((left, top, left + 6, top + 6))
        shape.finish(fill=(0, number % 2, 1))
    shape.commit()
    monkeypatch.delattr(pymupdf.mupdf, "fz_segment_stext_page")
    assert [found.kind for found in detect_on_page(page)] == ["text"]
