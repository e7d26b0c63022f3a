"""Pages that look like tables and are none: numbered lines, contents, forms and vertical writing."""

from itertools import count

import pytest
from typed_words import PROSE, detected, document_of, lines_of, typed

from ocrcli.core.words import PageWords, Word
from ocrcli.layout.contents import find_contents
from ocrcli.layout.line_numbering import find_line_numbers
from ocrcli.layout.vertical import find_columns

LONG = " ".join([PROSE] * 5)
JAPANESE = "朝早く港へ行くと、漁師たちはもう網を直していた。"
_glyphs = count(10**6)


def numbers(left, last, step=1, leading=24):
    return [w for n in range(step, last + 1, step) for w in typed(str(n), left, 130 + leading * (n - 1))]


@pytest.mark.parametrize(("left", "step"), [(100, 1), (100, 5), (470, 1)])
def test_line_numbers_are_kept_out_of_the_text_and_in_the_json(left, step):
    words = typed(LONG, 130, 130, width=64, leading=2.4) + numbers(left, 15, step)
    assert lines_of(words) == [LONG]
    margin = document_of(words).pages[0].blocks[0]
    assert (margin.type, margin.content.split()) == ("header", [*map(str, range(step, 16, step))])


def test_a_table_that_the_model_made_of_line_numbers_is_undone():
    words = typed(PROSE, 130, 130, width=40, leading=2.4) + numbers(100, 6)
    assert " ".join(lines_of(words, detections=[detected("table", words)])) == PROSE


def test_pleading_paper_needs_no_prose():
    words = numbers(60, 28, leading=22) + typed("Signed at Oban.", 100, 140)
    assert lines_of(words, rules=[(80, 0, 80, 800)]) == ["Signed at Oban."]


@pytest.mark.parametrize("beside", ["cells", "rules", "no sentences"])
def test_the_numbers_of_rows_are_no_line_numbers(beside):
    text = LONG.replace(".", "").lower() if beside == "no sentences" else LONG
    words = typed(text, 130, 130, width=64, leading=2.4) + numbers(100, 15)
    words += [w for row in range(15) if beside == "cells" for w in typed("4.5", 500, 130 + 24 * row)]
    rules = [(90, y, 550, y) for y in range(140, 480, 24) if beside == "rules"]
    assert find_line_numbers(PageWords(words, (600, 800), rules)) == []


def entry(title, page, row, left=100, dots=". "):
    room = (500 - left) // 5 - len(title) - len(page) - 2
    return typed(f"{title} {(dots * room)[:room]} {page}".replace("  ", " "), left, 150 + 12 * row)


@pytest.mark.parametrize("dots", [". ", ".", "\u2026"])
def test_contents_are_a_nested_list_without_dots(dots):
    long = "Soundings that were taken in the inner basin and in the outer one"
    words = entry("Preface", "xi", 0, dots=dots) + entry("The port", "1", 1, dots=dots)
    words += typed(long, 120, 174) + entry("in May", "4", 3, 120, dots) + entry("Index", "90", 4, dots=dots)
    assert lines_of(words) == ["- Preface xi", "- The port 1", f"  - {long} in May 4", "- Index 90"]


def test_contents_without_dots_need_their_title():
    rows = enumerate([("Tides", "3"), ("Buoys", "8"), ("Lights", "21")])
    words = [w for n, (a, b) in rows for w in typed(a, 100, 170 + 14 * n) + typed(b, 500, 170 + 14 * n)]
    assert find_contents(PageWords(words, (600, 800)))[0] == []
    assert lines_of(typed("Contents", 100, 140) + words)[1:] == ["- Tides 3", "- Buoys 8", "- Lights 21"]


def test_figures_after_dots_are_no_contents():
    rows = enumerate([("Rent", "900"), ("Fuel", "120"), ("Rope", "45"), ("Paint", "30")])
    words = [word for row, (name, sum_) in rows for word in entry(name, sum_, row)]
    assert find_contents(PageWords(words, (600, 800)))[0] == []


@pytest.mark.parametrize("has_fields", [True, False])
def test_labels_above_boxes_stay_with_their_values(has_fields):
    pairs = [("Boat", "Tern"), ("Length", "12"), ("Port", "Oban"), ("Berth", "North 4")]
    labels, values, boxes = [], [], []
    for number, (label, value) in enumerate(pairs):
        left, top = 100 + 200 * (number % 2), 150 + 50 * (number // 2)
        labels += typed(label, left, top, 8)
        values += typed(value, left + 2, top + 16, field=number if has_fields else None)
        boxes.append((left, top + 4, left + 150, top + 22))
    assert lines_of(labels + values, drawings=boxes) == [text for pair in pairs for text in pair]


def column(text, left, top=150, size=12, turn=0):
    boxes = ((left, top + size * n, left + size, top + size * (n + 1)) for n in range(len(text)))
    return [
        Word(glyph, box, size, box[3], turn, line=next(_glyphs), spaced=False)
        for glyph, box in zip(text, boxes, strict=True)
    ]


@pytest.mark.parametrize("turn", [0, None])
def test_vertical_text_is_read_from_the_right_and_tier_by_tier(turn):
    words = column("港の一日", 500, size=20, turn=turn)
    for text, left, top in [
        (JAPANESE[:16], 470, 150),
        (JAPANESE[16:], 450, 150),
        (JAPANESE[:15], 430, 162),
        (JAPANESE[15:-1] + JAPANESE[:8], 410, 150),
        (JAPANESE[8:], 500, 400),
    ]:
        words += column(text, left, top, turn=turn)
    heading, *paragraphs = lines_of(words)
    assert heading.endswith("# 港の一日")
    assert paragraphs == [JAPANESE, JAPANESE[:-1] + JAPANESE]


def test_ruby_follows_the_tiers_and_leaves_their_order_alone():
    first = column(JAPANESE, 400, 130) + column("あさ", 412, 130, size=6)
    second = column(JAPANESE[2:], 430, 440) + column("みなと", 442, 452, size=6)
    assert lines_of(first + second) == [JAPANESE, JAPANESE[2:], "みなと あさ"]


def test_vertical_text_beside_level_text_with_latin_and_its_own_punctuation():
    latin = Word("PDF", (400, 306, 412, 326), turn=270, line=next(_glyphs), spaced=False)
    words = column("\ufe41港\ufe42の朝\ufe35晴れ\ufe36に読む本", 400)
    words += [latin, *column("だ\ufe12", 400, 326)]
    assert lines_of(typed(PROSE, 50, 150, width=46) + words) == [
        PROSE,
        "「港」の朝\uff08晴れ\uff09に読む本PDFだ。",
    ]


def test_cells_of_one_character_are_not_vertical_text():
    cells = [
        w
        for n, glyph in enumerate(JAPANESE * 2)
        for w in column(glyph, 100 + 14 * (n % 4), 150 + 13 * (n // 4))
    ]
    assert find_columns(PageWords(cells, (600, 800))) == []


def test_the_numbers_of_a_list_under_its_lead_in_are_no_line_numbers():
    words = typed(LONG, 130, 130, width=64, leading=2.4) + numbers(100, 15)
    words += typed("The board shall do all of these things:", 90, 112)
    assert find_line_numbers(PageWords(words, (600, 800))) == []


def test_a_running_head_is_no_entry_and_the_names_of_parts_stay_between_entries():
    parts = typed("Part One", 100, 150) + typed("Part Two", 100, 186)
    words = typed("Contents", 100, 40) + typed("2", 495, 40) + parts
    words += entry("Tides", "3", 1) + entry("Buoys", "8", 2) + entry("Lights", "21", 4)
    lines = lines_of(words, detections=[detected("text", parts)])
    assert lines[-5:] == ["Part One", "- Tides 3", "- Buoys 8", "Part Two", "- Lights 21"]
    assert "- Contents 2" not in lines


def test_the_entries_of_an_index_stay_apart():
    entries = ["barges, 12, 45", "boats, 3-9", "canals, 41", "coal, 7, 19"]
    words = [word for row, text in enumerate(entries) for word in typed(text, 100, 200 + 12 * row)]
    assert lines_of(words, detections=[detected("text", words)]) == entries


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Table 3.1: Tides", "caption"),
        ("[표 1] 조석", "caption"),
        ("Figure 12 (left) shows the tides.", "text"),
        ("table 3. The tides rose.", "text"),
        ("図1に示すように", "text"),
    ],
)
def test_a_caption_is_told_from_a_sentence_that_names_a_figure(text, kind):
    assert document_of(typed(text, 100, 300)).pages[0].blocks[0].type == kind
