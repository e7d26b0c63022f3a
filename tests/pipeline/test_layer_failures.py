"""A failure in the text layer or in its layout model is reported, and the page is read again next time."""

import pytest
from layer_pages import PROSE, new_page, with_prose
from stand_ins import element, reply_of
from typeset import read_page, texts

from ocrcli.sources.pdf import text_layer

pytestmark = pytest.mark.usefixtures("drawing_here", "storing")


def fail(*_):
    raise AttributeError("no such method")


@pytest.mark.parametrize(
    ("function", "reason", "source"),
    [
        ("read_words", "the text layer could not be read, so it was not used", "model"),
        ("detect_regions", "the layout model failed, so the order and structure may be wrong", "text-layer"),
    ],
)
def test_the_page_is_suspect_with_the_cause_and_is_not_stored(
    ocr, reader, monkeypatch, function, reason, source
):
    with_prose(new_page()).parent.save("a.pdf")
    reader.script = lambda _: reply_of(element("text", PROSE, (45, 45, 455, 135)))
    with monkeypatch.context() as patch:
        patch.setattr(text_layer, function, fail)
        page = read_page(ocr, "a.pdf")
    assert (page["status"], page["warnings"]) == ("suspect", [f"{reason} (AttributeError: no such method)"])
    assert (texts(page), page["blocks"][0]["source"]) == ([PROSE], source)

    page = read_page(ocr, "a.pdf")
    assert (page["status"], page["blocks"][0]["source"]) == ("ok", "text-layer")
