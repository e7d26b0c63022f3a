"""`--ocr-mode`: what comes from a PDF's text layer, and what from the model."""

import io
import subprocess
import sys

import pymupdf
import pytest
from layer_pages import PROSE, SENTENCE, new_page, with_prose, write_mapped, write_runs
from stand_ins import element, reply_of
from typeset import LEFT, Typeset, read_page, texts

pytestmark = pytest.mark.usefixtures("drawing_here")


def saved(page):
    page.parent.save("a.pdf")
    return "a.pdf"


def says(reader, text, tag="text"):
    reader.script = lambda _: reply_of(element(tag, text, (40, 50, 400, 60)))


def sources(page):
    return [block["source"] for block in page["blocks"]]


def scan_on(page, typeset, box):
    typeset.image.save(stream := io.BytesIO(), "PNG")
    page.insert_image(box, stream=stream.getvalue())
    return page


def test_born_digital_prose_needs_neither_a_model_nor_torch():
    code = "import sys, ocrcli; text = ocrcli.convert('a.pdf', device='auto').to_markdown()"
    code += "; print(text, 'torch' in sys.modules)"
    saved(with_prose(new_page()))
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [*PROSE.split(), "False"]


def test_force_gives_the_page_to_the_model_and_holds_it_to_the_layer(ocr, reader):
    page = new_page()
    page.insert_text((40, 100), "The pilot logged a depth of 14.25 metres at the outer buoy.", fontsize=10)
    said = "The pilot logged a depth of 14.26 metres at the outer buoy."
    reader.script = lambda _: reply_of(element("text", said, (48, 113, 385, 129)))
    result = read_page(ocr, saved(page), "--ocr-mode", "force", "--no-repair")
    assert texts(result) == [said]
    assert "a number differs: the text layer has 14.25" in result["warnings"][0]


def test_only_the_formula_goes_to_the_model(ocr, reader):
    page = with_prose(with_prose(new_page()), top=220)
    write_runs(page, 170, 170, [("E = mc", 12, 0, "tiit"), ("2", 8, 5, "tiro")])
    says(reader, "E = m c ^ { 2 }", "formula")
    result = read_page(ocr, saved(page), "--raw")
    assert (result["status"], sources(result)) == ("ok", ["text-layer", "model", "text-layer"])
    assert [reply["task"] for reply in result["raw"]] == ["formula"]

    result = read_page(ocr, "a.pdf", "--ocr-mode", "never")
    assert (result["status"], set(sources(result))) == ("suspect", {"text-layer"})
    assert "needs a model, because it is a formula" in result["warnings"][0]


@pytest.mark.parametrize(("reading", "word"), [("Gullfiskar", "Gullfiskar"), ("", "\ufffd")])
def test_a_broken_word_alone_is_taken_from_the_model(ocr, reader, reading, word):
    page, line = with_prose(new_page()), "The tender {} towed both of the buoys back to their marks."
    write_mapped(page, (40, 200), line.format("Gull#skar"), {"#": "\ue000"})
    says(reader, line.format(reading).replace("buoys", "boys"))
    result = read_page(ocr, saved(page))
    assert texts(result) == [PROSE, line.format(word)]
    assert result["status"] == ("ok" if reading else "suspect")


@pytest.mark.parametrize("layer", ["an old OCR layer", "a stamp"])
def test_a_scan_is_read_by_the_model_whatever_lies_over_it(ocr, reader, layer):
    typeset = Typeset().add(LEFT)
    page = scan_on(new_page(504, 360), typeset, (0, 0, 504, 360))
    if layer == "a stamp":
        page.insert_text((36, 300), "Received 3 May", fontsize=10)
    else:
        for line in typeset.lines:
            page.insert_text((36, line.box[3] * 0.36), line.text.replace("h", "b"), fontsize=9, render_mode=3)
    reader.script = lambda _: reply_of(element("text", " ".join(LEFT), (35, 100, 195, 210)))
    result = read_page(ocr, saved(page), "--no-repair")
    stamp = ["Received 3 May"] * (layer == "a stamp")
    assert (texts(result), sources(result)[0]) == ([" ".join(LEFT), *stamp], "model")
    assert read_page(ocr, "a.pdf", "--ocr-mode", "never")["status"] == "suspect"


def test_a_picture_that_holds_text_is_read_in_its_place(ocr, reader):
    typeset = Typeset((560, 280)).add(LEFT, 40, 25)
    page = scan_on(with_prose(with_prose(new_page(400, 500)), top=350), typeset, (40, 170, 241.6, 270.8))
    says(reader, " ".join(LEFT))
    result = read_page(ocr, saved(page))
    assert (result["status"], texts(result)) == ("ok", [PROSE, " ".join(LEFT), PROSE])


def test_a_logo_in_the_margin_loads_no_model(ocr, reader):
    logo = Typeset((300, 50)).add(["Harbour Trust"], 10, 8)
    result = read_page(ocr, saved(scan_on(with_prose(new_page(), top=100), logo, (40, 8, 148, 26))))
    assert (result["status"], texts(result), reader.loads) == ("ok", [PROSE], 0)


@pytest.mark.parametrize(("baseline", "is_read"), [(24, False), (52, True)])
def test_lettering_drawn_as_curves_passes_for_a_logo_only_at_the_very_edge(ocr, reader, baseline, is_read):
    lettering = new_page()
    lettering.insert_text((40, baseline), "Harbour Trust", fontsize=12)
    curves = pymupdf.open(stream=lettering.get_svg_image().encode(), filetype="svg").convert_to_pdf()
    page = with_prose(new_page(), top=100)
    page.show_pdf_page(page.rect, pymupdf.open(stream=curves))
    says(reader, "Harbour Trust")
    result = read_page(ocr, saved(page))
    assert (result["status"], texts(result)) == ("ok", ["Harbour Trust"] * is_read + [PROSE])
    assert reader.loads == is_read


def test_a_script_that_the_model_lacks_comes_from_a_sound_layer(ocr, reader):
    page = new_page()
    page.insert_text((40, 100), "港口在低潮时测量了水深并记录在日志中", fontname="china-s", fontsize=12)
    result = read_page(ocr, saved(page))
    assert (result["status"], texts(result)) == ("ok", ["港口在低潮时测量了水深并记录在日志中"])
    says(reader, SENTENCE)
    assert (
        "Han script, which granite-docling lacks"
        in read_page(ocr, "a.pdf", "--ocr-mode", "force")["warnings"][0]
    )


def test_never_cannot_go_with_a_flag_for_the_model(ocr, reader):
    outcome = ocr("run", saved(new_page()), "--ocr-mode", "never", "--task", "table")
    assert (outcome.code, "runs no model" in outcome.err) == (2, True)
