"""A photo's perspective, light and surroundings. Its strips are worked out, so no network runs."""

import numpy as np
import pytest
from photos import AT_AN_ANGLE, FRAME, LINES, PAGE, photographed, shaded, strips_of, write, written
from PIL import Image

from ocrcli.core.geometry import Transform
from ocrcli.core.projection import Projection
from ocrcli.pipeline.scans.photo import levelled
from ocrcli.readers.lines.strips import Strip
from ocrcli.sources.ink.orientation import Orientation


def sheet_of(photo, strips, has_text=lambda _: False):
    """The sheet, and the map to it from the photo."""
    lit, orientation = levelled(photo, strips, has_text)
    sheet = orientation.applied(lit)
    return sheet, orientation.to_sheet(photo.size, sheet.size)


def lean_of_edges(to_sheet, projection):
    """The most degrees by which an edge of the page is neither level nor upright."""
    corners = to_sheet.points(projection.points(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * PAGE))
    across, down = (np.roll(corners, 1, axis=0) - corners).T
    return np.abs((np.degrees(np.arctan2(down, across)) + 45) % 90 - 45).max()


@pytest.mark.parametrize("turn", [0, 90])
@pytest.mark.parametrize(("face", "most"), [("helv", 2), ("heit", 4)])  # the italics lean by 12 degrees
def test_a_page_at_an_angle_is_flattened_by_its_text_alone(face, most, turn):
    page, boxes = written(face=face)
    projection = AT_AN_ANGLE.then(Transform.rotation(turn, FRAME, FRAME))
    _, to_sheet = sheet_of(photographed(page, projection, desk="white"), strips_of(boxes, projection))
    assert lean_of_edges(to_sheet, projection) < most


def test_a_photo_is_cut_to_its_paper_and_lit_evenly():
    page, boxes = written()
    page.paste((200, 30, 30), (380, 330, 440, 390))
    sheet, to_sheet = sheet_of(shaded(photographed(page)), strips_of(boxes, AT_AN_ANGLE))
    assert to_sheet(AT_AN_ANGLE((230, 210) * 2))[:2] == pytest.approx(np.divide(sheet.size, 2), abs=15)
    assert sheet.width / sheet.height == pytest.approx(PAGE[0] / PAGE[1], rel=0.15)
    pixels = np.asarray(sheet)
    assert np.quantile(pixels[: sheet.height // 16], 0.02) > 220  # its top margin, in the shadow or not
    assert sheet.getpixel(to_sheet(AT_AN_ANGLE((410, 360) * 2))[:2]) == pytest.approx((200, 30, 30), abs=25)
    assert (pixels.max(axis=2) < 100).mean() == pytest.approx(
        (np.asarray(page).max(axis=2) < 100).mean(), 0.3
    )


def test_a_small_level_page_is_cut_out():
    page, boxes = written()
    moved = Projection.of(Transform(e=300, f=250))
    sheet, _ = sheet_of(photographed(page, moved), strips_of(boxes, moved))
    assert sheet.size == pytest.approx(PAGE, abs=25)


@pytest.mark.parametrize("is_text", [True, False])
def test_what_lies_beside_the_paper_is_kept_only_if_it_is_text(is_text):
    page, boxes = written()
    strips = [*strips_of(boxes, AT_AN_ANGLE), Strip(55, 70, 70, 40, 0)]
    sheet, _ = sheet_of(photographed(page), strips, lambda _: is_text)
    red, _, blue = np.asarray(sheet, int).transpose(2, 0, 1)
    assert (blue - red > 150).any() == is_text


def test_paper_whose_outline_is_no_rectangle_is_not_cut():
    page, boxes = written()
    page.paste("green", (0, 380, *PAGE))
    photo = photographed(page)
    photo.paste("white", (0, 400, 250, 440))
    sheet, _ = sheet_of(photo, strips_of(boxes, AT_AN_ANGLE))
    assert sheet.width > FRAME[0]


def with_an_italic_column():
    page, boxes = written(page=(900, 420))
    return page, boxes + write(page, LINES, left=480, face="heit")


def with_a_shaded_band():
    page = Image.new("RGB", PAGE, "white")
    page.paste((160,) * 3, (0, 30, PAGE[0], 176))
    return page, write(page, LINES)


def as_a_panel_of_a_slide():
    slide = Image.new("RGB", (600, 480), "navy")
    slide.paste("white", (20, 20, 480, 440))
    return slide, write(slide, LINES, left=60)


@pytest.mark.parametrize(
    "make",
    [written, with_an_italic_column, with_a_shaded_band, as_a_panel_of_a_slide],
    ids=lambda f: f.__name__,
)
def test_an_ordinary_scan_is_left_alone(make):
    page, boxes = make()
    image, orientation = levelled(page, strips_of(boxes), bool)
    assert image is page and orientation == Orientation()


def test_light_text_on_a_dark_ground_is_not_whitened():
    page, boxes = written()
    page = shaded(page.point(lambda shade: 255 - shade // 2))
    assert levelled(page, strips_of(boxes), bool)[0] is page


def test_a_skewed_scan_is_only_turned():
    page, boxes = written()
    leaning = page.rotate(-7, Image.Resampling.BICUBIC, fillcolor="white")
    strips = strips_of(boxes, Projection.of(Transform.rotation(7, PAGE, PAGE)))
    assert levelled(leaning, strips, bool) == (leaning, Orientation(0, -7))
