"""Granite-Docling's published weights, downloaded on first use."""

import pytest
from stand_ins import EXAMPLES

import ocrcli

pytestmark = pytest.mark.real_weights


@pytest.fixture(scope="module")
def converter():
    options = {"device": "cpu", "dtype": "float32", "raw": True, "max_tokens": 600, "no_cache": True}
    return ocrcli.Converter(model="granite-docling", line_model="none", **options)


def test_tokens_equal_those_of_transformers(converter):
    ours = converter.convert(EXAMPLES / "note.jpg")
    theirs = ocrcli.convert(
        EXAMPLES / "note.jpg", **converter.options.model_dump() | {"engine": "transformers"}
    )
    assert ours.pages[0].raw == theirs.pages[0].raw
    assert ours.pages[0].status == "ok"
    assert "The last boat leaves the north pier at 18:45." in ours.to_markdown()


def test_the_example_scan_gives_the_committed_output(line_model, tmp_path):
    ocrcli.convert(EXAMPLES / "scan.pdf", line_model=line_model, output=tmp_path)
    assert (tmp_path / "scan.md").read_bytes() == (EXAMPLES / "output/scan.md").read_bytes()


def test_the_vlm_alone_reads_the_same_there(converter, tmp_path):
    document = converter.convert(EXAMPLES / "scan.pdf", output=tmp_path)
    ours, committed = ((folder / "scan.md").read_text() for folder in (tmp_path, EXAMPLES / "output"))
    assert ours.lstrip("#") == committed.lstrip("#")  # it takes the title for a heading
    assert document.pages[0].status == "ok"
    assert (tmp_path / "scan_figures/page-1-figure-1.png").exists()
    types = {block.type for block in document.pages[0].blocks}
    assert types >= {"heading", "text", "list_item", "formula", "figure", "caption", "table", "footer"}
