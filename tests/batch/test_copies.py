"""Inputs that have no path."""

import io
import json
import tempfile
from pathlib import Path

import pytest
from PIL import Image
from stand_ins import EXAMPLES, make_image, make_pdf, tree
from typer.testing import CliRunner

import ocrcli
from ocrcli.batch import copies
from ocrcli.cli.app import app

pytestmark = pytest.mark.usefixtures("reader", "drawing_here")


@pytest.fixture(autouse=True)
def no_copy_is_left(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not [*folder.iterdir()]


def test_each_kind_is_read_and_named_and_none_is_stored(storing):
    data = make_image("a.png", 1).read_bytes()
    with make_image("b.png", 2).open("rb") as file, Image.open(make_image("c.png", 3)) as image:
        sources = [data, bytearray(data), io.BytesIO(data), file, image, b"no image"]
        results = ocrcli.Converter().convert_many(sources, output="output", report="report.json")
    *good, bad = results
    names = ["document", "document-2", "document-3", "b.png", "c.png"]
    assert [(str(result.path), result.document.source.name) for result in good] == [(n, n) for n in names]
    assert [result.written[0].read_text().split()[1] for result in good] == [*"11123"]
    assert str(bad.error).startswith("document-4: This is not a PDF")
    assert [row["path"] for row in json.loads(Path("report.json").read_text())["files"]][:5] == names
    assert not Path("store").exists()


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA", "CMYK", "I;16", "F", "YCbCr", "HSV"])
def test_an_image_of_any_mode_is_turned_as_its_tag_says(mode):
    with Image.open(make_image("a.png", 255)) as upright:
        image = upright.convert("L").convert(mode) if mode in ("I;16", "F") else upright.convert(mode)
    image.getexif()[0x0112] = 6
    (page,) = ocrcli.convert(image, no_repair=True).pages
    assert (page.width, page.height) == (80, 60)


@pytest.mark.parametrize("wrong", [5, None, ["a.pdf"], io.StringIO("text")])
def test_a_wrong_type_is_a_usage_error(wrong):
    with pytest.raises(ocrcli.UsageError, match=r"type|binary mode"):
        ocrcli.convert(wrong)


@pytest.mark.parametrize("one", ["a.pdf", Path("a.pdf"), b"%PDF-", io.BytesIO(b"%PDF-")])
def test_convert_many_refuses_one_document(one):
    with pytest.raises(ocrcli.UsageError, match="Use convert for one"):
        ocrcli.Converter().convert_many(one)


def test_the_limits_hold(monkeypatch):
    class Endless:
        read = staticmethod(bytes)

    monkeypatch.setattr(copies, "MOST_COPIED_BYTES", 3 * 10**6)
    monkeypatch.setattr(copies, "MOST_IMAGE_PIXELS", 99)
    for source in (Endless(), Image.new("L", (10, 10))):
        with pytest.raises(ocrcli.InputError, match="over the limit"):
            ocrcli.convert(source)


def test_a_stream_is_never_taken_for_a_saved_result():
    with (
        (EXAMPLES / "output/scan.json").open("rb") as file,
        pytest.raises(ocrcli.InputError, match="not a PDF"),
    ):
        ocrcli.convert(file)


def test_results_that_are_never_asked_for_leave_no_copy():
    ocrcli.Converter().convert_many([b"%PDF-"])


@pytest.mark.parametrize(
    ("given", "name"),
    [("../../x.pdf", "x.pdf"), ("C:\\a\\x.pdf", "x.pdf"), ("..", "document"), ("a\0\n\udce9.pdf", "a.pdf")],
)
def test_a_strangers_name_stays_in_the_folder(given, name):
    own = copies.Copies()
    assert own.shown(own.path_of(b"x", given)) == Path(name)


def test_stdin_is_read_beside_files_and_a_second_document_replaces_nothing():
    piped = {shade: make_pdf("piped.pdf", [shade]).read_bytes() for shade in (10, 20)}

    def run(shade, *arguments):
        return CliRunner().invoke(app, ["run", *arguments], input=piped[shade], catch_exceptions=False)

    assert run(10, str(make_image("a.png", 5)), "-", "-o", "-").stdout.split() == [
        "shade",
        "5",
        "shade",
        "10",
    ]
    assert (run(10, "-").exit_code, run(10, "-").exit_code, run(20, "-").exit_code) == (0, 0, 0)
    assert sorted(Path("output", name).read_text() for name in tree()) == ["shade 10\n", "shade 20\n"]
