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
