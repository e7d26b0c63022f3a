"""A tagged PDF's own structure is used where it is sound, and only for the places of words."""

import pytest
from layer_pages import SENTENCE, blocks, new_page, read, reopened

from ocrcli.core.words import PageWords
from ocrcli.sources.base import Detection
from ocrcli.sources.pdf import detection
from ocrcli.sources.pdf.tags import read_tags

PARAGRAPH = ("P", SENTENCE)


def tagged(*elements, footer="", properties=""):
    """Each element is a tag with its text or its children. Each text gets a line, and each cell a column."""
    page = new_page(500, 400)
    page.insert_text((0, 0), " ")
    pdf, content, leaves = page.parent, [], []
    root = pdf.get_new_xref()

    def add(tag, inner, parent, place):
        xref = pdf.get_new_xref()
        if isinstance(inner, str):
            left, top = 40 + 100 * place * (tag == "TD"), 340 - 18 * (len(leaves) - place * (tag == "TD"))
            text = f"BT /helv 10 Tf {left} {top} Td ({inner}) Tj ET"
            content.append(f"/{tag} <</MCID {len(leaves)}>> BDC {text} EMC")
            kids = len(leaves)
            leaves.append(f"{xref} 0 R")
        else:
            kids = " ".join(add(*child, xref, place) for place, child in enumerate(inner))
        pdf.update_object(xref, f"<</S/{tag}/P {parent} 0 R/Pg {page.xref} 0 R/K[{kids}]{properties}>>")
        return f"{xref} 0 R"

    top = add("Document", elements, root, 0)
    pdf.update_object(root, f"<</Type/StructTreeRoot/K[{top}]/ParentTree<</Nums[0[{' '.join(leaves)}]]>>>>")
    pdf.xref_set_key(pdf.pdf_catalog(), "StructTreeRoot", f"{root} 0 R")
    pdf.xref_set_key(page.xref, "StructParents", "0")
    content.append(f"/Artifact BMC BT /helv 8 Tf 40 15 Td ({footer}) Tj ET EMC")
    pdf.update_stream(page.get_contents()[0], "\n".join(content).encode())
    return page


def kinds(page):
    return [found.kind for found in detection.detect_regions(reopened(page), 0, PageWords([], (500, 400)))]


@pytest.fixture
def model(monkeypatch):
    """Stands in for the layout model: it gives one kind to all the lines of a page."""

    def label(kind):
        def detect(page, turn):
            lines = [line["bbox"] for block in page.get_text("dict")["blocks"] for line in block["lines"]]
            return [Detection(kind, tuple(page.rect), lines)]

        monkeypatch.setattr(detection, "detect_on_page", detect if kind else None)

    return label


def test_complete_tags_replace_the_model(model):
    model(None)
    items = ("L", [("LI", [("LBody", [("P", text)])]) for text in ("Rope", "Tar")])
    page = tagged(("H1", "Stores"), PARAGRAPH, PARAGRAPH, items, footer="The River Trade")
    found = [block.type for block in blocks(read(page))]
    assert found == ["heading", "text", "text", "list_item", "list_item", "footer"]


def test_a_turned_page_has_the_same_blocks(model):
    model(None)
    page = tagged(("H1", "Stores"), PARAGRAPH, PARAGRAPH)
    page.set_rotation(90)
    assert [block.content for block in blocks(read(page))] == ["Stores", SENTENCE, SENTENCE]


def test_the_model_says_what_a_short_paragraph_is(model):
    model("section-header")
    assert kinds(tagged(("P", "Stores"))) == ["section-header"]


def test_a_table_ends_where_its_rows_of_data_do(model):
    model("table")
    rows = [["Table 1. Stores"], ["Rope", "4"], ["Tar", "9"], ["Source: the log"]]
    table = ("Table", [("TR", [("TD", text if row[1:] else [("P", text)]) for text in row]) for row in rows])
    assert sorted(kinds(tagged(table))) == ["table", "text", "text"]


def test_a_table_that_lays_out_the_page_is_none(model):
    model("text")
    row = ("TR", [("TD", [("H2", "Stores")]), ("TD", [PARAGRAPH])])
    assert kinds(tagged(("Table", [row, row]))) == ["section-header", "text"] * 2


@pytest.mark.parametrize(
    "elements",
    [
        [("H1", "Stores"), *[("P", "the harbour was sounded at")] * 4],
        [("H1", "Stores")] * 8,
    ],
    ids=["a paragraph for each line", "nothing but headings"],
)
def test_tags_that_were_guessed_are_ignored(elements):
    assert read_tags(reopened(tagged(*elements)), 0) == []


def test_a_paragraph_in_a_headings_style_is_a_paragraph():
    assert read_tags(reopened(tagged(("H1", [("Span", SENTENCE)] * 4))), 0)[0].kind == "text"


def test_a_tree_that_is_too_deep_is_ignored():
    element = ("H1", "Stores")
    for _ in range(70):
        element = ("Div", [element])
    assert read_tags(reopened(tagged(element)), 0) == []


def test_a_tree_that_is_its_own_parent_costs_no_words():
    page = tagged(("H1", "Stores"), PARAGRAPH)
    pdf = page.parent
    for xref in range(1, pdf.xref_length()):
        if pdf.xref_get_key(xref, "S")[1] == "/Document":
            pdf.xref_set_key(xref, "P", f"{xref} 0 R")
    assert " ".join(block.content for block in blocks(read(page))) == f"Stores {SENTENCE}"


def test_no_text_comes_from_the_tags():
    page = tagged(("H1", "Stores"), PARAGRAPH, PARAGRAPH, properties="/Alt(SECRET)/T(SECRET)/E(SECRET)")
    assert "SECRET" not in str(blocks(read(page)))


def test_headings_have_the_levels_of_their_tags(model):
    model(None)
    page = tagged(("H2", "Stores"), PARAGRAPH, ("H3", "Rope"), PARAGRAPH)
    assert [block.level for block in blocks(read(page))] == [2, None, 3, None]


def test_a_heading_may_be_tagged_with_its_styles_name():
    page = tagged(("Heading#202", "Stores"), PARAGRAPH)
    pdf = page.parent
    root = int(pdf.xref_get_key(pdf.pdf_catalog(), "StructTreeRoot")[1].split()[0])
    pdf.xref_set_key(root, "RoleMap", "<</Heading#202/P>>")
    assert read_tags(reopened(page), 0)[0].level == 2
