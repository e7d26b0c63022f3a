"""The replies of PaddleOCR-VL, GLM-OCR and DeepSeek-OCR."""

import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import CORPUS, needs_shared, reply_of

from ocrcli.converter import Document
from ocrcli.core.document import Page, Source
from ocrcli.readers.markup import parser_for
from ocrcli.writers.markdown import table_markdown

RECORDED = CORPUS / "model-outputs"
WAYS = [
    *(("paddle", task) for task in ("text", "table", "formula", "code", "chart", "spotting")),
    *(("glm", task) for task in ("text", "table", "formula", "code")),
    ("grounding", "page"),
]


def parse(markup, text, task="text"):
    return parser_for(markup)(reply_of(text), task, 999, 1998)


def kinds(markup, text, task="text"):
    return [(block.type, block.content) for block in parse(markup, text, task)]


def written(blocks):
    page = Page(number=1, width=999, height=1998, blocks=blocks)
    return Document(source=Source(name="a", sha256="", page_count=1), model="m", pages=[page]).to_markdown()


def header(label, boxes="[[0, 0, 10, 10]]"):
    return f"<|ref|>{label}<|/ref|><|det|>{boxes}<|/det|>\n"


@pytest.mark.parametrize("markup", ["paddle", "glm", "grounding"])
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("3.14 is close", "3.14 is close"),
        (r"It costs $5, or $12 when \( x > 2 \).", r"It costs \$5, or \$12 when $x > 2$."),
        (r"$5,\(\alpha\)", r"\$5, $\alpha$"),
        ("from $ 5 to $ 10", r"from \$ 5 to \$ 10"),
        ("Sales (US$ m) in 2023 (US $ m)", r"Sales (US\$ m) in 2023 (US \$ m)"),
        ("Paid: $ __ Due: $ __", r"Paid: \$ \_\_ Due: \$ \_\_"),
        ("if ($a==$b) $c=$d;", r"if (\$a==\$b) \$c=\$d;"),
        ("Let $x$ and $y+1$ or $(z)$ be", "Let $x$ and $y+1$ or $(z)$ be"),
        ("(0.1)**, (0.2)** x", r"(0.1)\*\*, (0.2)\*\* x"),
        ("$$ fair\n$$$ dear", "\\$\\$ fair\n\n\\$\\$\\$ dear"),
        ("$$\n1 \\text{if $x$}\n$$", r"$$1 \text{if $x$}$$"),
        (r"其中\(x\)是", "其中${x}$是"),
        (r"\(a\)\(b\)2", "$a$ ${b}$ 2"),
        (r"only \(\$ 1,000\)", r"only \$ 1,000"),
        ("# of items", r"\# of items"),
        ("- 5 degrees", r"\- 5 degrees"),
        ("* p < 0.05", r"\* p < 0.05"),
        ("1. one\n2. two", "1. one\n2. two"),
        ("• one\n- two", "- one\n- two"),
        ("so\n\\[ a &= b \\\\ c \\]\nand", "so\n\n$$\\begin{aligned} a &= b \\\\ c \\end{aligned}$$\n\nand"),
        ("rated $$ to $$$", r"rated \$\$ to \$\$\$"),
        ("the <table> tag and <script>", r"the \<table> tag and \<script>"),
    ],
)
def test_text_reaches_the_markdown_as_it_was_meant(markup, reply, expected):
    assert written(parse(markup, reply)) == expected + "\n"


def test_markdown_is_the_models_own_only_where_it_writes_markdown():
    reply = "## Title\n**Note:** 2**3**4 and `x`\n```py\n  if a:\n\n    # b\n```"
    assert kinds("glm", reply) == [
        ("heading", "Title"),
        ("text", "Note: 2**3**4 and x"),
        ("code", "  if a:\n\n    # b"),
    ]
    assert [block.content for block in parse("paddle", reply)][:2] == reply.split("\n")[:2]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Put $ Q= x_{1} $ and $ d $ , then", "Put $Q= x_{1}$ and $d$ , then"),
        ("令$x$为$n$th", "令${x}$为${n}$th"),
        (r"see \[3\] and \[4,5\]", "see [3] and [4,5]"),
    ],
)
def test_glms_own_ways_of_writing(reply, expected):
    assert written(parse("glm", reply)) == expected + "\n"


@pytest.mark.parametrize(
    ("markup", "task", "reply"),
    [
        ("paddle", "table", "<fcel>a<nl>" * 200 + "<fcel>0" * 3000),
        ("paddle", "chart", "a | a\n" * 100 + "0 |" * 3000),
        ("glm", "table", "<table>" + "<tr><td>a</td></tr>" * 200 + "<tr>" + "<td colspan=9>0</td>" * 3000),
    ],
    ids=["otsl", "pipes", "html"],
)
def test_a_runaway_row_does_not_widen_every_other(markup, task, reply):
    (table,) = parse(markup, reply, task)
    assert len(table.cells) < 21_000
    assert (table.content.count("a"), table.content.count("0")) == (200, 3000)


def test_an_unclosed_table_ends_at_the_next_paragraph():
    assert kinds("glm", "<table border><tr><td nowrap>a</td></tr>\n\nafter") == [
        ("table", "a"),
        ("text", "after"),
    ]


def test_the_lines_under_a_marked_heading_are_not_part_of_it():
    assert kinds("grounding", header("sub_title") + "## Intro\nBody.") == [
        ("heading", "Intro"),
        ("text", "Body."),
    ]


def test_glm_is_unwrapped():
    assert kinds("glm", "<think></think>\n```markdown\nwords\n```") == [("text", "words")]
    assert kinds("glm", "```markdown\n```") == []


@pytest.mark.parametrize("markup", ["paddle", "glm"])
@pytest.mark.parametrize(
    "reply", [r"\[a^2\]", "$$\na^2\n$$", "$a^2$", r"\( a^2 \)", "a^2", r"\[a^2", "$$a^2"]
)
def test_a_formula_loses_its_delimiters(markup, reply):
    assert kinds(markup, reply, "formula") == [("formula", "a^2")]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<fcel>Item<fcel>Qty<nl><fcel>Bolt<ecel><nl>", "| Item | Qty |\n| --- | --- |\n| Bolt |  |"),
        (
            "<fcel>Size<fcel>2025<lcel><nl><ucel><fcel>H1<fcel>H2<nl>",
            '<tr><td rowspan="2">Size</td><td colspan="2">2025</td></tr>\n<tr><td>H1</td><td>H2</td></tr>',
        ),
        (
            "<fcel>A<lcel><fcel>B<nl><ucel><xcel><fcel>x<y<nl>",
            '<tr><td rowspan="2" colspan="2">A</td><td>B</td></tr>\n<tr><td>x&lt;y</td></tr>',
        ),
        ("<fcel>a<fcel>b<nl><fcel>c", "| a | b |\n| --- | --- |\n| c |  |"),
        (r"<fcel><fcel>\(x\)<nl>", "|  | $x$ |\n| --- | --- |"),
    ],
)
def test_paddles_tables(reply, expected):
    (table,) = parse("paddle", reply, "table")
    assert (
        table_markdown(table.cells).removeprefix("<table>\n<tbody>").removesuffix("\n</tbody></table>")
        == expected
    )


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (r"Net income\n(in millions)", "Net income (in millions)"),
        (r"per\nunit\n\nnumber\n", "per unit number"),
        (r"1.名称\n2.规格", "1.名称 2.规格"),
        (r"$5\nnet $6", "$5 net $6"),
        (r"Plan A:\nfirst", "Plan A: first"),
        (r"\(\nu \neq \nabla f\)\nrate\n\(\nless\)", r"$\nu \neq \nabla f$ rate $\nless$"),
        (r"\(a\n2\)", "$a 2$"),
        (r"\(\substack{m\\n}\)", r"$\substack{m\\n}$"),
        (r"$\nu_1$\nor \nabla", r"$\nu_1$ or \nabla"),
        (r"C:\Users\nina", r"C:\Users\nina"),
        (r"\n", r"\n"),
        (r"ends in '\n'", r"ends in '\n'"),
    ],
)
def test_paddles_line_break_in_a_cell_becomes_a_space(cell, expected):
    (table,) = parse("paddle", f"<fcel>{cell}<fcel>x<nl>", "table")
    assert table.cells[0].text == expected


def test_a_chart_keeps_its_empty_corner_and_a_pipe_table_loses_its_borders():
    assert kinds("paddle", "| 2020 | 2021\nNorth | 3.1 | 3.8", "chart") == [
        ("table", "\t2020\t2021\nNorth\t3.1\t3.8")
    ]
    assert kinds("glm", "| | a\\|b |\n|---|:-:|\n| 1 | 2 |\nafter") == [
        ("table", "\ta|b\n1\t2"),
        ("text", "after"),
    ]


def test_spotting_gives_a_box_a_line():
    corners = "".join(f"<|LOC_{n}|>" for n in (100, 50, 300, 50, 300, 80, 100, 80))
    framed = f"<|TEXT_START|>Net<|TEXT_END|><|LOC_BEGIN|>{corners}<|LOC_END|>"
    blocks = parse("paddle", f"Total{corners}\n{framed}\ncut<|LOC_5|>", "spotting")
    assert [(block.content, block.bbox) for block in blocks] == [
        ("Total", (99.9, 99.9, 299.7, 159.84)),
        ("Net", (99.9, 99.9, 299.7, 159.84)),
        ("cut", (0, 0, 999, 1998)),
    ]


def test_an_html_table_keeps_what_only_looks_like_html():
    cells = "<td>x<y &amp; a&not</td><td><answer><br>m<sup>2</sup></td>"
    reply = f'<table border="1"><caption>Sums</caption><thead><tr>{cells}</tr></thead></table>after'
    assert kinds("glm", reply, "table") == [
        ("table", "Sums\t\nx<y & a&not\t<answer> m$^{2}$"),
        ("text", "after"),
    ]


def test_spans_are_cut_to_the_table_and_a_row_that_they_fill_still_counts():
    reply = '<table><tr><td rowspan="2">a</td></tr><tr></tr><tr><td rowspan="999999999">b</td></tr></table>'
    assert [(cell.row, cell.row_span) for cell in parse("glm", reply)[0].cells] == [(0, 2), (2, 1)]


def test_grounding_gives_types_and_boxes():
    reply = (
        "left over\n\n"
        + header("title", "[[120, 64, 700, 98]]")
        + "# Harbour survey\n\n"
        + header("sub_title")
        + "1. Method\n\n"
        + header("text", "[[120, 130, 480, 400], [520, 130, 880, 210]]")
        + "Depth \\(d\\) was logged.\n\n"
        + header("image", "[[520, 230, 880, 400], [0, 0, 2000, 5], [7, 7, 7, 9]]")
        + header("table", "[[120, 470, 880, 600]]")
        + header("table_caption")
        + "<center>Table 1. Berths </center>\n\n<table><tr><td>A</td><td>4.5</td></tr></table>\n\n"
        + header("sidebar")
        + "unknown\n"
        + header("Exit 4")
        + "<|ref|>tex"
    )
    assert [(block.type, block.content, block.bbox) for block in parse("grounding", reply)] == [
        ("text", "left over", (0, 0, 999, 1998)),
        ("title", "Harbour survey", (120, 128, 700, 196)),
        ("heading", "1. Method", (0, 0, 10, 20)),
        ("text", "Depth $d$ was logged.", (120, 260, 880, 800)),
        ("figure", "", (520, 460, 880, 800)),
        ("figure", "", (0, 0, 999, 10)),
        ("table", "A\t4.5", (120, 940, 880, 1200)),
        ("caption", "Table 1. Berths", (0, 0, 10, 20)),
        ("text", "unknown", (0, 0, 10, 20)),
        ("text", "Exit 4", (0, 0, 10, 20)),
    ]


def test_code_in_a_box_is_not_run(tmp_path):
    blocks = parse("grounding", header("text", "[open('ran', 'w')]") + "words")
    assert not (tmp_path / "ran").exists()
    assert blocks[-1].content == "words"


MARKUP = re.compile(
    r"<\|ref\|>.*?<\|/det\|>|</?(?:table|thead|tbody|tr|td|th|center|div|img)\b[^<>]*>|<(?:[feulx]cel|nl)>"
    r"|^```\w*|\\(?:begin|end)\{aligned\}|\\text\{\\textdollar\}",
    re.MULTILINE,
)


def letters(text):
    """All but markup and the signs that markup is made of."""
    return re.sub(r"[\s\\$#*`|•(){}\[\]-]", "", MARKUP.sub("", text))


def assert_nothing_lost(markup, task, reply):
    blocks = parse(markup, reply, task)
    kept = letters(" ".join(f"{block.marker or ''} {block.content}" for block in blocks))
    expected = letters(html.unescape(reply) if "<table" in reply else reply)
    # A table may be moved before the caption that it arrived under.
    assert sorted(kept) == sorted(expected) if "table_caption" in reply else kept == expected
    written(blocks)


def recorded_replies():
    for path in sorted(RECORDED.glob("deepseek-ocr/*.md")):
        yield "grounding", "page", path.read_text("utf-8")
    for path in sorted(RECORDED.glob("paddleocr-vl/raw/*.txt")):
        yield "paddle", path.name.partition("_")[0], path.read_text("utf-8").removesuffix("</s>")
    for path in sorted(RECORDED.glob("paddleocr-vl/pipeline/*.json")):
        for block in json.loads(path.read_bytes())["parsing_res_list"]:
            task = {"table": "table", "display_formula": "formula"}.get(block["block_label"], "text")
            yield "paddle", task, block["block_content"]
    for path in sorted(RECORDED.glob("glm-ocr/*.json")):
        for page in json.loads(path.read_bytes()):
            yield from (("glm", block["label"], block["content"]) for block in page if block["content"])


@needs_shared
def test_every_recorded_reply_parses_with_no_text_lost():
    replies = list(recorded_replies())
    assert len(replies) > 600
    for markup, task, reply in replies:
        assert_nothing_lost(markup, task, reply)
        if task in ("table", "formula"):
            assert task in {block.type for block in parse(markup, reply, task)}


@needs_shared
def test_a_recorded_reply_cut_off_anywhere_still_parses():
    for markup, task, reply in recorded_replies():
        for end in range(0, len(reply), 7 if markup == "grounding" else max(len(reply) // 3, 1)):
            assert all(block.type for block in parse(markup, reply[:end], task))


SIGNS = [
    *(
        "<table>",
        "</table>",
        "<tr>",
        "</tr>",
        "<td>",
        "</td>",
        "<th rowspan=3>",
        '<td colspan="2">',
        "<caption>",
    ),
    *("<fcel>", "<ecel>", "<lcel>", "<ucel>", "<xcel>", "<nl>", "<|LOC_7|>" * 4, "<|LOC_END|>"),
    *(header("image"), header("table"), header("equation"), header("title"), "<|/ref|>", "<|det|>[[1, "),
    *("\\[", "\\]", "\\(", "\\)", "$", "$$", "\\", "```", "```\n", "**", "# ", "- ", "1. ", "|", "|---|"),
    *("\n", "\n\n", " ", "<center>", "<think>", "<sup>", "</sup>", "&"),
]


@pytest.mark.parametrize(("markup", "task"), WAYS)
@given(st.lists(st.sampled_from([*SIGNS, *[None] * 12]), max_size=30), st.integers(0, 40))
def test_any_jumble_cut_anywhere_parses_and_keeps_every_word(markup, task, parts, cut):
    text = "".join(part or f" W{place}x " for place, part in enumerate(parts))
    text = text[: len(text) - cut]
    blocks = parse(markup, text, task)
    kept = " ".join(block.content for block in blocks)
    assert sorted(re.findall(r"W\d+x", kept)) == sorted(re.findall(r"W\d+x", text))
    for block in blocks:
        assert 0 <= block.bbox[0] <= block.bbox[2] <= 999
        places = [
            (cell.row + down, cell.column + across)
            for cell in block.cells or []
            for down in range(cell.row_span)
            for across in range(cell.column_span)
        ]
        rows, columns = (1 + max((place[axis] for place in places), default=-1) for axis in (0, 1))
        assert len(set(places)) == len(places) == rows * columns
    written(blocks)
