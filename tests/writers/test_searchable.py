import io
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from glyphless_font import FILE, glyphless_font
from layer_pages import PROSE, new_page, with_prose, write_mapped
from PIL import Image, ImageChops, ImageOps
from stand_ins import element, make_image, make_pdf, noise, reply_of
from typeset import LEFT, RIGHT, Typeset, font, two_columns

from ocrcli.converter import Document
from ocrcli.core.document import Block, Cell, Page, Source
from ocrcli.core.errors import OutputError
from ocrcli.core.geometry import Transform, grown, scaled, union
from ocrcli.sources.identity import sha256_of
from ocrcli.sources.pdf.adapter.editing import add_object, remove_glyphs
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.searchable import aligning, old_text, searchable_pdf

pytestmark = pytest.mark.usefixtures("drawing_here")
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")

SIZE = (1400, 1000)


def block(text, box, kind="text", **fields):
    return Block(type=kind, bbox=box, content=text, **fields)


def blocks_of(typeset):
    """A paragraph each, with a box that is a little off, as a model's is."""
    paragraphs = {}
    for paragraph, line in zip(typeset.paragraphs, typeset.lines, strict=True):
        paragraphs.setdefault(paragraph, []).append(line)
    return [
        block(" ".join(line.text for line in lines), grown(union(line.box for line in lines), -6, -4))
        for lines in paragraphs.values()
    ]


def page_of(blocks, size=SIZE, number=1, **fields):
    return Page(number=number, width=size[0], height=size[1], blocks=blocks, **fields)


def made(path, *pages, password=None, digest=None):
    """The searchable PDF of a file of which these pages were read. It is also saved as out.pdf."""
    source = Source(name="a", sha256=digest or sha256_of(Path(path)), page_count=len(pages))
    with closing(Sandbox(password, 100)) as sandbox:
        data = searchable_pdf(Document(source=source, model="any", pages=pages), Path(path), sandbox)
    Path("out.pdf").write_bytes(data)
    return pymupdf.open(stream=data)


def pixels(page, width=700):
    zoom = width / page.rect.width
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)


def found(page, text, width=SIZE[0]):
    """Where a viewer marks the only match, on a picture of this width."""
    hits = page.search_for(text)
    assert hits and page.get_text().count(text) == 1, page.get_text()
    zoom = width / page.rect.width
    return scaled(union(tuple(hit * page.rotation_matrix) for hit in hits), zoom, zoom)


def near(box):
    return pytest.approx(box, abs=11)  # under a third of the step between lines


def words(page):
    return page.get_text().split()


def said(typeset):
    return " ".join(line.text for line in typeset.lines).split()


def pdftotext():
    return subprocess.run(["pdftotext", "out.pdf", "-"], capture_output=True, check=True).stdout.decode()


def scan(image, page=None, box=None):
    page = page or new_page(image.width / 2, image.height / 2)
    image.save(stream := io.BytesIO(), "PNG", compress_level=1)
    page.insert_image(box or page.rect, stream=stream.getvalue())
    return page


def saved(page, **options):
    page.parent.save("a.pdf", **options)
    return "a.pdf"


def test_a_search_lands_on_its_line_and_its_word(ocr, reader):
    typeset = two_columns()
    reader.script = typeset.model()
    assert ocr("run", typeset.save(), "-f", "pdf").code == 0
    page = pymupdf.open("output/a.pdf")[0]
    assert words(page) == said(typeset)
    for line in typeset.lines:
        assert found(page, line.text) == near(line.box)
    left = 100 + font(26).getlength("Both buoys had ")
    assert found(page, "drifted")[::2] == pytest.approx((left, left + font(26).getlength("drifted")), abs=3)
    assert (pixels(page, 1400) == np.asarray(typeset.image)).all()


@needs_poppler
def test_pdftotext_reads_down_columns_whose_headings_are_level():
    typeset = Typeset()
    for left, lines in ((100, LEFT), (640, RIGHT + LEFT[:3])):
        typeset.add(lines[:3], left, 100).add([f"Part {left}"], left, 221, size=32).add(lines[3:], left, 266)
    made(typeset.save(), page_of(blocks_of(typeset)))
    assert pdftotext().split() == said(typeset)


@pytest.mark.parametrize(("rotate", "turn", "skew"), [(90, 0, 0), (270, 180, 0), (0, 90, -4), (180, 0, 3)])
def test_turned_skewed_and_cropped_pages(rotate, turn, skew):
    typeset = two_columns()
    leaning = typeset.image.rotate(skew, Image.Resampling.BICUBIC, fillcolor="white")
    stored = leaning.rotate(turn + rotate, expand=True)
    crop = pymupdf.Rect(30, 50, 30 + stored.width / 2, 50 + stored.height / 2)
    page = scan(stored, new_page(800, 800), crop)
    page.set_cropbox(crop)
    page.set_rotation(rotate)
    page.parent.xref_set_key(page.xref, "UserUnit", "2")
    blocks = [
        block(own.content, Transform.rotation(-skew, SIZE, SIZE)(own.bbox)) for own in blocks_of(typeset)
    ]
    result = made(saved(page), page_of(blocks, rotation=turn, skew=skew))[0]

    assert (pixels(result) == pixels(pymupdf.open("a.pdf")[0])).all()
    assert words(result) == said(typeset)
    result.set_rotation(0)
    for line in typeset.lines:
        box = Transform.rotation(-skew - turn - rotate, SIZE, stored.size)(line.box)
        assert found(result, line.text, stored.width) == near(box)


def test_a_page_that_leaves_its_state_changed():
    typeset = two_columns()
    page = scan(typeset.image)
    last = page.get_contents()[-1]
    page.parent.update_stream(last, page.parent.xref_stream(last) + b" 2 0 0 2 9 9 cm q 5 Tc 0 1 1 0 0 0 cm")
    result = made(saved(page), page_of(blocks_of(typeset)))[0]
    assert found(result, LEFT[4]) == near(typeset.lines[4].box)


def test_ink_that_was_not_read_and_text_that_has_no_ink_move_nothing_else():
    typeset = Typeset().add(LEFT)
    text = " ".join([LEFT[0], *LEFT[2:5], "indeed", LEFT[5]])
    blocks = [block(text, blocks_of(typeset)[0].bbox), block("Nothing is here", (800, 800, 1000, 830))]
    page = made(typeset.save(), page_of(blocks))[0]
    assert words(page) == f"{text} Nothing is here".split()
    for index in (0, 2, 3):
        assert found(page, LEFT[index]) == near(typeset.lines[index].box)
    assert found(page, "Nothing is here") == near((800, 800, 1000, 830))


def test_a_few_words_for_a_whole_page_of_ink_are_kept(monkeypatch):
    monkeypatch.setattr(aligning, "_FARTHEST", 20)
    page = made(two_columns().save(), page_of([block("harbour stone", (0, 0, *SIZE))]))[0]
    assert words(page) == ["harbour", "stone"]


def test_a_hyphenated_word_is_found_whole():
    typeset = Typeset().add(["The depths were all quickly reckon-", "ed by the pilot of the harbour."])
    text = "The depths were all quickly reckoned by the pilot of the harbour."
    page = made(typeset.save(), page_of([block(text, blocks_of(typeset)[0].bbox)]))[0]
    assert found(page, "The depths were all quickly reckoned") == near(typeset.lines[0].box)
    assert found(page, "by the pilot")[1::2] == near(typeset.lines[1].box[1::2])


def test_blocks_that_have_no_boxes_of_their_own_follow_the_columns():
    typeset = two_columns()
    blocks = [block(own.content, (0, 0, *SIZE)) for own in blocks_of(typeset)]
    page = made(typeset.save(), page_of(blocks))[0]
    for line in typeset.lines:
        assert found(page, line.text) == near(line.box)


def test_cells_of_several_lines_a_marker_a_formulas_number_and_a_chart():
    rows = [[LEFT[:2], RIGHT[:2]], [LEFT[2:5], ["Nine fathoms"]]]
    typeset, cells = Typeset(), []
    for row, column in np.ndindex(2, 2):
        typeset.add(rows[row][column], 100 + 600 * column, 100 + 100 * row)
        cells.append(Cell(row=row, column=column, text=" ".join(rows[row][column])))
    typeset.add(["3. Moor the tender"], top=500).add(["a = b + c"], 500, 600).add(["(12)"], 1200, 600)
    table = "\n".join("\t".join(map(" ".join, row)) for row in rows)
    blocks = [
        block(table, (90, 90, 1300, 320), "table", cells=cells),
        block("Moor the tender", (90, 495, 400, 535), "list_item", marker="3."),
        block(r"a = b + \gamma \tag{12}", (490, 595, 1300, 635), "formula"),
        block("", (100, 700, 500, 900), "figure"),
        block("Estimate\t7", (100, 700, 500, 900), "table"),
    ]
    page = made(typeset.save(), page_of(blocks))[0]
    for line in typeset.lines:
        assert found(page, line.text.replace("+ c", r"+ \gamma")) == near(line.box)
    assert "Estimate" not in page.get_text()


def test_a_broken_rule_takes_no_words_and_a_dash_keeps_its_place():
    typeset = Typeset().add(LEFT[:1]).add(["—"], left=800).add(LEFT[1:2], top=280)
    for left in range(100, 1300, 24):
        typeset.image.paste("black", (left, 255, left + 16, 257))
    page = made(typeset.save(), page_of([block(" ".join(said(typeset)), (90, 190, 1310, 320))]))[0]
    assert found(page, "—")[::2] == near(typeset.lines[1].box[::2])
    for line in typeset.lines[::2]:
        assert found(page, line.text) == near(line.box)


SCRIPTS = {
    "arabic": ["تم قياس عمق الميناء عند الجزر", "وسجلت الأعماق كلها في الدفتر"],
    "hebrew": ["עומק הנמל נמדד בשעת השפל", "וכל העומקים נרשמו ביומן"],
    "chinese": ["港口的水深是在退潮时测量的所有的", "深度都记在领航员的日志里面"],
    "astral": ["𠮷田 and 𠀋 and 𐐀𐐨 stand well", "beyond the first plane 😀 too"],
}


def printed(lines, style=""):
    """Their picture, and the box of each."""
    picture, boxes = Image.new("RGB", SIZE, "white"), []
    for row, line in enumerate(lines):
        page = new_page(700, 500)
        page.insert_htmlbox((100, 100 + 24 * row, 600, 130 + 24 * row), f"<p {style}>{line}</p>")
        own = Image.fromarray(pixels(page, 1400))
        boxes.append(ImageOps.invert(own).getbbox())
        picture = ImageChops.darker(picture, own)
    picture.save("a.png")
    return boxes


@pytest.mark.parametrize("script", SCRIPTS)
def test_any_script_comes_back_line_by_line(script):
    lines = SCRIPTS[script]
    boxes = printed(lines)
    page = made("a.png", page_of([block(("" if script == "chinese" else " ").join(lines), union(boxes))]))[0]
    assert [line.strip() for line in page.get_text().splitlines()] == lines
    for line, box in zip(lines, boxes, strict=True):
        assert found(page, line) == near(box)
    if script in ("arabic", "hebrew"):
        assert found(page, lines[1].split()[0])[2] == near(boxes[1][2])
    if shutil.which("pdftotext"):
        assert pdftotext().replace("\u202b", "").replace("\u202c", "").strip().splitlines() == lines


def test_a_number_in_a_line_that_runs_leftward_keeps_its_order():
    boxes = printed([line := "עומק הנמל הוא 140 מטר בערך"], 'dir="rtl"')
    page = made("a.png", page_of([block(line, boxes[0])]))[0]
    lefts = [page.search_for(word)[0].x0 for word in line.split()]
    assert lefts == sorted(lefts, reverse=True)


def print_downwards(lines):
    page = new_page(700, 500)
    for column, line in enumerate(lines):
        for row, character in enumerate(line):
            page.insert_text(
                (400 - 26 * column, 100 + 14.5 * row), character, fontname="china-s", fontsize=14
            )
    Image.fromarray(pixels(page, 1400)).save("a.png")


def test_a_label_of_three_characters_may_run_down_the_page():
    print_downwards(["领航员"])
    page = made("a.png", page_of([block("领航员", (795, 170, 835, 265))]))[0]
    assert found(page, "领航员") == near((800, 176, 828, 262))


def test_writing_that_runs_down_the_page():
    print_downwards(lines := SCRIPTS["chinese"])
    result = made("a.png", page_of([block("".join(lines), (740, 170, 835, 645))]))[0]
    assert found(result, lines[0]) == near((800, 176, 828, 639))
    assert found(result, lines[1]) == near((748, 176, 776, 552))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_an_image_is_shown_as_its_tag_says_and_a_jpeg_is_kept(suffix, orientation):
    image, tags = noise((4, 3)).resize((64, 48)), Image.Exif()
    tags[0x0112] = orientation
    image.save(name := f"a.{suffix}", exif=tags, quality=95)
    pdf = made(name)
    with Path(name).open("rb") as stream:
        shown = np.asarray(ImageOps.exif_transpose(Image.open(stream)), int)
    assert np.abs(pixels(pdf[0], shown.shape[1]) - shown).mean() < 2
    if suffix == "jpg":
        assert pdf.xref_stream_raw(pdf[0].get_images()[0][0]) == Path(name).read_bytes()


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.jpg"), ("P", "a.png"), ("LA", "a.png")])
def test_other_colour_models_keep_their_tones(mode, name):
    image = Image.new("RGB", (64, 48), "white")
    image.paste("black", (0, 0, 32, 48))
    image.convert(mode).save(name)
    shown = pixels(made(name)[0], 64)
    assert shown[:, :24].max() < 70 and shown[:, 40:].min() > 245


def test_a_fax_keeps_its_shape_its_bits_and_its_pages():
    typeset = two_columns()
    fax = typeset.image.convert("L").resize((1400, 500)).point(lambda grey: 255 * (grey > 150), "1")
    fax.save("a.tif", save_all=True, append_images=[fax, fax], compression="group4", dpi=(200, 100))
    failed = page_of([], (0, 0), status="failed")
    pdf = made("a.tif", failed, page_of(blocks_of(typeset), number=3))
    assert [(len(page.get_images()), bool(words(page))) for page in pdf] == [(0, 0), (1, 0), (1, 1)]
    assert tuple(pdf[2].rect) == (0, 0, 504, 360)
    assert pdf.xref_stream(pdf[2].get_images()[0][0]) == fax.tobytes()
    assert found(pdf[2], RIGHT[1]) == near(typeset.lines[7].box)


@pytest.mark.parametrize("mode", ["auto", "force"])
def test_a_sound_layer_is_not_doubled(ocr, reader, mode):
    reader.script = lambda _: reply_of(element("text", PROSE.replace("pilot", "pirate"), (48, 48, 452, 130)))
    assert ocr("run", saved(with_prose(new_page())), "-f", "pdf", "--ocr-mode", mode).code == 0
    assert words(pymupdf.open("output/a.pdf")[0]) == PROSE.split()


def test_a_block_that_is_half_layer_and_half_picture_gains_only_what_it_lacks():
    typeset = Typeset().add(LEFT[:3])
    page = scan(typeset.image)
    page.insert_text((50, 169), LEFT[3], fontsize=13)
    result = made(saved(page), page_of([block(" ".join(LEFT[:4]), (95, 195, 600, 350))]))[0]
    assert Counter(words(result)) == Counter(" ".join(LEFT[:4]).split())
    assert found(result, LEFT[2]) == near(typeset.lines[2].box)


def test_words_that_the_layer_has_wrong_can_be_found():
    page = new_page()
    write_mapped(page, (40, 100), "The pilot logged 7 fathoms", {"g": "\ue001"})
    blocks = [block("The pilot logged 7 fathoms", (38, 88, 170, 105), source="text-layer")]
    counts = Counter(words(made(saved(page), page_of(blocks, (400, 400)))[0]))
    assert [counts[word] for word in ("pilot", "logged", "fathoms")] == [1, 1, 1]


def with_old_reading(typeset, how="unpainted"):
    page = new_page(700, 500)
    layer = new_page(700, 500) if how == "in a form" else page
    for line in typeset.lines:
        place, text = (line.box[0] / 2, line.box[1] / 2 + 10), line.text.replace("e", "c")
        layer.insert_text(place, text, fontsize=13, render_mode=0 if how == "under the scan" else 3)
    scan(typeset.image, page)
    if layer is not page:
        page.show_pdf_page(page.rect, layer.parent)
    page.insert_text((50, 450), "Received 1931")
    page.insert_link({"kind": pymupdf.LINK_GOTO, "page": 0, "from": pymupdf.Rect(50, 100, 200, 120)})
    return saved(page)


@pytest.mark.parametrize("how", ["unpainted", "under the scan", "in a form"])
def test_an_old_reading_gives_way_where_there_is_a_new_one(how):
    typeset = two_columns()
    read = page_of(blocks_of(typeset)[:2])
    page = made(with_old_reading(typeset, how), read)[0]
    expected = f"{' '.join(RIGHT).replace('e', 'c')} Received 1931 {' '.join(LEFT)}".split()
    assert words(page) == expected
    assert (pixels(page) == pixels(pymupdf.open("a.pdf")[0])).all()
    assert len(page.get_links()) == 1


def test_a_searchable_pdf_can_be_made_searchable_again():
    typeset = two_columns()
    made(typeset.save(), page_of(blocks_of(typeset)))
    page = made(Path("out.pdf").rename("again.pdf"), page_of(blocks_of(typeset)[1:]))[0]
    assert words(page) == said(typeset)


def test_an_old_reading_that_cannot_go_unseen_stays_and_gains_its_corrections(monkeypatch):
    monkeypatch.setattr(old_text, "remove_glyphs", lambda page, _: remove_glyphs(page, lambda *_: True))
    typeset = two_columns()
    page = made(with_old_reading(typeset), page_of(blocks_of(typeset)))[0]
    original = pymupdf.open("a.pdf")[0]
    assert (pixels(page) == pixels(original)).all()
    assert words(page) == words(original) + [word for word in said(typeset) if "e" in word]


def test_pages_that_were_not_asked_for_stay_and_so_does_the_outline(ocr, reader):
    with pymupdf.open(make_pdf("plain.pdf")) as pdf:
        pdf.set_toc([[1, "Last", 3]])
        pdf.save("a.pdf")
    assert ocr("run", "a.pdf", "-f", "pdf", "--pages", "2").code == 0
    pdf = pymupdf.open("output/a.pdf")
    assert [words(page) for page in pdf] == [[], ["shade", "20"], []]
    assert pdf.get_toc() == [[1, "Last", 3]]


@pytest.mark.parametrize("method", [pymupdf.PDF_ENCRYPT_RC4_128, pymupdf.PDF_ENCRYPT_AES_256])
@pytest.mark.parametrize("password", ["tide", None])
def test_an_encrypted_input_stays_so(method, password):
    make_pdf(
        "a.pdf", encryption=method, user_pw=password, owner_pw="owner", permissions=pymupdf.PDF_PERM_COPY
    )
    pdf = made("a.pdf", page_of([block("secret", (20, 20, 90, 40))], (200, 300)), password=password)
    original = pymupdf.open("a.pdf")
    assert bool(pdf.needs_pass) == bool(password)
    assert pdf.authenticate(password or "") and original.authenticate(password or "")
    assert (pdf.permissions, pdf.metadata["encryption"]) == (
        original.permissions,
        original.metadata["encryption"],
    )
    assert words(pdf[0]) == ["secret"]


def test_a_pdf_that_gains_no_text_is_left_byte_for_byte(ocr):
    assert ocr("run", saved(with_prose(new_page())), "-f", "pdf", "--ocr-mode", "never").code == 0
    assert Path("output/a.pdf").read_bytes() == Path("a.pdf").read_bytes()


def signed(page, field="", catalog="null", **options):
    """With a signature's objects. No check here needs its digest, which holds if the bytes do."""
    pdf = page.parent
    value = add_object(pdf, "<</Type/Sig/Filter/Adobe.PPKLite/ByteRange[0 1 2 3]/Contents<00>>>")
    field = add_object(pdf, f"<</FT/Sig/T(Signed)/V {value} 0 R{field}>>")
    pdf.xref_set_key(pdf.pdf_catalog(), "AcroForm", f"<</Fields[{field} 0 R]>>")
    pdf.xref_set_key(pdf.pdf_catalog(), "Perms", catalog.replace("VALUE", f"{value} 0 R"))
    return Path(saved(page, **options))


@pytest.mark.parametrize(
    "options", [{}, {"use_objstms": True}, {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "user_pw": "tide"}]
)
def test_a_signed_scan_gains_its_text_after_the_bytes_that_were_signed(options):
    typeset = two_columns()
    original = signed(scan(typeset.image), **options).read_bytes()
    pdf = made("a.pdf", page_of(blocks_of(typeset)), password="tide")
    assert Path("out.pdf").read_bytes().startswith(original)
    assert Path("a.pdf").read_bytes() == original
    assert pdf.authenticate("tide") if "user_pw" in options else not pdf.is_repaired
    assert words(pdf[0]) == said(typeset)


@pytest.mark.parametrize("limit", [{"catalog": "<</DocMDP VALUE>>"}, {"field": "/Lock<</Action/All/P 1>>"}])
def test_a_pdf_whose_signer_forbade_changes_is_copied_or_refused(limit):
    typeset = two_columns()
    path = signed(scan(typeset.image), **limit)
    with pytest.raises(OutputError, match=r"forbade changes.*Leave out -f pdf"):
        made(path, page_of(blocks_of(typeset)))
    made(path, page_of([]))
    assert Path("out.pdf").read_bytes() == path.read_bytes()


def test_a_signed_pdf_that_had_to_be_repaired_is_not_rewritten():
    typeset = two_columns()
    path = signed(scan(typeset.image))
    path.write_bytes(path.read_bytes().replace(b"startxref\n", b"startxref\n9"))
    with pytest.raises(OutputError, match="signed and damaged"):
        made(path, page_of(blocks_of(typeset)))


def test_a_tagged_scan_keeps_the_text_that_its_tags_point_to():
    typeset = Typeset().add(LEFT[:1])
    old = LEFT[0].replace("tide", "ticle")
    page = scan(typeset.image)
    page.insert_text((50, typeset.lines[0].box[1] / 2 + 10), old, fontsize=13, render_mode=3)
    pdf, layer = page.parent, page.get_contents()[-1]
    pdf.update_stream(layer, b"/P <</MCID 0>> BDC " + pdf.xref_stream(layer) + b" EMC")
    root = add_object(pdf, "<<>>")
    tag = add_object(pdf, f"<</Type/StructElem/S/P/P {root} 0 R/Pg {page.xref} 0 R/K 0>>")
    pdf.update_object(root, f"<</Type/StructTreeRoot/K[{tag} 0 R]/ParentTree<</Nums[0[{tag} 0 R]]>>>>")
    pdf.xref_set_key(pdf.pdf_catalog(), "StructTreeRoot", f"{root} 0 R")
    pdf.xref_set_key(pdf.pdf_catalog(), "MarkInfo", "<</Marked true>>")
    pdf.xref_set_key(page.xref, "StructParents", "0")

    result = made(saved(page), page_of(blocks_of(typeset)))[0]
    assert words(result) == [*old.split(), "tide"]
    if shutil.which("pdfinfo"):
        assert old in subprocess.check_output(["pdfinfo", "-struct-text", "out.pdf"], text=True)


def test_a_file_that_changed_or_went_is_refused_in_one_line():
    with pytest.raises(OutputError, match=r"a\.png: It is no longer the file that was read"):
        made(make_image("a.png"), digest="0" * 64)
    with pytest.raises(OutputError, match=r"b\.png: No such file.*Leave the file in place"):
        made("b.png", digest="0" * 64)


def test_the_main_process_leaves_the_work_to_its_child():
    saved(with_prose(new_page()))
    code = (
        "import sys; from pathlib import Path; from ocrcli.writers.searchable import *;"
        "from ocrcli.sources.identity import sha256_of;"
        "from ocrcli.core.document import Source; path = Path('a.pdf');"
        "source = Source(name='a', sha256=sha256_of(path), page_count=1);"
        "data = searchable_pdf(DocumentRecord(source=source, model='any'), path, Sandbox(None, 100));"
        "print(data[:4], {'pymupdf', 'scipy', 'bidi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "b'%PDF' set()\n"


def test_the_font_file_is_what_its_script_makes():
    assert FILE.read_bytes() == glyphless_font()
