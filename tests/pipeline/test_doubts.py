"""A page has one doubt for each cause and place, and none blames a model that did not run."""

import pytest
from layer_pages import new_page, with_prose, write_mapped
from stand_ins import make_image
from typeset import read_page

from ocrcli.core.document import Doubt
from ocrcli.pipeline.checks.doubts import doubts_of, merged_doubts
from ocrcli.pipeline.checks.readings import Problem


def test_neighbours_with_one_reason_are_one_doubt():
    boxes = [(0, 0, 50, 10), (0, 500, 50, 510), (0, 12, 60, 22)]
    doubts = [*(Doubt(reason="lost", bbox=box) for box in boxes), Doubt(reason="other", bbox=boxes[0])]
    assert [(doubt.reason, doubt.bbox) for doubt in merged_doubts(doubts, (600, 800))] == [
        ("lost", (0, 500, 50, 510)),
        ("lost", (0, 0, 60, 22)),
        ("other", boxes[0]),
    ]


def test_a_cause_that_is_all_over_the_page_is_one_doubt():
    doubts = [Doubt(reason="lost", bbox=(0, top, 9, top + 9)) for top in range(0, 800, 50)]
    assert merged_doubts(doubts, (600, 800)) == [Doubt(reason="lost", bbox=(0, 0, 9, 759))]


@pytest.mark.parametrize(
    ("count", "reasons"), [(2, ["has 0", "has 1"]), (566, ["has 0, and 565 more like it"])]
)
def test_many_differences_in_one_block_are_one_doubt(count, reasons):
    problems = [Problem(f"has {n}", (0, n, 9, n + 1), 1, kind="number") for n in range(count)]
    assert [doubt.reason for doubt in doubts_of(problems)] == reasons


@pytest.mark.usefixtures("drawing_here")
def test_a_word_that_needs_a_model_is_reported_once(ocr):
    write_mapped(page := with_prose(new_page()), (40, 200), "Sounded by the pilot", {"p": "\ue123"})
    page.parent.save("a.pdf")
    (doubt,) = read_page(ocr, "a.pdf", "--ocr-mode", "never")["doubts"]
    assert "its font does not say" in doubt["reason"]


def test_each_place_of_a_word_keeps_its_doubt_and_its_readings():
    problems = [Problem("unsure", (0, top, 9, top + 9), 1, text="9.50", other="8.50") for top in (0, 10, 10)]
    doubts = merged_doubts(doubts_of(problems), (600, 800))
    assert [(d.bbox[1], d.text, d.other) for d in doubts] == [(0, "9.50", "8.50"), (10, "9.50", "8.50")]


def test_a_doubts_readings_reach_the_result(ocr, reader, drawing_here, monkeypatch):
    found = [Doubt(reason="unsure", bbox=(0, 0, 9, 9), text="9.50", other="8.50")]
    monkeypatch.setattr("ocrcli.pipeline.reading.page.merged_doubts", lambda *_: found)
    (doubt,) = read_page(ocr, make_image("a.png"))["doubts"]
    assert (doubt["text"], doubt["other"]) == ("9.50", "8.50")
