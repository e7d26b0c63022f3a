"""What the text layer has as struck out does not read as live in a model's text."""

import pymupdf
import pytest
from layer_pages import new_page
from stand_ins import element, reply_of
from typeset import read_page

from ocrcli.pipeline.reading.strikes import UNMARKED_STRIKE

pytestmark = pytest.mark.usefixtures("drawing_here")

LINE = "The hirer shall not be liable, and shall not pay."


@pytest.mark.parametrize(
    ("read", "runs"),
    [
        (LINE, ["The hirer shall ", "not", " be liable, and shall not pay."]),
        (LINE.replace("not", "yet", 1), []),
    ],
)
def test_a_strike_is_carried_over_or_else_doubted(ocr, reader, read, runs):
    (page := new_page()).insert_text((40, 100), LINE, fontsize=10)
    left, right = (40 + pymupdf.get_text_length(LINE[:end], fontsize=10) for end in (16, 19))
    page.draw_line((left, 97), (right, 97), width=0.6)
    page.parent.save("a.pdf")
    reader.script = lambda _: reply_of(element("text", read, (45, 110, 320, 132)))
    result = read_page(ocr, "a.pdf", "--ocr-mode", "force")
    assert [run["text"] for run in result["blocks"][0].get("runs", ())] == runs
    assert (UNMARKED_STRIKE in [doubt["reason"] for doubt in result["doubts"]]) == (not runs)
