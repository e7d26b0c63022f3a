"""A loop is stopped while it is written, and a page's own repetition is not."""

from itertools import count, islice

import pytest
from stand_ins import CORPUS, element, needs_shared, reply_of
from typeset import LEFT, RIGHT, Typeset, doctags, read_page, texts, two_columns

from ocrcli.catalog.cards import all_cards
from ocrcli.pipeline.checks.loops import is_loop
from ocrcli.readers.model_input import ReplyParser
from ocrcli.sources.ink.sheet import upright_sheet

pytestmark = pytest.mark.usefixtures("drawing_here")

OPEN = "<text><loc_35><loc_200><loc_200><loc_255>"
LOOPS = {
    "a phrase": lambda n: OPEN * (not n) + "to the north of ",
    "one and a dot": lambda n: OPEN * (not n) + "1.",
    "counting": lambda n: OPEN * (not n) + f"{n}. item ",
    "a block": lambda n: element("text", LEFT[3], (35, 200, 200, 215)),
    "blocks down the page": lambda n: element("text", "Mobile", (35, 260 + n, 60, 270 + n)),
    "empty cells": lambda n: "<otsl><loc_35><loc_200><loc_200><loc_255>" * (not n) + "<ecel>",
}


def written(request, pieces):
    """As a reader decodes: until the request says that the reply has ended."""
    text = ""
    for piece in islice(pieces, 3000):
        text += piece
        if request.has_ended and request.has_ended(text):
            return reply_of(text)
    return reply_of(text, stopped=False)


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_is_stopped_early_and_the_rest_of_the_page_is_read_in_pieces(ocr, reader, loop):
    page = two_columns()
    faithful = page.model()

    def script(request):
        if page.shown:
            return faithful(request)
        first = doctags(page.blocks(request)[:1])
        return written(request, (first * (not n) + LOOPS[loop](n) for n in count()))

    reader.script = script
    result = read_page(ocr, page.save(), "--raw")
    assert (result["status"], " ".join(texts(result))) == ("ok", " ".join(LEFT + RIGHT))
    assert len(result["raw"][0]["text"]) < (3000 if loop == "empty cells" else 900)


def test_a_loop_in_every_piece_leaves_the_page_flagged(ocr, reader):
    page = two_columns()
    reader.script = lambda request: written(request, map(LOOPS["a phrase"], count()))
    assert read_page(ocr, page.save())["status"] == "suspect"


def rows(cells):
    return "<otsl><loc_30><loc_90><loc_480><loc_480>" + f"{cells}<nl>" * 18 + "</otsl>"


@pytest.mark.parametrize(
    ("lines", "reply"),
    [
        (["Berth dues      12.00      paid"] * 18, rows("<fcel>Berth dues<fcel>12.00<fcel>paid")),
        (["Berth"] * 18, rows("<fcel>Berth" + "<ecel>" * 12)),
        (["0" * 70] * 6, element("text", "0" * 420, (30, 90, 480, 220))),
        (["Tides " + ". " * 70 + "14"], element("text", "Tides " + ". " * 70 + "14", (30, 90, 480, 120))),
        ([LEFT[0]] * 12, element("text", " ".join([LEFT[0]] * 12), (30, 90, 480, 330))),
    ],
    ids=["equal rows", "empty cells", "zeros", "a dot leader", "equal lines"],
)
def test_real_repetition_is_never_taken_for_a_loop(lines, reply):
    image = Typeset().add(lines).image
    view, runs = (
        ReplyParser(all_cards()["granite-docling"], "page", (0, 0, *image.size)),
        upright_sheet(image).runs,
    )
    assert not any(is_loop(reply[:end], view, runs) for end in range(1, len(reply), 7))


def test_short_cells_are_a_loop_once_they_outnumber_the_pages_words():
    image = Typeset().add(LEFT * 3).image
    view, runs = (
        ReplyParser(all_cards()["granite-docling"], "table", (0, 0, *image.size)),
        upright_sheet(image).runs,
    )
    assert [is_loop("<otsl>" + "<fcel>1" * cells, view, runs) for cells in (100, 260)] == [False, True]


@needs_shared
def test_paddleocr_vls_recorded_runaway_is_stopped():
    reply = (CORPUS / "model-outputs/paddleocr-vl/raw/table_loop_lcel.txt").read_text(encoding="utf-8")
    view = ReplyParser(all_cards()["paddleocr-vl"], "table", (0, 0, 1400, 1000))
    assert is_loop(reply[: len(reply) // 4], view, upright_sheet(two_columns().image).runs)
