"""What a run does with a JSON result that was saved from the review page, and with its original."""

import os
import stat
from pathlib import Path

import pymupdf
import pytest
from stand_ins import element, make_image, make_pdf, reply_of, tree

from ocrcli import Document

pytestmark = pytest.mark.usefixtures("drawing_here")


def review(file, text="corrected", of="first/a.json"):
    """Save a result as the review page does, with its last block corrected."""
    document = Document.model_validate_json(Path(of).read_bytes())
    page = document.pages[-1]
    page.reviewed, page.blocks[-1].corrected, page.blocks[-1].content = True, True, text
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(document.to_json())
    return Path(file).read_bytes()


def text_of(file):
    is_pdf = file.endswith(".pdf")
    return "".join(page.get_text() for page in pymupdf.open(file)) if is_pdf else Path(file).read_text()


@pytest.fixture
def read(ocr, reader):
    Path("in").mkdir()
    ocr("run", make_pdf("in/a.pdf"), "-f", "json", "-o", "first")


@pytest.mark.parametrize("first", ["html", "md,json,pdf"])
@pytest.mark.parametrize("saved", ["output/a.json", "downloads/a.json"])
def test_a_reviewed_result_gives_every_format_under_its_documents_name(ocr, read, first, saved):
    ocr("batch", "in", "-f", first)
    review(saved)
    assert ocr("run", saved, "-f", "md,html,pdf").code == 0
    assert set(tree()) - {"a.json"} == {"a.md", "a.html", "a.pdf"}
    assert all("corrected" in text_of(f"output/a.{suffix}") for suffix in ("md", "html", "pdf"))
    assert "shade 30" not in text_of("output/a.pdf") and 'data-scan="' in text_of("output/a.html")


@pytest.mark.parametrize("first", ["html", "md,json"])
@pytest.mark.parametrize(
    "command", ["run in/a.pdf", "batch in", "batch in --redo --overwrite --max-tokens 99"]
)
def test_a_rerun_takes_its_text_from_the_reviewed_result_in_the_folder(ocr, read, reader, first, command):
    ocr("batch", "in", "-f", first)
    saved, loads = review("output/a.json"), reader.loads
    outcome = ocr(*command.split(), "-f", "md,json,pdf")
    assert (outcome.code, reader.loads, Path("output/a.json").read_bytes()) == (0, loads, saved)
    assert "its text is the corrected one in output/a.json" in outcome.err
    assert "corrected" in text_of("output/a.md") and "corrected" in text_of("output/a.pdf")


@pytest.mark.parametrize("saved", ["output/a (1).json", "downloads/a(12).json"])
def test_a_second_download_replaces_the_documents_files(ocr, read, saved):
    ocr("batch", "in", "-f", "md,txt")
    review(saved)
    outcome = ocr("run", saved)
    assert set(tree()) - {"a (1).json"} == {"a.md", "a.txt"} and "corrected" in text_of("output/a.md")
    assert "output/a.txt is from an earlier run" in outcome.err and "lacks" not in outcome.err


def test_a_number_in_the_originals_own_name_stays(ocr, read):
    ocr("run", "in/a.pdf", make_pdf("in/a (1).pdf", shades=(70,)), "-f", "md,json")
    for saved, text in (("downloads/a (1).json", "once"), ("downloads/a (1) (1).json", "twice")):
        review(saved, text, of="output/a (1).json")
        assert ocr("run", saved).code == 0
        assert text in text_of("output/a (1).md") and text not in text_of("output/a.md")


def test_a_review_of_another_name_tells_which_files_lack_its_corrections(ocr, read):
    ocr("batch", "in")
    review("a-2.json")
    assert "output/a.md lacks the corrections in a-2.json" in ocr("run", "a-2.json").err
    assert "corrected" in text_of("output/a-2.md")


def test_a_batch_passes_by_a_review_until_it_changes(ocr, read):
    for text, is_skipped in (("once", False), ("once", True), ("twice", False)):
        review("output/a.json", text)
        assert ("finished earlier" in ocr("batch", "in").err) == is_skipped
        assert text in text_of("output/a.md")
    assert ocr("run", "in/a.pdf", "--pages", "3").code == 0
    assert text_of("output/a.pages-3.md") == "twice\n"


@pytest.mark.parametrize("has_older_review", [False, True])
def test_overwrite_spares_what_was_made_from_a_review_that_is_elsewhere(ocr, read, has_older_review):
    ocr("batch", "in")
    if has_older_review:
        review("output/a.json", "older")
        os.utime("output/a.json", (1, 1))
    review("downloads/a.json")
    ocr("run", "downloads/a.json")
    for command in ("run in/a.pdf --overwrite", "batch in --redo --overwrite"):
        assert "holds corrections from the review page" in ocr(*command.split()).errors[0]
    assert "corrected" in text_of("output/a.md")
    Path("downloads/a.json").replace("output/a.json")
    assert ocr("run", "in/a.pdf").code == 0


@pytest.mark.parametrize("output", ["output", "output/a.json"])
def test_a_review_of_another_version_is_neither_used_nor_replaced(ocr, read, output):
    saved = review("output/a.json")
    make_pdf("in/a.pdf", shades=(70, 80, 90))
    assert ocr("run", "in/a.pdf", "-f", "json", "-o", output, "--overwrite").code == 1
    assert Path("output/a.json").read_bytes() == saved
    assert "needs the pages of a.pdf" in ocr("run", "output/a.json", "-f", "pdf", "-o", "later").errors[0]


def test_a_review_beside_a_named_file_is_used_too(ocr, read):
    saved = review("r.json")
    assert ocr("run", "in/a.pdf", "-o", "r.md", "-f", "md,json").code == 0
    assert ("corrected" in text_of("r.md"), Path("r.json").read_bytes()) == (True, saved)


@pytest.mark.parametrize("has_original", [True, False])
def test_a_downloaded_review_keeps_its_figures(ocr, reader, has_original):
    reader.script = lambda _: reply_of(element("picture", "") + element("text", "words"))
    ocr("run", make_image("a.png"), "-f", "html" if has_original else "md")
    ocr("run", "a.png", "-f", "json", "-o", "first")
    review("downloads/a.json")
    if not has_original:
        Path("a.png").unlink()
    assert ocr("run", "downloads/a.json").code == 0
    assert text_of("output/a.md") == "![Figure](a_figures/page-1-figure-1.png)\n\ncorrected\n"
    assert "a_figures/page-1-figure-1.png" in tree()


@pytest.mark.parametrize("format", ["html", "txt"])
@pytest.mark.parametrize("private", ["in/a.pdf", "output/a.md"])
@pytest.mark.parametrize("name", ["a", "renamed"])
def test_a_reviews_formats_are_as_private_as_the_original_and_its_results(ocr, read, name, private, format):
    ocr("batch", "in")
    review(f"downloads/{name}.json")
    Path(private).chmod(0o600)
    assert ocr("run", f"downloads/{name}.json", "-f", format).code == 0
    assert stat.S_IMODE(Path(f"output/{name}.{format}").stat().st_mode) == 0o600


def test_a_corrected_word_of_a_text_layer_can_be_found_in_the_pdf(ocr):
    with pymupdf.open() as pdf:
        pdf.new_page().insert_text((72, 200), "The total that is owed comes to 1O0 pounds for the year.")
        pdf.save("a.pdf")
    ocr("run", "a.pdf", "-f", "json", "-o", "first", "--ocr-mode", "never")
    review("a.json", "The total that is owed comes to 100 pounds for the year.")
    assert ocr("run", "a.json", "-f", "pdf").code == 0
    page = pymupdf.open("output/a.pdf")[0]
    assert page.search_for("100")[0].intersects(page.search_for("1O0")[0])
    assert len(page.search_for("pounds")) == 1
