import pytest
from reviews import block, page

from ocrcli.core.document import Cell, Doubt, ScanLine, ScanWord
from ocrcli.writers.doubt_places import doubted_blocks, doubted_word

BOX = (10, 10, 190, 100)


@pytest.mark.parametrize(
    ("content", "text", "start"),
    [
        ("120 or 20.5 or 3,20 or 20, then", "20", 23),
        ("a (RH) b", "(RH)", 2),
        ("合计20元", "20", 2),
        ("20 and 20", "20", None),
        ("none", "20", None),
    ],
)
def test_a_word_is_found_whole_and_only_if_it_is_sure_which(content, text, start):
    place = doubted_word(page(block(content=content, bbox=BOX)), Doubt(reason="", bbox=BOX, text=text))
    assert (place and place.start) == start


@pytest.mark.parametrize("cell", range(4))
def test_the_line_readers_boxes_tell_equal_figures_apart(cell):
    boxes = [(20, 22, 60, 32), (120, 20, 160, 30), (20, 62, 60, 72), (120, 60, 160, 70)]
    cells = [Cell(row=number // 2, column=number % 2, text="9.50") for number in range(4)]
    lines = [
        ScanLine(size=10, words=[ScanWord("9.50", box, 1)]) for box in [*boxes[::-1], (20, 200, 60, 210)]
    ]
    sheet = page(block(bbox=(0, 200, 90, 210)), block("table", bbox=BOX, cells=cells), lines=lines)
    assert doubted_word(sheet, Doubt(reason="", bbox=boxes[cell], text="9.50")) == (1, cell, 0)


def test_a_doubt_lies_on_the_blocks_that_it_covers_or_that_cover_it():
    sheet = page(block(bbox=(10, 10, 190, 50)), block(bbox=(10, 48, 190, 90)))
    boxes = [(20, 40, 60, 50), (0, 0, 200, 100), (10, 200, 190, 220), None]
    assert [doubted_blocks(sheet, Doubt(reason="", bbox=box)) for box in boxes] == [[0], [0, 1], [], []]
