"""`ocr run` over the real pipeline, with a stand-in for the model."""

import errno
import hashlib
import json
import os
from pathlib import Path

import pymupdf
import pytest
from PIL import Image
from stand_ins import element, make_image, make_noise, make_pdf, reply_of, shade_of, tree

from ocrcli.readers.base import Reply

pytestmark = pytest.mark.usefixtures("drawing_here")


def load(path):
    return json.loads(Path(path).read_bytes())


def test_the_default_is_markdown_in_the_output_folder_and_nothing_on_stdout(ocr, reader):
    outcome = ocr("run", make_pdf("a.pdf", range(10, 80, 10)))
    assert (outcome.code, outcome.out, tree()) == (0, "", ["a.md"])
    assert Path("output/a.md").read_text() == "\n\n".join(f"shade {n}" for n in range(10, 80, 10)) + "\n"
    assert "a.pdf page 7 ok" in outcome.err
    assert "\x1b" not in outcome.err


def test_the_json_contract(ocr, reader):
    pdf = make_pdf("a.pdf")
    flags = ["--pages", "2", "--raw", "--layout", "none", "--no-cache", "--no-repair"]
    document = json.loads(ocr("run", pdf, "-f", "json", "-o", "-", *flags).out)
    text = element("text", "shade 20")
    assert document["stats"].pop("seconds") >= 0
    assert document == {
        "schema_version": 1,
        "source": {"name": "a.pdf", "sha256": hashlib.sha256(pdf.read_bytes()).hexdigest(), "page_count": 3},
        "model": "granite-docling",
        "pages": [
            {
                "number": 2,
                "width": 200.0,
                "height": 300.0,
                "rotation": 0,
                "status": "ok",
                "warnings": [],
                "doubts": [],
                "checked_against": ["ink"],
                "blocks": [
                    {
                        "type": "text",
                        "bbox": [20.0, 60.0, 180.0, 90.0],
                        "content": "shade 20",
                        "source": "model",
                        "confidence": 0.9048,
                    }
                ],
                "raw": [{"task": "page", "text": text, "token_ids": [ord(char) for char in text]}],
            }
        ],
        "stats": {
            "generated_tokens": len(text),
            "decode_steps": len(text),
            "drafted_tokens": 0,
            "accepted_tokens": 0,
        },
    }


def test_task_and_token_limit_reach_the_model(ocr, reader):
    reader.script = lambda request: reply_of(element("text", f"{request.instruction} {request.max_tokens}"))
    outcome = ocr("run", make_image("a.png"), "--task", "table", "--max-tokens", 9, "-o", "-", "-q")
    assert (outcome.out.strip(), outcome.err) == ("Convert table to OTSL. 9", "")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["-o", "out/b.json"], ["b.json"]),
        (["-o", "out/b.md", "-f", "md", "-f", "json"], ["b.json", "b.md"]),
        (["-o", "out/v1.2", "-f", "json", "-f", "md"], ["v1.2/a.b.json", "v1.2/a.b.md"]),
        (["-o", "out/b.md/"], ["b.md/a.b.md"]),
        (["-o", "out/t.xlsx/"], ["t.xlsx/a.b.md"]),
        (["-o", "out/out.v2"], ["out.v2/a.b.md"]),
        (["-o", "out/run-2026.10"], ["run-2026.10/a.b.md"]),
        (["-o", "out/texts.final"], ["texts.final/a.b.md"]),
    ],
)
def test_where_output_goes(ocr, reader, flags, expected):
    assert ocr("run", make_image("a.b.png"), *flags).code == 0
    assert tree("out") == expected


def test_a_folder_that_is_there_is_one_whatever_its_suffix(ocr, reader):
    Path("t.xlsx").mkdir()
    assert (ocr("run", make_image("a.png"), "-o", "t.xlsx").code, tree("t.xlsx")) == (0, ["a.md"])


def test_inputs_with_one_name_do_not_overwrite_each_other(ocr, reader):
    files = [
        make_image("x/a.png", 1),
        make_image("y/A.png", 2),
        make_pdf("a.pdf", [3]),
        make_image("a.pdf.png", 4),
    ]
    assert ocr("run", *files).code == 0
    assert {name: Path("output", name).read_text().strip() for name in tree()} == {
        "a.png.md": "shade 1",
        "A.png-2.md": "shade 2",
        "a.pdf-2.md": "shade 3",
        "a.pdf.md": "shade 4",
    }


def test_figures_are_cut_out_and_linked(ocr, reader):
    reader.script = lambda request: reply_of(element("picture", "", (250, 0, 500, 100)))
    make_noise("my scan.png", (200, 300))
    assert ocr("run", "my scan.png", "-f", "md", "-f", "json").code == 0
    link = load("output/my scan.json")["pages"][0]["blocks"][0]["image"]
    assert (
        Path("output/my scan.md").read_text().endswith("![Figure](my%20scan_figures/page-1-figure-1.png)\n")
    )
    assert (
        Image.open(Path("output", link)).tobytes()
        == Image.open("my scan.png").crop((100, 0, 200, 60)).tobytes()
    )


def test_the_text_survives_when_the_file_goes_before_its_figures_are_cut(ocr, reader):
    reader.script = lambda _: (
        Path("a.png").unlink() or reply_of(element("picture", "") + element("text", "kept"))
    )
    outcome = ocr("run", make_image("a.png"))
    assert "1 page suspect" in outcome.err
    assert "figures could not be saved" in Path("output/a.md").read_text()
    assert Path("output/a.md").read_text().endswith("kept\n")


def test_only_headers_and_footers_in_the_margins_are_left_out(ocr, reader):
    head, foot = (
        element("page_header", "head", (50, 10, 450, 20)),
        element("page_footer", "7", (240, 480, 260, 490)),
    )
    replies = {10: head + element("page_footer", "mid-page", (50, 240, 450, 260)) + foot, 20: head}
    reader.script = lambda request: reply_of(replies[shade_of(request)])
    ocr("run", make_pdf("a.pdf", [10, 20]), "-f", "md", "-f", "json")
    assert Path("output/a.md").read_text() == "mid-page\n\nhead\n"
    assert [block["type"] for block in load("output/a.json")["pages"][0]["blocks"]] == [
        "header",
        "text",
        "footer",
    ]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (reply_of("<text><loc_1><loc_1><loc_9><loc_9>half a sen", stopped=False), "token limit"),
        (reply_of("<doctag></doctag>"), "found nothing"),
        (reply_of(element("formula", "")), "wrote nothing for it"),
    ],
)
@pytest.mark.usefixtures("without_repair")
def test_a_doubtful_page_is_suspect_and_fails_only_under_strict(ocr, reader, reply, reason):
    reader.script = lambda _: reply
    outcome = ocr("run", make_image("a.png"), "-f", "md", "-f", "json", "-q")
    assert outcome.code == 0
    assert load("output/a.json")["pages"][0]["status"] == "suspect"
    assert reason in outcome.err
    assert reason in Path("output/a.md").read_text().partition("-->")[0]
    assert ocr("run", "a.png", "--strict").code == 1


def test_a_failed_page_is_marked_and_the_others_go_on(ocr, reader):
    usual = reader.script
    reader.script = lambda request: Reply(error="it broke") if shade_of(request) == 20 else usual(request)
    outcome = ocr("run", make_pdf("a.pdf"))
    assert (outcome.code, outcome.errors) == (1, ["error: a.pdf page 2 failed: there is no reply: it broke"])
    assert (
        Path("output/a.md").read_text()
        == "shade 10\n\n<!-- page 2 failed: there is no reply: it broke -->\n\nshade 30\n"
    )


@pytest.mark.usefixtures("without_repair")
def test_a_frame_that_cannot_be_decoded_fails_alone(ocr, reader):
    frames = [Image.new("L", (300, 300), shade) for shade in (10, 20)]
    frames[0].save("a.tif", save_all=True, append_images=frames[1:])
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:-50000])
    assert ocr("run", "a.tif", "-f", "json").code == 1
    assert [page["status"] for page in load("output/a.json")["pages"]] == ["ok", "failed"]


@pytest.fixture
def bad_files():
    Path("empty.pdf").touch()
    Path("page.pdf").write_text("<html><body>Not found</body></html>")
    Path("cut.pdf").write_bytes(make_pdf("good.pdf").read_bytes()[:700])
    Path("cut.png").write_bytes(make_noise("good.png", (50, 50)).read_bytes()[:900])
    make_pdf("locked.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="open", owner_pw="own")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.pdf", "missing.pdf: No such file"),
        ("empty.pdf", "is empty"),
        pytest.param("x" * 300, "too long", id="long name"),
        ("page.pdf", "not a PDF, PNG"),
        ("cut.pdf", "truncated"),
        ("cut.png", "truncated"),
        (".", "Use `ocr batch`"),
        ("locked.pdf", "encrypted. Give its password with --password"),
        ("locked.pdf --password wrong", "password does not open"),
        ("good.pdf --pages 2,4", "no page 4. Choose pages from 1-3"),
        ("good.pdf --pages 0", "count from 1"),
        ("good.pdf --pages 3-1", "as in 1-3"),
        ("good.pdf --pages one", "like 1-3,7,10-"),
        ("good.pdf -m granite", "Unknown model 'granite'. Choose from: deepseek-ocr,"),
        ("good.pdf --task seal", "no task 'seal'"),
        ("good.pdf --resolution huge", "no resolution 'huge'"),
        ("good.pdf --device gpu", "auto, cpu, cuda:N or mps"),
        ("good.pdf --max-tokens 0", "greater than 0"),
        ("good.pdf -f odt", "'pdf', 'chunks'"),
        ("good.pdf -o a.odt", "Cannot write .odt"),
        ("good.pdf -o t.ods", "or a folder, as in t.ods/"),
        ("good.pdf -o t.HOCR", "Cannot write .HOCR"),
        ("good.pdf -o t.parquet", "Cannot write .parquet"),
        ("good.pdf -o t.tar.gz", "Cannot write .gz"),
        ("good.pdf good.png -o t.xlsx", "Give a folder, as in t.xlsx/"),
        ("good.pdf -o a.md -f json", "disagree"),
        ("good.pdf -o - -f md -f json", "stdout takes one format"),
        ("good.pdf good.png -o a.md", "Give a folder"),
        ("good.pdf -o good.png/out", "is not a folder"),
    ],
)
def test_bad_input_is_one_line_and_loads_no_model(ocr, reader, bad_files, arguments, message):
    outcome = ocr("run", *arguments.split())
    assert (outcome.code, outcome.out, reader.loads) == (2, "", 0)
    (line,) = outcome.err.splitlines()
    assert message in line
    assert not Path("output").exists()


def test_the_password_opens_the_pdf(ocr, reader, bad_files):
    assert ocr("run", "locked.pdf", "--password", "open", "--pages", "3", "-o", "-").out.strip() == "shade 30"


def test_a_bad_file_among_several_costs_only_itself(ocr, reader, bad_files):
    outcome = ocr("run", "cut.pdf", "good.pdf", "missing.png", "good.png")
    assert (outcome.code, len(outcome.errors), tree()) == (1, 2, ["good.pdf.md", "good.png.md"])
    assert ocr("run", "cut.pdf", "empty.pdf").code == 2


def test_a_full_disk_leaves_the_earlier_result_whole(ocr, reader, monkeypatch):
    ocr("run", make_image("a.png", 1))
    writes = iter([None])

    def fill_up(_):
        if next(writes, "full"):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    outcome = ocr("run", make_image("a.png", 2), "-f", "md", "-f", "json")
    assert (outcome.code, tree()) == (1, ["a.md"])
    assert "No space left" in outcome.errors[0]
    assert Path("output/a.md").read_text() == "shade 1\n"


def test_models_list_says_which_models_have_run_on_real_weights(ocr):
    rows = {line.split()[0]: line for line in ocr("models", "list").out.partition("\n\n")[0].splitlines()[1:]}
    assert rows.keys() >= {"granite-docling", "paddleocr-vl", "glm-ocr", "deepseek-ocr", "deepseek-ocr-2"}
    assert "a conversion" in rows.pop("pp-ocr")
    for name, row in rows.items():
        assert ("real weights" if name == "granite-docling" else "random weights") in row


@pytest.mark.parametrize(("device", "model"), [("cpu", "granite-docling"), ("cuda:1", "paddleocr-vl")])
def test_the_default_model_follows_the_device(ocr, reader, monkeypatch, device, model):
    monkeypatch.setattr("ocrcli.batch.workers.executors.may_be_gpu", lambda _: False)  # so `reader` reads
    outcome = ocr("run", make_image("a.png"), "--device", device, "--layout", "none", "-f", "json", "-o", "-")
    assert json.loads(outcome.out)["model"] == model
