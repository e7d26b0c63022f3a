"""Over a sound text layer a model may give structure. Every word and number stays, as the layer has it."""

import pytest
from layer_pages import PROSE, new_page, with_prose, write_mapped, write_runs
from stand_ins import element, reply_of
from typeset import read_page, texts

from ocrcli.layout import tables
from ocrcli.pipeline.reading.formulas import agrees
from ocrcli.pipeline.reading.from_layer import PLAIN_MATHS, UNSETTLED_TABLE
from ocrcli.pipeline.reading.gap_filling import filled_texts
from ocrcli.sources.base import Detection
from ocrcli.sources.pdf import text_layer

pytestmark = pytest.mark.usefixtures("drawing_here")

ROWS = [
    ["Port", "Depth", "Tide"],
    ["Leith", "9.5", "4.1"],
    ["Ayr and Troon", "1,205", "3.2"],
    ["Oban", "", "2.9"],
    ["Wick", "7.25", "0"],
    ["Stromness", "6.5", "0"],
]
RIGHT = "\n".join(map("\t".join, ROWS))
NOTE = "Source: the log."


@pytest.fixture
def read_table(ocr, reader, monkeypatch):
    """Reads the table above as one that is in doubt, with a model that gives these rows for it."""
    monkeypatch.setattr(tables, "is_in_doubt", lambda *_: True)
    monkeypatch.setattr(text_layer, "detect_regions", lambda *_: [Detection("table", (30, 90, 350, 300), [])])

    def read(rows, note="", printed=ROWS, strike=None):
        page = new_page()
        for row, cells in enumerate(printed):
            for column, cell in enumerate(cells):
                page.insert_text((45 + 100 * column, 112 + 30 * row), cell.replace("d T", "d\nT"), fontsize=9)
        page.insert_text((45, 290), note, fontsize=9)
        if strike:
            page.draw_line(*strike, width=0.5)
        page.parent.save("a.pdf")
        otsl = "".join("".join(f"<fcel>{c}" if c else "<ecel>" for c in row) + "<nl>" for row in rows)
        reader.script = lambda _: reply_of(element("otsl", otsl, (0, 0, 500, 500)))
        return read_page(ocr, "a.pdf", "--raw")

    return read


def changed(old, new):
    return [row.split("\t") for row in RIGHT.replace(old, new).split("\n")]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        changed("7.25", "7.26"),
        changed("1,205", "1.205"),
        changed("Stromness", "Strornness"),
        changed("Ayr and Troon", "Ayr Troon"),
        changed("9.5", ""),
        changed("\t\t2.9", "\t2.9\t"),
        changed("\t\t2.9", "\t8.8\t2.9"),
        [*ROWS, ["Total", "31", "10"]],
    ],
    ids=[
        "right",
        "a digit misread",
        "a separator misread",
        "a word misread",
        "a word left out",
        "a figure left out",
        "a figure in the wrong column",
        "a figure made up",
        "a row made up",
    ],
)
def test_the_models_grid_is_filled_with_the_layers_words(read_table, rows):
    page = read_table(rows)
    assert (texts(page), page["status"], len(page["raw"])) == ([RIGHT], "ok", 1)


@pytest.mark.parametrize(
    "rows",
    [
        ROWS[:1],
        ROWS[:-1],
        [*ROWS[:3], *ROWS[4:]],
        [row[:2] for row in ROWS],
        [*zip(*ROWS, strict=True)],
        [],
        [*ROWS[:4], ["Wick Stromness", "7.25 6.5", "0 0"]],
        [[row[0], " ".join(row[1:])] for row in ROWS],
    ],
    ids=[
        "only the head",
        "cut short",
        "a row left out",
        "a column left out",
        "turned over",
        "nothing",
        "two rows as one",
        "two columns as one",
    ],
)
def test_a_grid_that_does_not_fit_gives_way_to_the_layers_own(read_table, rows):
    page = read_table(rows)
    assert sorted(" ".join(texts(page)).split()) == sorted(RIGHT.split())
    assert [doubt["reason"] for doubt in page["doubts"]] == [UNSETTLED_TABLE]
    assert len(page["raw"]) == 1


def test_a_currency_sign_that_stands_apart_goes_with_its_figure(read_table):
    page = read_table(changed("7.25", "$7.25"), printed=changed("7.25", "$                  7.25"))
    assert (texts(page), page["status"]) == ([RIGHT.replace("7.25", "$ 7.25")], "ok")


def test_a_struck_word_stays_struck_in_the_models_grid(read_table):
    page = read_table(ROWS, strike=[(45, 139), (65, 139)])
    (table,) = page["blocks"]
    runs = [run for cell in table["cells"] for run in cell.get("runs") or []]
    assert ([run["text"] for run in runs if run.get("struck")], page["status"]) == (["Leith"], "ok")


def test_a_note_that_the_model_left_out_follows_the_table(read_table):
    assert texts(read_table(ROWS, NOTE)) == [RIGHT, NOTE]


def test_a_ruled_table_with_a_broken_word_takes_only_that_from_the_model(ocr, reader, monkeypatch):
    monkeypatch.setattr(text_layer, "detect_regions", lambda *_: [Detection("table", (30, 90, 350, 300), [])])
    page, rows = new_page(), [["Port", "Trade"], ["Leith", "#sh"], ["Oban", "205 tons"]]
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            page.draw_rect((40 + 100 * column, 100 + 30 * row, 140 + 100 * column, 130 + 30 * row))
            if "#" in cell:
                write_mapped(page, (45 + 100 * column, 118 + 30 * row), cell, {"#": "\ue000"})
            else:
                page.insert_text((45 + 100 * column, 118 + 30 * row), cell)
    page.parent.save("a.pdf")
    otsl = "<fcel>Port<fcel>Trade<nl><fcel>Leith<fcel>fish<nl><fcel>Oban<fcel>206 tons<nl>"
    reader.script = lambda _: reply_of(element("otsl", otsl, (0, 0, 500, 500)))
    assert texts(read_page(ocr, "a.pdf")) == ["Port\tTrade\nLeith\tfish\nOban\t205 tons"]


@pytest.mark.parametrize(
    ("latex", "result", "doubts"),
    [
        ("E = 1 2 m c ^ { 2 }", r"E=12mc^{2} \tag{3}", []),
        ("E = 1 7 m c ^ { 2 }", r"E=12mc^{2} \tag{3}", []),
        ("E = m c ^ { 2 }", "E = 12mc$^{2}$ (3)", [PLAIN_MATHS]),
    ],
)
def test_a_formula_keeps_the_layers_figures(ocr, reader, latex, result, doubts):
    page = with_prose(with_prose(new_page()), top=220)
    write_runs(page, 170, 170, [("E = 12mc", 12, 0, "tiit"), ("2", 8, 5, "tiro"), ("  (3)", 12, 0, "tiro")])
    page.parent.save("a.pdf")
    reader.script = lambda _: reply_of(element("formula", latex, (40, 50, 400, 60)))
    read = read_page(ocr, "a.pdf")
    assert (texts(read), [doubt["reason"] for doubt in read["doubts"]]) == ([PROSE, result, PROSE], doubts)


@pytest.mark.parametrize(
    ("layer", "latex", "is_same"),
    [
        ("sin x = 0.25 for all x", r"\sin x = 0 . 2 5 \text{ for all } x", True),
        ("sin x = 0.25 for all x", r"\sin x = 0 . 2 5", False),
        ("y = 0.25", "y = 0.52", False),
        ("y = 0.25", "y = 0.25^{2}", False),
        ("β$_{1}$ = \u22120.25", r"\beta_1 = -0.25", True),
        ("β$_{1}$ = \u22120.25", r"\beta_1 = 0.25", False),
        ("p < 0.05", "p > 0.05", False),
        ("x ≠ 0", "x = 0", False),
        ("x = 0", r"x \neq 0", False),
        ("x \u0338= 0", "x = 0", False),
        ("x ≠ 0", r"x \neq 0", True),
        ("x ≠ 0", r"x \not = 0", True),
        ("x \u0338= 0", r"x \ne 0", True),
        ("x /= 0", r"x \neq 0", True),
        ("x \ufffd= 0", r"x \neq 0", True),
        ("q ≤ 10$^{\u22123}$", r"q \leq 10^{-3}", True),
        ("q ≤ 10$^{3}$", r"q \leq 103", False),
        ("x$^{2}$ + β", r"x_2 + \beta", False),
        ("x$^{2}$ + β", "x^2 +", False),
        ("1,205", "$1.205$", False),
        ("± 3 mg", r"\pm 3", False),
        ("S \xbc k \xfe 1", "S = k + 1", True),
        ("1 y = 2", r"y = \frac{1}{2} \\[4pt]", True),
    ],
)
def test_latex_agrees_if_it_has_the_same_numbers_and_words(layer, latex, is_same):
    assert agrees(layer, latex) == is_same


LAYER = "In 1907 the law x$^{2}$ + y = 14 held at Leith."


@pytest.mark.parametrize(
    ("reading", "result", "took_all_maths"),
    [
        ("In 1987 the low $x^2 + y = 14$ held.", None, False),
        ("In 1987 the law $x^2 + y = 14$ held.", "In 1907 the law $x^2 + y = 14$ held at Leith.", True),
        ("In 1907 the law $x^2 + y = 19$ held at Leith.", None, False),
        ("In 1907 the law x2 + y = 14 held at Leith. It still does.", None, True),
        ("", None, True),
    ],
)
def test_a_paragraph_takes_only_its_mathematics_from_the_model(reading, result, took_all_maths):
    assert filled_texts([LAYER], reading) == ([result or LAYER], took_all_maths)


def test_sound_words_among_unmapped_ones_are_not_lost(ocr, reader):
    page, line = new_page(), "Both buoys had drifted well to the north of their marks"
    write_mapped(page, (40, 100), line, dict.fromkeys(line.replace(" ", ""), "\ufffd"))
    page.insert_text((40, 114), "by 140 m.")
    with_prose(page, top=220).parent.save("a.pdf")
    reader.script = lambda _: reply_of(element("text", line, (40, 50, 400, 60)))
    assert texts(read_page(ocr, "a.pdf", "--no-repair")) == [line, "by 140 m.", PROSE]
