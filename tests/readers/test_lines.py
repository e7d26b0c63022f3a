"""The line reader's own steps: from strips and chances to words with boxes and confidences."""

import itertools
import math

import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrcli.catalog.line_models import LineModel
from ocrcli.core.words import GAP
from ocrcli.readers.lines import detector, recogniser
from ocrcli.readers.lines.lattice import BLANK, log_chance
from ocrcli.readers.lines.reader import load_line_reader
from ocrcli.readers.lines.recogniser import HEIGHT, STEP
from ocrcli.readers.lines.spelling import with_likeliest_spellings
from ocrcli.readers.lines.stray_marks import without_stray_marks
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import in_logical_order, read_line

PROSE = "The ferry leaves from the north pier"


def line_of(*parts):
    """Each part is sure characters, or one step's chances. Every character but a space is a bar of ink."""
    characters = [c for part in parts for c in ([part] if isinstance(part, dict) else part)]
    steps, rgb = [], np.full((HEIGHT, 2 * STEP * len(characters), 3), 255, np.uint8)
    for place, character in enumerate(characters):
        step = character if isinstance(character, dict) else {character: 1.0}
        steps += [step, {BLANK: 1.0}]
        if " " not in step:
            rgb[12:36, 2 * STEP * place + 1 : 2 * STEP * place + 11] = 0
    return read_line(steps, Strip(rgb.shape[1] / 2, HEIGHT / 2, rgb.shape[1], HEIGHT, 0), rgb)


def test_a_texts_chance_is_the_sum_over_all_paths_that_spell_it():
    rng, names = np.random.default_rng(0), (BLANK, "a", "b")
    steps = [dict(zip(names, rng.dirichlet([2, 2, 2]), strict=True)) for _ in range(5)]
    totals = {}
    for path in itertools.product(names, repeat=len(steps)):
        text = "".join(name for name, _ in itertools.groupby(path))
        totals[text] = totals.get(text, 0) + math.prod(s[name] for s, name in zip(steps, path, strict=True))
    assert {text: math.exp(log_chance(steps, text)) for text in totals} == pytest.approx(totals)
    assert log_chance(steps, "aaaa") == -math.inf


@pytest.mark.parametrize(("chance", "expected"), [(0.2, "THANK YOU"), (0.001, "THANKYOU")])
def test_a_faint_space_counts_where_the_gap_is_wide(chance, expected):
    assert line_of("THANK", {" ": chance, BLANK: 1 - chance}, "YOU").text == expected


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["Enzy", {"n": 0.6, "m": 0.4}, "es"], "Enzymes"),
        (["168", {"o": 0.7, "0": 0.3}], "1680"),
        (["B", {"0": 0.7, "O": 0.3}, "STRAK"], "BOSTRAK"),
        (["Kirkw", {"á": 0.6, "a": 0.4}, "ll"], "Kirkwall"),
        (["Enzy", {"n": 0.94, "m": 0.02, BLANK: 0.04}, "es"], "Enzynes"),  # the page's own misprint
        (["1", {"7": 0.55, "1": 0.45}, "5"], "175"),
    ],
)
def test_the_page_tips_only_a_close_call(parts, expected):
    assert with_likeliest_spellings([line_of(PROSE), line_of(*parts)])[1].text == expected


def test_accents_and_foreign_words_stay_on_a_page_that_has_them():
    lines = [line_of("les bûches brûlent déjà"), line_of("l'", {"â": 0.6, "a": 0.4}, "ge")]
    assert with_likeliest_spellings(lines)[1].text == "l'âge"


def test_a_doubt_about_a_stop_is_none_about_the_word_but_one_in_a_number_is():
    lines = [line_of("Total", {".": 0.5, ",": 0.5}), line_of("1", {".": 0.5, ",": 0.5}, "250")]
    assert [line.confidence for line in with_likeliest_spellings(lines)] == pytest.approx([1, 0.5], abs=0.01)


def test_writing_that_gave_no_character_leaves_a_gap():
    line = line_of("Total ", *[{BLANK: 1.0}] * 9, " 12")
    assert [(word.text, word.confidence) for word in line.words] == [("Total", 1), (GAP, 0), ("12", 1)]


def test_marks_are_taken_for_chinese_only_on_a_page_that_has_some():
    marks = [line_of("区 Paid \uff08cash\uff09"), line_of("一"), line_of({"x": 0.2})]
    assert [line.text for line in without_stray_marks(marks)] == ["☒ Paid (cash)"]
    chinese = [line.text for line in without_stray_marks([line_of("中国"), *marks])]
    assert chinese == ["中国", "区 Paid \uff08cash\uff09", "一"]


def test_a_line_in_visual_order_is_put_in_the_order_of_its_writing():
    words = ["السعر", "12.50", "دينار"]
    line = in_logical_order(line_of(f"{words[2][::-1]} {words[1]} {words[0][::-1]}"))
    assert [word.text for word in line.words] == words
    assert line.log_chance("12.50", 1, 2) > -0.1 > line.log_chance("05.21", 1, 2)


@pytest.fixture
def line_reader(line_model):
    return load_line_reader(LineModel(line_model / "det", (line_model / "rec",)))


@pytest.mark.parametrize(("ink", "paper"), [("black", "white"), ("white", "navy")])
def test_each_words_box_is_on_its_ink(line_reader, monkeypatch, ink, paper):
    monkeypatch.setattr(detector, "_FIRST_AREA", 100_000)
    image, font = Image.new("RGB", (700, 100), paper), ImageFont.load_default(30)
    draw, places = ImageDraw.Draw(image), {"Paid": 30, "1,284.50": 105, "today": 238}
    for word, left in places.items():
        draw.text((left, 30), word, ink, font)
    (line,) = line_reader.read(image)
    assert [word.text for word in line.words] == [*places]
    for word in line.words:
        assert word.box[::2] == pytest.approx(
            draw.textbbox((places[word.text], 30), word.text, font)[::2], abs=6
        )
    assert line.log_chance("1,284.50", 1, 2) > line.log_chance("1,234.50", 1, 2) + 5


def test_a_line_is_whole_across_the_parts_in_which_it_is_shown(line_reader, monkeypatch):
    monkeypatch.setattr(detector, "_FIRST_AREA", 100_000)
    monkeypatch.setattr(detector, "_TILE", 256)
    monkeypatch.setattr(recogniser, "_WIDEST", 480)
    image = Image.new("RGB", (760, 100), "white")
    ImageDraw.Draw(image).text((20, 30), f"{PROSE} at 18:45", "black", ImageFont.load_default(30))
    assert [line.text for line in line_reader.read(image)] == [f"{PROSE} at 18:45"]


def test_a_script_that_it_lacks_is_not_skipped_in_silence(line_reader, monkeypatch):
    monkeypatch.setattr(detector, "_FIRST_AREA", 100_000)
    page = pymupdf.open().new_page(width=260, height=40)
    page.insert_htmlbox((10, 10, 250, 35), "Invoice for the company 주식회사 한국무역 total")
    (line,) = line_reader.read(page.get_pixmap(dpi=200).pil_image())
    assert line.text.startswith("Invoice for the company") and GAP in line.text


def test_a_large_blank_page_is_never_enlarged(line_reader, monkeypatch):
    zooms = []
    monkeypatch.setattr(line_reader.detect, "_at_zoom", lambda _, zoom: zooms.append(zoom) or [])
    assert line_reader.read(Image.new("RGB", (2480, 3508), "white")) == []
    assert max(zooms) == 1
