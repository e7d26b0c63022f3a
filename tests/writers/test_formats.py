"""Chunks, plain text, a saved result as input, and the published schema."""

import json
import re
from pathlib import Path
from typing import get_args

import jsonschema
import pytest
from assembled_pages import HEAD, LONG, assembled, block, crates, table
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_ins import EXAMPLES, REPOSITORY, element, make_image, make_pdf, reply_of, tree

from ocrcli import Document
from ocrcli.core.document import Cell
from ocrcli.core.options import Format
from ocrcli.readers.markup.prose import table_block
from ocrcli.writers.formats import FORMATS

SAVED = EXAMPLES / "output/scan.json"


def chunks(document, size):
    return [json.loads(line) for line in document.to_chunks(size).splitlines()]


def test_every_format_has_a_writer_and_is_in_the_help(ocr):
    assert [*FORMATS] == [*get_args(Format)]
    assert {*FORMATS} <= {*re.findall(r"\w+", ocr("run", "--help").out.split("--format")[1].split("--")[0])}


def test_chunks_are_cut_at_headings_and_know_their_path_pages_and_boxes():
    document = assembled(
        [block("Trade", 100, "title"), block("1 Boats", 200, "heading"), block(LONG, 700)],
        [block("ink."), block("1.1 Sails", 400, "heading"), block("Canvas.", 420)],
        [block("2 Men", 200, "heading"), block("Few.")],
    )
    document.pages[2].doubt("smudged")
    found = chunks(document, 2000)
    assert [(c["headings"], c["text"], c["pages"], c["suspect_pages"]) for c in found] == [
        (["Trade", "1 Boats"], f"# Trade\n\n## 1 Boats\n\n{LONG} ink.", [1, 2], []),
        (["Trade", "1 Boats", "1.1 Sails"], "### 1.1 Sails\n\nCanvas.", [2], []),
        (["Trade", "2 Men"], "## 2 Men\n\nFew.", [3], [3]),
    ]
    assert found[0]["boxes"][-1] == {"page": 2, "bbox": [60, 300, 540, 314]}


def test_a_page_with_no_text_is_listed_by_the_chunk_before():
    document = assembled([block("One.")], [], [block("Two", type="heading")])
    document.pages[1].doubt("it could not be drawn")
    assert [chunk["suspect_pages"] for chunk in chunks(document, 100)] == [[2], []]


def test_a_corrected_cell_shows_in_every_format(ocr):
    document = assembled([table([HEAD, *crates(1)])])
    document.pages[0].blocks[0].cells[-1].text = "77"
    Path("a.json").write_text(document.to_json())
    assert all(
        "77" in ocr("run", "a.json", "-f", format, "-o", "-").out for format in ("md", "txt", "chunks")
    )


def test_a_long_paragraph_is_cut_at_sentences_and_a_caption_keeps_to_its_table():
    pages = [
        block(f"{LONG} ink. " * 2 + "So it went.", 100),
        block("Table 1: Crates", 380, "caption"),
        table([HEAD, *crates(1)], 400),
    ]
    assert [chunk["text"][:9] + chunk["text"][-4:] for chunk in chunks(assembled(pages), 130)] == [
        "The clerkink.",
        "The clerkent.",
        "Table 1:  1 |",
    ]


def test_a_split_table_repeats_a_head_of_two_rows_and_a_cell_that_spans_the_cut():
    cells = [
        Cell(row=0, column=0, row_span=2, header=True, text="Port"),
        Cell(row=0, column=1, header=True, text="Crates"),
        Cell(row=1, column=1, header=True, text="a year"),
        Cell(row=2, column=0, row_span=20, text="Ely"),
        *(Cell(row=row, column=1, text=f"n{row}") for row in range(2, 22)),
    ]
    texts = [chunk["text"] for chunk in chunks(assembled([table_block(cells, (0, 0, 9, 9))]), 300)]
    assert len(texts) > 2
    assert all("Port" in text and "a year" in text and "Ely" in text for text in texts)
    assert re.findall(r"n\d+", "".join(texts)) == [f"n{row}" for row in range(2, 22)]


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["text", "heading", "list_item", "code", "formula", "table"]), st.integers(1, 70)
        ),
        max_size=6,
    ),
    st.sampled_from([" ", ". ", " * ", " | ", "\n"]),
    st.integers(100, 400),
)
def test_no_chunk_is_over_the_limit_and_no_word_is_lost(shapes, gap, size):
    words, blocks = (f"W{n}x" for n in range(10**6)), []
    for kind, length in shapes:
        rows = [
            [gap.join(next(words) for _ in range(length // 4 + 1)) for _ in range(2)]
            for _ in range(length % 7 + 1)
        ]
        said = gap.join(cell for row in rows for cell in row)
        blocks.append(table(rows) if kind == "table" else block(said, type=kind))
    texts = [chunk["text"] for chunk in chunks(assembled(blocks), size)]
    assert all(0 < len(text) <= size for text in texts)
    assert {*re.findall(r"W\d+x", " ".join(texts))} == {
        *re.findall(r"W\d+x", " ".join(b.content for b in blocks))
    }


def test_plain_text_has_no_markup_and_keeps_its_doubts():
    items = [block("a*", 200, "list_item", marker="1."), block("b", 220, "list_item", 80)]
    document = assembled([block("#1 <b>", 100, "heading"), *items, table([HEAD, *crates(5)], 300, 400)], [])
    document.pages[1].doubt("smudged")
    assert (
        document.to_text() == "#1 <b>\n\n1. a*\n  - b\n\nItem\tCount\nCrate\t5\n\n[page 2 suspect: smudged]\n"
    )


def test_a_saved_result_gives_the_same_formats_with_no_model(ocr, reader, drawing_here):
    ocr("run", make_pdf("a.pdf"), "-f", "json")
    ocr("run", "a.pdf", "-f", "md,txt,chunks", "-o", "direct")
    Path("a.pdf").unlink()
    for output in ("output", "later"):
        assert ocr("run", "output/a.json", "-f", "md,txt,chunks", "-o", output).code == 0
        assert all(
            Path(output, name).read_bytes() == Path("direct", name).read_bytes() for name in tree("direct")
        )
    assert (reader.loads, tree()) == (2, ["a.json", "a.jsonl", "a.md", "a.txt"])
    assert ocr("run", "output/a.json", "--pages", "2", "-o", "-").out.strip() == "shade 20"


def test_a_saved_results_figures_are_linked_where_they_lie(ocr, reader, drawing_here):
    reader.script = lambda _: reply_of(element("picture", ""))
    ocr("run", make_image("a.png"), "-f", "json")
    ocr("run", "output/a.json", "-o", "later/a.md")
    assert "(../output/a_figures/page-1-figure-1.png)" in Path("later/a.md").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_as_a_windows_shell_saves_it(ocr, encoding):
    Path("a.JSON").write_text(SAVED.read_text("utf-8"), encoding, newline="\r\n")
    assert ocr("run", "a.JSON", "-o", "-").out == ocr("run", SAVED, "-o", "-").out != ""


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda text: text[:900], [], "not JSON"),
        (lambda text: '{"total": ""}', [], "not a result of ocr (source: Field required)"),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 2'), [], "Upgrade ocr"),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": "1"'), [], "should be 1"),
        (lambda text: text.replace('"row": 1,', '"row": 999999999,'), [], "impossible place"),
        (lambda text: text, ["-f", "pdf"], "needs the pages"),
    ],
)
def test_a_bad_saved_result(ocr, change, flags, message):
    Path("a.json").write_text(change(SAVED.read_text("utf-8")), "utf-8")
    outcome = ocr("run", "a.json", *flags)
    assert outcome.code and message in outcome.errors[0]


def test_the_published_schema_is_current_and_fits_a_result():
    published = json.loads((REPOSITORY / "docs/result.schema.json").read_bytes())
    assert published == Document.model_json_schema(), "run `make examples`"
    jsonschema.validate(json.loads(SAVED.read_bytes()), published)
