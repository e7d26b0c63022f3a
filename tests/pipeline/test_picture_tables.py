"""A picture of a table on a born-digital page is read as a table."""

import pymupdf
import pytest
from layer_pages import new_page, with_prose
from stand_ins import element, reply_of
from typeset import read_page

pytestmark = pytest.mark.usefixtures("drawing_here")

PORTS = ["Harbour", "Leith docks", "Oban pier", "Wick bay", "Stromness", "Troon marina"]
ROWS = [[port, f"{row}2.75 metres", f"{row}4.10 hours"] for row, port in enumerate(PORTS, 1)]


@pytest.mark.parametrize("is_ruled", [True, False])
def test_only_a_picture_with_rules_is_asked_for_as_a_table(ocr, reader, is_ruled):
    table = new_page(300, 130)
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            table.insert_text((10 + 100 * column, 20 + 20 * row), cell, fontsize=10)
        if is_ruled:
            table.draw_line((0, 25 + 20 * row), (300, 25 + 20 * row))
    page = with_prose(with_prose(new_page(400, 600)), top=140)
    page.insert_image(pymupdf.Rect(40, 300, 340, 430), stream=table.get_pixmap(dpi=200).tobytes())
    page.parent.save("a.pdf")
    otsl = "".join("".join(f"<fcel>{cell}" for cell in row) + "<nl>" for row in ROWS)
    reader.script = lambda request: reply_of(element("otsl", otsl, (0, 0, 500, 500)))
    result = read_page(ocr, "a.pdf", "--raw")
    assert (result["raw"][0]["task"] == "table") == is_ruled
    if is_ruled:
        assert (result["status"], result["blocks"][-1]["content"]) == ("ok", "\n".join(map("\t".join, ROWS)))
