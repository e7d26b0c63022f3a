"""The presets, and the options that they set."""

from pathlib import Path

import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps
from stand_ins import element, make_noise, reply_of

import ocrcli
from ocrcli.catalog.cards import all_cards
from ocrcli.core.options import resolve_options

pytestmark = pytest.mark.usefixtures("drawing_here")


def test_a_preset_comes_by_flag_or_variable_and_gives_way_to_both(monkeypatch):
    assert resolve_options(config="accurate").dtype == "float32"
    monkeypatch.setenv("OCR_CONFIG", "low-vram")
    assert (resolve_options().quant, resolve_options().max_batch) == ("8bit", 4)
    monkeypatch.setenv("OCR_QUANT", "4bit")
    assert (resolve_options().quant, resolve_options(max_batch=2).max_batch) == ("4bit", 2)


def test_a_file_with_a_presets_name_is_given_as_a_path():
    Path("fast").write_text("max_tokens = 5")
    assert resolve_options(config="fast").max_tokens is None
    assert resolve_options(config="./fast").max_tokens == resolve_options(config=Path("fast")).max_tokens == 5


def test_a_misspelt_preset_gets_the_list(ocr):
    outcome = ocr("run", "a.png", "--config", "lowvram")
    assert outcome.code == 2
    assert "accurate, fast, low-vram" in outcome.err


@pytest.mark.parametrize("preset", ["fast", "accurate", "low-vram"])
@pytest.mark.parametrize("model", all_cards())
def test_every_model_takes_every_preset(ocr, reader, model, preset):
    arguments = ("-m", model, "--layout", "none", "--config", preset)
    assert ocr("run", make_noise("a.png", (60, 80)), *arguments).code == 0


def test_max_batch_bounds_the_rows(ocr, tiny_granite):
    arguments = ("-m", tiny_granite, "--max-tokens", 2, "--max-batch", 3, "-v")
    assert "up to 3 rows" in ocr("run", make_noise("a.png", (60, 80)), *arguments).err


def page_of_type(*points):
    """A letter page at 200 dpi, with a column for each size."""
    page = Image.new("RGB", (1700, 2200), "white")
    for column, size in enumerate(points):
        text, font = (
            "Boats sail as soon as seas ease\nunless storms come near us\n" * 12,
            ImageFont.load_default(size * 200 / 72),
        )
        ImageDraw.Draw(page).multiline_text((100 + 800 * column, 100), text, "black", font, spacing=12)
    return page


@pytest.mark.parametrize(
    ("page", "share"),
    [
        (lambda: page_of_type(22), 0.5),
        (lambda: page_of_type(14), 0.75),
        (lambda: page_of_type(14).rotate(1.5, fillcolor="white"), 0.75),
        (lambda: page_of_type(8), 1),
        (lambda: page_of_type(22, 6), 1),
        (lambda: page_of_type(), 1),
    ],
    ids=["very large type", "large type", "skewed", "small type", "some small type", "blank"],
)
@pytest.mark.usefixtures("without_repair")
def test_fast_leaves_tiles_blank_only_where_the_type_is_large(reader, page, share):
    shown, picture = [], page()
    reader.script = lambda request: shown.append(request.image) or reply_of(element("text", "read"))
    picture.paste((0, 0, 0), (1690, 2190, 1700, 2200))
    picture.save("a.bmp")
    ocrcli.convert("a.bmp", config="fast")
    right, bottom = ImageOps.invert(shown[0]).getbbox()[2:]
    assert (right / shown[0].width, bottom / shown[0].height) == pytest.approx((share, share), abs=0.002)


@pytest.mark.usefixtures("without_repair")
def test_a_shrunken_pages_boxes_are_the_pages_own_and_the_blank_part_is_not_read(reader):
    blocks = [
        ("inside", (25, 50, 125, 100)),
        ("at the edge", (0, 200, 260, 255)),
        ("made up", (0, 300, 99, 320)),
    ]
    reader.script = lambda request: reply_of("".join(element("text", *block) for block in blocks))
    page_of_type(22).save("a.bmp")
    (page,) = ocrcli.convert("a.bmp", config="fast").pages
    assert [block.bbox for block in page.blocks] == [(170, 440, 850, 880), (0, 1760, 1700, 2200)]
