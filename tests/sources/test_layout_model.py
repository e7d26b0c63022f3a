"""The layout model on pages of unusual sizes."""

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


def test_a_dense_page_is_cut_into_bands(monkeypatch):
    page = with_prose(with_prose(new_page()), top=240)
    sizes, usual = [], layout_model._Model.detect
    monkeypatch.setattr(layout_model, "_MOST_WORK", 3000)
    monkeypatch.setattr(
        layout_model._Model, "detect", lambda *given: sizes.append(len(given[2])) or usual(*given)
    )
    assert [round(found.box[1], -1) for found in detect_on_page(page)] == [40, 240]
    assert sizes == [6, 6]
