"""Before the model: blank pages, pages that are turned or skewed, and pages too large to shrink."""

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps
from typeset import LEFT, RIGHT, Typeset, font, paragraphs, read_page, texts, two_columns

from ocrcli.catalog.cards import all_cards
from ocrcli.core.geometry import share_inside
from ocrcli.readers.model_input import show_crop
from ocrcli.sources.ink.sheet import upright_sheet
from ocrcli.sources.ink.splitting import split_sheet

pytestmark = pytest.mark.usefixtures("drawing_here")

SIZE = (1400, 1000)


def paper(shade=235, grain=4):
    pixels = np.random.default_rng(0).normal(shade, grain, SIZE[::-1])
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).convert("RGB")


def speckled():
    page, random = paper(), np.random.default_rng(1)
    for x, y, size in random.integers((0, 0, 1), (*SIZE, 6), (400, 3)).tolist():
        ImageDraw.Draw(page).ellipse((x, y, x + size, y + size), "black")
    return page


def shown_through():
    back = ImageOps.mirror(two_columns().image).filter(ImageFilter.GaussianBlur(2))
    return ImageChops.multiply(paper(), Image.blend(Image.new("RGB", SIZE, "white"), back, 0.3))


def with_a_scanners_edge_and_holes():
    page = paper()
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, 25, 1000), "black")
    for top in (300, 660):
        draw.ellipse((60, top, 100, top + 40), "black")
    return page


BLANKS = [
    lambda: Image.new("RGB", SIZE, "white"),
    paper,
    speckled,
    shown_through,
    with_a_scanners_edge_and_holes,
]


@pytest.mark.parametrize("blank", BLANKS)
def test_a_blank_page_never_reaches_the_model(ocr, reader, blank):
    blank().save("a.png")
    result = read_page(ocr, "a.png", "--strict")
    assert (result["status"], result["blocks"], reader.loads) == ("blank", [], 0)


@pytest.mark.parametrize("blank", BLANKS)
@pytest.mark.parametrize(("word", "shade"), [("Approved", 185), ("7", 40)])
def test_one_faint_word_or_one_figure_is_not_blank(blank, word, shade):
    page = blank()
    if blank is speckled and len(word) == 1:
        page = paper()  # among so many specks, a lone mark cannot be told from them
    ImageDraw.Draw(page).text((600, 800), word, (shade,) * 3, font(26))
    assert not upright_sheet(page).is_blank


@pytest.mark.parametrize("turn", [90, 180, 270])
@pytest.mark.parametrize("case", [str, str.upper], ids=["lower case", "capitals"])
def test_a_turned_page_is_read_upright(ocr, reader, turn, case):
    lines = [*map(case, LEFT)]
    page = Typeset().add(lines)
    page.image.rotate(turn, expand=True).save("a.png")
    reader.script = page.model()
    result = read_page(ocr, "a.png")
    assert (result["status"], result["rotation"], texts(result)) == ("ok", turn, paragraphs(lines))
    assert (result["width"], result["height"]) == SIZE
    assert share_inside(page.lines[0].box, result["blocks"][0]["bbox"]) > 0.8


@pytest.mark.parametrize("skew", [-7, 2])
def test_a_skewed_page_is_straightened_and_its_boxes_stay_on_the_scan(ocr, reader, skew):
    page = Typeset().add(LEFT)
    scan = page.image.rotate(skew, Image.Resampling.BILINEAR, fillcolor="white")
    scan.save("a.png")
    reader.script = page.model()
    result = read_page(ocr, "a.png")
    assert (result["status"], result["skew"]) == ("ok", pytest.approx(skew, abs=0.3))
    assert share_inside(ImageOps.invert(scan).getbbox(), result["blocks"][0]["bbox"]) > 0.95


def test_a_very_tall_page_is_read_in_pieces_that_need_no_shrinking(ocr, reader):
    page = Typeset((700, 9000))
    groups = [LEFT[:3], RIGHT, LEFT[3:]] * 2
    for place, lines in enumerate(groups):
        page.add(lines, top=200 + 1600 * place)
    faithful, sizes = page.model(), []
    reader.script = lambda request: sizes.append(request.image.size) or faithful(request)
    result = read_page(ocr, page.save())
    assert (result["status"], texts(result)) == ("ok", paragraphs(*groups))
    assert max(map(max, sizes)) < 3000
    assert share_inside(page.lines[-1].box, result["blocks"][-1]["bbox"]) > 0.8


def test_the_pieces_of_a_tall_page_leave_out_no_picture():
    page, picture = Typeset((700, 6000)), (100, 100, 600, 600)
    for top in range(1100, 5500, 800):
        page.add(LEFT, top=top)
    ImageDraw.Draw(page.image).ellipse(picture, "purple")
    pieces = split_sheet(upright_sheet(page.image))
    assert len(pieces) > 1
    for box in (picture, *(line.box for line in page.lines)):
        assert sorted(share_inside(box, piece) for piece in pieces)[-2:] == [0, 1]


@pytest.mark.parametrize(
    ("task", "width", "letter_height", "resolution", "side"),
    [
        ("formula", 900, 14, None, 1024),
        ("formula", 900, 10, None, 1536),
        ("formula", 2600, 14, None, None),
        ("formula", 300, None, "large", 2048),
        ("table", 300, 14, None, None),
    ],
)
def test_a_formula_is_shown_no_larger_than_its_type_needs(task, width, letter_height, resolution, side):
    crop, card = Image.new("RGB", (width, 60)), all_cards()["granite-docling"]
    _, settings, _ = show_crop(card, crop, (0, 0, *crop.size), task, resolution, letter_height)
    assert settings == ({"size": {"longest_edge": side}} if side else {})
