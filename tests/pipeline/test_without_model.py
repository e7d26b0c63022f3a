"""A page that its text layer settles is finished with no full picture, and nothing else on it is missed."""

import io

import pymupdf
import pytest
from layer_pages import PROSE, new_page, noise, with_prose
from typeset import read_page

from ocrcli.sources.pdf.source import PdfSource

pytestmark = pytest.mark.usefixtures("drawing_here")


@pytest.fixture
def drawn(monkeypatch):
    """The names of the calls that draw a page for its ink to be measured."""
    calls = []
    for name in ("render", "render_part"):
        usual = getattr(PdfSource, name)
        monkeypatch.setattr(
            PdfSource, name, lambda *given, name=name, usual=usual: calls.append(name) or usual(*given)
        )
    return calls


def with_pictured_prose(page):
    png = with_prose(new_page()).get_pixmap(dpi=200, clip=(30, 30, 370, 130)).tobytes()
    page.insert_image(pymupdf.Rect(30, 250, 370, 350), stream=io.BytesIO(png))
    return page


def test_prose_and_rules_cost_no_ink_analysis(ocr, drawn):
    (page := with_prose(new_page())).draw_rect((30, 30, 370, 140))
    page.parent.save("a.pdf")
    result = read_page(ocr, "a.pdf")
    assert (result["status"], [block["content"] for block in result["blocks"]]) == ("ok", [PROSE])
    assert drawn == []


def test_a_photograph_is_examined_alone(ocr, drawn):
    (page := with_prose(new_page())).insert_image(pymupdf.Rect(100, 200, 250, 350), stream=noise())
    page.parent.save("a.pdf")
    assert read_page(ocr, "a.pdf")["status"] == "ok"
    assert drawn[0] == "render_part"


@pytest.mark.parametrize("rotation", [0, 90, 180])
def test_writing_in_a_picture_is_found_in_its_place(ocr, rotation):
    (page := with_pictured_prose(with_prose(new_page()))).set_rotation(rotation)
    page.parent.save("a.pdf")
    (doubt,) = read_page(ocr, "a.pdf", "--ocr-mode", "never")["doubts"]
    assert doubt["reason"] == "writing in a picture was not read"
    assert doubt["bbox"] == pytest.approx([30, 250, 370, 350], abs=3)


def test_a_page_with_unread_writing_goes_to_the_model(ocr, reader, drawn):
    with_pictured_prose(with_prose(new_page())).parent.save("a.pdf")
    read_page(ocr, "a.pdf")
    assert "render" in drawn and reader.most_in_flight


def test_the_labels_of_a_pictured_chart_need_no_model(ocr, reader):
    chart = new_page(300, 220)
    for row, label in enumerate(
        ["Northern harbour", "Southern harbour", "Western islands", "Eastern estuary"] * 2
    ):
        chart.insert_text((10, 30 + 24 * row), label, fontsize=10)
        chart.draw_rect((110, 20 + 24 * row, 150 + 15 * row, 32 + 24 * row), color=None, fill=(0, 0.4, 0.8))
    page = with_prose(new_page())
    page.insert_image(pymupdf.Rect(50, 150, 350, 370), stream=chart.get_pixmap(dpi=200).tobytes())
    page.parent.save("a.pdf")
    assert (read_page(ocr, "a.pdf")["status"], reader.loads) == ("ok", 0)
