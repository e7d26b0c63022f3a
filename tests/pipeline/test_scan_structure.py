"""A scan's blocks from its picture, and from words in rough boxes and no order, as the line reader has."""

import io
import random
from functools import cache

import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageFont

from ocrcli.core.lines import Line
from ocrcli.core.words import Word
from ocrcli.layout.structure import FORMULA
from ocrcli.pipeline.scans.page_words import page_words
from ocrcli.pipeline.scans.structure import find_scan_regions
from ocrcli.sources.scan.rules import find_rules

PROSE = [
    "The harbour was sounded at low water and the depths were",
    "logged by the pilot, who then sent a copy of his log to the",
    "board. Both buoys had drifted to the north of their marks,",
    "so the tender towed them home.",
]
ROWS = [["Port", "Depth", "Tide"], ["Leith", "9.5", ""], ["Oban", "", "3.2"], ["Wick", "7.25", "2.9"]]
SIZE, STEP = 24, 32


@cache
def font(name, size):
    return ImageFont.truetype(io.BytesIO(pymupdf.Font(name).buffer), size)


class Scan:
    def __init__(self, size=(1100, 1400)):
        self.image, self.lines = Image.new("RGB", size, "white"), []
        self.draw, self.random = ImageDraw.Draw(self.image), random.Random(0)

    def words(self, text, left, baseline, size=SIZE, name="helv", confidence=0.98):
        """Draw some words, and return them with a size and a baseline that are as wrong as a detector's."""
        rough, level = size * self.random.uniform(0.65, 0.95), baseline - size * self.random.uniform(0, 0.1)
        words, face = [], font(name, size)
        for word in text.split():
            self.draw.text((left, baseline), word, "black", face, "ls")
            start, _, end, _ = face.getmask(word).getbbox()
            start, end = (left + face.getbbox(word)[0] + side for side in (start, end))
            box = (start, level - 0.75 * rough, end, level + 0.2 * rough)
            words.append(Word(word, box, rough, level, confidence=confidence))
            left += face.getlength(f"{word} ")
        return words

    def add(self, texts, left, baseline, step=STEP, **how):
        for row, text in enumerate([texts] if isinstance(texts, str) else texts):
            if text:
                self.lines.append(Line(self.words(text, left, baseline + step * row, **how)))
        return self

    def grid(self, rows, left, top, width=110):
        for row in range(len(rows) + 1):
            self.draw.line((left, top + 40 * row, left + width * len(rows[0]), top + 40 * row), "black", 2)
        for column in range(len(rows[0]) + 1):
            self.draw.line(
                (left + width * column, top, left + width * column, top + 40 * len(rows)), "black", 2
            )
        for column, texts in enumerate(zip(*rows, strict=True)):
            self.add(texts, left + width * column + 10, top + 29, step=40)
        return self

    def regions(self):
        self.random.shuffle(self.lines)
        return find_scan_regions(self.image, self.lines, is_first=False)

    def blocks(self):
        return [block for region in self.regions() for block in region.blocks]

    def read(self):
        return [(block.type, block.content) for block in self.blocks()]


def test_a_paragraphs_lines_get_one_true_size_and_a_bold_line_is_told():
    scan = Scan().add("Soundings in the basin", 100, 200, name="hebo").add(PROSE, 100, 270)
    page, to_pixels = page_words(scan.image, scan.lines, is_first=False)
    words = [word.transformed(to_pixels) for word in page.words]
    assert len({word.size for word in words}) == 1
    assert words[0].size == pytest.approx(SIZE, rel=0.1)
    assert sorted({word.baseline for word in words}) == pytest.approx([200, 270, 302, 334, 366], abs=1.5)
    assert [word.text for word in words if word.style.bold] == ["Soundings", "in", "the", "basin"]


def test_a_heading_a_paragraph_and_bullets_that_were_not_read():
    items = ["Dredge the inner basin before May", "Replace the northern buoy", "Paint the light on the wall"]
    scan = (
        Scan().add("Harbour Works", 100, 250, size=34, name="hebo").add(PROSE, 100, 320).add(items, 160, 490)
    )
    for row in range(len(items)):
        scan.draw.ellipse((130, 478 + STEP * row, 138, 486 + STEP * row), "black")
    blocks = scan.blocks()
    assert [(block.type, block.content) for block in blocks] == [
        ("heading", "Harbour Works"),
        ("text", " ".join(PROSE)),
        *(("list_item", item) for item in items),
    ]
    assert {(block.reader, block.confidence, block.runs) for block in blocks} == {("pp-ocr", 0.98, None)}


def test_a_blocks_confidence_is_of_its_own_words():
    scan = Scan().add(PROSE, 100, 300, confidence=0.9).add(PROSE, 100, 600, confidence=0.6)
    assert [block.confidence for block in scan.blocks()] == [0.9, 0.6]


def test_a_line_that_was_detected_across_a_gutter_is_cut():
    left = [
        "The harbour was sounded at low",
        "water and the depths were logged",
        "by the pilot in his own book.",
    ]
    right = ["Both buoys had drifted to the", "north of their marks, so that the", "tender towed them home."]
    scan = Scan()
    for row, (a, b) in enumerate(zip(left, right, strict=True)):
        scan.lines.append(Line(scan.words(a, 100, 300 + STEP * row) + scan.words(b, 530, 300 + STEP * row)))
    assert " ".join(content for _, content in scan.read()) == " ".join(left + right)


def test_a_ruled_table_keeps_its_empty_cells_even_alone_in_a_crop():
    [region] = Scan((370, 200)).grid(ROWS, 20, 20).regions()
    assert [row.split("\t") for row in region.blocks[0].content.split("\n")] == ROWS
    assert not region.needs_model


def test_a_receipt_is_its_rows_with_each_amount_beside_its_label():
    head = ["HARBOUR STORES", "12 QUAY LANE", "TEL 0131 496 0000", "TAX INVOICE"]
    labels, amounts = (
        ["ROPE(10M)", "SHACKLE #4", "SHACKLE #4", "TOTAL(GBP)"],
        ["12.50", "3.20", "3.20", "18.90"],
    )
    scan = Scan((560, 900)).add(head, 120, 100, name="cour").add("THANK YOU", 180, 520, name="cour")
    regions = scan.add(labels, 40, 300, name="cour").add(amounts, 430, 303, name="cour").regions()
    rows = [*head, *map(" ".join, zip(labels, amounts, strict=True)), "THANK YOU"]
    assert [(b.type, b.content) for r in regions for b in r.blocks] == [("text", row) for row in rows]
    assert not any(region.needs_model for region in regions)


def test_a_form_has_each_value_by_its_label_and_its_sentences_whole():
    scan = Scan().add("BERTH APPLICATION", 350, 150, size=34, name="hebo")
    scan.add(["NAME:", "VESSEL:", "DATE:"], 100, 260, step=60, name="hebo")
    scan.add(["Ann Reid", "Marigold", "14 May"], 300, 257, step=60, name="cour")
    scan.add(["Owner:", "Ann Reid", "12 Quay Lane"], 100, 502).add(
        ["Agent:", "Tom Bell", "3 Mill Road"], 600, 500
    )
    scan.add(PROSE, 100, 700).add("Paid in full", 140, 900)
    scan.draw.rectangle((100, 880, 121, 901), outline="black", width=2)
    scan.draw.line((100, 880, 121, 901), "black", 3)
    blocks = scan.blocks()
    assert [block.content for block in blocks] == [
        "BERTH APPLICATION",
        *("NAME: Ann Reid", "VESSEL: Marigold", "DATE: 14 May"),
        *("Owner:", "Ann Reid", "12 Quay Lane", "Agent:", "Tom Bell", "3 Mill Road"),
        " ".join(PROSE),
        "Paid in full",
    ]
    assert (blocks[0].type, blocks[-1].type, blocks[-1].checked) == ("heading", "checkbox", True)


def test_verse_stays_in_lines():
    verse = ["The tide came in across the sand,", "And lifted every boat,", "And all that lay upon the land"]
    scan = Scan().add(PROSE, 100, 300).add(verse, 200, 480)
    assert [content for _, content in scan.read()] == [" ".join(PROSE), *verse]


def test_a_picture_keeps_its_words_and_the_scanners_shadow_is_none():
    scan = Scan().add(PROSE, 100, 250)
    noise = np.random.default_rng(0).integers(0, 200, (30, 50), np.uint8)
    scan.image.paste(Image.fromarray(noise).resize((500, 300)), (200, 450))
    scan.draw.rectangle((380, 570, 520, 615), "white")
    scan.draw.polygon([(0, 1000), (90, 1400), (0, 1400)], "black")
    _, figure = scan.add("North pier", 395, 600).blocks()
    assert (figure.type, figure.content) == ("figure", "North pier")
    assert figure.bbox == pytest.approx((200, 450, 700, 750), abs=12)


def test_a_formulas_pieces_are_one_region_for_the_model():
    scan = Scan().add(PROSE, 100, 250).add(PROSE, 100, 560)
    scan.add("y =", 330, 455).add("(a + b)", 390, 435).add("2c", 412, 475)
    scan.draw.line((385, 447, 470, 447), "black", 2)
    [formula] = [region for region in scan.regions() if region.needs_model]
    assert formula.needs_model == FORMULA
    assert formula.box == pytest.approx((325, 410, 475, 485), abs=12)


def test_a_listing_is_code_and_typewritten_prose_is_not():
    code = [
        (0, "def depth(log):"),
        (4, "total = sum(log)"),
        (4, "count = len(log)"),
        (4, "return total / count"),
    ]
    scan = Scan().add(PROSE, 100, 250)
    for row, (indent, text) in enumerate(code):
        scan.add(text, 100 + 0.6 * SIZE * indent, 450 + STEP * row, name="cour")
    assert scan.read()[1:] == [("code", "\n".join(" " * indent + text for indent, text in code))]
    assert Scan().add(PROSE, 100, 250, name="cour").read() == [("text", " ".join(PROSE))]


@pytest.mark.parametrize(("figure", "expected"), [("2021", "2021$^{14}$"), ("7937", "793714")])
def test_a_notes_mark_is_parted_from_a_year_but_no_other_figure_is_cut(figure, expected):
    scan = Scan().add(PROSE[:3], 100, 250)
    *words, year = scan.words(f"so the tender 27 towed them home in {figure}", 100, 346)
    [mark] = scan.words("14", year.box[2] + 3, 337, size=15)
    box = (*year.box[:2], mark.box[2], year.box[3])
    scan.lines.append(Line([*words, Word(f"{figure}14", box, year.size, year.baseline, confidence=0.98)]))
    assert scan.read()[0][1].endswith(f"tender 27 towed them home in {expected}")


def test_a_page_with_only_turned_words_keeps_them():
    word = Word("82250337", (50, 100, 74, 220), turn=270, confidence=0.9)
    [region] = find_scan_regions(Image.new("RGB", (300, 300), "white"), [Line([word])], is_first=True)
    assert [block.content for block in region.blocks] == ["82250337"]


def test_rules_are_found_when_askew_and_broken_but_not_in_text():
    scan = Scan((900, 500)).add(PROSE, 100, 100)
    scan.draw.line((100, 300, 800, 305), "grey", 2)
    scan.draw.line((400, 250, 402, 450), "grey", 2)
    scan.draw.rectangle((600, 290, 606, 320), "white")
    rules = find_rules(np.asarray(scan.image.convert("L")), SIZE)
    assert np.array(rules) == pytest.approx(np.array([(100, 303, 800, 303), (401, 250, 401, 450)]), abs=4)
