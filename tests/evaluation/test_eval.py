import json
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import make_image, make_pdf

from ocrcli.converter import Document
from ocrcli.evaluation import find_truth, read_checks, score_document

pytestmark = pytest.mark.usefixtures("drawing_here")


@pytest.fixture
def evaluate(ocr, reader):
    return lambda *arguments: ocr("eval", "set", "--no-repair", "--ocr-mode", "force", *arguments)


def check(id, pdf="b.pdf", page=1, type="present", **fields):
    return json.dumps({"id": id, "pdf": pdf, "page": page, "type": type} | fields)


def write(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines) + "\n")


@pytest.fixture
def mixed():
    make_image("set/deep/a.png", 100)
    write("set/deep/a.txt", "shade", "109")
    make_image("set/lonely.png")
    Path("set/bench/pdfs").mkdir(parents=True)
    make_pdf("set/bench/pdfs/b.pdf")
    make_pdf("set/bench/c.pdf")
    write(
        "set/bench/checks.jsonl",
        check("here", page=3, text="shade 30"),
        check("elsewhere", text="shade 30"),
        "",
        check("gone", "c.pdf", 2, "absent", text="shade 10"),
        check("sum", "c.pdf", 2, "math", math="a+b"),
    )


def test_the_report(evaluate, reader, mixed):
    outcome = evaluate()
    assert (outcome.code, reader.loads) == (0, 1)
    rows = {line.split()[0]: line.split()[1:] for line in outcome.out.splitlines() if line.startswith("set/")}
    assert rows["set/deep/a.png"][:2] == ["11.11%", "50.00%"]
    assert rows["set/bench/pdfs/b.pdf"][:3] == ["1", "of", "2"]
    for expected in (
        'elsewhere (present, page 1): "shade 30" is not on the page',
        "Skipped 1 document with no ground truth:\n  set/lonely.png",
        "Checks passed: 2 of 4",
        "absent: 1 of 1",
        "not rendered",
    ):
        assert expected in outcome.out
    assert "b.pdf page 3" in outcome.err
    assert [path.name for path in Path().iterdir()] == ["set"]


def test_json_and_kept_readings_score_the_same_from_python(evaluate, mixed):
    report = json.loads(evaluate("--json", "-o", "set/kept").out)
    assert report["totals"]["checks"] == {"passed": 2, "total": 4}
    assert report["totals"]["text"]["words"] == {"edits": 1, "length": 2, "rate": 0.5}
    assert report["skipped"] == ["set/lonely.png"]
    assert "shade 100" in Path("set/kept/deep/a.md").read_text()

    pages = []
    for case, printed in zip(find_truth(Path("set")).cases, report["files"], strict=True):
        saved = Path("set/kept", case.path.relative_to("set")).with_suffix(".json")
        document = Document.model_validate_json(saved.read_bytes())
        assert score_document(document, case).model_dump() == printed
        pages.append([page.number for page in document.pages])
    assert pages == [[2], [1, 3], [1]]


def test_settings_meant_for_run_do_not_reach_it(evaluate, mixed, monkeypatch):
    monkeypatch.setenv("OCR_OUTPUT", "-")
    monkeypatch.setenv("OCR_PAGES", "2")
    assert json.loads(evaluate("--json").out)["totals"]["pages"] == 4


@pytest.mark.parametrize("output", ["set", "set/../set/", "-", "a.md"])
def test_readings_never_replace_the_truth(evaluate, reader, output):
    make_image("set/a.png")
    write("set/a.md", "mine")
    assert (evaluate("-o", output).code, reader.loads) == (2, 0)
    assert Path("set/a.md").read_text() == "mine\n"


@pytest.mark.parametrize("name", ["a.md", "a.TXT", "A.txt", "a.gold.txt", "a.png.md"])
def test_transcripts_as_people_name_and_save_them(evaluate, name):
    make_image("set/a.png", 100)
    Path("set", name).write_bytes(b"\xef\xbb\xbf---\r\nby: me\r\n---\r\nsha-\r\nde 100\r\n")
    assert "Character errors: 0.00% (0 in 9)" in evaluate().out


def test_which_transcript_serves():
    for name in ("a.png", "a.jpg"):
        make_image(f"set/{name}")
    for name in ("a.png.txt", "a.md"):
        write(f"set/{name}", "text")
    truth = find_truth(Path("set"))
    assert [case.transcript.path.name for case in truth.cases] == ["a.md", "a.png.txt"]
    assert "against a.png.txt, not a.md" in truth.warnings[0]


def test_an_empty_transcript_is_pointed_out(evaluate):
    make_image("set/a.png")
    write("set/a.txt")
    assert "a.txt holds no text" in evaluate().err


def test_an_unknown_type_fails_and_an_unknown_field_is_named(evaluate):
    make_image("set/b.png")
    lines = check("odd", "b.png", type="footnote"), check("typo", "b.png", text="shade", max_diff=1)
    Path("set/C.JSONL").write_text("\r\n".join(lines), encoding="utf-8-sig")
    outcome = evaluate()
    assert "unknown check type 'footnote'" in outcome.out
    assert "Checks passed: 1 of 2" in outcome.out
    assert "'max_diff' is not used" in outcome.err


def test_a_checks_id_may_be_a_number():
    write("c.jsonl", check(7, text="x"))
    assert read_checks(Path("c.jsonl"))[0].id == "7"


def test_what_cannot_be_read_is_all_wrong(evaluate):
    write("set/a.pdf", "not a PDF")
    write("set/a.txt", "some words")
    make_pdf("set/b.pdf")
    write("set/c.jsonl", check("x", "missing.pdf", type="absent", text="x"), check("y", page=9, text="shade"))
    outcome = evaluate()
    assert (outcome.code, len(outcome.errors)) == (1, 3)
    assert "It has no page 9" in outcome.err
    assert "Character errors: 100.00%" in outcome.out
    assert "Checks passed: 0 of 2" in outcome.out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"pdf": ', "Bad JSON"),
        ("[]", "not a check"),
        (check("x"), 'no "text"'),
        (check("x", text=" "), "not be empty"),
        (check("x", page=0, text="x"), 'Bad "page" 0'),
        (check("x", type="math", math="\frac12"), "backslash twice"),
    ],
)
def test_a_malformed_line_is_refused_before_the_model_loads(evaluate, reader, line, cause):
    make_image("set/a.png")
    write("set/c.jsonl", check("fine", "a.png", text="x"), line)
    outcome = evaluate()
    assert (outcome.code, outcome.out, reader.loads) == (2, "", 0)
    assert "c.jsonl line 2: " in outcome.err
    assert cause in outcome.err


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_as_the_cause(evaluate, encoding):
    make_image("set/a.png")
    Path("set/a.txt").write_text("café" if encoding == "cp1252" else "cafe", encoding=encoding)
    outcome = evaluate()
    assert outcome.code == 2
    assert "a.txt" in outcome.err and "UTF-8" in outcome.err


def test_no_ground_truth(evaluate):
    assert evaluate().code == 2
    make_image("set/a.png")
    outcome = evaluate()
    assert outcome.code == 2
    assert "No ground truth" in outcome.err


def test_help_is_light_and_has_the_right_flags():
    command = [sys.executable, "-X", "importtime", "-m", "ocrcli", "eval", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(flag in done.stdout for flag in ("--json", "--model", "--device", "--password", "--strict"))
    assert not any(flag in done.stdout for flag in ("--pages", "--format", "--raw"))
    assert "torch" not in done.stderr and "ocrcli.evaluation" not in done.stderr
