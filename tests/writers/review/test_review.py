import base64
import io
import json
import re
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder, fromstring

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image
from reviews import HOSTILE, block, document, everywhere, page
from stand_ins import make_pdf

from ocrcli.core.document import Cell
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.review import review_page
from ocrcli.writers.review.content import formula, prose, table


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag in ("meta", "input"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def parsed(html):
    parser = Parser()
    parser.feed(f"<root>{html}</root>")
    return parser.tree.close()


def review(document, origin=None):
    with closing(Sandbox(None, 72)) as sandbox:
        return parsed(review_page(document, Path(origin or "a.json"), sandbox if origin else None))


def of_class(root, name):
    return [element for element in root.iter() if name in element.get("class", "").split()]


def words(element):
    return " ".join("".join(element.itertext()).split())


def scans(root):
    return [decoded(each.get("data-scan")) for each in root.iter("section") if each.get("data-scan")]


def decoded(url):
    return Image.open(io.BytesIO(base64.b64decode(url.removeprefix("data:image/webp;base64,")))).convert("L")


# Text stays text

texts = st.lists(
    st.sampled_from([*HOSTILE, *"<>&\"'$\\{}^_%# \n", r"\text{", r"\frac", r"\verb|", r"\hspace{", "$5", "x"])
    | st.text(max_size=3),
    max_size=6,
).map("".join)


def names(root):
    """Each tag and attribute outside the mathematics."""
    for element in root:
        if element.tag not in ("math", "code"):
            yield from ((element.tag, name) for name in ("", *element.attrib))
            yield from names(element)


@settings(max_examples=40)
@given(texts.filter(str.strip))
@example(" ".join(HOSTILE))
def test_no_field_of_a_document_adds_a_tag_or_an_attribute(text):
    root = review(everywhere(text))
    assert list(names(root)) == list(names(review(everywhere("x"))))
    assert "".join(root.find(".//h1").itertext()) == text
    assert root.find(".//pre/code").text == text


@given(texts.map(lambda text: text.replace("$", "").replace("\0", "")))
def test_text_comes_back_as_it_went_in(text):
    for root in (parsed(prose(text)), parsed(table([Cell(row=0, column=0, text=text)])).find(".//td")):
        assert (len(root), root.text or "") == (0, " ".join(text.split()))


@given(texts)
def test_latex_becomes_plain_mathematics_or_is_shown_as_it_is(latex):
    html = formula(latex)
    html.encode()  # no lone surrogate
    [shown] = parsed(html)
    if shown.tag == "code":
        assert (len(shown), shown.attrib, shown.text or "") == (0, {}, latex)
    else:
        assert all(element.tag.startswith("m") for element in shown.iter())
        found = {name for element in shown.iter() for name in element.attrib}
        assert not [name for name in found if re.match("on|href|src|style|class|id|.*color", name)]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ('<math href="a" onclick="b"><mi style="c">&lt;b></mi></math>', "<math><mi>&lt;b&gt;</mi></math>"),
        ('<math display="&quot;>&lt;b>"/>', '<math display="&quot;&gt;&lt;b&gt;"></math>'),
        ("<math><script>d</script></math>", "<code>x</code>"),
        ("<math><mi><a/></mi></math>", "<code>x</code>"),
    ],
)
def test_only_listed_tags_and_attributes_of_the_converter_reach_the_page(monkeypatch, written, shown):
    monkeypatch.setattr(
        "ocrcli.writers.inline.mathml.convert_to_element", lambda *_, **__: fromstring(written)
    )
    assert formula("x") == shown


# Formulas and tables


@pytest.mark.parametrize(
    ("latex", "shown"),
    [
        (r"\alpha < \frac{1}{2}", "\N{GREEK SMALL LETTER ALPHA}<12"),
        (r"\text{<b>R\&D</b>}", "<b>R&D</b>"),
        (r"\mathbb { R } \mathbf{v2}", "\u211d\U0001d42f\U0001d7d0"),
        ("5% + x", "5%+x"),
        (r"\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}", "a=1b=2"),
        (r"\begin{align} a &= 1 \end{align}", "a=1"),
        (r"\Biggl\langle \arg z \Biggr\rangle", "⟨argz⟩"),
        (r"\begin{pmatrix} a \end{pmatrix}^T", "(a)T"),
    ],
)
def test_formulas_are_drawn_with_nothing_lost_or_added(latex, shown):
    assert words(parsed(formula(latex)).find("math")) == shown


@pytest.mark.parametrize(
    "latex",
    [
        r"\frac{a}",
        "x^",
        r"\left( a",
        r"\unheardof x",
        r"\href{a}{b}",
        r"\def\a{xx}\a",
        r"\text{&#x41;}",
        "{" * 5000,
    ],
    ids=lambda latex: latex[:16],
)
def test_latex_that_cannot_be_drawn_is_shown(latex):
    assert parsed(formula(latex)).find("code").text == latex


def test_a_function_is_set_apart_from_its_argument():
    assert [each.text for each in parsed(formula(r"\sin x")).findall(".//mo[@rspace]")] == ["sin"]


def test_inline_mathematics_is_drawn_and_money_is_not():
    root = parsed(prose(r"From $5 to $10, $x^2$ or $\nosuch$."))
    assert [element.tag for element in root] == ["math", "code"]
    assert words(root) == r"From $5 to $10, x2 or $\nosuch$."


def test_tables_keep_spans_heads_and_mathematics():
    root = parsed(
        table(
            [Cell(row=0, column=0, column_span=2, header=True, text="a"), Cell(row=1, column=0, text="$x^2$")]
        )
    )
    assert root.find(".//th").attrib == {"colspan": "2"}
    assert root.find(".//td/math//msup") is not None


# Blocks and doubts


def test_blocks_keep_their_order_and_what_joins_them():
    root = review(
        document(
            page(
                block("header", "Head"),
                block("table", "a", cells=[Cell(row=0, column=0, text="a")], continues=True, repeated_rows=2),
                block("formula", r"x \tag{3}"),
                block("list_item", "third", marker="3."),
                block("checkbox", "done", checked=True),
                block("figure", ""),
            )
        )
    )
    assert list(map(words, of_class(root, "block"))) == [
        "Head",
        "↳ Continued, with 2 repeated head rows a",
        "x(3)",
        "3.third",
        "☑done",
        "Figure",
    ]


def test_direction_is_that_of_most_letters():
    root = review(
        document(page(block(content=r"PDF هو تنسيق $\mathrm{abcdefgh}$"), block(content="שלום is a word")))
    )
    assert [each.get("dir") for each in of_class(root, "block")] == ["rtl", "ltr"]


def test_doubts_and_low_confidence_colour_their_blocks_only():
    sheet = page(
        block(bbox=(10, 10, 190, 50)),
        block(bbox=(10, 48, 190, 90), confidence=0.95),
        block(bbox=(10, 100, 190, 120), confidence=0.61),
        block("figure", "", bbox=(10, 130, 190, 150), confidence=0.3),
    )
    sheet.doubt("a word differs", (20, 40, 60, 50))
    sheet.doubt("not read", (10, 200, 190, 220))
    sheet.doubt("not read", (10, 250, 190, 270))
    sheet.doubt("damaged")
    root = review(document(sheet))
    assert [(each.get("class"), words(each)) for each in of_class(root, "text")[0][1:]] == [
        ("reason open", "damaged"),
        ("block doubt", "words a word differs"),
        ("block", "words"),
        ("block unsure", "words"),
        ("block", "Figure"),
        ("reason open", "not read"),
        ("reason open", "not read"),
    ]


def test_a_result_without_doubts_shows_its_warnings():
    root = review(document(page(status="suspect", warnings=["it looped"])))
    assert list(map(words, of_class(root, "reason"))) == ["it looped"]


# Scans


def test_the_command_writes_one_file_with_the_scans_of_the_pages_asked_for(ocr, reader, drawing_here):
    pdf = make_pdf(Path("a.pdf"), shades=(40, 120, 200))
    assert ocr("run", pdf, "-f", "html", "--pages", "1,3").code == 0
    root = parsed(Path("output/a.html").read_text(encoding="utf-8"))
    assert [each.get("id") for each in root.iter("section")] == ["page-1", "page-3"]
    assert [scan.getpixel((50, 50)) for scan in scans(root)] == pytest.approx([40, 200], abs=3)


def test_a_turned_page_is_shown_upright(drawing_here):
    image = Image.new("L", (300, 200), 255)
    image.paste(0, (0, 0, 50, 50))
    image.save("a.png")
    [scan] = scans(review(document(page(rotation=90)), "a.png"))
    assert scan.size == (200, 300)
    assert scan.getpixel((180, 20)) < 20 < scan.getpixel((20, 20))


@pytest.mark.parametrize(("size", "shown"), [((2000, 4000), (1000, 2000)), ((1, 32_766), (1, 16_383))])
def test_a_large_scan_is_made_smaller(drawing_here, size, shown):
    Image.new("L", size).save("a.png")
    assert scans(review(document(page()), "a.png"))[0].size == shown


def test_a_small_doubt_is_shown_at_the_scans_full_resolution(drawing_here):
    image = Image.new("L", (2000, 3000), 255)
    image.paste(0, (500, 1000, 600, 1050))
    image.save("a.png")
    sheet = page()
    sheet.doubt("small", (50, 100, 60, 105))
    sheet.doubt("large", (0, 0, 200, 200))
    (patch,) = json.loads(review(document(sheet), "a.png").find(".//data").get("value"))["patches"]
    assert patch["bbox"] == pytest.approx([47, 97, 63, 108])
    assert decoded(patch["url"]).point(lambda shade: 255 * (shade < 128)).getbbox() == (30, 30, 130, 80)


@pytest.mark.parametrize(("origin", "why"), [(None, "saved result"), ("gone.pdf", "No such file")])
def test_without_its_file_a_page_says_why_it_has_no_scan(drawing_here, origin, why):
    root = review(document(page(block())), origin)
    assert not scans(root) and why in words(of_class(root.find(".//section"), "no-scan")[0])


def test_a_page_that_cannot_be_drawn_costs_only_its_own_scan(drawing_here):
    failed = page(number=1, width=0, height=0, status="failed")
    failed.doubt("it took too long")
    root = review(document(failed, page(block(), number=9), page(number=2)), make_pdf(Path("a.pdf")))
    sections = list(root.iter("section"))
    assert [(len(scans(each)), len(of_class(each, "no-scan"))) for each in sections] == [
        (0, 0),
        (0, 1),
        (1, 0),
    ]
    assert "it took too long" in words(sections[0])
