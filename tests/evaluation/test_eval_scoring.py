import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from stand_ins import CORPUS, needs_shared

from ocrcli.converter import Document
from ocrcli.core.document import Block, Page, Source
from ocrcli.evaluation import Transcript, find_truth, read_checks, read_transcript, score_checks, score_text
from ocrcli.evaluation.checks import edits_from
from ocrcli.readers.markup.html_tables import read_table
from ocrcli.readers.markup.prose import table_block

BOX = (0, 0, 1, 1)


def block(content, type="text", **fields):
    return Block(type=type, bbox=BOX, content=content, **fields)


def table(rows):
    html = f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
    return table_block(read_table(html, 0, len(html))[0], BOX)


def document(*blocks, **fields):
    blocks = [block(each) if isinstance(each, str) else each for each in blocks]
    page = Page(number=1, width=1, height=1, blocks=blocks, **fields)
    return Document(source=Source(name="a.pdf", sha256="", page_count=1), model="m", pages=[page])


def edits(reading, truth, markdown=False):
    score = score_text(reading, Transcript(truth, markdown))
    return score.characters.edits, score.words.edits


def verdict(reading, type, **fields):
    Path("c.jsonl").write_text(json.dumps({"pdf": "a.pdf", "page": 1, "type": type} | fields))
    (only,) = score_checks(reading, read_checks(Path("c.jsonl")))
    assert only.passed == (only.reason is None)
    return only


REPORT = document(
    block("Annual report", "title"),
    'The well-known firm weathered 1990-1995 - "a fine time" - for $5 * 2 <each>.',
    block("", "figure", image="a_figures/page-1-figure-1.png"),
    block("apples", "list_item"),
    block("pears", "list_item", marker="3."),
    block("plums", "list_item", marker="7."),
    table(["<td>Fruit</td><td>A & B</td>", "<td>fig</td><td>-4</td>"]),
    "Water is H$_{2}$O...",
    block("12", "footer"),
    block("Fruit Weekly", "header"),
    status="suspect",
    warnings=["a doubt"],
)
PLAIN = """Annual report
=============
  The well-
known \ufb01rm weath-

ered 1990\u2013
1995
\u2014 \u201ca fine time\u201d -- for $5 * 2 <each>.
• apples
3. pears
7. plums
Fruit   A & B
fig     \u22124
Water is H2O . . .
"""
MARKDOWN = """<div align="center">

# Annual **report**

</div>

The *well-known* [firm](http://a.example) weathered 1990-1995 - "a fine time" - for \\$5 \\* 2 `<each>`.

![A chart](chart.png) <!-- left out -->

* apples

3. pears
7. plums

<table><tr><th>Fruit</th><th>A &amp; B</th></tr><tr><td>fig</td><td>-4</td></tr></table>

***
Water is H<sub>2</sub>O…
"""


@pytest.mark.parametrize("head", ["", "Fruit Weekly\n\n"])
@pytest.mark.parametrize("foot", ["", "\n12\n"])
@pytest.mark.parametrize("truth", [PLAIN, MARKDOWN], ids=["plain", "markdown"])
def test_a_correct_reading_has_no_errors_with_or_without_headers_and_footers(truth, head, foot):
    assert edits(REPORT, head + truth + foot, truth is MARKDOWN) == (0, 0)


@pytest.mark.parametrize(
    ("reading", "truth", "expected"),
    [
        ("the cot sat", "the cat sat", (1, 1)),
        ("The cat", "the cat", (1, 1)),
        ("wellknown", "well-known", (1, 1)),
        ("loss 4", "loss -4", (1, 1)),
        ("a b", "a *b*", (2, 1)),
        ("one two", "one", (4, 1)),
        ("pre- and post-war", "pre-\nand post-war", (0, 0)),
        ("本期金额", "本期\n全额", (1, 1)),
    ],
)
def test_real_errors_count(reading, truth, expected):
    assert edits(document(reading), truth) == expected


def test_a_header_that_the_truth_has_must_be_read_right():
    truth = "Fruit Weekly\nBody"
    assert edits(document("Body"), truth) == (13, 2)
    assert edits(document(block("Fruit Weakly", "header"), "Body"), truth) == (1, 1)


def test_formulas_are_compared_in_one_spelling():
    reading = document("So $x _ { 1 } * y_2$ is", block(r"a ^ { 2 } - \frac { 1 } { 2 }", "formula"))
    assert edits(reading, "So \\(x_1 * y_{2}\\) is\n\n$$\na^2\n- \\dfrac12\n$$\n", True) == (0, 0)
    assert edits(reading, r"So $x^1 * y_2$ is $$a^2 - \frac12$$", True) == (1, 1)


@given(st.lists(st.text("ab1 -*_#|<>[]()`&.!:~", min_size=1, max_size=12), max_size=3))
def test_our_escapes_are_never_errors(paragraphs):
    assert edits(document(*paragraphs), "\n".join(" ".join(text.split()) for text in paragraphs)) == (0, 0)


def test_an_unread_document_is_all_wrong():
    score = score_text(None, Transcript("two words"))
    assert (score.characters.rate, score.words.rate) == (1, 1)
    assert not verdict(None, "absent", text="x").passed


@pytest.mark.parametrize(
    ("saved", "text"),
    [("---\nlanguage: en\n---\nBody", "Body"), ("---\nOne\n\n---\nBody", "One Body")],
)
def test_front_matter_is_not_text_but_what_stands_between_rules_is(saved, text):
    Path("a.md").write_text(saved)
    assert edits(document(text), read_transcript(Path("a.md")).text, True) == (0, 0)


@given(st.text("abc", max_size=5), st.text("abc", max_size=8))
def test_the_search_counts_edits(phrase, text):
    places = range(len(text) + 1)
    slow = [min(Levenshtein.distance(phrase, text[start:end]) for end in places[start:]) for start in places]
    assert edits_from(phrase, text).tolist() == slow


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ({"text": "\u201ca  fine **time**\u201d \u2014 for $5 * 2 <each>"}, True),
        ({"text": "annual report"}, False),
        ({"text": "annual report", "case_sensitive": False}, True),
        ({"text": "Anual raport", "max_diffs": 1}, False),
        ({"text": "Anual raport", "max_diffs": 2}, True),
        ({"text": "Annual", "first_n": 10}, True),
        ({"text": "Annual", "last_n": 20}, False),
        ({"text": "Water", "first_n": 10, "last_n": 30}, True),
        ({"text": "apples", "first_n": 10, "last_n": 30}, False),
        *(({"text": text}, False) for text in ("Fruit Weekly", "doubt", "Figure", "png", "<!--")),
    ],
)
def test_present_and_absent(fields, found):
    assert verdict(REPORT, "present", **fields).passed == found
    assert verdict(REPORT, "absent", **fields).passed != found


def test_a_comment_in_code_is_the_pages_own():
    assert verdict(document(block("<!-- note -->", "code")), "present", text="<!-- note -->").passed


def test_no_check_passes_on_a_page_that_was_not_read():
    assert "failed: torn" in verdict(document(status="failed", warnings=["torn"]), "absent", text="x").reason
    assert "page 2" in verdict(document(), "absent", text="x", page=2).reason


def test_order():
    assert verdict(REPORT, "order", before="apples", after="plums").passed
    assert verdict(REPORT, "order", before="aples", after="plumbs", max_diffs=1).passed
    assert "does not come before" in verdict(REPORT, "order", before="plums", after="apples").reason
    assert "not on the page" in verdict(REPORT, "order", before="apples", after="kiwis").reason


TABLES = document(
    table(["<td>Name</td><td>Size</td>", "<td>a|b</td><td>$1</td>", "<td>c</td><td>$2</td>"]),
    table(
        [
            "<th rowspan=2>Item</th><th colspan=2>Year</th>",
            "<th>2023</th><th>2024</th>",
            "<td rowspan=2>Sales</td><td>10</td><td>11</td>",
            "<td>20</td><td>21</td>",
        ]
    ),
)


@pytest.mark.parametrize(
    ("fields", "passed"),
    [
        ({"cell": "$1", "left": "a|b", "up": "Size", "down": "$2"}, True),
        ({"cell": "$2", "top_heading": "Size", "left_heading": "c"}, True),
        ({"cell": "$2", "top_heading": "$1"}, False),
        ({"cell": "$2", "down": "$1"}, False),
        ({"cell": "21", "top_heading": "Year", "left_heading": "Sales"}, True),
        ({"cell": "21", "top_heading": "2024"}, True),
        ({"cell": "21", "top_heading": "2023"}, False),
        ({"cell": "Year", "down": "2024", "left": "Item"}, True),
        ({"cell": "Sales", "right": "20", "up": "Item"}, True),
        ({"cell": "Sales", "right": "21"}, False),
        ({"cell": "Sale"}, False),
        ({"cell": "Sale", "max_diffs": 1}, True),
        ({"cell": "Sales", "right": "99", "max_diffs": 2}, False),
    ],
)
def test_tables(fields, passed):
    assert verdict(TABLES, "table", **fields).passed == passed


@pytest.mark.parametrize(
    ("wanted", "read", "passed"),
    [
        (r"e^{i \pi}+1=0", r"e ^ { i π } + 1 = 0 .", True),
        (r"\int_{a}^{b} f(x) d x", r"\int\limits^b_a f\left(x\right)\,\mathrm{d}x", True),
        (r"\mathbf{E} \le \frac{1}{2}", r"\begin{aligned} a \\ E & \leq \tfrac12 \end{aligned}", True),
        (r"$\sin x'$", r"\operatorname{sin} x^{\prime}", True),
        (r"x^{2}", "x_2", False),
        (r"e^{ab}", "e^ab", False),
        (r"\frac{a}{bc}", r"\frac{ab}{c}", False),
        (r"\in", r"\int", False),
        ("x", "{" * 3000, False),
    ],
    ids=range(9),
)
def test_math(wanted, read, passed):
    assert verdict(document(block(read, "formula")), "math", math=wanted).passed == passed


def test_math_must_be_delimited():
    assert verdict(document("so $a+b$ is"), "math", math="a+b").passed
    assert not verdict(document("so a+b costs $5 or $6"), "math", math="a+b").passed


def test_baseline():
    assert verdict(document(block("", "figure"), "1"), "baseline", max_length=1).passed
    assert not verdict(document("Some words"), "baseline", max_length=5).passed
    assert verdict(document("Some words"), "baseline").passed
    for text in ("", "See " + "1." * 40, "本期"):
        assert not verdict(document(text), "baseline").passed
    assert verdict(document("本期"), "baseline", check_disallowed_characters=False).passed


@needs_shared
def test_the_corpus_is_understood():
    truth = find_truth(CORPUS / "pages")
    assert (truth.skipped, truth.warnings) == ([], [])
    assert sum(len(case.checks) for case in truth.cases) == 52
    assert sum(case.transcript is not None for case in truth.cases) == 8
    assert all(case.path.exists() for case in truth.cases)
