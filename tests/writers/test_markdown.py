import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ocrcli import Block, Document, Page
from ocrcli.core.document import Cell, Source

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
render = PARSER.render


def block(type, content="", **fields):
    return Block(type=type, bbox=(0, 0, 1, 1), content=content, **fields)


def markdown(*blocks, **fields):
    page = Page(number=1, width=1, height=1, blocks=list(blocks), **fields)
    return Document(source=Source(name="a", sha256="", page_count=1), model="m", pages=[page]).to_markdown()


def test_blocks():
    assert markdown(
        block("header", "Running head"),
        block("title", "Report"),
        block("heading", "Deep", level=6),
        block("formula", "- x ^ { 2 }\n+ 1"),
        block("code", "```\nx", language="c++"),
        block("figure", image="my scan (1)_figures/a.png"),
        block("footnote", "1 See above."),
        block("footer", "7"),
    ) == (
        "# Report\n\n###### Deep\n\n$$- x ^ { 2 } + 1$$\n\n````c++\n```\nx\n````\n\n"
        "![Figure](my%20scan%20%281%29_figures/a.png)\n\n1 See above.\n"
    )


def test_nested_lists_render_nested():
    text = markdown(
        block("list_item", "a", level=1, marker="10."),
        block("list_item", "b", level=2, marker="3."),
        block("list_item", "c", level=3),
        block("checkbox", "d", checked=True),
    )
    shape = re.sub(r"</?p>|\n", "", render(text))
    assert shape == (
        '<ol start="10"><li>a<ol start="3"><li>b<ul><li>c</li></ul></li></ol></li></ol>'
        "<ul><li>[x] d</li></ul>"
    )


def test_printed_numbers_survive_rendering():
    items = [block("list_item", "x", level=1, marker=f"{number}.") for number in (1, 2, 7, 1)]
    assert re.findall("<ol.*>", render(markdown(*items))) == ["<ol>", '<ol start="7">', "<ol>"]


def test_a_norm_in_a_pipe_table_stays_a_norm():
    assert r"$\Vert{}x\Vert{} + |y|$" in render(
        markdown(block("table", "x", cells=[Cell(row=0, column=0, text=r"$\|x\| + |y|$")]))
    )


def test_tables_are_pipes_unless_cells_span():
    cells = [
        Cell(row=index // 2, column=index % 2, text=text) for index, text in enumerate(["A", "B", "1|2", ""])
    ]
    assert markdown(block("table", "x", cells=cells)) == "| A | B |\n| --- | --- |\n| 1\\|2 |  |\n"
    cells = [Cell(row=0, column=0, column_span=2, header=True, text="<b> & c"), *cells[2:]]
    assert markdown(block("table", "x", cells=cells)) == (
        '<table>\n<tbody><tr><th colspan="2">&lt;b&gt; &amp; c</th></tr>\n'
        "<tr><td>1|2</td><td></td></tr>\n</tbody></table>\n"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("From $5 to $10, or US$5/US$6", r"From \$5 to \$10, or US\$5/US\$6"),
        ("US$5 or <b> 10$ each", r"US\$5 or \<b> 10\$ each"),
        ("$5 *or* 6$", r"\$5 \*or\* 6\$"),
        ("$dir or _x_ or ADMIN$", r"\$dir or \_x\_ or ADMIN\$"),
        ("$HOME/$USER", r"\$HOME/\$USER"),
        (r"Let $x_i$ and $ \alpha ^ 2 $ be in H$_{2}$O", r"Let $x_i$ and $\alpha ^ 2$ be in H<sub>2</sub>O"),
        ("As in [12], p<0.05 for snake_case, R&D and C:\\Users; 3.14 - #1", None),
        ("3.14 is near", None),
        ("1984. A year", r"1984\. A year"),
    ],
)
def test_only_what_must_be_is_escaped(text, expected):
    assert markdown(block("text", text)) == f"{expected or text}\n"


def test_neither_mathematics_nor_a_warning_can_carry_html_or_a_link():
    attack = "<img src=x onerror=alert(1)> [a](javascript:b) <http://c>"
    text = markdown(
        block("text", f"${attack}$"), block("formula", attack), status="suspect", warnings=[f"--> {attack}"]
    )
    rendered = render(text)
    assert rendered.count("-->") == 1
    assert set(re.findall(r"<(\w+)", rendered.partition("-->")[2])) == {"p"}


SYNTAX = [
    *"\\`*_{}[]()<>#+-.!|~&=:;\"' \n1a@/",
    "<script>",
    "&amp;",
    "&#65;",
    "](x)",
    "]: x",
    "---",
    "1. ",
    "$5 ",
]
awkward_text = st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=12).map("".join).filter(str.strip)


@pytest.mark.parametrize(
    ("make", "template"),
    [
        (lambda text: block("text", text), "<p>{}</p>"),
        (lambda text: block("heading", text, level=1), "<h2>{}</h2>"),
        (lambda text: block("list_item", text, level=1), "<ul><li>{}</li></ul>"),
        (
            lambda text: block("table", text, cells=[Cell(row=0, column=0, text=text)]),
            "<table><thead><tr><th>{}</th></tr></thead></table>",
        ),
    ],
)
@given(text=awkward_text)
def test_text_stays_text(make, template, text):
    expected = html.escape(" ".join(text.split())).replace("&#x27;", "'")
    assert render(markdown(make(text))).replace("\n", "") == template.format(expected)


TYPES = ["text", "title", "heading", "list_item", "caption", "footnote", "code", "table", "wide table"]


def shown_text(source):
    """What a reader sees of each block or cell, and the kinds of markup around it."""
    for token in PARSER.parse(source):
        if token.type == "inline":
            assert {child.type for child in token.children} <= {"text"}
            yield "".join(child.content for child in token.children)
        elif token.type == "fence":
            yield token.content
        elif token.type == "html_block":
            assert {*re.findall(r"</?(\w+)", token.content)} <= {"table", "tbody", "tr", "td"}
            yield from map(html.unescape, re.findall(r"<td[^>]*>(.*?)</td>", token.content))


@given(st.lists(st.tuples(st.sampled_from(TYPES), awkward_text, awkward_text), min_size=1, max_size=5))
def test_a_whole_document_gives_back_the_text_that_went_in(parts):
    blocks, expected = [], []
    for kind, first, second in parts:
        if "table" in kind:
            span = 1 + (kind == "wide table")
            cells = [
                Cell(row=row, column=0, column_span=span, text=text)
                for row, text in enumerate([first, second])
            ]
            blocks.append(block("table", "x", cells=cells))
        else:
            blocks += [block(kind, first), block(kind, second)]
        expected += [first, second]
    assert [text.split() for text in shown_text(markdown(*blocks))] == [text.split() for text in expected]
