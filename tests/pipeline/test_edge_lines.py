"""A line near a page's edge is left out only on evidence, whatever its reader took it for."""

import pymupdf
import pytest
from assembled_pages import LONG, assembled, block, text
from layer_pages import PROSE
from stand_ins import element, make_image, reply_of
from typeset import read_page

import ocrcli

BODY = "Body."


def header(content, left=60, right=300, **fields):
    return block(content, 30, "header", left, right, **fields)


def footer(content, left=60, right=300, top=770):
    return block(content, top, "footer", left, right)


def number(content, edge=footer):
    return edge(str(content), left=520, right=540)


def kept(*pages):
    return [line for line in text(*([*page, block(BODY)] for page in pages)) if line != BODY]


@pytest.mark.parametrize(
    "line",
    ["Invoice 20931, due 14 May", "Total to pay: 1,940.00", "Results of the trial", "2015", "1 See the log."],
)
@pytest.mark.parametrize("edge", [header, footer])
def test_a_label_alone_is_no_evidence(edge, line):
    assert kept([edge(line)]) == [line]


@pytest.mark.parametrize("line", ["7", "- 7 -", "Page 7", "Page 7 of 9", "7/9", "xiv", "ES-2", "第 7 页"])
def test_a_page_number_is_left_out(line):
    assert kept([footer(line)]) == []


@pytest.mark.parametrize(
    "lines",
    [
        lambda: [header("The River Trade"), number(37, header)],
        lambda: [footer("2.1 Soundings"), number("Page 3")],
        lambda: [footer("37 | Annual Report 2020")],
        lambda: [footer("The River Trade, page 3 of 9")],
    ],
)
def test_a_few_words_on_the_page_numbers_line_are_a_running_head(lines):
    assert kept(lines()) == []


@pytest.mark.parametrize(
    ("lines", "left"),
    [
        (lambda: [footer("Total to pay: 1,940.00"), number("Page 1 of 1")], ["Total to pay: 1,940.00"]),
        (lambda: [footer("Order 4471"), number(1)], ["Order 4471"]),
        (lambda: [footer("Water daily."), number(1)], ["Water daily."]),
        (lambda: [footer("A note above it", top=755), number(1)], ["A note above it"]),
        (lambda: [footer("1", 60, 66), footer("See the log.", 80)], ["1", "See the log."]),
        (lambda: [footer("Boxes shipped"), number(48)], ["Boxes shipped", "48"]),
        (lambda: [number(48, header), footer("Page 1 of 1")], ["48"]),
        (lambda: [footer("See the terms on page 4")], ["See the terms on page 4"]),
        (lambda: [footer("Total due - 450")], ["Total due - 450"]),
        (lambda: [header("Invoice INV/482")], ["Invoice INV/482"]),
        (lambda: [footer("Total to pay"), number(940)], ["Total to pay", "940"]),
    ],
)
def test_data_and_sentences_stay_beside_a_page_number(lines, left):
    assert kept(lines()) == left


@pytest.mark.parametrize(
    "line",
    [
        lambda n: f"Order {1000 + n}",
        lambda n: f"Order {n}",
        lambda n: f"Purchase order number {n + 20}",
        lambda n: f"Carried forward {n * 113}.50",
        lambda n: f"Order {70 + n}, page 1 of 1",
        lambda n: f"{n} See the log for {'May June July March'.split()[n - 1]}.",  # noqa: SIM905
        lambda n: str(n * 113),
        lambda n: f"Delivery route | {n * 13}",
    ],
)
def test_lines_that_differ_in_a_number_that_is_not_the_pages_do_not_recur(line):
    assert kept(*([footer(line(n))] for n in range(1, 5))) == [line(n) for n in range(1, 5)]


@pytest.mark.parametrize(
    "line",
    [
        lambda n: "The River Trade",
        lambda n: f"The River Trade {n}",
        lambda n: f"{310 + n} The River Trade",
        lambda n: f"The River Trade {310 + n}" if n % 2 else f"{310 + n} A History",
    ],
)
def test_a_line_that_recurs_but_for_the_pages_number_is_left_out(line):
    assert kept(*([header(line(n))] for n in range(1, 7))) == []


def test_a_label_that_recurs_stays_with_each_of_its_amounts():
    amounts = ["40.00", "1,940.00", "72.10"]
    found = kept(*([footer("To pay"), number(amount)] for amount in amounts))
    assert found == [line for amount in amounts for line in ("To pay", amount)]


def test_a_new_name_beside_each_page_number_stays_and_a_headings_copy_goes():
    names = ["Ann Roe", "Ben Poe", "Cy Doe"]
    assert kept(*([header(name), number(n, header)] for n, name in enumerate(names, 1))) == names
    pages = (
        [header(name.upper()), number(n, header), block(name, type="heading")]
        for n, name in enumerate(names, 1)
    )
    assert kept(*pages) == names


def test_data_that_recurs_stays_once():
    assert kept(*([header("Invoice 20931")] for _ in range(3))) == ["Invoice 20931"]


def test_a_title_that_a_few_slides_share_stays_once():
    assert kept([], [header("Results")], [header("Results")], [], [], [], []) == ["Results"]


def test_a_note_that_was_taken_for_a_footer_is_a_footnote():
    document = assembled([block(BODY), footer("$^{1}$ Measured at neaps.")])
    assert document.pages[0].blocks[-1].type == "footnote"


def test_a_paragraph_runs_past_a_stray_head():
    assert text([block(LONG, 700)], [header("Soundings"), block("ink.")]) == [f"{LONG} ink.", "Soundings"]


@pytest.mark.parametrize(("pages", "figures"), [(1, 1), (3, 0)])
def test_lettering_that_was_not_read_is_kept_as_a_figure_unless_it_recurs(pages, figures):
    document = assembled(*([header(""), block(BODY)] for _ in range(pages)))
    assert document.to_markdown().count("<!-- figure -->") == figures


def test_a_models_labels_are_held_to_the_same_rule(ocr, reader, drawing_here):
    reader.script = lambda _: reply_of(
        element("page_header", "Invoice 20931", (300, 10, 450, 20))
        + element("text", BODY)
        + element("page_footer", "Total to pay: 1,940.00", (50, 480, 200, 490))
        + element("page_footer", "1", (440, 480, 450, 490))
    )
    page = read_page(ocr, make_image("a.png"))
    assert [block["type"] for block in page["blocks"]] == ["text", "text", "text", "footer"]


def test_slides_keep_their_titles_and_last_lines_and_lose_their_numbers(drawing_here):
    slides = {"Results of the trial": "Tray four did best.", "Watering the trays": "Never water after six."}
    with pymupdf.open() as pdf:
        for place, (title, last_line) in enumerate(slides.items(), 1):
            page = pdf.new_page(width=720, height=405)
            page.insert_text((30, 32), title, fontsize=16)
            page.insert_textbox((30, 90, 690, 200), PROSE, fontsize=14)
            page.insert_text((30, 388), last_line, fontsize=12)
            page.insert_text((690, 394), str(place), fontsize=8)
        pdf.save("a.pdf")
    lines = ocrcli.convert("a.pdf").to_text().strip().split("\n\n")
    assert lines == [line for title, last_line in slides.items() for line in (title, PROSE, last_line)]


def test_a_running_head_that_is_sometimes_taken_for_a_heading_is_left_out():
    pages = [[block("The River Trade", 30, kind)] for kind in ("text", "heading", "text", "heading")]
    assert kept(*pages) == ["The River Trade"]
