import subprocess
import sys
import time
from pathlib import Path

import pytest
from stand_ins import EXAMPLES, REPOSITORY, make_image, make_pdf

import ocrcli
from ocrcli.batch.workers import executors
from ocrcli.core.options import resolve_options
from ocrcli.pipeline import drawing, runner


def test_convert_returns_a_document_and_writes_nothing(reader, tmp_path):
    document = ocrcli.convert(make_pdf("a.pdf"), pages=2)
    assert document.to_markdown() == "shade 20\n"
    assert ocrcli.Document.model_validate_json(document.to_json()) == document
    assert [path.name for path in tmp_path.iterdir()] == ["a.pdf"]


def test_a_converter_keeps_its_model_and_takes_options_for_one_call(reader):
    converter = ocrcli.Converter(pages="1")
    assert (
        converter.convert(make_pdf("a.pdf"), pages="3", output=Path("a.json")).to_markdown() == "shade 30\n"
    )
    assert converter.convert("a.pdf").to_markdown() == "shade 10\n"
    assert (reader.loads, Path("a.json").exists()) == (1, True)
    with pytest.raises(ocrcli.UsageError, match="Make another Converter"):
        converter.convert("a.pdf", device="cpu")
    with pytest.raises(ocrcli.InputError, match="No such file"):
        converter.convert("missing.pdf")


def test_a_conversion_given_up_halfway_leaves_the_converter_usable(reader):
    converter = ocrcli.Converter()
    results = converter.convert_many([make_image(f"{shade}.png", shade) for shade in range(8)])
    next(results)
    assert converter.convert("7.png").to_markdown() == "shade 7\n"
    results.close()
    assert converter.convert("5.png").to_markdown() == "shade 5\n"


def test_pages_are_drawn_ahead_of_the_model_but_not_far(reader, monkeypatch):
    drawn, leads = [], []
    draw, usual = drawing.DrawingPool.draw, reader.script
    monkeypatch.setattr(
        drawing.DrawingPool, "draw", lambda pool, task: drawn.append(task) or draw(pool, task)
    )

    def slow(request):
        time.sleep(0.1)
        leads.append(len(drawn) - len(leads))
        return usual(request)

    reader.script = slow
    ocrcli.convert(make_pdf("a.pdf", range(25), size=(30, 300)))
    assert reader.most_in_flight == reader.capacity
    assert reader.capacity < max(leads) <= reader.capacity + 6


def test_for_a_gpu_several_processes_draw_and_the_pages_keep_their_order(reader, monkeypatch):
    monkeypatch.setattr(runner, "is_cuda", lambda device: True)
    monkeypatch.setattr(executors, "usable_cores", lambda: 4)
    draw, drawers = drawing.DrawingPool._draw, set()
    monkeypatch.setattr(
        drawing.DrawingPool, "_draw", lambda pool, box, task: drawers.add(box) or draw(pool, box, task)
    )
    shades = {"a.pdf": range(10, 15), "b.pdf": range(20, 21), "c.pdf": range(30, 34)}
    results = ocrcli.Converter().convert_many(
        [make_pdf(name, own, (30, 300)) for name, own in shades.items()]
    )
    found = [[page.blocks[0].content for page in result.document.pages] for result in results]
    assert found == [[f"shade {shade}" for shade in own] for own in shades.values()]
    assert len(drawers) == 3


def test_the_committed_example_result_opens_whole():
    stored = (EXAMPLES / "output/scan.json").read_text(encoding="utf-8")
    document = ocrcli.Document.model_validate_json(stored)
    assert document.to_json() == stored
    assert document.to_markdown() == (EXAMPLES / "output/scan.md").read_text(encoding="utf-8")


def test_a_flag_beats_a_variable_which_beats_the_config(monkeypatch):
    Path("ocr.toml").write_text('\ufefftask = "code"\r\nmax-tokens = 5\npages = 2\nformat = "json"', "utf-8")
    monkeypatch.setenv("OCR_TASK", "table")
    monkeypatch.setenv("OCR_MAX_TOKENS", "7")
    options = resolve_options(config="ocr.toml", task="formula", pages=None)
    assert (options.task, options.max_tokens, options.pages, options.format) == ("formula", 7, "2", ("json",))


def test_variables_reach_the_command_line(ocr, reader, monkeypatch):
    monkeypatch.setenv("OCR_FORMAT", "json, md")
    monkeypatch.setenv("OCR_OUTPUT", "elsewhere")
    monkeypatch.setenv("OCR_QUIET", "1")
    assert ocr("run", make_image("a.png")).err == ""
    assert sorted(path.name for path in Path("elsewhere").glob("a.*")) == ["a.json", "a.md"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("max_token = 5", "Unknown option 'max_token' in ocr.toml. Did you mean max_tokens"),
        ('dtype = "int4"', "Bad --dtype 'int4' in ocr.toml"),
        ("task = table", "Cannot read --config ocr.toml: .*line 1"),
    ],
)
def test_a_bad_config_names_the_cause(config, message):
    Path("ocr.toml").write_text(config)
    with pytest.raises(ocrcli.UsageError, match=message):
        ocrcli.Converter(config="ocr.toml")


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("OCR_MAX_TOKENS", "many")
    with pytest.raises(ocrcli.UsageError, match="Bad OCR_MAX_TOKENS 'many'"):
        ocrcli.Converter()


def test_a_range_of_pages_may_end_far_past_the_last(reader):
    document = ocrcli.convert(make_pdf("a.pdf"), pages=range(2, sys.maxsize))
    assert [page.number for page in document.pages] == [2, 3]
    with pytest.raises(ocrcli.UsageError, match="1 or more"):
        document.chunks(size=0)


def test_a_used_converter_works_in_a_forked_child_and_afterwards():
    script = """
import os, signal, sys, ocrcli
converter = ocrcli.Converter(ocr_mode="never")
expected = converter.convert(sys.argv[1]).pages
if not (child := os.fork()):
    signal.alarm(60)
    sys.exit(converter.convert(sys.argv[1]).pages != expected)
assert (os.waitpid(child, 0)[1], converter.convert(sys.argv[1]).pages) == (0, expected)
"""
    subprocess.run([sys.executable, "-c", script, REPOSITORY / "tests/documents/invoice.pdf"], check=True)
