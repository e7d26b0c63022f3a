"""Granite-Docling's DocTags, and OTSL tables."""

import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import CORPUS, element, reply_of

from ocrcli.core.document import table_text
from ocrcli.readers.base import Reply
from ocrcli.readers.markup import doctags
from ocrcli.readers.markup.tables import OTSL_TAG, parse_otsl


def parse(text):
    return doctags.parse(reply_of(text), "page", 1000, 2000)


def kinds(text):
    return [(block.type, block.content) for block in parse(text)]


def test_boxes_are_scaled_to_the_page_and_put_in_order():
    assert parse(element("text", "a", (60, 40, 300, 52)))[0].bbox == (120, 160, 600, 208)
    assert parse(element("text", "a", (300, 999, 60, 40)))[0].bbox == (120, 160, 600, 2000)
    assert parse("<text>a</text>")[0].bbox == (0, 0, 1000, 2000)


def test_each_element_has_its_type():
    names = [
        "title",
        "section_header_level_3",
        "paragraph",
        "footnote",
        "formula",
        "page_header",
        "page_footer",
    ]
    blocks = parse("<doctag>" + "".join(element(name, "x") for name in names) + "</doctag>")
    assert [block.type for block in blocks] == [
        "title",
        "heading",
        "text",
        "footnote",
        "formula",
        "header",
        "footer",
    ]
    assert blocks[1].level == 3


def listed(kind, *texts):
    return f"<{kind}_list>{''.join(element('list_item', text) for text in texts)}</{kind}_list>"


def test_lists_nest():
    inner = f"<list_item>{listed('ordered', 'one', 'two')}</list_item>"
    items = element("list_item", "· top") + inner + element("list_item", "end")
    text = f"<unordered_list>{items}</unordered_list>"
    assert [(block.level, block.marker, block.content) for block in parse(text)] == [
        (1, None, "top"),
        (2, "1.", "one"),
        (2, "2.", "two"),
        (1, None, "end"),
    ]


def test_printed_numbers_are_kept_and_none_is_added_beside_them():
    blocks = parse(listed("ordered", "from the page before", "7. seven", "(c) third"))
    assert [(block.marker, block.content) for block in blocks] == [
        (None, "from the page before"),
        ("7.", "seven"),
        (None, "(c) third"),
    ]


@pytest.mark.parametrize("texts", [("○ No", "● Yes"), ("□ a", "□ b"), ("- 3.2", "- 4"), ("* p < 0.05",)])
def test_a_sign_that_may_mean_something_is_not_taken_for_a_bullet(texts):
    assert tuple(block.content for block in parse(listed("unordered", *texts))) == texts


def test_a_sign_that_the_whole_list_has_is_a_bullet():
    assert [block.content for block in parse(listed("unordered", "- a", "- b"))] == ["a", "b"]


def test_a_table_survives_an_element_in_a_cell_and_a_missing_opening_tag():
    cells = f"<fcel>1<fcel>{element('text', 'rich').strip()}<nl><fcel>3<fcel>4<nl>"
    assert kinds(element("otsl", cells)) == [("table", "1\trich\n3\t4")]
    assert kinds("<fcel>1<fcel>2<nl>") == [("table", "1\t2")]
    unclosed = "<otsl><fcel>1<nl>" + element("text", "after") + element("text", "more")
    assert kinds(unclosed) == [("table", "1"), ("text", "after"), ("text", "more")]


def test_a_caption_follows_the_table_or_picture_that_holds_it():
    caption = element("caption", "About").strip()
    assert kinds(element("otsl", f"<ched>A<ched>B<nl><fcel>1<ecel><nl>{caption}")) == [
        ("table", "A\tB\n1\t"),
        ("caption", "About"),
    ]
    assert kinds(element("picture", f"<logo>{caption}")) == [("figure", ""), ("caption", "About")]


def test_a_chart_gives_its_picture_and_its_values():
    assert kinds(element("chart", "<bar_chart><fcel>May<fcel>4<nl>")) == [("figure", ""), ("table", "May\t4")]


def test_code_keeps_its_indents_and_the_tags_that_it_quotes():
    source = "  <title>Home</title>\n  <code>x</code><value>y</value> and <text>\n<form></form>"
    (block,) = parse(element("code", f"<_HTML_>{source}") + "</doctag>")
    assert (block.type, block.language, block.content) == ("code", "html", source)


@pytest.mark.parametrize("text", ["Wrap it in <title> tags.", "Write <title>Home</title>", "A <text> node"])
def test_tags_printed_in_prose_stay_text(text):
    assert kinds(element("text", text) + element("text", "next")) == [("text", text), ("text", "next")]


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("formula", "$$x$$", "x"),
        ("formula", r"a & = b \\ & = c", r"\begin{aligned} a&=b\\ &=c \end{aligned}"),
        (
            "formula",
            r"\begin{array} { r } { 0 . 5 \cdot b \text { if x } } \end{array}",
            r"0.5\cdot b\text { if x }",
        ),
        (
            "formula",
            r"A \& \begin{matrix} 1 & 2 \\ 3 & 4 \end{matrix}",
            r"A\&\begin{matrix}1&2\\ 3&4\end{matrix}",
        ),
        ("text", "P$_{d}$$_{-}$$_{2}$$^{*}$ and Q$_{1}$", "P$_{d-2}{}^{*}$ and Q$_{1}$"),
    ],
)
def test_latex_comes_out_ready_to_render(name, written, expected):
    assert parse(element(name, written))[0].content == expected


def test_forms_lose_their_links_but_no_words():
    pair = "<key_0><loc_1><loc_1><loc_9><loc_9>Name<link_1></key_0>"
    pair += "<value_1><loc_9><loc_1><loc_20><loc_9>Ada</value_1>"
    text = f"<key_value_region><loc_0><loc_0><loc_50><loc_50>{pair}</key_value_region>"
    assert kinds(text) == [("text", "Name"), ("text", "Ada")]
    assert [
        b.checked for b in parse(element("checkbox_selected", "a") + element("checkbox_unselected", "b"))
    ] == [
        True,
        False,
    ]


def test_text_outside_elements_and_in_unclosed_ones_is_kept():
    text = "before<text><loc_1><loc_1><loc_2><loc_2>open" + element("text", "next") + "<text><loc_1><loc_"
    assert kinds(text) == [("text", "before"), ("text", "open"), ("text", "next"), ("text", "")]


def test_confidence_comes_from_a_blocks_own_words():
    box = "<loc_1><loc_1><loc_2><loc_2>"
    pieces = ["<text>", box, "sure", "</text>", "<text>", box, "un", "", "süre", "</text>"]
    chances = [0.1, 0.1, 0.9, 0.1, 0.1, 0.1, 0.8, 0.5, 0.16, 0.1]
    reply = Reply(list(range(10)), pieces, [math.log(chance) for chance in chances])
    assert [block.confidence for block in doctags.parse(reply, "page", 1, 1)] == [0.9, 0.4]


def spans(text):
    return [(c.row, c.column, c.row_span, c.column_span, c.text) for c in parse_otsl(text) if c.text]


def test_spans():
    assert spans("<fcel>Size<fcel>2025<lcel><nl><ucel><fcel>H1<fcel>H2<nl>") == [
        (0, 0, 2, 1, "Size"),
        (0, 1, 1, 2, "2025"),
        (1, 1, 1, 1, "H1"),
        (1, 2, 1, 1, "H2"),
    ]
    assert spans("<fcel>A<lcel><fcel>B<nl><ucel><xcel><fcel>x<y<nl>")[::2] == [
        (0, 0, 2, 2, "A"),
        (1, 2, 1, 1, "x<y"),
    ]


def test_ragged_and_runaway_rows_are_squared_off():
    def table(text):
        return table_text(parse_otsl(text))

    assert table("<fcel>a<fcel>b<nl><fcel>c") == "a\tb\nc\t"
    assert table("<fcel><fcel>b<nl>") == "\tb"
    assert table("<fcel>a<fcel>b<nl><fcel>c<fcel>d<nl><fcel>e" + "<ecel>" * 3000) == "a\tb\nc\td\ne\t"


@pytest.mark.skipif(not CORPUS.exists(), reason="needs the shared corpus")
@pytest.mark.parametrize("name", ["table_financial.txt", "table_loop_lcel.txt"])
def test_recorded_tables_lose_no_text(name):
    text = (CORPUS / "model-outputs/paddleocr-vl/raw" / name).read_text(encoding="utf-8")
    assert table_text(parse_otsl(text)).split() == OTSL_TAG.sub(" ", text).split()


CELL_TAGS = [f"<{name}>" for name in ("fcel", "ecel", "lcel", "ucel", "xcel", "ched", "rhed", "nl")]
NAMES = [
    "doctag",
    "text",
    "code",
    "otsl",
    "picture",
    "chart",
    "caption",
    "list_item",
    "ordered_list",
    "formula",
]
PARTS = [*CELL_TAGS, *(f"<{slash}{name}>" for name in NAMES for slash in ("", "/"))]
PARTS += ["<loc_5>", "<loc_1><loc_2><loc_30><loc_600>", "<loc_", "\n", "<_C_>", "<section_header_level_9>"]


def with_words(parts):
    return "".join(part or f" W{index}W " for index, part in enumerate(parts))


@given(st.lists(st.sampled_from(PARTS) | st.none(), max_size=40))
def test_any_jumble_parses_and_keeps_every_word_in_order(parts):
    text = with_words(parts)
    blocks = parse(text)
    assert re.findall(r"W\d+W", " ".join(block.content for block in blocks)) == re.findall(r"W\d+W", text)
    assert all(0 <= b.bbox[0] <= b.bbox[2] <= 1000 and 0 <= b.bbox[1] <= b.bbox[3] <= 2000 for b in blocks)


@given(st.lists(st.sampled_from(CELL_TAGS) | st.none(), max_size=40))
def test_cells_always_tile_a_rectangle(parts):
    places = [
        (cell.row + down, cell.column + across)
        for cell in parse_otsl(with_words(parts))
        for down in range(cell.row_span)
        for across in range(cell.column_span)
    ]
    rows, columns = (max((place[axis] + 1 for place in places), default=0) for axis in (0, 1))
    assert sorted(places) == [(row, column) for row in range(rows) for column in range(columns)]
