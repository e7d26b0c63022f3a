"""With the real line reader, a VLM's mistakes on a scan are mended with no second request."""

import pytest
from stand_ins import element, reply_of
from typeset import LEFT, RIGHT, Typeset, paragraphs, read_page, texts, unsure

pytestmark = pytest.mark.usefixtures("drawing_here")

WHOLE = paragraphs(LEFT[3:], RIGHT)
FAULTY = WHOLE[0].replace("140", "190") + " " + LEFT[5]


@pytest.fixture
def read(ocr, reader, line_model):
    requests = []

    def run(reply, *flags):
        page = Typeset((640, 400)).add(LEFT[3:], 60, 60).add(RIGHT, 60, 220)
        reader.script = lambda request: requests.append(request) or reply
        result = read_page(ocr, page.save(), "-m", "granite-docling", "--line-model", line_model, *flags)
        return result, requests

    return run


def test_a_page_that_the_lines_settle_is_neither_read_again_nor_flagged(read):
    page, requests = read(unsure(reply_of(element("text", FAULTY, (45, 70, 400, 210)))))
    assert (page["status"], texts(page), len(requests)) == ("ok", WHOLE, 1)
    assert "pp-ocr" in page["checked_against"]
    assert [*requests[0].draft_text] == WHOLE


def test_no_repair_leaves_the_text_and_names_the_number(read):
    page, _ = read(reply_of(element("text", FAULTY, (45, 70, 400, 210))), "--no-repair")
    assert (page["status"], texts(page)) == ("suspect", [FAULTY])
    assert any('the VLM has "190" and the line reader "140"' in warning for warning in page["warnings"])


def test_a_crop_that_is_read_again_is_checked_against_the_lines_too(ocr, reader, line_model):
    page = Typeset((500, 500)).add(LEFT[:1], 30, 60).add(["x = 250 + y / 4"], 30, 200).add(RIGHT[:1], 30, 340)
    tags = zip(("text", "formula", "text"), (LEFT[0], "", RIGHT[0]), page.lines, strict=True)
    replies = iter(["".join(element(name, text, map(round, line.box)) for name, text, line in tags)])
    reader.script = lambda _: reply_of(next(replies, element("formula", "x = 280 + y / 4", (9, 9, 200, 30))))
    result = read_page(ocr, page.save(), "-m", "granite-docling", "--line-model", line_model)
    assert texts(result)[1].replace(" ", "") == "x=280+y/4"
    assert any('the line reader has "250"' in warning for warning in result["warnings"])
