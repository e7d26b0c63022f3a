"""Bullets and tick boxes that are drawn as shapes."""

import pymupdf
import pytest
from layer_pages import blocks, new_page, noise, read

BLACK, RED, BLUE = (0, 0, 0), (1, 0, 0), (0, 0, 1)


def texts(page):
    return [line.text for line in read(page, with_regions=False).lines]


def labelled_squares(*styles):
    """A page with a square of each style, one under another, and a word after each."""
    page = new_page()
    for place, (style, label) in enumerate(zip(styles, ["Oars", "Sails", "Ropes"], strict=False)):
        page.draw_rect((40, 42 + 16 * place, 49, 51 + 16 * place), **style)
        page.insert_text((54, 50 + 16 * place), label, fontsize=10)
    return page


def test_drawn_bullets_begin_items_at_their_own_indents():
    page = new_page()
    for place, (left, item) in enumerate([(50, "Boats"), (75, "Skiffs"), (50, "Crew")]):
        page.draw_circle((left - 8, 47 + 14 * place), 1.5, fill=BLACK if left == 50 else None)
        page.insert_text((left, 50 + 14 * place), item, fontsize=10)
    found = [(block.type, block.content, round(block.bbox[0] / 50)) for block in blocks(read(page))]
    assert found == [("list_item", "Boats", 2), ("list_item", "Skiffs", 3), ("list_item", "Crew", 2)]


@pytest.mark.parametrize(
    ("colours", "lefts", "has_line"),
    [((RED, BLUE), (50, 50), False), ((BLACK, BLACK), (50, 120), False), ((BLACK, BLACK), (50, 50), True)],
)
def test_a_charts_keys_and_points_are_not_bullets(colours, lefts, has_line):
    page = new_page()
    for place, (colour, left) in enumerate(zip(colours, lefts, strict=True)):
        page.draw_circle((left - 12, 47 + 14 * place), 2, color=colour, fill=colour)
        if has_line:
            page.draw_line((left - 20, 47 + 14 * place), (left - 4, 47 + 14 * place))
        page.insert_text((left, 50 + 14 * place), "Ely", fontsize=10)
    assert texts(page) == ["Ely", "Ely"]


@pytest.mark.parametrize("rotate", [0, 90])
@pytest.mark.parametrize(
    "tick",
    [
        lambda page: (page.draw_line((40, 42), (49, 51)), page.draw_line((49, 42), (40, 51))),
        lambda page: page.draw_polyline([(41, 46), (44, 50), (51, 40)]),
        lambda page: page.insert_text((41.5, 49.5), "X", fontsize=8),
    ],
)
def test_a_drawn_box_is_ticked_or_not(tick, rotate):
    tick(page := labelled_squares({}, {}))
    turned = new_page()
    turned.show_pdf_page(turned.rect, page.parent, rotate=rotate)
    assert texts(turned) == ["☑ Oars", "☐ Sails"]


@pytest.mark.parametrize(
    "styles", [({},), ({}, {"fill": RED}, {}), ({"color": RED}, {"color": BLUE}), ({"fill": BLACK},) * 2]
)
def test_a_legends_keys_are_not_tick_boxes(styles):
    assert texts(labelled_squares(*styles)) == ["Oars", "Sails", "Ropes"][: len(styles)]


def test_a_charts_points_and_numbered_boxes_are_not_tick_boxes():
    page = labelled_squares({}, {})
    for place in range(5):
        page.draw_rect(pymupdf.Rect(100, 200, 109, 209) + (30 * place, 9 * place) * 2)
    assert texts(page) == ["Oars", "Sails"]
    page = labelled_squares({}, {})
    page.insert_text((42, 49.5), "1", fontsize=8)
    assert texts(page) == ["Oars", "Sails", "1"]


def test_icons_are_not_ticked_boxes_and_a_box_with_a_picture_in_it_is_not_called_empty():
    page = labelled_squares({}, {})
    for top in (42, 58):
        page.draw_circle((44.5, top + 4.5), 2)
    assert texts(page) == ["Oars", "Sails"]
    page = labelled_squares({}, {})
    page.insert_image((41, 43, 48, 50), stream=noise())
    assert texts(page) == ["Oars", "Sails"]
