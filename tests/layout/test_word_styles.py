"""From how a PDF sets its words to the runs of its blocks and cells."""

import pymupdf
import pytest
from layer_pages import blocks, new_page, read, write_runs

from ocrcli.core.document import REDACTED, Block, Cell, DocumentRecord, Page, Source
from ocrcli.core.words import GAP, Style, Word
from ocrcli.layout.regions import Region
from ocrcli.layout.styles import add_styles
from ocrcli.pipeline.assemble import assemble
from ocrcli.pipeline.reading.gap_filling import fill_blocks
from ocrcli.sources.pdf.styles import _font_style
from ocrcli.writers.markdown import block_markdown

LINE = "The hirer is unable to write to jane.roe, as agreed."
URL = "https://example.org/jane.roe"


@pytest.fixture
def page(labelled):
    labelled(("text", (0, 0, 400, 400)))
    return new_page()


def span(words):
    """Return where these words of LINE begin and end."""
    left = 40 + pymupdf.get_text_length(LINE[: LINE.index(words)], fontsize=10)
    return left, left + pymupdf.get_text_length(words, fontsize=10)


def markdown(page):
    return " ".join(map(block_markdown, blocks(read(page))))


def link(page, words, uri=URL):
    left, right = span(words)
    page.insert_link({"kind": pymupdf.LINK_URI, "from": pymupdf.Rect(left, 90, right, 103), "uri": uri})


def test_fonts_give_bold_italics_and_code(page):
    fonts = [("never", "hebo"), (" run ", "helv"), ("make all", "cour"), (" in ", "helv"), ("Tides", "heit")]
    write_runs(page, 40, 100, ["Please ", *((text, 10, 0, font) for text, font in fonts), "."])
    assert markdown(page) == "Please **never** run `make all` in *Tides*."


@pytest.mark.parametrize(
    ("font", "bold", "italic"),
    [
        ("ABCDEF+NimbusRomNo9L-MediItal", True, True),
        ("HelveticaNeueLTStd-BdIt", True, True),
        ("SFBX1000", True, False),
        ("BOLDAB+Roboto-Medium", False, False),
        ("DigitalAcademic", False, False),
        ("NotoSansCJK-DemiLight", False, False),
    ],
)
def test_a_font_s_name_gives_its_style(font, bold, italic):
    assert _font_style(font, 0) == Style(bold, italic)


STRIKES = {
    "a stroke": lambda page, left, right: page.draw_line((left, 97), (right, 97), width=0.6),
    "a rectangle": lambda page, left, right: page.draw_rect((left, 97, right, 97.6), color=None, fill=0),
    "an annotation": lambda page, left, right: page.add_strikeout_annot(pymupdf.Rect(left, 90, right, 103)),
}


@pytest.mark.parametrize(("strike", "rotate"), [*zip(STRIKES, [0, 90, 0], strict=True)])
def test_struck_words_and_parts_of_words(page, strike, rotate):
    page.insert_text((40, 100), LINE, fontsize=10)
    for words in ("un", "as agreed"):
        STRIKES[strike](page, *span(words))
    page.set_rotation(rotate)
    assert markdown(page) == "The hirer is ~~un~~able to write to jane.roe, ~~as agreed~~."


def test_other_lines_strike_nothing(page):
    left, right = span("hirer")
    page.draw_line((left, 98), (right, 98), color=(1, 1, 1))
    page.insert_text((40, 100), LINE, fontsize=10)
    page.draw_line((left, 101), (right, 101), width=0.5)
    for start in range(10, 390, 20):  # a chart's grid line, in pieces
        page.draw_line((start, 97), (start + 20, 97), width=0.3)
    assert markdown(page) == LINE


def test_a_dashed_line_and_one_behind_a_label_strike_nothing(page):
    left, right = span(LINE)
    page.draw_line((left - 6, 97), (right + 6, 97), width=0.6)
    page.draw_rect((left - 1, 90, right + 1, 103), color=None, fill=1)
    page.insert_text((40, 100), LINE, fontsize=10)
    for start in range(10, 390, 7):
        page.draw_line((start, 98), (start + 4, 98), width=0.3)
    assert markdown(page) == LINE


@pytest.mark.parametrize("rotate", [0, 90])
def test_a_link_covers_whole_words_and_has_a_safe_scheme(page, rotate):
    page.insert_text((40, 100), LINE, fontsize=10)
    link(page, "to jane.ro")
    link(page, "hirer", "javascript:alert(1)")
    link(page, "agreed", "https://bank.example@example.org/")
    page.set_rotation(rotate)
    assert markdown(page) == f"The hirer is unable to write [to jane.roe]({URL}), as agreed."


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_link_over_a_redaction_is_dropped(page, is_deleted):
    left, right = span("jane")
    page.insert_text((40, 100), LINE[: LINE.index("jane")] + "jane" * (not is_deleted), fontsize=10)
    page.insert_text((right, 100), LINE.partition("jane")[2], fontsize=10)
    page.draw_rect((left, 90, right, 103), color=None, fill=0)
    link(page, "to jane.roe")
    (block,) = blocks(read(page))
    assert REDACTED in block.content
    assert "jane" not in block.model_dump_json()


def styled_region(block, *words):
    """Each word is its text, left, top and style."""
    made = [
        Word(text, (left, top, left + 5 * len(text), top + 10), line=line, style=style)
        for line, (text, left, top, style) in enumerate(words)
    ]
    add_styles(Region("text", block.bbox, words=made, blocks=[block]))
    return block


def test_equal_words_in_a_table_each_keep_their_own_style():
    plain, struck = Style(), Style(struck=True)
    texts = ["is not", "not", "not", "not"]
    cells = [Cell(row=n // 2, column=n % 2, text=text) for n, text in enumerate(texts)]
    table = Block(type="table", bbox=(0, 0, 200, 100), content="x", cells=cells)
    words = [("not", 99, 40, struck), ("not", 99, 0, plain), ("is", 0, 0, plain), ("not", 0, 12, struck)]
    styled_region(table, *words, ("not", 0, 40, plain))
    assert block_markdown(table) == "| is ~~not~~ | not |\n| --- | --- |\n| not | ~~not~~ |"


def test_so_do_equal_signs_in_one_word():
    table = Block(
        type="table", bbox=(0, 0, 200, 100), content="x", cells=[Cell(row=0, column=0, text="a.b.")]
    )
    words = [
        Word("a.b", (0, 0, 15, 10), line=0, style=Style(struck=True)),
        Word(".", (15, 0, 20, 9), line=0, spaced=False),
    ]
    words[1].baseline = words[0].baseline
    add_styles(Region("text", table.bbox, words=words, blocks=[table]))
    assert block_markdown(table) == "| ~~a.b~~. |\n| --- |"


def test_so_they_do_beside_a_cell_that_spans_rows():
    cells = [
        Cell(row=0, column=0, row_span=2, text="not"),
        *(Cell(row=n, column=1, text="not") for n in (0, 1)),
    ]
    table = Block(type="table", bbox=(0, 0, 200, 100), content="x", cells=cells)
    styled_region(
        table, ("not", 0, 40, Style()), ("not", 99, 0, Style()), ("not", 99, 30, Style(struck=True))
    )
    assert [bool(cell.runs) for cell in cells] == [False, False, True]


def assembled(block):
    page = Page(number=1, width=200, height=200, blocks=[block])
    assemble(DocumentRecord(source=Source(name="", sha256="", page_count=1), model="", pages=[page]))
    return block


def test_a_gap_that_a_model_fills_keeps_its_style():
    block = Block(type="text", bbox=(0, 90, 200, 100), content=f"An {GAP} pier", source="text-layer")
    words = [("An", 0, 90, Style()), (GAP, 20, 90, Style(struck=True)), ("pier", 40, 90, Style(bold=True))]
    fill_blocks([styled_region(block, *words)], "An official pier")
    assert [run.text for run in assembled(block).runs] == ["An ", "official", " ", "pier"]
    assert block_markdown(block) == "An ~~official~~ **pier**"


def test_a_page_in_one_style_has_no_runs():
    block = Block(type="text", bbox=(0, 90, 200, 100), content="Pier", source="text-layer")
    assert assembled(styled_region(block, ("Pier", 0, 90, Style(italic=True)))).runs is None
