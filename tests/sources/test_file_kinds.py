"""Files as people have them give the picture that a viewer shows, or a refusal that names the limit."""

import struct
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageOps, TiffImagePlugin
from source_files import pictures
from stand_ins import make_image, make_pdf

from ocrcli import InputError
from ocrcli.batch.discovery import find_documents
from ocrcli.sources import limits
from ocrcli.sources.open_file import open_source


def greys(path):
    (picture,) = pictures(path)
    return np.asarray(picture.image.convert("L")).astype(int)


def marked(size=(64, 32)):
    """White, with the top left corner black."""
    image = Image.new("L", size, 255)
    image.paste(0, (0, 0, 16, 16))
    return image


def turned_by(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def write_deep_tiff(values, photometric, order="<"):
    """Pillow writes neither 16-bit colour nor 16-bit white-is-zero."""
    data = values.astype(order + "u2").tobytes()
    height, width, samples = np.atleast_3d(values).shape
    tags = {256: width, 257: height, 258: 16, 262: photometric, 273: 8, 277: samples, 279: len(data)}
    entries = b"".join(struct.pack(order + "HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    head = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8 + len(data))
    Path("a.tif").write_bytes(head + data + struct.pack(order + "H", len(tags)) + entries + bytes(4))
    return "a.tif"


def write_pdf(text="", size=(200, 300), page_keys=None, catalog_keys=None, **style):
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=size[0], height=size[1])
        page.insert_text((20, 40), text, **style)
        for xref, keys in ((page.xref, page_keys), (pdf.pdf_catalog(), catalog_keys)):
            for key, value in (keys or {}).items():
                pdf.xref_set_key(xref, key, value)
        pdf.save("a.pdf")
    return "a.pdf"


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied_once(suffix, orientation):
    stored = marked()
    stored.save(f"a.{suffix}", exif=turned_by(orientation).tobytes())
    stored.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(stored)
    (picture,) = pictures(f"a.{suffix}")
    assert (picture.width, picture.height) == upright.size
    assert np.array_equal(greys(f"a.{suffix}") > 128, np.asarray(upright) > 128)


def test_a_heic_gives_its_primary_image_and_is_refused_when_cut():
    marked().save("a.heic", save_all=True, append_images=[marked((80, 80))], primary_index=1)
    assert greys("a.heic").shape == (80, 80)
    Path("cut.heic").write_bytes(Path("a.heic").read_bytes()[:-40])
    with pytest.raises(InputError, match="truncated"):
        pictures("cut.heic")


def test_a_batch_finds_phone_photos_and_upper_case_suffixes():
    names = ["a.HEIC", "b.heif", "c.JPG"]
    for name in names:
        make_image(Path("in", name))
    assert [path.name for path in find_documents(Path("in"), None).documents] == names


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(
    ("dpi", "orientation", "size"),
    [
        ((200, 100), 1, (64, 64)),
        ((100, 200), 1, (128, 32)),
        ((200, 100), 6, (64, 64)),
        ((100, 200), 8, (32, 128)),
        ((204, 196), 1, (64, 32)),
        ((3000, 72), 1, (64, 32)),
        ((1, 2), 1, (64, 32)),
    ],
)
def test_pixels_are_made_square(suffix, dpi, orientation, size):
    marked().save(f"a.{suffix}", dpi=dpi, exif=turned_by(orientation))
    assert pictures(f"a.{suffix}")[0].image.size == size


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_samples_span_black_to_white(white, order):
    values = np.array([[0, white]])
    assert greys(write_deep_tiff(values, 1, order)).tolist() == [[0, 255]]
    assert greys(write_deep_tiff(values, 0, order)).tolist() == [[255, 0]]
    assert greys(write_deep_tiff(np.dstack([values] * 3), 2, order)).tolist() == [[0, 255]]


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk_is_not_a_negative(suffix):
    image = Image.new("CMYK", (48, 16))
    image.paste((0, 0, 0, 255), (0, 0, 16, 16))
    image.paste((255, 0, 0, 0), (16, 0, 32, 16))
    image.save(f"a.{suffix}")
    shown = np.asarray(pictures(f"a.{suffix}")[0].image)[8, 8::16]
    assert np.allclose(shown, [(0, 0, 0), (0, 255, 255), (255, 255, 255)], atol=3)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("inks", "background"), [([0], 255), ([255], 0), ([225], 0), ([0, 255], 128)])
def test_text_on_a_transparent_background_shows_whatever_its_shade(mode, inks, background):
    image = Image.new("RGBA", (200, 80))
    for row, ink in enumerate(inks):
        ImageDraw.Draw(image).text((10, 10 + 30 * row), "Total due 1,250", (ink,) * 3, font_size=20)
    image.convert(mode).save("a.png")
    shown = greys("a.png")
    assert shown[0, 0] == background
    assert all((abs(shown - ink) < 16).sum() > 50 for ink in inks)


def test_a_page_with_transparent_corners_stays_on_white():
    image = Image.new("RGBA", (200, 80))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((0, 0, 199, 79), 6, "white")
    draw.multiline_text((10, 10), "Total due 1,250\nPaid in full", "black", font_size=20)
    image.save("a.png")
    assert greys("a.png")[0, 0] == 255


@pytest.mark.parametrize("big_tiff", [False, True])
def test_a_thumbnail_in_a_tiff_is_not_a_page(big_tiff):
    with TiffImagePlugin.AppendingTiffWriter("a.tif", new=True) as file:
        for width, kind in ((16, 1), (100, 0), (20, 2), (16, 1), (99, 1)):
            Image.new("L", (width, 10)).save(file, "TIFF", tiffinfo={254: kind}, big_tiff=big_tiff)
            file.newFrame()
    assert [picture.width for picture in pictures("a.tif")] == [100, 20, 99]


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "RGB"), ("a.png", "P"), ("a.tif", "1")])
def test_a_large_image_is_scaled_down_and_keeps_its_own_units(monkeypatch, name, mode):
    monkeypatch.setattr(limits, "MOST_PICTURE_PIXELS", 100 * 200)
    monkeypatch.setattr("ocrcli.sources.pixels._STRIP_PIXELS", 9000)
    marked((800, 400)).convert(mode).save(name, exif=turned_by(6))
    (picture,) = pictures(name)
    assert (picture.image.size, picture.width, picture.height) == ((100, 200), 400, 800)
    assert np.argwhere(greys(name) < 128)[[0, -1]].tolist() == [[0, 96], [3, 99]]


def test_an_image_over_the_limit_is_refused_from_its_header():
    whole = make_image("a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 20_000, 15_001) + whole[24:29]
    Path("a.png").write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    with pytest.raises(InputError, match="over the limit of 300 megapixels"):
        pictures("a.png")


def test_a_frame_over_the_limit_fails_alone(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
    monkeypatch.setattr(limits, "MOST_IMAGE_PIXELS", 10**6)
    frames = [Image.new("1", (1001, 1000)), marked()]
    marked().save("a.tif", save_all=True, append_images=frames)
    with closing(open_source(Path("a.tif"), None, 200)) as source:
        with pytest.raises(InputError, match="over the limit"):
            source.render(2)
        assert source.render(3).width == 64


def test_too_many_pages_are_refused(monkeypatch):
    Path("b.pdf").write_bytes(make_pdf("a.pdf").read_bytes().replace(b"/Count 3", b"/Count 100001"))
    with pytest.raises(InputError, match="over the limit of 100,000 pages"):
        pictures("b.pdf")
    monkeypatch.setattr(limits, "MOST_PAGES", 2)
    marked().save("a.tif", save_all=True, append_images=[marked()] * 2)
    with pytest.raises(InputError, match="over the limit of 2 pages"):
        pictures("a.tif")


@pytest.mark.parametrize(("bits", "side", "limit"), [(8, 17_400, "300"), (1, 35_000, "1,200")])
def test_a_page_with_too_large_an_image_fails_alone(bits, side, limit):
    marked().save("a.png")
    with pymupdf.open(make_pdf("a.pdf")) as pdf:
        xref = pdf[1].insert_image(pdf[1].rect, filename="a.png")
        for key, value in {"Width": side, "Height": side, "BitsPerComponent": bits}.items():
            pdf.xref_set_key(xref, key, str(value))
        pdf.xref_set_key(pdf[2].xref, "Resources", pdf.xref_get_key(pdf[1].xref, "Resources")[1])
        pdf.save("b.pdf")
    with closing(open_source(Path("b.pdf"), None, 200)) as source:
        with pytest.raises(InputError, match=f"over the limit of {limit} megapixels"):
            source.render(2)
        assert source.render(3).warnings == ()


@pytest.mark.parametrize(
    ("keys", "size", "corner"),
    [
        ({"Rotate": "90"}, (300, 200), (0, 1)),
        ({"Rotate": "-90"}, (300, 200), (1, 0)),
        ({"UserUnit": "2"}, (400, 600), (0, 0)),
        ({"CropBox": "[10 250 110 400]"}, (100, 50), (1, 0)),
        ({"CropBox": "[10 250 110 300]", "Rotate": "180", "UserUnit": "2"}, (200, 100), (0, 1)),
    ],
)
def test_a_page_is_cropped_turned_and_scaled_as_it_says(keys, size, corner):
    (picture,) = pictures(write_pdf("Hi", page_keys=keys))
    assert (picture.width, picture.height) == size
    shown = greys("a.pdf")
    assert tuple(np.argwhere(shown < 128).mean(0) * 2 // shown.shape) == corner


def test_a_password_that_only_limits_printing_is_not_asked_for():
    path = make_pdf("a.pdf", [10], encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="owner", permissions=0)
    assert pictures(path) == pictures(path, password="for another file") == pictures(make_pdf("b.pdf", [10]))


@pytest.mark.parametrize(
    ("font", "texts"), [("tiro", "ab"), ("china-s", "中文"), ("japan", "あ語"), ("korea", "한글")]
)
def test_a_font_that_is_not_embedded_is_drawn_with_its_own_letters(font, texts):
    first, second = (pictures(write_pdf(text, fontname=font))[0] for text in texts)
    assert b"FontFile" not in Path("a.pdf").read_bytes()
    assert first.image != second.image
    assert first.warnings == ()


@pytest.mark.parametrize(
    ("text", "keys", "warns"),
    [
        ("Please wait...", {"AcroForm": "<</XFA[]>>"}, True),
        ("Bitte Adobe Reader nutzen", {"NeedsRendering": "true"}, True),
        ("", {"NeedsRendering": "true"}, False),
        ("Fill in with Adobe Reader", {"AcroForm": "<</XFA[]>>"}, False),
        ("Please wait...", {}, False),
    ],
)
def test_only_the_placeholder_of_an_xfa_form_carries_a_warning(text, keys, warns):
    (picture,) = pictures(write_pdf(text, catalog_keys=keys))
    assert ["XFA" in warning for warning in picture.warnings] == [True] * warns


@pytest.mark.parametrize(("points", "pixels"), [((72, 14400), (200, 40000)), ((18, 36000), (33, 65000))])
def test_a_very_tall_page_is_not_shrunk_until_unreadable(points, pixels):
    assert pictures(write_pdf(size=points))[0].image.size == pytest.approx(pixels, abs=1)


@pytest.mark.parametrize(
    ("style", "width"),
    [({"fontsize": 6}, 1700), ({"fontsize": 3}, 2448), ({"fontsize": 3, "render_mode": 3}, 1700)],
)
def test_tiny_type_raises_the_zoom_if_it_shows(style, width):
    assert pictures(write_pdf("The small print", (612, 792), **style))[0].image.width == width


def test_a_tiny_stamp_does_not_enlarge_a_scan():
    with pymupdf.open(write_pdf("Downloaded today", (612, 792), fontsize=3)) as pdf:
        pdf[0].insert_image(pdf[0].rect, filename=make_image("a.png"), overlay=False)
        pdf.save("b.pdf")
    assert pictures("b.pdf")[0].image.width == 1700
