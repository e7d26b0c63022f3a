"""Styles and links in each format."""

import json
import random
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from ocrcli import Block, Document, Page
from ocrcli.core.document import Cell, Run, Source
from ocrcli.core.runs import runs_of
from ocrcli.core.words import Style
from ocrcli.evaluation.checks import score_checks
from ocrcli.evaluation.error_rates import score_text
from ocrcli.evaluation.ground_truth import TextCheck, Transcript
from ocrcli.tools.extraction.page_text import PageText
from ocrcli.writers.review import review_page

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
URL = "https://example.org/a"


def styled(*parts, type="text", **fields):
    """Each part is plain text, or text with the names of its styles or its link."""
    runs = []
    for text, *marks in ((part,) if isinstance(part, str) else part for part in parts):
        runs.append(Run(text=text, **dict(("link", mark) if ":" in mark else (mark, True) for mark in marks)))
    return Block(type=type, bbox=(0, 0, 1, 1), content="".join(run.text for run in runs), runs=runs, **fields)


def table(*rows, span=1):
    cells = [
        Cell(row=row, column=0, column_span=span, text=block.content, runs=block.runs)
        for row, block in enumerate(rows)
    ]
    return Block(type="table", bbox=(0, 0, 1, 1), content="x", cells=cells)


def document(*blocks):
    page = Page(number=1, width=1, height=1, blocks=list(blocks))
    return Document(source=Source(name="a", sha256="", page_count=1), model="m", pages=[page])


def markdown(*blocks):
    return document(*blocks).to_markdown().strip()


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([("Note: ", "bold"), "see ", ("Tides", "italic"), "."], "**Note:** see *Tides*."),
        ([("Both", "bold", "italic"), " un", ("paid", "struck")], "**_Both_** un~~paid~~"),
        ([("12", "bold"), ".", ("5 (", "bold"), "or ", ("so.", URL)], f"**12.5** (or [so]({URL})."),
        ([("「港」", "bold"), "です"], "<b>「港」</b>です"),
        (["Run ", ("ls *.`a`", "code"), "!", ("here", URL)], rf"Run `` ls *.`a` ``\![here]({URL})"),
        ([("x", URL), " and ", (URL, URL)], f"[x]({URL}) and <{URL}>"),
        (["Let ", ("x", "italic"), " be", (",", "bold"), " so"], "Let x be, so"),
        ([("CO$_{2}$ levels$^{*}$", "bold")], r"**CO<sub>2</sub> levels<sup>\*</sup>**"),
        ([("so $a^*$", "italic")], "<i>so $a^*$</i>"),
        ([("a", "javascript:alert(1)"), ("b", " data:text/html,x"), ("c", "file:///etc/passwd")], "abc"),
        ([("a", 'http://b/) <i>"\n&copy;')], r"[a](http://b/%29%20%3Ci%3E%22%0A\&copy;)"),
    ],
)
def test_marks(parts, expected):
    assert markdown(styled(*parts)) == expected


def test_a_head_is_not_emphasised_as_a_whole():
    head = [("On ", "bold"), ("Tides", "bold", "italic")]
    assert (
        markdown(styled(*head, type="title"), styled(("Ebb", "italic"), type="title"))
        == "# On *Tides*\n\n# Ebb"
    )
    assert markdown(table(styled(*head), styled(("Sum", "bold")))) == "| On *Tides* |\n| --- |\n| **Sum** |"


STYLES = {"strong": "bold", "b": "bold", "em": "italic", "i": "italic", "s": "struck", "del": "struck"}
STYLES |= {"code": "code", "a": "link"}


class Shown(HTMLParser):
    """Each character that a browser shows, but for spaces, with its style."""

    def __init__(self, html):
        super().__init__()
        self.styles, self.characters = [Style()], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        if tag in STYLES:
            self.styles.append(self.styles[-1]._replace(**{STYLES[tag]: dict(attributes).get("href", True)}))
        else:
            assert tag in ("p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td", "sup")

    def handle_endtag(self, tag):
        if tag in STYLES:
            self.styles.pop()

    def handle_data(self, text):
        self.characters += [(character, self.styles[-1]) for character in text if not character.isspace()]


WORDS = ["ab", "12", "港町", "é1"]
SIGNS = [*'\\`*_[]()<>#-.!|~&:"@「。€', " ", " ", " ", "", "", "]:", "](", "amp;", "<b>", "@a.b>", " $x^2$ "]


def test_any_styles_come_back_from_the_markdown_on_the_same_characters():
    draw = random.Random(0)
    for _ in range(300):
        text, styles = "", []
        for _ in range(draw.randint(1, 5)):
            part = "".join(
                [*draw.choices(SIGNS, k=draw.randrange(3)), draw.choice(WORDS), draw.choice(SIGNS)]
            )
            bold, italic, struck, link, code = (draw.random() < 0.35 for _ in range(5))
            text += part
            styles += [Style(bold, italic, struck, URL if link else None, code)] * len(part)
        block = Block(type="text", bbox=(0, 0, 1, 1), content=text, runs=runs_of(text, styles))
        item, head = block.model_copy(update={"type": "list_item"}), styled("")
        written = markdown(draw.choice([block, item, table(head, block), table(head, block, span=2)]))
        expected = [pair for pair in zip(text, styles, strict=True) if pair[0] != " "]
        for (sign, style), (shown, its) in zip(expected, Shown(render(written)).characters, strict=True):
            assert (shown, its.struck) == (sign, style.struck), written
            assert its == style or not sign.isalnum(), written


def terms(**fields):
    return styled("We shall ", ("not", "struck"), " pay ", ("500", "struck"), " or ", ("less", URL), **fields)


def test_struck_words_read_as_live_in_no_format():
    noted = "We shall [struck out: not] pay [struck out: 500] or less"
    result = document(
        terms(type="heading"), terms(type="code"), table(terms(), span=2), terms(type="list_item")
    )
    assert result.to_text().count(noted) == 4
    assert "shall not" not in result.to_markdown()
    page = re.sub(
        r"<data value='[^']*'>", "", review_page(result, None, None)
    )  # the JSON, which is not shown
    assert "shall not" not in page
    assert page.count(f'<del>500</del> or <a href="{URL}">less</a>') == 3
    assert json.loads(result.to_chunks())["headings"] == [noted]
    assert not PageText(result).has(500)


def test_a_block_that_is_cut_into_chunks_keeps_its_styles():
    block = styled("Keep it. ", ("Drop all of these words. " * 6, "struck"), ("End", f"{URL}{'a' * 99}"))
    for whole in (block, table(styled(""), block)):
        texts = [json.loads(line)["text"] for line in document(whole).to_chunks(60).splitlines()]
        assert all(len(text) <= 60 for text in texts)
        live = [c for text in texts for c, style in Shown(render(text)).characters if not style.struck]
        assert "".join(live) == "Keepit.End"


def test_styles_stay_on_their_words_when_blocks_are_joined_or_have_a_marker():
    first = styled("It is not a ", ("break-", "bold"))
    second = styled(("water", "bold"), " and ", ("not", "struck"), " a pier.", continues=True)
    assert markdown(first, second).replace("-", "") == "It is not a **breakwater** and ~~not~~ a pier."
    assert markdown(styled(("a", "struck"), " pier", type="list_item", marker="(a)")) == "- (a) ~~a~~ pier"


@pytest.mark.parametrize(
    ("corrected", "expected"),
    [
        (
            "No, not so. We shall not pay 500 or less",
            f"No, not so. We shall ~~not~~ pay ~~500~~ or [less]({URL})",
        ),
        ("We shall pay 580 or les", f"We shall pay ~~580~~ or [les]({URL})"),
        ("We shall gladly pay 725 or more", "We shall gladly pay 725 or more"),
        ("Something else", "Something else"),
    ],
)
def test_corrected_content_keeps_the_styles_of_the_words_that_remain(corrected, expected):
    assert markdown(terms().model_copy(update={"content": corrected})) == expected


def test_plain_text_raises_numbers():
    assert document(styled("CO$_{2}$ in m$^{3}$ $^{a}$")).to_text() == "CO₂ in m³ $^{a}$\n"


def test_marks_cost_nothing_in_an_evaluation():
    result, text = document(terms(), styled(("H$_{2}$O", "bold"))), "We shall not pay 500 or less H2O"
    assert score_text(result, Transcript(text)).characters.edits == 0
    assert score_checks(result, [TextCheck(id="a", pdf="a", type="present", page=1, text=text)])[0].passed


def test_a_page_s_doubts_are_summed_up():
    result = document()
    for place in range(50):
        result.pages[0].doubt("unread ink", (place, 0, place + 1, 1))
        result.pages[0].doubt(f"word {place} differs")
    assert result.to_markdown().startswith("<!-- page 1 suspect: unread ink (50 places); word 0 differs; ")
    assert result.to_markdown().endswith("word 3 differs; and 46 more reasons -->\n")
