"""A page store, JSON results and an output folder that commit b64d36d wrote still open.

It wrote first_release/ with OCR_NO_VERIFY and OCR_NO_REPAIR set, as they are here:

    ocr batch in -o output -f md -f json --ocr-mode never --device cpu --cache-dir store
    sed -i s/forty/fifty/ output/memo.json && ocr run output/memo.json
"""

import json
import shutil
from pathlib import Path

import pytest
from stand_ins import tree

import ocrcli

pytestmark = pytest.mark.usefixtures("drawing_here", "storing", "without_repair")
OLD = Path(__file__).with_name("first_release")


@pytest.fixture(autouse=True)
def old_files(clean_surroundings, monkeypatch):
    shutil.copytree(OLD, ".", copy_function=shutil.copyfile, dirs_exist_ok=True)
    monkeypatch.setenv("OCR_OCR_MODE", "never")


def reported(field):
    return [row[field] for row in json.loads(Path("output/.ocr/report.json").read_bytes())["files"]]


def is_as_it_was(name):
    return Path(name).read_bytes() == (OLD / name).read_bytes()


def test_its_store_opens_and_its_pages_are_read_again_once(ocr):
    assert ": 3 pages in" in ocr("cache").out
    first, second = (ocr("run", "in/log.pdf", "-o", "-") for _ in range(2))
    assert (first.code, "store" in first.err, "seven fathoms" in first.out) == (0, False, True)
    assert "2 pages from the page store" in second.err
    assert ": 5 pages in" in ocr("cache").out


def test_its_json_opens(ocr):
    document = ocrcli.Document.model_validate_json(Path("output/log.json").read_bytes())
    assert document.to_markdown() == Path("output/log.md").read_text()
    assert ocr("run", "output/log.json", "-f", "md,txt").code == 0
    assert is_as_it_was("output/log.md") and "seven fathoms" in Path("output/log.txt").read_text()


def test_a_batch_skips_what_it_finished_and_says_that_older_rules_read_it(ocr):
    for flags in (["--dry-run"], []):
        outcome = ocr("batch", "in", "-f", "md,json", *flags)
        assert (outcome.code, "Older rules read 2 skipped files. Give --redo" in outcome.err) == (0, True)
    assert reported("skipped") == reported("older_rules") == [True, True]
    assert ocr("batch", "in", "--include", "log.pdf", "--redo").code == 0
    assert "Older rules read 1 skipped file." in ocr("batch", "in").err
    assert reported("older_rules") == [False, True]


def test_a_new_format_does_not_pass_the_older_files_off_as_new(ocr):
    assert ocr("batch", "in", "-f", "txt").code == 0
    assert "Older rules" not in ocr("batch", "in", "-f", "txt").err
    assert "Older rules read 2" in ocr("batch", "in").err


@pytest.mark.parametrize(("command", "code"), [("run in/memo.pdf", 1), ("batch in -f md,txt", 0)])
def test_markdown_that_it_made_from_corrections_stays(ocr, command, code):
    assert (ocr(*command.split()).code, is_as_it_was("output/memo.md")) == (code, True)


def test_a_part_does_not_replace_its_whole_result(ocr):
    ocr("run", "in/log.pdf", "--pages", "2")
    assert is_as_it_was("output/log.md") and "log.pages-2.md" in tree()
