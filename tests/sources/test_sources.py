"""Files open by their content, and damage is refused or reported page by page."""

import os
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pymupdf
import pytest
from PIL import Image, PngImagePlugin
from source_files import pictures
from stand_ins import CORPUS, EXAMPLES, make_image, make_noise, make_pdf

from ocrcli import InputError
from ocrcli.core.page_range import select_pages
from ocrcli.sources.open_file import open_source
from ocrcli.sources.sandbox import Sandbox


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "bmp", "heic"])
def test_each_image_format_opens_by_content_whatever_its_name(suffix):
    (picture,) = pictures(make_image(f"a.{suffix}", shade=90).rename("a.pdf"))
    assert (picture.width, picture.height, picture.image.mode) == (60, 80, "RGB")
    assert picture.image.getpixel((5, 5)) == pytest.approx((90, 90, 90), abs=2)


def test_every_frame_of_a_tiff_is_a_page():
    frames = [Image.new("L", (30, 40), 10), Image.new("RGB", (50, 20), (20,) * 3), Image.new("1", (8, 8), 1)]
    frames[0].save("a.tif", save_all=True, append_images=frames[1:])
    assert [(p.width, p.image.getpixel((0, 0))[0]) for p in pictures("a.tif")] == [
        (30, 10),
        (50, 20),
        (8, 255),
    ]


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_a_photo_is_turned_as_its_exif_says(suffix):
    image, exif = Image.new("L", (64, 32), 255), Image.Exif()
    image.paste(0, (0, 0, 16, 16))
    exif[0x0112] = 6
    image.save(f"a.{suffix}", exif=exif)
    (picture,) = pictures(f"a.{suffix}")
    assert picture.image.size == (32, 64)
    assert picture.image.getpixel((28, 4))[0] < 20


def test_transparency_is_white_paper_and_deep_greys_keep_their_contrast():
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save("clear.png")
    assert pictures("clear.png")[0].image.getpixel((0, 0)) == (255, 255, 255)
    Image.fromarray(np.array([[8000, 59000]], dtype=np.uint16)).save("deep.png")
    assert np.asarray(pictures("deep.png")[0].image)[0, :, 0].tolist() == [35, 255]


@pytest.mark.parametrize(
    ("points", "pixels"),
    [((612, 792), (1700, 2200)), ((72, 144), (800, 1600)), ((7200, 14400), (3465, 6929))],
)
def test_pdf_pages_are_drawn_at_200_dpi_within_bounds(points, pixels):
    (picture,) = pictures(make_pdf("a.pdf", [0], points))
    assert ((picture.width, picture.height), picture.image.size) == (points, pixels)


def test_a_pdf_cut_anywhere_is_refused():
    whole = make_pdf("a.pdf").read_bytes()
    for length in range(10, len(whole) - 12, 37):
        Path("cut.pdf").write_bytes(whole[:length])
        with pytest.raises(InputError, match="truncated"):
            pictures("cut.pdf")


def test_a_whole_pdf_with_a_wrong_index_or_padding_still_opens():
    whole = make_pdf("a.pdf").read_bytes()
    Path("padded.pdf").write_bytes(b"junk\r\n" + whole.replace(b"startxref\n", b"startxref\n1") + bytes(3000))
    assert [picture.warnings for picture in pictures("padded.pdf")] == [(), (), ()]


def test_a_page_whose_scan_is_damaged_carries_a_warning():
    with pymupdf.open(EXAMPLES / "scan.pdf") as pdf:
        xref = pdf[0].get_images()[0][0]
        pdf.update_stream(xref, pdf.xref_stream_raw(xref)[:40000], compress=False)
        pdf.xref_set_key(xref, "Filter", "/DCTDecode")
        pdf.save("damaged.pdf")
    assert pictures(EXAMPLES / "scan.pdf")[0].warnings == ()
    assert "part of it may be missing" in pictures("damaged.pdf")[0].warnings[0]


def test_a_page_that_is_gone_from_a_pdf_fails_and_its_neighbours_do_not():
    with pymupdf.open(make_pdf("a.pdf")) as pdf:
        header = b"\n%d 0 obj" % pdf.page_xref(1)
    Path("b.pdf").write_bytes(Path("a.pdf").read_bytes().replace(header, b"\n" + b"x" * (len(header) - 1)))
    with closing(open_source(Path("b.pdf"), None, 200)) as source:
        assert source.render(1).warnings == source.render(3).warnings == ()
        with pytest.raises(InputError, match="cannot be drawn"):
            source.render(2)


def test_a_tiff_cut_anywhere_never_passes_for_a_shorter_one():
    frames = [Image.open(make_noise("n.png", (24, 24), seed)).convert("1") for seed in range(3)]
    frames[0].save("a.tif", save_all=True, append_images=frames[1:], compression="group4")
    whole, expected = Path("a.tif").read_bytes(), pictures("a.tif")
    refused = 0
    for length in range(8, len(whole), 3):
        Path("cut.tif").write_bytes(whole[:length])
        try:
            assert pictures("cut.tif") == expected  # only padding was cut
        except InputError:
            refused += 1
    assert refused > 200


def test_what_libtiff_prints_becomes_a_warning(capfd):
    Image.open(make_noise("n.png", (200, 200))).convert("1").save("a.tif", compression="group4")
    whole = Path("a.tif").read_bytes()
    Path("bad.tif").write_bytes(whole[:2000] + b"\xaa\x01" * 40 + whole[2080:])
    with closing(Sandbox(None, 200)) as sandbox:
        sandbox.open(Path("bad.tif"))
        assert "Fax4Decode" in sandbox.render(1).warnings[0]
        sandbox.open(Path("a.tif"))
        assert sandbox.render(1).warnings == ()
    assert capfd.readouterr().err == ""


def test_a_crash_while_drawing_costs_one_page():
    before = set(psutil.Process().children())
    with closing(Sandbox(None, 200)) as sandbox:
        assert sandbox.open(make_pdf("a.pdf")) == 3
        (worker,) = set(psutil.Process().children()) - before
        worker.kill()
        with pytest.raises(InputError, match="died"):
            sandbox.render(1)
        assert sandbox.render(2).image.getpixel((0, 0)) == (20, 20, 20)
    assert set(psutil.Process().children()) <= before


def test_a_fax_gets_square_pixels_and_keeps_its_own_units():
    Image.new("1", (204, 98)).save("fax.tif", dpi=(204, 98))
    (picture,) = pictures("fax.tif")
    assert (picture.image.size, picture.width, picture.height) == ((204, 204), 204, 98)


def test_an_image_that_mentions_pdf_is_an_image():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Source", "%PDF-1.7")
    Image.new("L", (5, 5)).save("a.png", pnginfo=notes)
    assert pictures("a.png")[0].width == 5


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8():
    assert len(pictures(make_pdf("a.pdf").rename(os.fsdecode(b"caf\xe9.pdf")))) == 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [(None, [1, 2, 3, 4, 5]), ("4-, 1 - 2", [1, 2, 4, 5]), ("3,3,2-3", [2, 3]), ("4-999999999", [4, 5])],
)
def test_page_ranges(text, expected):
    assert select_pages(text, 5) == expected


@pytest.mark.skipif(not CORPUS.exists(), reason="needs the shared corpus")
def test_every_awkward_file_is_drawn_without_a_false_alarm():
    paths = sorted((CORPUS / "awkward").iterdir())
    assert paths
    for path in paths:
        for picture in pictures(path, password="openpassword"):
            assert picture.warnings == (), path.name
