"""A page's blocks from words and boxes alone, as a line reader gives them: no PDF, font, line or order."""

import random

import pytest

from ocrcli.core.words import PageWords, Word
from ocrcli.layout.structure import find_structure

PROSE = [
    "The harbour was sounded at low water and the depths were",
    "logged by the pilot, who then sent a copy of his log to the",
    "board. Both buoys had drifted to the north of their marks,",
    "so the tender towed them home.",
]
ITEMS = ["Dredge the inner basin before May", "Replace the northern buoy", "Paint the light on the wall"]
ROWS = [["Port", "Depth", "Tide"], ["Leith", "9.5", "4.1"], ["Oban", "12.0", "3.2"], ["Wick", "7.25", "2.9"]]


def words_of(text, left, baseline, size=10):
    """Each box hugs its letters, so "was" is lower than "depths"."""
    for word in text.split():
        top = 0.5 if set(word) <= set("acemnorsuvwxzgpqy.,") else 0.72
        bottom = 0.2 if set(word) & set("gjpqy,") else 0
        right = left + 0.48 * size * len(word)
        yield Word(word, (left, baseline - top * size, right, baseline + bottom * size))
        left = right + 0.3 * size


def lines_of(texts, left, top):
    return [word for row, text in enumerate(texts) for word in words_of(text, left, top + 13 * row)]


def blocks_of(words, **more):
    random.Random(0).shuffle(words)
    return [
        block for region in find_structure(PageWords(words, (612, 792), **more)) for block in region.blocks
    ]


def table_of(rows, top):
    return [
        word
        for row, texts in enumerate(rows)
        for column, text in enumerate(texts)
        for word in words_of(text, 76 + 110 * column, top + 18 * row)
    ]


def test_a_heading_a_paragraph_a_list_and_a_table():
    blocks = blocks_of(
        [
            *words_of("Harbour Report", 72, 110, size=18),
            *lines_of(PROSE, 72, 145),
            *lines_of([f"{number}. {item}" for number, item in enumerate(ITEMS, 1)], 90, 215),
            *table_of(ROWS, 290),
            *lines_of(PROSE, 72, 390),
        ]
    )
    assert [(block.type, block.marker, block.content) for block in blocks] == [
        ("heading", None, "Harbour Report"),
        ("text", None, " ".join(PROSE)),
        *(("list_item", f"{number}.", item) for number, item in enumerate(ITEMS, 1)),
        ("table", None, "\n".join(map("\t".join, ROWS))),
        ("text", None, " ".join(PROSE)),
    ]
    assert blocks[1].bbox[:2] == pytest.approx((72, 138), abs=1)


def test_columns_are_read_one_after_the_other():
    places = {"One.": (40, 100), "Two.": (40, 180), "Three.": (330, 100), "Four.": (330, 180)}
    words = [word for name, place in places.items() for word in lines_of([*PROSE[:3], name], *place)]
    assert [block.content for block in blocks_of(words)] == [" ".join([*PROSE[:3], name]) for name in places]


def test_drawn_rules_are_optional_and_settle_a_spanning_cell():
    words = [*lines_of(PROSE, 72, 145), *table_of([["Port", "Metres"], *ROWS[1:]], 290)]
    level = [(70, y, 400, y) for y in range(277, 350, 18)]
    upright = [(70, 277, 70, 349), (180, 277, 180, 349), (290, 295, 290, 349), (400, 277, 400, 349)]
    spans = [
        {cell.text: cell.column_span for cell in blocks_of(words, rules=rules)[-1].cells}["Metres"]
        for rules in ([], level + upright)
    ]
    assert spans == [1, 2]


def test_no_words_give_no_blocks():
    assert blocks_of([]) == []
