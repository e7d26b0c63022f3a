"""Structure across pages. Pages are 600 by 800."""

import json
from pathlib import Path

import pymupdf
import pytest
from assembled_pages import HEAD, LONG, assembled, block, crates, table, text

import ocrcli
from ocrcli.core.lines import Line, paragraph_texts
from ocrcli.core.text import join_lines, split_maths
from ocrcli.core.words import Word
from ocrcli.sources.base import Bookmark


@pytest.mark.parametrize("head", [[HEAD], [["ltem", "Count"]], []])
def test_a_table_over_three_pages_is_one_with_every_row_once(head):
    document = assembled(
        [table([HEAD, *crates(1, 2)]), block("1", 770, "footer")],
        [table([*head, *crates(1, 3)])],
        [table([*head, *crates(4)], bottom=200), block("After.")],
    )
    rows = [HEAD, ["---", "---"], *crates(1, 2, 1, 3, 4)]
    assert document.to_markdown() == "".join(f"| {a} | {b} |\n" for a, b in rows) + "\nAfter.\n"
    assert [page.blocks[0].bbox[3] for page in document.pages] == [740, 740, 200]


def test_a_table_that_says_that_it_is_continued():
    words = [["Term", "Meaning"], ["Keel", "The spine"]]
    second = [block("Table 1 (continued)", 40, "caption"), table([["Mast", "The pole"]])]
    assert text([table(words)], second)[0] == "Term\tMeaning\nKeel\tThe spine\nMast\tThe pole"


@pytest.mark.parametrize(
    ("first", "second", "numbers"),
    [
        ([table([HEAD, *crates(1)])], [table([["Town", "People"], ["Ely", "9"]])], None),
        ([table([HEAD, *crates(1)])], [table([["Town", "2019"], ["Ely", "9"]])], None),
        ([table([["Item", "2020"], *crates(1)])], [table([["Item", "2021"], *crates(2)])], None),
        ([table([HEAD, *crates(1)])], [table([[*HEAD, "Cost"], ["a", "1", "2"]])], None),
        ([table([HEAD, *crates(1)])], [table([HEAD, *crates(2)], right=300)], None),
        ([table([HEAD, *crates(1)], bottom=400)], [table([HEAD, *crates(2)])], None),
        ([table([HEAD, *crates(1)])], [block("March", 40, "heading"), table([HEAD, *crates(2)])], None),
        (
            [table([HEAD, *crates(1)])],
            [table([HEAD, *crates(2)]), block("Table 2: March", 40, "caption")],
            None,
        ),
        ([table([HEAD, *crates(1)])], [table([HEAD, *crates(2)])], [1, 3]),
        (
            [table([["Item", "Units imported"], *crates(1)])],
            [table([["Item", "Units exported"], *crates(2)])],
            None,
        ),
        (
            [table([HEAD, *crates(1)])],
            [block("The Bridal Suite", 40), table([["Room", "Beds"], *crates(2)])],
            None,
        ),
    ],
)
def test_unrelated_tables_stay_two(first, second, numbers):
    pages = ([block.model_copy(deep=True) for block in page] for page in (first, second))
    assert assembled(*pages, numbers=numbers).to_markdown().count("| --- | --- |") == 2


@pytest.mark.parametrize(
    ("end", "start", "whole"),
    [
        (LONG, "a book.", f"{LONG} a book."),
        (f"{LONG} a regis-", "ter.", f"{LONG} a register."),
        (f"A well-known {LONG} a well-", "known book.", f"A well-known {LONG} a well-known book."),
        (f"{LONG} Anglo-", "Saxon.", None),
        (f"{LONG}. {LONG}", "Latin.", f"{LONG}. {LONG} Latin."),
        ("他" * 60, "们来了。", "他" * 60 + "们来了。"),
        (f"{LONG} ink.", "iPhones came later.", None),
        (f"{LONG} ink.$^{{2}}$", "iPhones came later.", None),
        ("Yours truly", "van Dyke", None),
        (LONG, "river bank", None),
        (LONG, "b) a second case", None),
    ],
)
def test_a_paragraph_over_a_page_break(end, start, whole):
    found = text([block(end, 700), block("1 A note.", 730, "footnote")], [block(start, 100)])
    assert found == ([whole, "1 A note."] if whole else [end.replace("$^{2}$", "²"), "1 A note.", start])


def test_a_doubtful_hyphen_at_a_page_break_stays():
    assert text([block(f"{LONG} re-", 700)], [block("sign the lease.", 100)]) == [
        f"{LONG} re-sign the lease."
    ]


def test_a_tables_notes_do_not_go_on_with_a_sentence():
    parts = [f"{LONG}, and {LONG} and", "Abbreviations: CI, confidence interval."]
    assert text([block(parts[0], 700)], [block(parts[1], 100)]) == parts


def test_a_paragraph_runs_past_a_figure_and_into_the_next_column_but_not_over_a_lost_page():
    columns = [
        block(LONG, 700, right=290),
        block("Figure 1: Boats", 90, "caption", 310),
        block("ink.", 120, left=310),
    ]
    assert text(columns) == [f"{LONG} ink.", "Figure 1: Boats"]
    assert text([block(LONG, 700)], [block("ink.")], numbers=[1, 3]) == [LONG, "ink."]


def test_a_page_number_far_inside_the_page_does_not_part_a_paragraph():
    assert text([block(LONG, 600), block("7", 650)], [block("ink.")]) == [f"{LONG} ink.", "7"]


@pytest.mark.parametrize(("left", "seam"), [(70, " "), (60, "\n- ")])
def test_an_item_goes_on_where_there_is_no_bullet(left, seam):
    found = text([block(f"{LONG} {LONG}", 700, "list_item")], [block("Latin.", 100, "list_item", left)])
    assert found == [f"- {LONG} {LONG}{seam}Latin."]


def test_page_markers_are_an_option():
    document = assembled([block(LONG, 700)], [block("ink."), block("Next.", 400)])
    assert (
        document.to_markdown(page_markers=True)
        == f"<!-- page 1 -->\n\n{LONG} ink.\n\n<!-- page 2 -->\n\nNext.\n"
    )
    assert "<!--" not in document.to_markdown()


def printed(lines, **fields):
    """A block from the text layer, whose lines are parted by bars."""
    return block(join_lines(lines.split("|")), source="text-layer", **fields)


@pytest.mark.parametrize(
    ("lines", "whole"),
    [
        ("so-|cial", "social"),
        ("neigh-|bourhood", "neighbourhood"),
        ("data\xad|set un\xadused", "dataset unused"),
        ("Saint-|Malo", "Saint-Malo"),
        ("an X-|ray of DNA-|binding", "an X-ray of DNA-binding"),
        ("a third\u2010|party", "a third\u2010party"),
        ("they re-|sign, or resign", "they re-sign, or resign"),
        ("they re-|sign the docu-|ment", "they resign the document"),
        ("a docu-|ment of a family-|owned firm", "a document of a family-owned firm"),
        ("a docu-|ment by Kristof-|ferson", "a document by Kristofferson"),
        ("a co-|operative docu-|ment, co-operative", "a co-operative document, co-operative"),
        ("under-|graduate and undergraduate", "undergraduate and undergraduate"),
        ("pre-|and post-war, 2-|or 3-year, up-|to-date", "pre- and post-war, 2- or 3-year, up-to-date"),
        ("Die Haus-|tür wurde gestern geöffnet", "Die Haustür wurde gestern geöffnet"),
        ("Die Frau-|en nutzen Ein-|und Ausgang", "Die Frauen nutzen Ein- und Ausgang"),
        ("Nous avons bien con-|sidéré cette idée", "Nous avons bien considéré cette idée"),
        ("Questo lavoro viene fat-|to ogni half-day", "Questo lavoro viene fatto ogni half-day"),
        ("Корабль идёт к гава-|ни и гавани", "Корабль идёт к гавани и гавани"),
        ("Корабль идёт куда-|то", "Корабль идёт куда-то"),
        ("東京-|大阪", "東京-大阪"),
        ("pages 140-|165", "pages 140-165"),
        ("a dash -|and more", "a dash - and more"),
        ("and/|or", "and/or"),
        ("https://example.org/|tides", "https://example.org/tides"),
        ("https://example.org/|for tides", "https://example.org/ for tides"),
        ("https://example.org/|before noon", "https://example.org/ before noon"),
        ("/usr/share/|doc/tides.txt, /usr/lib/|and more", "/usr/share/doc/tides.txt, /usr/lib/ and more"),
        (r"\let\next@|103", r"\let\next@ 103"),
        ("https://|www.|example.|org/ti-|des|/2031.|html", "https://www.example.org/ti-des/2031.html"),
        ("www.example.org.|It has tides", "www.example.org. It has tides"),
        ("www.example.org/a|www.example.org/b", "www.example.org/a www.example.org/b"),
        ("pilot@|example.|org or clerk|@example.org", "pilot@example.org or clerk@example.org"),
    ],
)
def test_lines_are_joined(lines, whole):
    assert text([printed(lines)]) == [whole]


def test_hyphens_are_settled_from_other_pages_and_in_every_kind_of_block():
    broken = join_lines(["Note-", "book"])
    first = [printed("Note-|book", type="heading"), table([[broken, "1"], ["a", "2"]], 400, 500)]
    document = assembled(first, [printed("A docu-|ment.")])
    heading, grid = document.pages[0].blocks
    assert (heading.content, grid.cells[0].text, grid.content) == (
        "Notebook",
        "Notebook",
        "Notebook\t1\na\t2",
    )


def test_a_draft_has_no_undecided_hyphen():
    lines = [Line([Word(text, (0, 0, 9, 9))], continues=True) for text in ("third-", "party docu-", "ment")]
    assert paragraph_texts(lines) == ("third-party document",)


@pytest.mark.parametrize(
    ("said", "maths"),
    [
        ("It rose to $30.9 million (unaudited),$^{4}$ or more", ["^{4}"]),
        ("It costs $5$^{1}$ or $6$^{a,b}$", ["^{1}", "^{a,b}"]),
        ("In US$$^{1}$$30", ["^{1}"]),
        ("Price ($) Tax ($)", []),
        ("Both $x^{2}$ and $y$ in H$_{2}$O", ["x^{2}", "y", "_{2}"]),
    ],
)
def test_money_before_a_footnotes_mark_is_not_mathematics(said, maths):
    assert split_maths(said)[1::2] == maths


def test_a_models_line_end_hyphens():
    said = "An exam- ple of pre- and post-war self- made men, self-made as $ab- cd^2$ and Jean- Paul."
    said += " The men- said he."
    assert text([block(said)]) == [said.replace("exam- ", "exam").replace("self- ", "self-")]


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        (lambda n: block("The River Trade", 30), 1),
        (lambda n: block(f"Page {n + 10} of 20", 770), 0),
        (lambda n: block(f"{n} The River Trade", 30, "header" if n == 2 else "text"), 0),
        (lambda n: block(f"Invoice {1000 + n}", 30), 4),
        (lambda n: block(f"{n * n}", 770), 4),
        (lambda n: block("Results", 30, "heading"), 4),
        (lambda n: block("Signed", 500), 4),
        (lambda n: block(f"${n}.00", 770), 4),
        (lambda n: block("Net pay: 2,400.00", 770), 4),
        (lambda n: block(f"Invoice {1000 + n}", 30, "header" if n == 1 else "text"), 4),
        (lambda n: block(f"Exercise {n}", 30, "header" if n == 1 else "heading"), 4),
    ],
)
def test_running_heads_are_found_by_repetition(line, kept):
    assert len(text(*([line(n), block(f"Body {'abcde'[n]}.")] for n in range(1, 5)))) == 4 + kept


def test_the_footer_that_is_kept_does_not_part_a_table():
    pages = ([table([HEAD, *crates(n)], bottom=700), block("Confidential", 770)] for n in range(3))
    assert text(*pages) == ["Item\tCount\nCrate\t0\nCrate\t1\nCrate\t2", "Confidential"]


def levels(document):
    return [block.level for page in document.pages for block in page.blocks]


def heading(content, size=12.0):
    return block(content, type="heading", level=1, type_size=size)


def test_heading_levels_from_numbering_and_size():
    titles = [
        ("Abstract", 14),
        ("1 Boats", 14),
        ("1.1 Sails", 12),
        ("Canvas", 10),
        ("A.2.1 Knots", 12),
        ("2020 Plans", 12),
    ]
    assert levels(assembled([heading(*title) for title in titles])) == [1, 1, 2, 3, 3, 2]
    assert levels(assembled([*map(heading, ["I. Boats", "A. Sails", "1. Jibs", "II. Men"])])) == [1, 2, 3, 1]
    guessed = [block("Boats and men", type="heading", height=h, right=60 + 7 * h) for h in (20, 12, 21, 11)]
    assert levels(assembled(guessed)) == [1, 2, 1, 2]


def test_the_outline_outranks_both_and_finds_headings_taken_for_text():
    outline = [Bookmark(1, "Part One", 1), Bookmark(2, "Boats", 1), Bookmark(1, "Part Two", 2)]
    pages = (
        [heading("Part One"), heading("1 Boats"), heading("1.1 Sails")],
        [block("PART TWO"), block("Boats")],
    )
    assert levels(assembled(*pages, outline=outline)) == [1, 2, 3, 1, None]


def test_lists_nest_by_indent_and_over_a_page_break():
    def items(*lefts):
        return [block("x", 100 + 20 * n, "list_item", left, level=1) for n, left in enumerate(lefts)]

    assert levels(assembled(items(60, 80, 100, 62, 80), items(80, 60))) == [1, 2, 3, 1, 2, 2, 1]
    assert levels(assembled(items(60, 100, 80, 300))) == [1, 2, 2, 1]


def test_captions_stay_with_their_figures_and_numbers_with_their_equations():
    blocks = [
        block("", 100, "figure", height=100),
        block("Figure 1 shows boats.", 230),
        block("E = mc^2", 300, "formula", right=400),
        block("(3)", 300, left=520),
        block("Figure 1: Boats", 205),
    ]
    assert assembled(blocks).to_markdown().split("\n\n") == [
        "<!-- figure -->",
        "Figure 1: Boats",
        "Figure 1 shows boats.",
        "$$E = mc^2 \\tag{3}$$\n",
    ]


def write_manifest(path):
    """A ruled table of 70 rows over three pages, with its head on each, and another after it."""
    with pymupdf.open() as pdf:
        rows = [[f"Crate {n}", f"{n * 7}", f"{n * 3}.50"] for n in range(1, 71)]
        parts = [[["Item", "Count", "Price"], *rows[start : start + 25]] for start in (0, 25, 50)]
        for number, part in enumerate(
            [*parts, [["Town", "River", "Mayor"], *[["Ely", "Ouse", "Ann"]] * 5]], 1
        ):
            page = pdf.new_page(width=600, height=800)
            page.insert_text((60, 35), "The River Trade", fontsize=9)
            page.insert_text((295, 780), str(number), fontsize=9)
            for row, cells in enumerate(part):
                for column, cell in enumerate(cells):
                    box = pymupdf.Rect(60, 100, 220, 124) + (160 * column, 24 * row) * 2
                    page.draw_rect(box, width=0.5)
                    page.insert_text(
                        (box.x0 + 6, box.y1 - 8), cell, fontsize=11, fontname="helv" if row else "hebo"
                    )
        pdf.save(path)
    return path


def test_a_real_pdfs_table_over_three_pages(ocr, drawing_here):
    assert (
        ocr(
            "run", write_manifest("a.pdf"), "--ocr-mode", "never", "-f", "md,json,chunks", "--chunk-size", 500
        ).code
        == 0
    )
    first, second = (
        part.splitlines() for part in Path("output/a.md").read_text().split("\n\n") if "|" in part
    )
    assert [line.split(" | ")[0] for line in first] == [
        "| Item",
        "| ---",
        *(f"| Crate {n}" for n in range(1, 71)),
    ]
    assert second[0] == "| Town | River | Mayor |"
    chunks = [json.loads(line) for line in Path("output/a.jsonl").read_text().splitlines()]
    assert all(chunk["text"].count("| Item | Count |") == ("Crate" in chunk["text"]) for chunk in chunks)
    assert next(chunk["pages"] for chunk in chunks if "Crate 40 " in chunk["text"]) == [2]


def test_a_real_pdfs_outline_is_used(drawing_here):
    with pymupdf.open() as pdf:
        page = pdf.new_page()
        for place, title in enumerate(["Boats", "Sails", "Men"]):
            page.insert_text((60, 150 + 150 * place), title, fontsize=15, fontname="hebo")
            page.insert_textbox(
                (60, 165 + 150 * place, 530, 260 + 150 * place), f"{LONG} ink. " * 4, fontsize=11
            )
        pdf.set_toc([[1, "Boats", 1], [2, "Sails", 1], [1, "Men", 1]])
        pdf.save("a.pdf")
    lines = ocrcli.convert("a.pdf", ocr_mode="never").to_markdown().splitlines()
    assert [line for line in lines if line.startswith("#")] == ["## Boats", "### Sails", "## Men"]
