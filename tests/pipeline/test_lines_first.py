"""The default without a GPU: the line reader reads first, and the VLM only what that leaves open."""

import io
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pymupdf
import pytest
from layer_pages import new_page, with_prose, write_mapped
from PIL import Image, ImageDraw, ImageFont
from scanned import box, grid, line, paragraph, scanned
from stand_ins import element, reply_of
from typeset import LEFT, Typeset, paragraphs, read_page, texts

from ocrcli.catalog.cards import all_cards
from ocrcli.core.document import REDACTED, Block
from ocrcli.core.words import GAP, Word
from ocrcli.layout.regions import Region
from ocrcli.layout.structure import FORMULA, TABLE
from ocrcli.pipeline import drawing
from ocrcli.pipeline.reading.from_lines import read_from_lines, unread_writing
from ocrcli.pipeline.scans.missed_lines import missed_lines
from ocrcli.pipeline.scans.parts import unread_parts
from ocrcli.pipeline.scans.sideways_lines import with_sideways_lines
from ocrcli.readers.lines import detector

PROSE = ["the boats came back to the harbour late in the day"] * 6


def read(*parts, vlm=None, kind="text", confidence=0.3, needs_model=None, **options):
    """The blocks' texts, the doubts, and how often the VLM was asked, on a made-up scan."""
    context = scanned(*parts, **options)
    context.card = all_cards()["granite-docling"]
    context.sheet = replace(context.sheet, image=context.sheet.image.convert("RGB"))
    context.scan.regions[-1].needs_model = needs_model
    for word in (word for own in context.scan.lines for word in own.words if word.confidence < 0.9):
        word.confidence = confidence
    steps, asked = read_from_lines(context, context.scan), 0
    try:
        queries = next(steps)
        while True:
            asked += len(queries)
            blocks = [Block(type=kind, bbox=queries[0].box, content=vlm)]
            response = {"reply": reply_of(vlm), "blocks": blocks.copy, "problem": None, "is_final": False}
            queries = steps.send([SimpleNamespace(query=query, **response) for query in queries])
    except StopIteration as end:
        return [reading.text for reading in end.value.values()], context.doubts, asked


@pytest.mark.parametrize(
    ("vlm", "expected", "doubt"),
    [
        ("Total 1,350 paid", "Total 1,350 paid", None),
        ("Total 1,850 paid", "Total 1,850 paid", None),  # the ink fits that about as well
        ("Total 7,950 paid", "Total 1,350 paid", 'unsure of "1,350", which may be "7,950"'),
        ("", "Total 1,350 paid", 'unsure of "1,350", which may be "1,850"'),
    ],
)
def test_an_unsure_number_is_settled_by_the_vlm_or_doubted_with_both_readings(vlm, expected, doubt):
    found, doubts, asked = read(paragraph(PROSE), paragraph(["Total 1,[38]50 paid"], 8), vlm=vlm)
    assert (found[1], asked) == (expected, 1)
    assert [(doubt in d.reason, d.bbox) for d in doubts] == ([(True, box(8, 8, 6, 11))] if doubt else [])


def test_the_vlm_corrects_a_cell_and_never_a_sure_word():
    table = grid([["Item", "Price"], ["Rope", "each 4[38]0"]], 8)
    table[1].cells[-1].text, table[1].content = "each 430", "Item\tPrice\nRope\teach 430"
    assert read(paragraph(PROSE), table, vlm="reach 480")[0][1] == "Item\tPrice\nRope\teach 480"


def test_with_no_vlm_the_number_is_doubted():
    _, doubts, asked = read(paragraph(PROSE), paragraph(["Total 1,[38]50"], 8), model="pp-ocr")
    assert ([(doubt.text, doubt.other) for doubt in doubts], asked) == ([("1,350", "1,850")], 0)


def test_one_unsure_word_costs_nothing_and_several_are_doubted():
    assert read(paragraph(PROSE), paragraph(["signed [JT]ones"], 8))[1:] == ([], 0)
    _, doubts, asked = read(paragraph(PROSE), paragraph(["[JT]ones [ao]nd [SB]ons [Ll]td"], 8), vlm="")
    assert (len(doubts), asked) == (1, 1)


def test_a_page_that_is_mostly_unsure_gets_one_doubt_and_no_request():
    _, (doubt,), asked = read(paragraph(["[ao]b [ce]d [ft]g [hb]i sure"] * 3))
    assert "much of the text" in doubt.reason and not asked


def test_a_gap_is_doubted_at_its_place():
    _, (doubt,), _ = read(paragraph(PROSE), paragraph([f"From {GAP} today"], 8))
    assert "--lang" in doubt.reason and doubt.bbox == box(8, 8, 5, 6)


def test_a_formula_is_the_vlms_or_else_is_doubted():
    def parts():
        return paragraph(PROSE), paragraph(["x = a2"], 8)

    found, doubts, asked = read(*parts(), vlm="x=a^{2}", kind="formula", needs_model=FORMULA)
    assert (found[1], doubts, asked) == ("x=a^{2}", [], 1)
    found, (doubt,), asked = read(*parts(), needs_model=FORMULA, model="pp-ocr")
    assert (found[1], asked) == ("x = a2", 0) and "plain characters" in doubt.reason


@pytest.mark.parametrize(
    ("vlm", "expected"), [("x=a", r"x=a \tag{3.16}"), (r"x=a\quad(3.16)", r"x=a\quad(3.16)")]
)
def test_an_equations_number_is_put_back_if_the_vlm_left_it_out(vlm, expected):
    lines, block = paragraph(["x = a", "(3.16)"], 8)
    lines[1], block.bbox = line("(3.16)", 8, 40), box(8, 8, 0, 46)
    found, doubts, _ = read(paragraph(PROSE), (lines, block), vlm=vlm, kind="formula", needs_model=FORMULA)
    assert (found[1], doubts) == (expected, [])


@pytest.mark.parametrize(("kind", "expected"), [("code", "total = a_b + 1;"), ("text", "total = a b + 1;")])
def test_a_listing_is_the_vlms_only_if_that_is_a_listing_too(kind, expected):
    listing = paragraph(["total = a b + 1;"], 8, kind="code")
    found, doubts, asked = read(paragraph(PROSE), listing, vlm="total = a_b + 1;", kind=kind)
    assert (found[1], doubts, asked) == (expected, [], 1)


def test_writing_outside_every_line_is_doubted():
    context = scanned(paragraph(PROSE), unread=[box(20, 20, 0, 30), box(30, 30, 0, 4)])
    assert [d.bbox for d in unread_writing(context.sheet, context.scan.lines, [])] == [box(20, 20, 0, 30)]


@pytest.mark.parametrize(("column", "text", "is_kept"), [(12, "1", True), (30, "1", False), (30, "7", True)])
def test_a_lone_stroke_that_the_detector_missed_is_a_digit_only_in_a_column_of_them(column, text, is_kept):
    context = scanned(grid([["Rope", "12"], ["Nails", ""]]), unread=[box(1, 1, column, column + 1)])
    runs = [replace(run, is_writing=run.marks > 1) for run in context.sheet.runs]
    found = paragraph([text], 1, column)[0]
    reader = SimpleNamespace(recognise=lambda _, strips: found * len([*strips]))
    assert missed_lines(reader, context.sheet.image, runs, context.scan.lines) == found * is_kept


@pytest.mark.parametrize(
    ("chance", "whole", "is_joined"), [(0.7, 0.99, True), (0.99, 0.99, False), (0.7, 0.5, False)]
)
def test_a_stack_of_unsure_scraps_is_one_sideways_line_if_that_reads_well(chance, whole, is_joined):
    scraps = [line(text, row, 50, chance) for row, text in enumerate(["8L", "2o", "57", "9x"])]
    sideways = line("82254765", 0, 50, whole)
    reader = SimpleNamespace(recognise=lambda _, strips: [sideways for strip in strips if strip.angle == 90])
    assert with_sideways_lines(reader, None, scraps) == ([sideways] if is_joined else scraps)


@pytest.mark.parametrize(("column", "whole"), [("O 0 O 5", "0005"), ("1. 2. 8.", "123"), ("- - - -", "1111")])
def test_a_column_of_unsure_cells_is_not_made_one_number(column, whole):
    cells = [line(text, row, 50, 0.7) for row, text in enumerate(column.split())]
    reader = SimpleNamespace(recognise=lambda _, strips: [line(whole, 0, 50, 0.99) for _ in strips])
    assert with_sideways_lines(reader, None, cells) == cells


@pytest.fixture
def real(ocr, reader, line_model, drawing_here, monkeypatch):
    monkeypatch.setattr(detector, "_FIRST_AREA", 250_000)
    return lambda file, *flags: read_page(ocr, file, "--line-model", line_model, *flags)


def test_a_clean_scan_loads_no_vlm(real, reader):
    page = real(Typeset((640, 200)).add(LEFT[3:], 60, 60).save())
    assert (page["status"], texts(page), reader.loads) == ("ok", paragraphs(LEFT[3:]), 0)
    assert (page["blocks"][0]["reader"], page["checked_against"]) == ("pp-ocr", ["ink"])


def pdf_with_picture(draw):
    image, file = Image.new("RGB", (640, 400), "white"), io.BytesIO()
    draw(ImageDraw.Draw(image), ImageFont.load_default(26))
    image.save(file, "PNG")
    page = new_page()
    with_prose(page)
    page.insert_image((50, 150, 290, 300), stream=file.getvalue())
    page.parent.save("report.pdf")
    return "report.pdf"


def diagram(draw, font):
    draw.ellipse((200, 90, 440, 330), "teal")
    draw.text((40, 30), "Inlet valve", "black", font)
    draw.text((460, 340), "Pressure 40", "black", font)


@pytest.mark.parametrize("flags", [(), ("-m", "granite-docling")])
def test_a_pictured_diagrams_words_stay_with_its_figure(real, reader, flags):
    page = real(pdf_with_picture(diagram), *flags)
    figures = [block["content"] for block in page["blocks"] if block["type"] == "figure"]
    assert (figures, page["status"], reader.loads) == (["Inlet valve\nPressure 40"], "ok", 0)
    assert page["blocks"][0]["source"] == "text-layer"


@pytest.mark.parametrize("note", ["", "Source: port"])
def test_a_pictured_table_becomes_a_table_with_no_vlm(real, reader, note):
    rows = [["Harbour", "Boats", "Tonnes"], *([f"North pier {n}", f"{n}40", f"{n},250"] for n in range(2, 8))]

    def table(draw, font):
        for row, cells in enumerate(rows):
            for column, text in enumerate(cells):
                left, top = 20 + 200 * column, 20 + 50 * row
                draw.rectangle((left, top, left + 200, top + 50), outline="black", width=2)
                draw.text((left + 14, top + 10), text, "black", font)

    reader.script = lambda request: reply_of(element("text", "invented"))
    page = pymupdf.open(pdf_with_picture(table))[0]
    page.insert_text((240, 298), note, fontsize=6)
    page.parent.save("noted.pdf")
    expected = ["\n".join(map("\t".join, rows)), *filter(None, [note])]
    assert (texts(real("noted.pdf"))[1:], reader.loads) == (expected, 0)


def test_a_figures_own_label_is_not_read_again(real):
    page = pymupdf.open(pdf_with_picture(diagram))[0]
    page.insert_htmlbox((52, 270, 140, 290), "Flow \u2264 10 \u2211 x \u2208 y")
    page.parent.save("labelled.pdf")
    labels = texts(real("labelled.pdf"))[-1]
    assert (labels.count("Flow"), labels.count("Inlet valve")) == (1, 1)


GARBLED = {"e": "\ue001", "t": "\ue002", "o": "\ue003"}


def test_a_garbled_list_keeps_its_numbers_as_markers(real):
    page = with_prose(new_page())
    for row, text in enumerate(
        ["The terms to be met:", "1. Return the boat to the owner", "2. Settle the fee"]
    ):
        write_mapped(page, (40, 200 + 13 * row), text, GARBLED)
    page.parent.save("a.pdf")
    items = [(block.get("marker"), block["content"]) for block in real("a.pdf")["blocks"][-2:]]
    assert items == [("1.", "Return the boat to the owner"), ("2.", "Settle the fee")]


@pytest.mark.parametrize(("word", "is_read"), [("\ue001", True), ("\u05e9\u05dc\u05d5\u05dd", False)])
def test_a_table_is_not_garbled_for_being_written_from_the_right(word, is_read):
    table = Region("table", box(0, 1, 0, 9), needs_model=TABLE, table_words=[Word(word, box(0, 0, 0, 4))])
    assert (table in unread_parts(scanned().sheet, [table], ())) == is_read


@pytest.mark.parametrize(
    ("name", "unicodes", "flags"),
    [
        ("Jo", {}, ("--ocr-mode", "force")),
        ("Jonathan Smith", {}, ("--ocr-mode", "force")),
        ("Jo", GARBLED, ()),
    ],
)
def test_a_redaction_is_marked_or_doubted_in_the_line_readers_text(real, name, unicodes, flags):
    page, start = with_prose(new_page(height=220)), "The payment went to "
    write_mapped(page, (40, 150), f"{start}{name} on the first of May.", unicodes)
    left, right = (40 + pymupdf.get_text_length(text, "tiro", 11) for text in (start, start + name))
    page.draw_rect((left, 139, right, 154), fill=(0, 0, 0))
    page.parent.save("a.pdf")
    result = real("a.pdf", *flags)
    text, reasons = " ".join(texts(result)), [doubt["reason"] for doubt in result["doubts"]]
    assert "Jo" not in text and result["blocks"][-1]["reader"] == "pp-ocr"
    assert (f"went to {REDACTED} on" in text) != any("blacked out" in reason for reason in reasons)


def test_a_strike_is_carried_over_to_the_line_readers_text(real):
    line = "The hirer shall never be liable."
    (page := new_page(220, 80)).insert_text((20, 40), line, fontsize=10)
    left, right = (20 + pymupdf.get_text_length(line[:end], fontsize=10) for end in (16, 21))
    page.draw_line((left, 37), (right, 37), width=0.3)
    page.parent.save("a.pdf")
    (block,) = real("a.pdf", "--ocr-mode", "force")["blocks"]
    assert [run["text"] for run in block.get("runs", ())] == ["The hirer shall ", "never", " be liable."]


def test_a_conversion_that_is_left_halfway_does_not_keep_python_from_exiting():
    Typeset((640, 200)).add(LEFT[3:], 60, 60).save("scan.png")
    with_prose(new_page()).parent.save("a.pdf")
    script = "import ocrcli; results = ocrcli.Converter().convert_many(['a.pdf', 'scan.png']); next(results)"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_a_page_that_was_drawn_before_the_line_readers_download_is_read_by_it(real, monkeypatch):
    monkeypatch.setattr(drawing, "local_line_model", lambda _: None)
    assert texts(real(Typeset((640, 200)).add(LEFT[3:], 60, 60).save())) == paragraphs(LEFT[3:])
