"""Tables that are built from a text layer."""

import pymupdf
import pytest
from layer_pages import (
    new_page,
    read,
    said,
)

from ocrcli.layout import structure

ROWS = [["Port", "Depth", "Tide"], ["Leith", "9.5", "4.1"], ["Oban", "12.0", "3.2"], ["Wick", "7.25", "2.9"]]


def write_table(page, rows, ruled):
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            left, top = 40 + 100 * column, 100 + 30 * row
            page.insert_text((left + 5, top + 12), text or "", fontsize=9)
            spans = texts[column + 1 : column + 2] == [None]
            if ruled and text is not None:
                page.draw_rect((left, top, left + 100 + 100 * spans, top + 30))


@pytest.mark.parametrize(
    ("rows", "ruled", "is_settled"),
    [
        (ROWS, True, True),
        (ROWS, False, True),
        ([*ROWS, ["Ayr", "", "two\nlines"]], True, True),
        ([*ROWS, ["Ayr", "", "1.0"]], False, False),
        ([*ROWS, ["Ayr and\nTroon", "5.0", "1.0"]], False, False),
        ([*ROWS, ["Ayr\nTroon", "5.0\n6.0", "1.0\n2.0"]], True, False),
        ([["", "In metres, at low water springs", ""], *ROWS], False, False),
    ],
)
def test_a_table_is_settled_only_beyond_doubt(labelled, rows, ruled, is_settled):
    write_table(page := new_page(), rows, ruled)
    labelled(("table", (30, 90, 350, 300)))
    (region,) = read(page).regions
    assert (region.task, region.needs_model) == ("table", None if is_settled else structure.TABLE)
    assert sorted(region.blocks[0].content.split()) == sorted(" ".join(map(" ".join, rows)).split())
    if is_settled:
        assert [cell.text for cell in region.blocks[0].cells] == [
            t.replace("\n", " ") for r in rows for t in r
        ]


def test_a_ruled_row_whose_cells_all_wrap_is_one_row(labelled):
    page = new_page()
    for row, texts in enumerate([["Port", "Note"], ["Ayr\nand\nTroon", "Dries\nat low\nwater"]]):
        for column, text in enumerate(texts):
            page.draw_rect(box := pymupdf.Rect(40, 100, 140, 150) + (100 * column, 50 * row) * 2)
            page.insert_text((box.x0 + 5, box.y0 + 12), text, fontsize=9)
    labelled(("table", (30, 90, 350, 300)))
    assert said(read(page)) == ["Port\tNote\nAyr and Troon\tDries at low water"]


def test_a_minus_sign_that_stands_apart_stays_in_its_ruled_cell(labelled):
    write_table(page := new_page(), [*ROWS, ["Ayr", "-                    1,400", "2.0"]], ruled=True)
    labelled(("table", (30, 90, 350, 300)))
    (region,) = read(page).regions
    assert (region.needs_model, region.blocks[0].content.splitlines()[-1]) == (None, "Ayr\t- 1,400\t2.0")


@pytest.mark.parametrize("leader", [" . . . . . . . . .", " ................"])
def test_dot_leaders_are_no_cells_and_dots_for_a_missing_value_are(labelled, leader):
    rows = [*ROWS, ["Ayr", "..", "."]]
    write_table(page := new_page(), [[label + leader, *figures] for label, *figures in rows], ruled=False)
    labelled(("table", (30, 90, 350, 300)))
    assert said(read(page)) == ["\n".join(map("\t".join, rows))]


def test_a_missing_rule_makes_a_spanning_cell(labelled):
    write_table(page := new_page(), [["", "Metres", None], *ROWS], ruled=True)
    labelled(("table", (30, 90, 350, 300)))
    (region,) = read(page).regions
    assert (region.needs_model, [cell.column_span for cell in region.blocks[0].cells[:3]]) == (
        None,
        [1, 2, 1],
    )
