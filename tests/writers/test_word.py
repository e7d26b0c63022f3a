"""A document as a Word file, read back with python-docx."""

import io
import json
from pathlib import Path

import docx
import pytest
from assembled_pages import HEAD, LONG, assembled, block, crates, table
from stand_ins import element, make_image, reply_of

from ocrcli.core.document import Cell, Run
from ocrcli.writers.office.word import to_docx
from ocrcli.writers.office.word.equations import equation
from ocrcli.writers.office.word.pictures import Pictures

pytestmark = pytest.mark.usefixtures("drawing_here")


def word(document):
    return docx.Document(io.BytesIO(to_docx(document, Pictures(Path("a.json"), None, Path()))))


def unassembled(*blocks):
    document = assembled([])
    document.pages[0].blocks = [*blocks]
    return document


def comments(file):
    """Return each comment's text, with the text that it is on."""
    on = "//w:t[preceding::w:commentRangeStart[@w:id={0}] and following::w:commentRangeEnd[@w:id={0}]]/text()"
    return {c.text: "".join(file.element.xpath(on.format(c.comment_id))) for c in file.comments}


def test_blocks_get_real_styles_and_their_text_stays_text():
    file = word(
        unassembled(
            block("Trade", type="title"),
            block("Boats", type="heading", level=2),
            block("Oars", type="heading", level=40),
            block("=1+2 <w:p>&amp; {PAGE}\x01"),
            block("if a:\n    b", type="code"),
            block("1 A note", type="footnote"),
            block("7", type="footer"),
        )
    )
    assert [(paragraph.style.name, paragraph.text) for paragraph in file.paragraphs] == [
        ("Title", "Trade"),
        ("Heading 2", "Boats"),
        ("Heading 9", "Oars"),
        ("Body Text", "=1+2 <w:p>&amp; {PAGE}\ufffd"),
        ("Source Code", "if a:\n    b"),
        ("Footnote Text", "1 A note"),
    ]
    assert (file.core_properties.title, file.core_properties.author) == ("Trade", "")


def test_emphasis_and_safe_links_are_kept():
    styles = {"bold": {"bold": True}, "slanted": {"italic": True}, "gone": {"struck": True}}
    styles |= {"ls": {"code": True}, "site": {"link": "https://example.org/a"}, "bad": {"link": "file:///a"}}
    runs = [run for text, style in styles.items() for run in (Run(text=text, **style), Run(text=" and "))]
    (paragraph,) = word(unassembled(block(" and ".join(styles) + " and CO$_{2}$", runs=runs))).paragraphs
    by_text = {run.text: run for run in paragraph.runs}
    assert all([by_text["bold"].bold, by_text["slanted"].italic, by_text["gone"].font.strike])
    assert (by_text["ls"].style.font.name, by_text["2"].font.subscript) == ("Courier New", True)
    assert [(link.text, link.url) for link in paragraph.hyperlinks] == [("site", "https://example.org/a")]


def test_lists_count_as_the_page_does():
    items = [(1, "3.", "a"), (2, None, "(h) b"), (2, None, "(i) c"), (1, "4.", "d"), (2, None, "(i) e")]
    items += [(1, "9.", "f"), (3, None, "g"), (1, "01.", "h")]
    file = word(unassembled(*(block(t, type="list_item", level=n, marker=m) for n, m, t in items)))
    definitions, counts, shown = file.part.numbering_part.element, {}, []
    for paragraph in file.paragraphs[:-1]:
        depth, list_id = paragraph._p.xpath(".//w:numPr/*/@w:val")
        level = f"w:abstractNum[@w:abstractNumId={list_id}]/w:lvl[@w:ilvl={depth}]/*/@w:val"
        start, kind, pattern = definitions.xpath(level)
        counts[list_id] = counts.get(list_id, int(start) - 1) + 1
        shown.append((int(depth), kind, pattern, counts[list_id], paragraph.text))
    assert shown == [
        (0, "decimal", "%1.", 3, "a"),
        (1, "lowerLetter", "(%2)", 8, "b"),
        (1, "lowerLetter", "(%2)", 9, "c"),
        (0, "decimal", "%1.", 4, "d"),
        (1, "lowerRoman", "(%2)", 1, "e"),
        (0, "decimal", "%1.", 9, "f"),
        (2, "bullet", "•", 1, "g"),
    ]
    assert (len(counts), file.paragraphs[-1].text) == (5, "01. h")


def test_a_table_has_merged_cells_and_a_repeated_header():
    places = [
        (0, 0, 2, 1, "Port"),
        (0, 1, 1, 2, "Tons"),
        (1, 1, 1, 1, "in"),
        (1, 2, 1, 1, "out"),
        (2, 2, 1, 1, "=1+2"),
    ]
    cells = [
        Cell(row=r, column=c, row_span=h, column_span=w, text=t, header=r < 2) for r, c, h, w, t in places
    ]
    (made,) = word(unassembled(block("x", type="table", cells=cells))).tables
    texts = [[cell.text for cell in row.cells] for row in made.rows]
    assert texts == [["Port", "Tons", "Tons"], ["Port", "in", "out"], ["", "", "=1+2"]]
    assert [bool(row._tr.xpath(".//w:tblHeader")) for row in made.rows] == [True, True, False]


def test_a_table_wider_than_word_allows_is_written_in_parts():
    file = word(unassembled(table([[str(number) for number in range(70)]])))
    assert [len(part.columns) for part in file.tables] == [63, 7]
    assert [int(cell.text) for part in file.tables for cell in part.rows[0].cells] == [*range(70)]
    assert file.tables[0]._tbl.getnext() is not file.tables[1]._tbl


def test_right_to_left_text_has_its_direction():
    hebrew, english = word(unassembled(block("שלום עולם Word שלום."), block("The word שלום."))).paragraphs
    assert [bool(paragraph._p.xpath(".//w:bidi")) for paragraph in (hebrew, english)] == [True, False]
    assert [run.text for run in hebrew.runs if not run.font.rtl] == ["Word"]
    assert [run.text for run in english.runs if run.font.rtl] == ["שלום"]


@pytest.mark.parametrize(
    ("latex", "path", "text"),
    [
        (r"\frac{a}{b}", "m:f/m:den", "b"),
        (r"x_i^2", "m:sSubSup/m:sup", "2"),
        (r"\sqrt[3]{x}", "m:rad/m:deg", "3"),
        (r"\sum_{i}^{n} x", "m:nary/m:e", "x"),
        (r"\hat{y}", "m:acc/m:e", "y"),
        (r"\begin{pmatrix} a & b \\ c & d \end{pmatrix}", "m:d/m:e/m:m/m:mr[2]", "cd"),
    ],
)
def test_latex_becomes_an_equation(latex, path, text):
    made = equation(latex, "block")
    assert "".join(made.xpath(f"{path}//m:t/text()", namespaces=made.nsmap)) == text


def test_a_formula_keeps_its_number_or_else_its_latex():
    file = word(unassembled(block(r"a \tag{1}", type="formula"), block(r"\cancel{5}", type="formula")))
    assert [(len(p._p.xpath("m:oMath")), p.text.strip()) for p in file.paragraphs] == [
        (1, "(1)"),
        (0, r"\cancel{5}"),
    ]


def test_doubts_are_comments_on_their_words_cells_and_paragraphs():
    document = assembled(
        [block("First.", 100), block(f"{LONG} 20 and", 700)],
        [block("then 20 more.", 60), table([HEAD, *crates(7, 8)], 300, 400)],
        [],
    )
    first, second, third = document.pages
    first.doubt("upside down")
    second.doubt("unsure", (90, 60, 110, 74), "20")
    second.doubt("differs", (400, 380, 420, 390), "8")
    second.doubt("a row is missing", (60, 300, 540, 400))
    third.doubt("it could not be drawn")
    file = word(document)
    assert comments(file) == {
        "Page 1: upside down": "First.",
        "Page 2: unsure": "20",
        "differs": "8",
        "Page 2: a row is missing": "Item",
    }
    assert file.paragraphs[1]._p.xpath("w:commentRangeStart/preceding-sibling::w:r[1]/w:t/text()") == [
        " and then "
    ]
    assert file.paragraphs[-1].text == "[page 3 suspect: it could not be drawn]"


@pytest.mark.parametrize("formats", ["docx", "md,docx"])
def test_figures_come_from_the_source_or_from_beside_a_saved_result(ocr, reader, formats):
    reader.script = lambda _: reply_of(element("picture", "") + element("text", "words"))
    ocr("run", make_image("a.png"), "-o", "a.docx")
    ocr("run", "a.png", "-f", "json")
    ocr("run", "output/a.json", "-f", formats, "-o", "b")
    assert [len(docx.Document(name).inline_shapes) for name in ("a.docx", "b/a.docx")] == [1, 1]
    assert not Path("a_figures").exists()


@pytest.mark.parametrize(
    "link", ["../b_figures/page-1-figure-1.png", "photo.png", "a_figures/page-1-figure-1.png"]
)
def test_a_saved_result_brings_in_no_other_file(ocr, link):
    make_image("b_figures/page-1-figure-1.png")
    make_image("in/photo.png")
    make_image("in/a_figures/page-1-figure-1.png").write_text("no image")
    Path("in/a.json").write_text(json.dumps(unassembled(block("", type="figure", image=link)).model_dump()))
    assert ocr("run", "in/a.json", "-o", "a.docx").code == 0
    assert [p.text for p in docx.Document("a.docx").paragraphs] == [
        "[Figure on page 1, whose image was not available]"
    ]
