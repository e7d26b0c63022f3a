"""A drawn expression in a sentence is read alone, as a formula."""

import pytest
from layer_pages import new_page
from stand_ins import element, reply_of
from typeset import read_page, texts

pytestmark = pytest.mark.usefixtures("drawing_here")


@pytest.mark.parametrize(
    ("latex", "filled", "status"), [(r"\sqrt { h }", r"$\sqrt{h}$", "ok"), ("", "\ufffd", "suspect")]
)
def test_it_takes_the_place_of_its_gap(ocr, reader, latex, filled, status):
    (page := new_page()).insert_text((40, 100), "The depth is given by", fontsize=10)
    page.draw_oval((138, 95, 148, 100), color=None, fill=(0, 0, 0))
    page.insert_text((151, 100), "at low water.", fontsize=10)
    page.parent.save("a.pdf")
    reader.script = lambda _: reply_of(element("formula", latex, (0, 0, 500, 500)))
    result = read_page(ocr, "a.pdf", "--raw")
    assert (texts(result), result["status"]) == ([f"The depth is given by {filled} at low water."], status)
    assert [reply["task"] for reply in result["raw"]] == ["formula"]
