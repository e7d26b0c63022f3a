"""Reading order, and sentences that run on past what is printed in their way."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typed_words import PROSE, detected, lines_of, typed

from ocrcli.core.geometry import area, intersection
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.order import reading_order
from ocrcli.layout.regions import Region

OPEN, REST = f"{PROSE} It was then that the", f"board met. {PROSE}"
WHOLE = f"{OPEN} {REST}"


def columns(top):
    left = typed(PROSE, 50, top, width=46) + typed(OPEN, 50, top + 100, width=46)
    return left + typed(REST, 320, top, width=46)


def test_footnotes_follow_the_body_even_if_they_are_most_of_the_page():
    note = typed("1", 50, 298, 5) + typed(" ".join([PROSE] * 5), 54, 300, 7, width=64)
    note[0].block = note[1].block
    body = typed(OPEN, 50, 220, width=46) + typed(REST, 320, 130, width=46) + typed(PROSE, 320, 220, width=46)
    *paragraphs, last = lines_of(note + body)
    assert paragraphs == [WHOLE, PROSE]
    assert last.startswith("1 The harbour")


def test_the_rest_of_a_footnote_is_known_by_its_rule():
    words = columns(150) + typed("as the log for May shows, and that for June as well.", 50, 690, 7)
    assert lines_of(words, rules=[(50, 680, 100, 680)])[:2] == [PROSE, WHOLE]


def test_references_in_small_type_are_no_footnotes():
    first, second = typed("1 Marsh, Tides.", 50, 690, 7), typed("2 Tern, Buoys.", 320, 150, 7)
    words = typed(PROSE, 50, 150, width=46) + first + second
    lines = lines_of(words, detections=[detected("list-item", first), detected("list-item", second)])
    assert lines[1:] == ["- 1 Marsh, Tides.", "- 2 Tern, Buoys."]


def test_a_masthead_over_a_rule_comes_before_the_columns():
    words = typed("Harbour News", 50, 130) + typed("Issue of May", 320, 130) + columns(170)
    assert lines_of(words, rules=[(50, 145, 550, 145)]) == ["Harbour News", "Issue of May", PROSE, WHOLE]


def test_a_sentence_runs_on_past_a_box_at_the_head_of_the_next_column():
    words = typed("Harbour News", 50, 130) + typed("Issue of May", 320, 130) + columns(170)
    assert lines_of(words) == ["Harbour News", PROSE, WHOLE, "Issue of May"]


@pytest.mark.parametrize("left", [20, 470])
def test_a_margin_note_follows_its_paragraph_and_breaks_no_sentence(left):
    def page(first, last, note):
        words = typed(first, 130, 150, width=64) + typed(last, 130, 250, width=64)
        return words + typed(note, left, 162, 7, width=24)

    lines = lines_of(page(PROSE, OPEN, "See the chart of the basin."), page(REST, PROSE, "Moved in June."))
    assert lines == [PROSE, "See the chart of the basin.", WHOLE, "Moved in June.", PROSE]


def test_side_headings_come_before_what_they_stand_beside():
    words = typed("Scope", 50, 150) + typed("Method", 50, 250)
    words += typed(PROSE, 150, 150, width=70) + typed(PROSE, 150, 250, width=70)
    assert lines_of(words) == ["Scope", PROSE, "Method", PROSE]


def test_a_quotation_between_two_columns_follows_them():
    places = {"One": (50, 150), "Two": (50, 230), "Three": (320, 150), "Four": (320, 230)}
    words = [word for name, place in places.items() for word in typed(f"{name}. {PROSE}", *place, width=46)]
    lines = lines_of(words + typed("Both buoys had drifted", 240, 205, 20, width=12))
    assert [line.split(".")[0] for line in lines] == [*places, "Both buoys had drifted"]


def test_a_heading_that_fits_under_a_picture_follows_the_caption_beside_it():
    boxes = [
        (50, 50, 300, 200),
        (320, 50, 400, 150),
        (50, 240, 200, 255),
        (50, 260, 250, 270),
        (50, 275, 400, 350),
    ]
    regions = [Region("text", box) for box in boxes]
    assert reading_order(regions[::-1]) == regions


def test_hebrew_columns_are_read_from_the_right():
    words = typed("שמאל " * 30, 50, 150, width=46) + typed("ימין " * 30, 320, 150, width=46)
    assert lines_of(words)[0].startswith("ימין")


def test_an_indent_begins_a_paragraph_and_a_lost_line_rejoins_one():
    first = typed("The pilot sent a copy of his log to the board in May.", 50, 150)
    second = typed("Both buoys had drifted to the north of the marks of", 70, 174)
    for word in second:
        word.block = first[0].block
    rest = typed(
        "Wick harbour, so the tender towed them home again at dusk on the next day.", 50, 198, 10, 54, 2.4
    )
    assert [line[:4] + line[-4:] for line in lines_of(first + second + rest)] == ["The May.", "Bothday."]


def test_a_sentence_runs_on_past_a_tables_notes_to_the_next_page():
    note = "Source: the log of the harbour board for May."
    first = typed(OPEN, 50, 150, width=46) + typed(note, 50, 500)
    assert lines_of(first, typed(REST, 50, 150, width=46)) == [WHOLE, note]


def test_a_sentence_runs_on_between_columns_of_one_paragraph_each():
    assert lines_of(typed(OPEN, 50, 150, width=30) + typed(REST, 320, 150, width=30)) == [WHOLE]


def test_an_item_takes_back_the_lines_that_the_model_took_for_prose():
    first, rest = typed("• The depths were logged by the", 50, 150), typed("pilot.", 60, 162)
    lines = lines_of(first + rest, detections=[detected("list-item", first)])
    assert lines == ["- The depths were logged by the pilot."]


def test_a_page_number_may_stand_high_if_it_is_centred():
    assert lines_of(typed(PROSE, 100, 500, width=80) + typed("1", 297, 660)) == [PROSE]


BOXES = st.lists(st.tuples(*[st.integers(-20, 60)] * 4).map(lambda c: (*c[:2], c[0] + c[2], c[1] + c[3])))


@settings(max_examples=30)
@given(BOXES, BOXES)
def test_neighbours_are_all_the_boxes_that_overlap(boxes, others):
    expected = [[n for n, other in enumerate(others) if area(intersection(box, other))] for box in boxes]
    assert neighbours(boxes, others) == expected


def test_a_margin_note_that_the_model_took_for_part_of_a_paragraph_follows_it():
    words = typed(PROSE, 150, 200, width=46) + typed("Soundings are in fathoms.", 70, 200, 7, width=16)
    assert lines_of(words, detections=[detected("text", words)]) == [PROSE, "Soundings are in fathoms."]


def test_the_line_that_leads_in_to_a_list_is_no_item():
    lead, item = typed("Bring these:", 100, 200), typed("\u2022 A rope", 120, 220)
    detections = [detected("list-item", lead), detected("list-item", item)]
    assert lines_of(lead + item, detections=detections) == ["Bring these:", "- A rope"]


def test_a_mark_that_is_raised_high_stays_in_its_line():
    words = typed("It was sounded.", 100, 200) + typed("4", 175, 193.5, 6)
    assert lines_of(words) == ["It was sounded.4"]
