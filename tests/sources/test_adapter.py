"""PyMuPDF's internals are used only by the adapter, and still do what it relies on."""

import ast
import io
import re
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from layer_pages import add_field, new_page, reopened, with_prose
from PIL import Image
from stand_ins import make_pdf
from typeset import read_page

import ocrcli
from ocrcli.sources.open_file import open_source
from ocrcli.sources.pdf import adapter
from ocrcli.sources.pdf.adapter import drawing, editing, layout_model, reading

ADAPTER = Path(adapter.__file__).parent
INTERNAL = re.compile(r"mupdf|TOOLS|this|thisown|m_internal")
NAMED_TUPLE_METHODS = {"_asdict", "_fields", "_make", "_replace"}


def internals_in(source):
    """Return the names of PyMuPDF's internals that a module imports or reaches for."""
    nodes = [*ast.walk(ast.parse(source))]
    imports = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imports += [f"{n.module}.{a.name}" for n in nodes if isinstance(n, ast.ImportFrom) for a in n.names]
    imports = [name for name in imports if name.split(".")[0] == "pymupdf"]
    found = [name for name in imports if name != "pymupdf"]  # so that every use is spelt `pymupdf.name`
    for node in nodes:
        if isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            is_private = re.match("_[^_]", node.attr) and node.attr not in NAMED_TUPLE_METHODS
            is_foreign = bool(imports) and is_private and owner not in ("self", "super()")
            if INTERNAL.fullmatch(node.attr) or is_foreign or ast.unparse(node) == "pymupdf.layout":
                found.append(node.attr)
    return found


def test_only_the_adapter_touches_the_internals():
    paths = [path for path in Path(ocrcli.__file__).parent.rglob("*.py") if ADAPTER not in path.parents]
    assert paths
    assert {path: found for path in paths if (found := internals_in(path.read_text("utf-8")))} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from pymupdf import mupdf",
        "import pymupdf.layout",
        "from pymupdf.layout.onnx import BoxRFDGNN",
        "pymupdf.mupdf.FzRect()",
        "pymupdf.TOOLS.set_small_glyph_heights(True)",
        "page.this",
        "widget.m_internal",
        "import pymupdf; page._get_textpage()",
    ],
)
def test_each_kind_of_internal_is_noticed(source):
    assert internals_in(source)


def test_every_name_that_the_adapter_takes_from_pymupdf_exists():
    source = "".join(path.read_text("utf-8") for path in ADAPTER.glob("*.py"))
    names = set(re.findall(r"\b(pymupdf|mupdf)\.(?!layout\b)(\w+)", source))
    modules = {"pymupdf": pymupdf, "mupdf": pymupdf.mupdf}
    assert names
    assert [name for module, name in names if not hasattr(modules[module], name)] == []


def test_images_and_their_masks_are_listed():
    Image.new("RGBA", (6, 4), (0, 0, 0, 128)).save(stream := io.BytesIO(), "PNG")
    (page := new_page()).insert_image((0, 0, 30, 20), stream=stream.getvalue())
    assert drawing.embedded_images(page.get_displaylist()) == [(6, 4, False, 600)] * 2


def test_a_page_is_drawn_whole_without_its_text_and_with_only_its_text():
    page = new_page(100, 100)
    page.draw_rect((0, 80, 100, 100), fill=(0, 0, 0))
    page.insert_text((10, 30), "H", fontsize=30)
    page.insert_text((50, 30), "O", fontsize=30, render_mode=1)
    drawn = drawing.Renderings(drawing.Drawing.of(page.get_displaylist(), 2))
    text, bar = np.s_[:100], np.s_[170:]
    assert drawn.whole[text].min() == drawn.whole[bar].max() == drawn.without_text[bar].max() == 0
    assert drawn.without_text[text].min() == 255
    assert not drawn.text_only[bar].any()
    assert drawn.glyphs[:, :3].tolist() == [[10, 30, ord("H")], [50, 30, ord("O")]]
    opaque = drawn.text_only[drawn.text_only[..., 3] == 255, :3]
    assert np.unique(opaque, axis=0).tolist() == drawn.glyphs[:, 3:].tolist()


def test_glyph_boxes_hug_the_ink_and_the_global_settings_are_restored():
    (page := new_page()).insert_text((40, 50), "x", fontsize=20)
    page.insert_text((40, 90), "x", render_mode=3)
    settings = (pymupdf.TOOLS.unset_quad_corrections(), pymupdf.TOOLS.set_subset_fontnames())
    shown, hidden = (block["lines"][0]["spans"][0] for block in reading.glyph_blocks(page))
    assert shown["chars"][0]["bbox"][1::2] == pytest.approx((39.5, 50), abs=0.5)
    assert shown["char_flags"] & reading.PAINTED and not hidden["char_flags"] & reading.PAINTED
    assert (pymupdf.TOOLS.unset_quad_corrections(), pymupdf.TOOLS.set_subset_fontnames()) == settings
    assert [span["size"] for span in reading.visible_spans(page.get_displaylist())] == [20]


def test_fields_are_listed_and_a_stale_one_is_redrawn():
    xref = add_field(page := new_page(), pymupdf.PDF_WIDGET_TYPE_TEXT, (40, 40, 200, 60), "old")
    page.parent.xref_set_key(xref, "V", "(new)")
    reading.redraw_stale_fields(page := reopened(page))
    assert [*reading.form_fields(page)] == [(pymupdf.PDF_WIDGET_TYPE_TEXT, (40, 40, 200, 60), "new", "")]
    assert page.get_text().split() == ["new"]


def test_damage_is_logged_once():
    (page := new_page()).insert_text((40, 50), "x")
    page.parent.update_stream(page.get_contents()[0], b"/Missing Do")
    adapter.take_log()
    page.get_pixmap()
    adapter.limit_cache(10**9)
    assert "Missing" in " ".join(adapter.take_log())
    assert adapter.take_log() == []


def test_glyphs_are_removed_by_their_place_and_paint():
    page = new_page(400, 400)
    for left, text, mode in [(40, "shown", 0), (100, "gone", 3), (300, "far", 3)]:
        page.insert_text((left, 50), text, render_mode=mode)
    assert editing.remove_glyphs(page, lambda x, y, is_painted: x < 200 and 350 < y < 360 and not is_painted)
    assert page.get_text().split() == ["shown", "far"]


def test_the_content_is_mapped_to_the_page_as_shown():
    (page := new_page(200, 100)).set_rotation(90)
    page.parent.xref_set_key(page.xref, "UserUnit", "2")
    assert editing.content_to_shown(page)((0, 0, 20, 10)) == (0, 0, 20, 40)


def test_changes_are_appended_and_the_file_is_left_alone():
    original = make_pdf("a.pdf").read_bytes()
    with pymupdf.open("a.pdf") as pdf:
        assert not editing.is_signed(pdf) and not editing.forbids_changes(pdf)
        editing.add_font(pdf[0], "Copy", pdf[1].insert_font("tiro"))
        pdf.xref_set_key(pdf.pdf_catalog(), "Perms", "<</DocMDP<<>>>>")
        assert editing.is_signed(pdf) and editing.forbids_changes(pdf)
        updated = editing.with_changes_appended(pdf)
    assert updated.startswith(original) and Path("a.pdf").read_bytes() == original
    assert [font[4] for font in pymupdf.open(stream=updated)[0].get_fonts()] == ["Copy"]


def test_the_layout_model_runs_on_one_thread():
    (found,) = layout_model.detect_on_page(with_prose(new_page()))
    assert found.kind == "text" and len(found.lines) > 1
    assert layout_model._model().session.get_session_options().intra_op_num_threads == 1


def broken(*_):
    raise AttributeError("it was renamed")


@pytest.mark.usefixtures("drawing_here")
def test_a_failure_inside_a_callback_becomes_the_pages_warning(ocr, reader, monkeypatch):
    monkeypatch.setattr(pymupdf.mupdf, "ll_fz_fill_text", broken)
    with_prose(new_page()).parent.save("a.pdf")
    assert "AttributeError: it was renamed" in str(read_page(ocr, "a.pdf"))


def test_a_failure_while_removing_glyphs_is_not_taken_for_damage():
    with pytest.raises(AttributeError):
        editing.remove_glyphs(with_prose(new_page()), broken)


def test_only_damage_is_passed_over_in_an_outline(monkeypatch):
    source = open_source(make_pdf("a.pdf"), None, 200)
    monkeypatch.setattr(pymupdf.Document, "get_toc", lambda pdf: pdf.xref_object(10**6))
    assert source.outline() == []
    monkeypatch.setattr(pymupdf.Document, "get_toc", broken)
    with pytest.raises(AttributeError):
        source.outline()
