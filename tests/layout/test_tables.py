"""Tables that are built from words with boxes, and from the lines that are drawn among them."""

from dataclasses import replace

import pytest
from layer_pages import new_page, read, said

from ocrcli.core.geometry import Transform
from ocrcli.core.words import PageWords, Style, Word
from ocrcli.layout import structure
from ocrcli.sources.base import Detection

ROWS = [["Port", "Depth", "Tide"], ["Leith", "9.5", "4.1"], ["Oban", "12.0", "3.2"], ["Wick", "7.25", "2.9"]]
SENTENCE = "The harbour was sounded at low water and the depths were logged"
CLAUSE = "and the depths were logged"
EVERYTHING = (0, 0, 600, 600)


class Sheet:
    """A page in type of 10 points, in which a letter is 5 points wide and a space 3."""

    def __init__(self):
        self.words, self.rules, self.fills = [], [], []

    def write(self, left, baseline, text, bold=False):
        for row, printed in enumerate(text.split("\n")):
            x, y, line = left, baseline + 12 * row, len(self.words)
            for place, word in enumerate(printed.split(" ")):
                if word:
                    box = (x, y - 7.5, x + 5 * len(word), y + 2)
                    style = Style(bold=bold)
                    self.words.append(Word(word, box, 10, y, 0, line, line, bool(place), style=style))
                x += 5 * len(word) + 3
        return self

    def table(self, rows, top=100, left=40, step=30, width=100, ruled=False):
        """Write cell by cell. A cell that is None is covered by the one on its left."""
        for row, texts in enumerate(rows):
            for column, text in enumerate(texts):
                if text is not None:
                    x, y = left + width * column, top + step * row
                    self.write(x + 5, y + 11, text)
                    right = x + width * (1 + (texts[column + 1 : column + 2] == [None]))
                    sides = [(x, y, right, y), (x, y + step, right, y + step)]
                    self.rules += [*sides, (x, y, x, y + step), (right, y, right, y + step)] * ruled
        return self

    def rule(self, *heights, left=40, right=340):
        self.rules += [(left, y, right, y) for y in heights]
        return self

    def regions(self, *tables, kind="table"):
        page = PageWords(self.words, (600, 600), self.rules, drawings=self.fills, fills=self.fills)
        return structure.find_structure(page, [Detection(kind, box, []) for box in tables])

    def blocks(self, *tables, kind="table"):
        return [block for region in self.regions(*tables, kind=kind) for block in region.blocks]

    def read(self, *tables, kind="table"):
        """Return each table as its rows, and any other block as its text."""
        return [
            [row.split("\t") for row in block.content.split("\n")] if block.cells else block.content
            for block in self.blocks(*tables, kind=kind)
        ]

    def spans(self):
        (table,) = self.blocks(EVERYTHING)
        return {c.text: (c.row_span, c.column_span) for c in table.cells if c.row_span * c.column_span > 1}


def unwrapped(rows):
    return [[text.replace("\n", " ") for text in row] for row in rows]


@pytest.mark.parametrize("ruled", [True, False])
@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [*ROWS, ["Ayr", "", "1.0"], ["Troon", "", ""], ["Largs", "3.0", ""]],
        [*ROWS, ["Ayr and\nTroon", "5.0", "1.0"]],
        [ROWS[0], ["Ayr", "Shut", "Shut"], *ROWS[1:]],
        [["Port", "Least\nDepth", "Mean\nTide"], *ROWS[1:]],
        [["Port", "Note"], ["Leith", "Locked"], ["Ayr And\nTroon", "Dries At\nLow Water"], ["Oban", "Open"]],
    ],
    ids=["plain", "sparse", "a wrapped label", "words above figures", "a wrapped head", "wrapped text"],
)
def test_a_clear_table_needs_no_model(rows, ruled):
    sheet = Sheet().table(rows, ruled=ruled)
    assert sheet.read(EVERYTHING) == [unwrapped(rows)]
    assert not sheet.regions(EVERYTHING)[0].needs_model


def test_figures_that_share_a_cell_leave_a_doubt_and_lose_no_word():
    rows = [*ROWS, ["Ayr", "5.0 6.5", "1.0"], ["Troon", "4.0 7.5", "1.5"]]
    (region,) = Sheet().table(rows).regions(EVERYTHING)
    assert region.needs_model == structure.TABLE
    assert [word.text for word in region.table_words] == " ".join(map(" ".join, rows)).split()


def test_a_line_that_reads_on_joins_its_row_though_the_table_is_drawn_line_by_line():
    rows = [*ROWS, ["The two ports of", "5.0", "1.0"], ["the west coast"], ["Northern"], ["Thurso", "3", "1"]]
    expected = [*ROWS, ["The two ports of the west coast", "5.0", "1.0"], ["Northern", "", ""], rows[-1]]
    assert Sheet().table(rows, step=12).read(EVERYTHING) == [expected]


def test_rows_of_text_above_a_line_are_no_head():
    rows = [[port, "Open"] for port in ("Leith", "Oban", "Wick", "Ayr")]
    assert Sheet().table(rows, step=14).rule(143).read(EVERYTHING) == [rows]


def test_figures_between_two_lines_are_rows():
    rows = [*ROWS, ["Ayr\nTroon", "5.0\n6.0", "1.0\n2.0"]]
    expected = [*ROWS, ["Ayr", "5.0", "1.0"], ["Troon", "6.0", "2.0"]]
    assert Sheet().table(rows, ruled=True).read(EVERYTHING) == [expected]


def test_the_wide_spaces_of_justified_text_part_no_cell():
    rows = [["Port", "Note"], ["Ayr", "Dries      Out\nAt the lowest tide"], ["Oban", "Open all the year"]]
    (table,) = Sheet().table(rows, ruled=True).read(EVERYTHING)
    assert table[1] == ["Ayr", "Dries Out At the lowest tide"]


def test_shading_parts_rows():
    rows = [["Port", "Note"], ["Ayr", "Dries\nOut"], ["Oban", "Open\nLate"], ["Wick", "Shut\nEarly"]]
    sheet = Sheet().table(rows, step=24)
    sheet.fills = [(40, y, 240, y + 24) for y in (100, 148)]
    assert sheet.read(EVERYTHING) == [unwrapped(rows)]


def test_figures_and_heads_that_are_only_a_space_apart_keep_their_columns():
    sheet = Sheet().table([["Port", "Ebb", "Flow"], ["Ayr", "1.5", "2.5"], ["Oban", "3.5", "4.5"]], width=38)
    sheet.write(45, 201, "All").write(83, 201, "1,205.5 1,310.5")
    assert sheet.read(EVERYTHING)[0][-1] == ["All", "1,205.5", "1,310.5"]


@pytest.mark.parametrize(("sign", "ruled"), [("-", True), ("$", True), ("$", False)])
def test_a_sign_that_stands_apart_goes_with_its_figure(sign, ruled):
    rows = [*ROWS, *([name, sign + " " * 15 + "1,400", "2.0"] for name in ("Ayr", "Troon", "Largs", "Bute"))]
    assert Sheet().table(rows, ruled=ruled).read(EVERYTHING)[0][-1] == ["Bute", f"{sign}1,400", "2.0"]


def test_a_currency_sign_in_a_shaded_cell_of_its_own_is_no_column():
    sheet = Sheet().table([["Port", "", "Dues"], ["Ayr", "$", "120"], ["Oban", "", "95"]], width=40)
    sheet.fills = [(x, 130, x + 40, 160) for x in (40, 80, 120)]
    assert sheet.read(EVERYTHING) == [[["Port", "Dues"], ["Ayr", "$120"], ["Oban", "95"]]]


@pytest.mark.parametrize("leader", [" . . . . . . .", " ..........", "..........."])
def test_dot_leaders_are_no_cells_and_dots_for_a_missing_value_are(leader):
    rows = [*ROWS, ["Ayr", "..", "."]]
    assert Sheet().table([[label + leader, *rest] for label, *rest in rows]).read(EVERYTHING) == [rows]


def test_a_typed_rule_is_no_row():
    assert Sheet().table(ROWS).write(45, 125, "-" * 48).read(EVERYTHING) == [ROWS]


def test_a_missing_line_makes_a_spanning_cell():
    sheet = Sheet().table([["", "Metres", None], *ROWS], ruled=True)
    sheet.rules = [rule for rule in sheet.rules if rule != (40, 130, 140, 130)]
    assert sheet.spans() == {"Metres": (1, 2), "Port": (2, 1)}


@pytest.mark.parametrize("is_underlined", [True, False])
def test_a_head_spans_the_columns_that_it_is_centred_over_or_that_its_line_covers(is_underlined):
    sheet = Sheet().write(145 if is_underlined else 190, 95, "Metres").table(ROWS, step=14)
    sheet.rule(*[100] * is_underlined, left=140)
    assert sheet.spans() == {"Metres": (1, 2), "Port": (2, 1)}


def test_a_label_spans_the_rows_of_its_group():
    rows = [["Coast", "Port", "Tide"], ["East", "Leith", "4"], ["", "Wick", "3"], ["", "Oban", "2"]]
    sheet = Sheet().table([*rows, ["West", "Ayr", "1"], ["", "Troon", "5"]]).rule(100, 130, 190, 280)
    assert sheet.spans() == {"East": (2, 1), "West": (3, 1)}


def test_turned_heads_stand_over_their_columns():
    sheet = Sheet().table([["Port", "", ""], *ROWS[1:]], ruled=True)
    for x, text in ((145, "Depth"), (245, "Tide")):
        sheet.words.append(Word(text, (x, 127 - 5 * len(text), x + 9.5, 127), turn=90, line=x))
    assert sheet.read(EVERYTHING) == [ROWS]


@pytest.mark.parametrize("turn", [90, 270])
def test_a_sideways_table_under_upright_prose(turn):
    sheet, turning = Sheet().table(ROWS, top=200, left=150, ruled=True), Transform.rotation(turn, (600, 600))
    sheet.words = [replace(word.transformed(turning), line=word.line + 100) for word in sheet.words]
    sheet.rules = [*map(turning, sheet.rules)]
    assert sheet.write(40, 90, SENTENCE).read() == [SENTENCE, ROWS]


@pytest.mark.parametrize("lines", ["grid", "level", "none"])
def test_a_table_that_the_layout_model_missed_is_found(lines):
    rows = [*ROWS, ["Ayr", "5", "1"]] if lines == "none" else [["Port", "Trade"], *[["Ayr", "Coal"]] * 3]
    sheet = Sheet().table(rows, step=20, ruled=lines == "grid").rule(*[100, 120, 180] * (lines == "level"))
    assert sheet.read() == [rows]


def test_a_large_table_needs_no_layout_model():
    rows = [[f"{row}.{column}" for column in range(12)] for row in range(40)]
    assert Sheet().table(rows, step=12, width=40).read() == [rows]


@pytest.mark.parametrize(
    "found",
    [[(0, 0, 600, 140), (0, 140, 600, 600)], [(0, 120, 600, 600)], [(140, 0, 600, 600)]],
    ids=["in two parts", "without its head", "without its labels"],
)
def test_a_table_that_the_layout_model_cut_is_made_whole(found):
    assert Sheet().table(ROWS, step=20).rule(120).read(*found) == [ROWS]


@pytest.mark.parametrize("ruled", [True, False])
def test_captions_and_notes_are_parted_from_the_tables_that_were_taken_for_one(ruled):
    sheet = Sheet().write(45, 90, "Table 1. Soundings in the spring").table(ROWS, step=20, ruled=ruled)
    sheet.write(45, 220, "Table 2. Soundings in the autumn").table(ROWS, top=230, step=20, ruled=ruled)
    assert sheet.write(45, 325, "Source: the log of the harbour").read(EVERYTHING) == [
        "Table 1. Soundings in the spring",
        ROWS,
        "Table 2. Soundings in the autumn",
        ROWS,
        "Source: the log of the harbour",
    ]


def test_ruled_tables_side_by_side_stay_apart():
    sheet = Sheet().table(ROWS, width=60, ruled=True).table(ROWS, left=260, width=60, ruled=True)
    assert sheet.read(EVERYTHING) == [ROWS, ROWS]


def test_unruled_tables_side_by_side_stay_apart():
    assert Sheet().table(ROWS, width=60).table(ROWS, left=260, width=60).read(EVERYTHING) == [ROWS, ROWS]


@pytest.mark.parametrize("left", [10, 400])
def test_prose_beside_a_table_is_no_column_of_it(left):
    sheet = Sheet().table(ROWS, left=200, step=12, width=60).write(left, 111, "\n".join([CLAUSE] * 4))
    assert sorted(sheet.read(EVERYTHING), key=len) == [ROWS, " ".join([CLAUSE] * 4)]


def test_tables_that_each_have_their_own_lines_stay_apart():
    rows = [["Port", "Trade"], ["Ayr", "Coal"], ["Oban", "Fish"]]
    sheet = Sheet().table(rows, step=16).table(rows, top=166, step=16).rule(100, 116, 148, 166, 182, 214)
    assert sheet.read(EVERYTHING) == [rows, rows]


def test_cells_that_touch_keep_their_columns():
    rows = [["Port", "Note"], ["Ayr\nNewtonside", "Dries\nout"], ["Oban", "Open"], ["Wick", "Shut"]]
    assert Sheet().table(rows, width=52).read(EVERYTHING) == [unwrapped(rows)]


def test_heads_at_the_left_of_their_cells_go_with_figures_at_the_right():
    sheet = Sheet().table(ROWS[:1], step=14).rule(114)
    for number, (port, depth, tide) in enumerate(ROWS[1:]):
        y = 125 + 14 * number
        sheet.write(45, y, port).write(246 - 5 * len(depth), y, depth).write(320, y, tide)
    assert sheet.read(EVERYTHING) == [ROWS]


@pytest.mark.parametrize("ruled", [True, False])
def test_a_head_may_wrap_to_a_line_of_figures(ruled):
    rows = [["Home\nPort", "Under\n10", "Over\n10"], *ROWS[1:]]
    assert Sheet().table(rows, ruled=ruled).read(EVERYTHING) == [unwrapped(rows)]


def test_rows_of_text_between_upright_lines_stay_rows():
    rows = [["Port", "Trade"], *[["Ayr", "Coal"], ["Oban", "Fish"], ["Wick", "Salt"]] * 2]
    sheet = Sheet().table(rows, step=14).rule(100, 114, 156, 198, right=240)
    sheet.rules += [(x, 100, x, 198) for x in (40, 140, 240)]
    assert sheet.read(EVERYTHING) == [rows]


def test_a_whole_row_in_lower_case_is_a_row():
    rows = [["Gear", "Code"], ["Danish", "seining"], ["longline", "hooking"], ["pot", "trapping"]]
    assert Sheet().table(rows, step=12).read(EVERYTHING) == [rows]


def test_a_label_that_wraps_beside_its_rows_spans_them():
    sheet = Sheet().table([["Port", "Kind", "Boats"]])
    for y, label in ((130, "East\ncoast"), (160, "West\ncoast"), (190, "North\ncoast")):
        sheet.write(45, y + 11, label).table([["Sail", "4"], ["Steam", "7"]], top=y, left=140, step=12)
    assert sheet.spans() == dict.fromkeys(["East coast", "West coast", "North coast"], (2, 1))


def test_a_label_may_wrap_with_a_hanging_indent():
    sheet = Sheet().table([*ROWS, ["Port Of Greater", "5", "1"], ["  Glasgow"], ROWS[1]], step=12)
    assert sheet.read(EVERYTHING)[0][-2] == ["Port Of Greater Glasgow", "5", "1"]


def test_short_lines_that_may_be_rows_leave_a_doubt():
    rows = [["Coast", "Ports"], *[[name, "Ayr\nOban\nWick"] for name in ("\nEast", "\nWest")]]
    assert Sheet().table(rows, step=36).regions(EVERYTHING)[0].needs_model == structure.TABLE


def test_a_table_that_was_taken_for_a_picture_is_found():
    rows = [*ROWS, ["Ayr", "5", "1"]]
    assert Sheet().table(rows, step=14).read(EVERYTHING, kind="picture") == [rows]


@pytest.mark.parametrize("text", ["anchor, 12, 40", CLAUSE], ids=["an index", "prose"])
def test_text_in_two_columns_is_no_table(text):
    sheet = Sheet().write(40, 100, "\n".join([text] * 5)).write(240, 100, "\n".join([text] * 5))
    assert {block.type for block in sheet.blocks(EVERYTHING)} == {"text"}


def test_a_list_is_no_table():
    rows = [[f"({letter})", "Sound the harbour"] for letter in "abc"]
    assert not any(block.cells for block in Sheet().table(rows, width=30).blocks(EVERYTHING))


def test_a_charts_labels_are_no_table():
    sheet = Sheet().write(40, 100, "40\n\n30\n\n20\n\n10\n\n0").write(80, 215, "May     June     July")
    sheet.fills = [(x, top, x + 20, 200) for x, top in ((80, 120), (115, 150), (150, 105))]
    assert [block.type for block in sheet.blocks(EVERYTHING)] == ["figure"]


def test_the_lines_of_a_pages_design_make_no_table():
    sheet = Sheet().write(10, 40, "Ports").write(70, 40, "Annual report").write(10, 100, "Two")
    sheet.write(70, 100, "\n".join([SENTENCE] * 10)).rule(20, 50, 400, left=0, right=600)
    sheet.rules.append((60, 20, 60, 400))
    assert not any(block.cells for block in sheet.blocks())


def test_cells_that_a_pdf_draws_as_four_lines_each_are_ruled(labelled):
    page = new_page()
    for row, texts in enumerate([["Port", "Trade"], ["Ayr", "Coal"]]):
        for column, text in enumerate(texts):
            x, y = 40 + 100 * column, 100 + 30 * row
            page.draw_polyline(
                [(x, y), (x + 100, y), (x + 100, y + 30), (x, y + 30), (x, y)], closePath=False
            )
            page.insert_text((x + 5, y + 15), text, fontsize=9)
    labelled()
    assert said(read(page)) == ["Port\tTrade\nAyr\tCoal"]
