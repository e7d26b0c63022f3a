"""The region path through the command line: layout, crops, replies, and the page put together."""

import json
import re
from pathlib import Path

import pymupdf
import pytest
from detectors import script_layout
from PIL import Image
from random_models.layout import write_layout_model
from stand_ins import element, make_image, make_noise, reply_of, shade_of

from ocrcli.layout.regions import Region
from ocrcli.pipeline.checks.amount import InkScale
from ocrcli.readers.base import Reply
from ocrcli.readers.model_input import ReplyParser

pytestmark = pytest.mark.usefixtures("drawing_here")


def page_of(name="a"):
    return json.loads(Path(f"output/{name}.json").read_bytes())["pages"][0]


@pytest.fixture
def lay_out(monkeypatch, reader):
    """Paints a page with a band for each (label, reply), and scripts the layout model and the reader."""

    def paint(*bands, files=("a.png",)):
        image, regions = Image.new("RGB", (200, 400), "white"), []
        image.paste("grey", (152, 210, 180, 290))  # so that the page does not count as blank
        for place, (label, _) in enumerate(bands):
            box = (0, 10 + 30 * place, 150, 30 + 30 * place)
            if label == "formula_number":
                box = (170, box[1] - 30, 200, box[3] - 30)
            image.paste((place,) * 3, box)
            regions.append(Region(label, box))
        for file in files:
            image.save(file)
        script_layout(monkeypatch, regions, image.size)
        reader.asked = []

        def script(request):
            reader.asked.append((shade_of(request), request.instruction))
            reply = bands[shade_of(request)][1]
            return reply_of(reply) if isinstance(reply, str) else reply

        reader.script = script

    return paint


def test_a_page_is_put_together_from_its_regions(ocr, reader, lay_out, monkeypatch):
    monkeypatch.setattr(InkScale, "excess", lambda *_: 0)  # the bands are plain, with no ink to bear text out
    lay_out(
        ("header", "Journal"),
        ("header_image", None),
        ("doc_title", "On\nHarbours"),
        ("paragraph_title", "2.1 Berths"),
        ("text", "3.14 costs $5 if \\(x\\) holds."),
        ("display_formula", "\\[a=b\\]"),
        ("formula_number", "(2)"),
        ("table", "<fcel>a<fcel>b<nl>"),
        ("chart", None),
        ("seal", "PAID"),
        ("footnote", "1. See above."),
        ("formula_number", "(9)"),
        ("number", "7"),
    )
    assert ocr("run", "a.png", "-m", "paddleocr-vl", "-f", "md", "-f", "json", "--raw").code == 0
    assert Path("output/a.md").read_text().split("\n\n") == [
        "Journal",
        "![Figure](a_figures/page-1-figure-1.png)",
        "# On Harbours",
        "### 2.1 Berths",
        "3.14 costs \\$5 if $x$ holds.",
        "$$a=b \\tag{2}$$",
        "| a | b |\n| --- | --- |",
        "![Figure](a_figures/page-1-figure-2.png)",
        "![Figure](a_figures/page-1-figure-3.png)",
        "PAID",
        "1\\. See above.",
        "(9)\n",
    ]
    page = page_of()
    assert page["status"] == "ok"
    assert [page["blocks"][end]["content"] for end in (0, -1)] == ["Journal", "7"]
    assert page["raw"][1] | {"token_ids": 0} == {
        "task": "text",
        "text": "On\nHarbours",
        "token_ids": 0,
        "bbox": [0, 70, 150, 90],
    }
    assert {place: prompt for place, prompt in reader.asked if prompt != "OCR:"} == {
        5: "Formula Recognition:",
        7: "Table Recognition:",
        9: "Seal Recognition:",
    }


PROGRAM = "# sum\nfor x in xs:\n    - x\n\n    s = re.sub(r'\\(a\\)', '$1',  s)"


@pytest.mark.parametrize(
    ("model", "reply", "expected"),
    [
        ("paddleocr-vl", f"\n{PROGRAM}\n", f"```\n{PROGRAM}\n```"),
        ("paddleocr-vl-1.0", "  end\nend", "```\n  end\nend\n```"),
        (
            "paddleocr-vl",
            "1. while \\( n \\) do\n    \\( x \\leftarrow x_{n} \\)",
            "```\n1. while $n$ do\n    $x \\leftarrow x_{n}$\n```",
        ),
        ("glm-ocr", PROGRAM, f"```\n{PROGRAM}\n```"),
        ("glm-ocr", "if $n$ then\n  $x \\gets 1$", "```\nif $n$ then\n  $x \\gets 1$\n```"),
        ("glm-ocr", f"Listing 1\n```python\n{PROGRAM}\n```", f"Listing 1\n\n```python\n{PROGRAM}\n```"),
    ],
)
def test_an_algorithm_keeps_its_lines_and_indents(ocr, lay_out, model, reply, expected):
    lay_out(("algorithm", reply))
    assert ocr("run", "a.png", "-m", model, "-o", "-").out.rstrip().endswith(expected)


def test_granite_reads_an_algorithm_on_a_sheet_as_it_does_text(ocr, reader, lay_out):
    lay_out(("algorithm", None))
    prompts = []
    reader.script = lambda request: prompts.append(request.instruction) or reply_of("")
    ocr("run", "a.png", "-m", "granite-docling", "--layout", "pp-doclayout")
    assert prompts == ["Convert this page to docling."]


def test_regions_of_several_pages_are_in_flight_together(ocr, reader, lay_out):
    lay_out(("text", "one"), ("text", "two"), files=[f"{n}.png" for n in range(6)])
    reader.capacity, step = 5, reader.step
    # As a real model does, it takes its time: long enough for the next pages to be drawn.
    waits = iter(range(10**7))
    reader.step = lambda: step() if reader.most_in_flight == 5 or next(waits, None) is None else None
    assert (
        ocr("run", *(f"{n}.png" for n in range(6)), "-m", "glm-ocr", "-o", "-").out.split()
        == ["one", "two"] * 6
    )
    assert reader.most_in_flight == 5


@pytest.mark.parametrize(
    ("reply", "status", "warning"),
    [
        (Reply(error="it broke"), "failed", "no reply: it broke, at [0, 40, 150, 60]"),
        (
            reply_of("... ... ...", stopped=False),
            "suspect",
            "may have been repeating itself, at [0, 40, 150, 60]",
        ),
        ("", "suspect", "text block but wrote nothing for it, at [0, 40, 150, 60]"),
    ],
)
def test_one_bad_region_is_reported_and_costs_only_itself(ocr, lay_out, reply, status, warning):
    lay_out(("text", "before"), ("text", reply), ("text", "after"))
    outcome = ocr("run", "a.png", "-m", "glm-ocr", "-o", "-")
    assert outcome.code == (status == "failed")
    assert f"page 1 {status}" in outcome.out
    assert warning in outcome.err
    assert re.search("before.*after", outcome.out, re.DOTALL)


def test_a_page_of_pictures_needs_no_reply_and_one_that_is_all_picture_is_suspect(ocr, lay_out, monkeypatch):
    lay_out(("image", None))
    ocr("run", "a.png", "-m", "glm-ocr", "-f", "json")
    assert (page_of()["status"], [block["type"] for block in page_of()["blocks"]]) == ("ok", ["figure"])
    script_layout(monkeypatch, [Region("image", (0, 0, 200, 390))], (200, 400))
    assert "taken for a picture" in ocr("run", "a.png", "-m", "glm-ocr").err


@pytest.mark.parametrize(("model", "status"), [("granite-docling", "ok"), ("glm-ocr", "suspect")])
def test_a_page_with_no_layout_is_read_whole(ocr, reader, model, status):
    ocr("run", make_image("a.png", 9), "-m", model, "--layout", "builtin", "-f", "json")
    assert page_of()["status"] == status
    assert "shade 9" in page_of()["blocks"][0]["content"]


def test_what_a_page_model_writes_for_the_padding_under_a_crop_is_dropped(ocr, reader, lay_out):
    lay_out(("paragraph_title", None))
    real, invented = (
        element("text", "Abstract", (15, 30, 90, 50)),
        element("text", "We show", (15, 60, 400, 90)),
    )

    def script(request):
        assert (request.has_ended(real), request.has_ended(real + invented[:-12])) == (False, True)
        return reply_of(real + invented + "<")

    reader.script = script
    assert ocr("run", "a.png", "--layout", "pp-doclayout", "-o", "-").out.strip() == "## Abstract"


def test_both_engines_end_a_reply_where_its_request_says(ocr, tiny_granite, monkeypatch):
    monkeypatch.setattr(ReplyParser, "is_in_padding", lambda _, text: len(text) > 20)
    pages = []
    for engine in ("native", "transformers"):
        ocr(
            "run",
            make_noise("a.png", (90, 60)),
            "-m",
            tiny_granite,
            "--engine",
            engine,
            "--raw",
            "-f",
            "json",
        )
        pages.append(page_of())
    assert pages[0]["raw"] == pages[1]["raw"]
    assert len(pages[0]["raw"][0]["token_ids"]) in (16, 32)
    assert not any("token limit" in warning for page in pages for warning in page["warnings"])


def test_a_task_takes_the_image_whole(ocr, reader):
    reader.script = lambda request: reply_of(f"<fcel>{request.instruction}<nl>")
    assert (
        "| Table Recognition: |"
        in ocr("run", make_image("a.png"), "-m", "paddleocr-vl", "--task", "table", "-o", "-").out
    )
    refused = ocr("run", "a.png", "-m", "paddleocr-vl", "--task", "table", "--layout", "builtin")
    assert (refused.code, "Leave out --layout builtin" in refused.err) == (2, True)


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_the_builtin_layout_reads_a_pdf_column_by_column(ocr, reader, turn):
    """With `turn`, the page is stored turned and /Rotate stands it up. It has a CropBox too."""
    words = "The harbour was sounded at low water and the depths were entered in the log. " * 5
    with pymupdf.open() as upright, pymupdf.open() as pdf:
        page = upright.new_page(width=600, height=500)
        for left, top in [(320, 250), (50, 250), (320, 80), (50, 80)]:
            page.insert_textbox((left, top, left + 230, top + 150), words, fontsize=10)
        page.insert_image((50, 400, 150, 480), filename=make_noise("photo.png", (50, 40)))
        stored = pdf.new_page(width=800, height=800)
        visible = pymupdf.Rect(30, 70, 530, 670) if turn % 180 else pymupdf.Rect(30, 70, 630, 570)
        stored.show_pdf_page(visible, upright, rotate=turn)
        stored.set_cropbox(visible)
        stored.set_rotation(turn)
        pdf.save("a.pdf")
    reader.script = lambda _: reply_of(element("page_header", "words", (10, 10, 300, 90)))
    ocr("run", "a.pdf", "--layout", "builtin", "-f", "json")
    assert page_of()["status"] == "ok"
    assert [(block["type"], *(round(n, -1) for n in block["bbox"][:2])) for block in page_of()["blocks"]] == [
        ("text", 50, 80),
        ("text", 50, 250),
        ("figure", 50, 400),
        ("text", 320, 80),
        ("text", 320, 250),
    ]


@pytest.mark.parametrize("name", ["paddleocr-vl", "glm-ocr"])
def test_the_whole_stage_on_random_weights_equals_transformers(ocr, tiny, tmp_path, name):
    layout = write_layout_model(tmp_path / "layout", full_size=False, queries=6)
    files = [make_noise("a.png", (500, 700)), make_noise("b.png", (640, 300), seed=1)]

    def read(*flags):
        common = ["-m", tiny(name), "--layout-model", layout, "--max-tokens", 6, "--raw", "-f", "json"]
        assert ocr("run", *files, *common, *flags).code == 0
        return [page_of(file.stem)["raw"] for file in files]

    ours = read()
    assert ours == read("--engine", "transformers")
    assert all(len({tuple(reply["bbox"]) for reply in replies}) > 1 for replies in ours)


def test_a_wrong_layout_model_is_one_line(ocr, reader, tiny):
    outcome = ocr("run", make_image("a.png"), "-m", "glm-ocr", "--layout-model", tiny("glm-ocr"), "-q")
    assert (outcome.code, len(outcome.err.splitlines()), reader.loads) == (3, 1, 0)
