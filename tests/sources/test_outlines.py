"""Mathematics that a page draws as shapes keeps its place in the text."""

import pytest
from layer_pages import PROSE, new_page, read, said, with_prose

from ocrcli.core.words import DRAWN_MATHS, GAP
from ocrcli.layout.structure import FORMULA


def draw_signs(page, left, baseline, signs, colour=(0, 0, 0)):
    for place, sign in enumerate(signs):
        top, bottom = (4, 1.5) if sign == "=" else (6, 0)
        box = (left + 9 * place, baseline - top, left + 9 * place + 7, baseline - bottom)
        page.draw_oval(box, color=None, fill=colour)


def sentence_with_gap():
    (page := new_page()).insert_text((40, 100), "The depth is given by", fontsize=10)
    page.insert_text((158, 100), "at low water.", fontsize=10)
    return page


def test_drawn_mathematics_in_a_sentence_leaves_a_gap_for_the_model():
    draw_signs(page := sentence_with_gap(), 138, 100, "xy")
    (region,) = read(page).regions
    assert region.blocks[0].content == f"The depth is given by {GAP} at low water."
    assert region.needs_model == DRAWN_MATHS


def test_a_coloured_icon_in_a_sentence_is_no_gap():
    draw_signs(page := sentence_with_gap(), 138, 100, "xy", colour=(0, 0.6, 1))
    assert GAP not in " ".join(said(read(page)))


@pytest.mark.parametrize("has_equation", [False, True])
def test_a_lone_square_shape_is_an_icon_unless_the_page_has_mathematics(has_equation):
    draw_signs(page := sentence_with_gap(), 142, 100, "x")
    draw_signs(page, 60, 160, "x=y" * has_equation)
    assert (GAP in said(read(page))[0]) == has_equation


def test_a_drawn_equation_is_a_formula_with_its_number():
    draw_signs(page := with_prose(new_page()), 60, 160, "x=y")
    draw_signs(page, 105, 160, "(1)")
    prose, formula = read(page, zoom=1).regions
    assert (prose.needs_model, formula.needs_model) == (None, FORMULA)
    assert formula.box[::2] == pytest.approx((60, 130), abs=3)


def test_shapes_with_no_equals_sign_are_no_formula():
    draw_signs(page := with_prose(new_page()), 60, 160, "logo")
    assert [text for text in said(read(page)) if text] == [PROSE]
