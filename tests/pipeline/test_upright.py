"""Which way up a scan is, and where its boxes then lie. The line reader's networks run on small pages."""

import json
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from photos import AT_AN_ANGLE, LINES, photographed, shaded, write, written
from PIL import Image

from ocrcli.catalog.line_models import LineModel
from ocrcli.pipeline.scans.upright import read_upright
from ocrcli.readers.lines import detector
from ocrcli.readers.lines.reader import load_line_reader
from ocrcli.sources.ink.orientation import Orientation

SMALL = (320, 320)
WORDS = ["The harbour was sounded", "at low tide in 1931"]
CHINESE = ["港口的水深是在退潮时", "深度都记在领航员的", "结束"]


@pytest.fixture(autouse=True)
def quick_detector(monkeypatch):
    monkeypatch.setattr(detector, "_FIRST_AREA", 150_000)


@pytest.fixture
def line_reader(line_model):
    return load_line_reader(LineModel(line_model / "det", (line_model / "rec",), must_verify=False))


def texts(lines):
    return {line.text for line in lines}


def stamped(page, text, degrees, place):
    page.paste(written([text], (190, 36), left=6, top=6)[0].rotate(degrees, expand=True), place)
    return page


def test_an_upright_page_is_not_resampled_and_no_line_is_read_twice(line_reader, monkeypatch):
    page, asked, recognise = written(WORDS, SMALL)[0], [], line_reader.recognise
    monkeypatch.setattr(line_reader, "recognise", lambda im, own: asked.extend(own) or recognise(im, own))
    orientation, sheet, lines = read_upright(line_reader, page, True)
    assert (orientation, texts(lines), len(asked)) == (Orientation(), {*WORDS}, 2) and sheet is page


@pytest.mark.parametrize(("turn", "skew"), [(90, 0), (180, 2), (270, -8), (0, 35)])
def test_any_turn_and_skew(line_reader, turn, skew):
    page = written(WORDS, SMALL, top=120)[0].rotate(turn + skew, Image.Resampling.BICUBIC, fillcolor="white")
    orientation, _, lines = read_upright(line_reader, page, True)
    assert (orientation.turn, orientation.skew) == (turn, pytest.approx(skew, abs=0.7))
    assert texts(lines) == {*WORDS} and {line.words[0].turn for line in lines} == {0}


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_stamp_is_read_its_own_way_up_and_turns_nothing(line_reader, degrees):
    page = stamped(written(WORDS, SMALL)[0], "RECEIVED 4711", degrees, (100, 120))
    orientation, _, lines = read_upright(line_reader, page, True)
    assert orientation == Orientation() and texts(lines) == {*WORDS, "RECEIVED 4711"}


def test_a_number_along_the_edge_does_not_turn_a_page_that_has_no_other_text(line_reader):
    page = stamped(Image.new("RGB", SMALL, "white"), "PM3006723456", 90, (284, 100))
    orientation, _, lines = read_upright(line_reader, page, True)
    assert orientation == Orientation() and texts(lines) == {"PM3006723456"}


def test_a_script_that_cannot_be_read_is_not_turned_for_one_inverted_word(line_reader):
    page = written(["Глубины для жилья людей", "были иждивеньем щедрых", "шлюпки и фьорды южные"], SMALL)[0]
    assert read_upright(line_reader, stamped(page, "RECEIVED", 180, (60, 200)), True)[0] == Orientation()


def in_columns():
    page = Image.new("RGB", SMALL, "white")
    for column, text in enumerate(CHINESE):
        for row, glyph in enumerate(text):
            write(page, [glyph], 220 - 40 * column, 40 + 23 * row, "cjk", 22)
    return page


@pytest.mark.parametrize(("is_vertical", "turn"), [(True, 90), (False, 270)])
def test_columns_are_told_from_lines_that_lie_on_their_side(line_reader, is_vertical, turn):
    page = in_columns() if is_vertical else written(CHINESE, SMALL, face="cjk")[0]
    orientation, _, lines = read_upright(line_reader, page.rotate(turn), True)
    assert orientation.turn == turn and texts(lines) == {*CHINESE}
    assert {line.words[0].turn for line in lines} == {None if is_vertical else 0}


@pytest.fixture
def read(ocr, line_model, drawing_here):
    def read(image, *flags):
        image.save("a.png")
        assert ocr("run", "a.png", "-m", "pp-ocr", "--line-model", line_model, "-f", "json", *flags).code == 0
        return json.loads(Path("output/a.json").read_bytes())["pages"][0]

    return read


def test_columns_are_read_from_the_right(read):
    page = read(in_columns())
    assert page["rotation"] == 0 and "".join(b["content"] for b in page["blocks"]) == "".join(CHINESE)
    assert [(line["angle"], line["words"][0]["text"]) for line in page["lines"]] == [(90, t) for t in CHINESE]


def test_an_inverted_photo_is_read_and_its_boxes_lie_on_the_picture(read, storing):
    flat, _ = written()
    photo = shaded(photographed(flat)).rotate(180)
    page = read(photo)
    assert page["rotation"] == 180
    assert " ".join(block["content"] for block in page["blocks"]) == " ".join(LINES)
    top, left = np.argwhere(np.asarray(flat)[..., 0] < 128).min(axis=0)
    first = AT_AN_ANGLE((left, top, left + 34, top + 16))
    assert page["lines"][0]["words"][0]["bbox"] == pytest.approx(first, abs=7)
    assert '{"text": "The","bbox": [' in Path("output/a.json").read_text()

    read(photo, "-f", "pdf", "--overwrite")  # from the page store
    pdf = pymupdf.open("output/a.pdf")[0]
    for word in (
        word for line in page["lines"] for word in line["words"] if word["text"] in ("tide", "stone")
    ):
        (hit,) = pdf.search_for(word["text"])
        x, y = np.subtract(photo.size, np.multiply((hit.tl + hit.br) / 2, photo.width / pdf.rect.width))
        assert (x, y) == pytest.approx(np.reshape(word["bbox"], (2, 2)).mean(axis=0), abs=4)


def test_the_first_lines_are_kept_if_the_level_page_shows_too_few(line_reader, monkeypatch):
    page = written(WORDS, SMALL, top=120)[0].rotate(20, Image.Resampling.BICUBIC, fillcolor="white")
    detect = line_reader.detect
    monkeypatch.setattr(line_reader, "detect", lambda image: detect(image)[: 2 if image is page else 1])
    assert texts(read_upright(line_reader, page, True)[2]) == {*WORDS}
