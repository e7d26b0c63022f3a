"""The words that a page offers as drafts: from its text layer, or from Tesseract."""

import os
import shutil

import pymupdf
import pytest
from detectors import script_layout
from stand_ins import EXAMPLES, element, reply_of

import ocrcli
from ocrcli.layout.regions import Region
from ocrcli.pipeline import runner

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
FERRY = "The last boat leaves the north pier"


@pytest.fixture
def offered(reader):
    """Converts a file, and returns the passages of each request for its first reading, in order."""

    def convert(path, **options):
        # A reply that meets the user's limit is not read again. Trials of which way is up have a lower limit.
        reply, requests = reply_of(element("text", "read " * 10), stopped=False), []
        reader.script = lambda request: requests.insert(0, request) or reply
        ocrcli.convert(path, ocr_mode="force", max_tokens=reply.tokens, **options)
        return [request.draft_text for request in requests if request.max_tokens == reply.tokens]

    return convert


@pytest.fixture
def tesseract(monkeypatch):
    monkeypatch.delenv("TESSDATA_PREFIX")


def write_pdf(rotation=0):
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=400, height=400)
        page.insert_text((30, 50), "Boats for the north-\nern islands leave from Bay-\nSide at noon.")
        page.insert_text((30, 300), "Monday")
        page.insert_text((150, 300), "4.50")
        page.set_rotation(rotation)
        pdf.save("a.pdf")
    return "a.pdf"


def test_a_text_layer_is_offered_as_paragraphs_and_cells(offered):
    paragraph = "Boats for the northern islands leave from Bay-Side at noon."
    assert offered(write_pdf()) == [(paragraph, "Monday", "4.50")]


@pytest.mark.parametrize("rotation", [0, 90, 180])
def test_a_region_is_offered_its_own_words_however_the_page_is_turned(offered, monkeypatch, rotation):
    script_layout(monkeypatch, [Region("text", (0, 0, 1, 1)), Region("text", (0, 1, 1, 2))], (1, 2))
    texts = offered(write_pdf(rotation), model="paddleocr-vl")
    assert texts[0][0].startswith("Boats")
    assert sorted(map(len, texts)) == [1, 2]


def test_a_scan_offers_nothing_without_tesseract(offered):
    assert offered(EXAMPLES / "note.jpg") == [()]


@needs_tesseract
def test_a_scan_offers_tesseracts_reading(offered, tesseract):
    (passages,) = offered(EXAMPLES / "note.jpg")
    assert FERRY in " ".join(passages)


@needs_tesseract
def test_a_gpu_does_not_wait_for_tesseract(offered, tesseract, monkeypatch):
    monkeypatch.setattr(runner, "is_cuda", lambda device: True)
    assert offered(EXAMPLES / "note.jpg") == [()]


def test_a_damaged_tesseract_costs_only_the_drafts(offered, tmp_path):
    assert os.environ["TESSDATA_PREFIX"] == str(tmp_path)
    (tmp_path / "eng.traineddata").write_bytes(bytes(range(256)) * 40)
    assert offered(EXAMPLES / "note.jpg") == [()]
