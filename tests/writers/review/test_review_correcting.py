"""Correcting in the review page, in Chromium, and what becomes of the corrections."""

import json
import re
import zipfile
from html import escape
from pathlib import Path

import openpyxl
import pymupdf
import pytest
from markdown_it import MarkdownIt
from PIL import Image, ImageDraw, ImageFont
from reviews import HOSTILE, block, document, lines, page, saved, table
from stand_ins import EXAMPLES

from ocrcli import Document
from ocrcli.core.document import Cell, RawReply, Run, ScanLine, ScanWord, Source
from ocrcli.sources.identity import sha256_of

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = pytest.mark.browser

PRINTED = [["Item", "Price", "Amount"], ["Rope", "14.25", "28.50"], ["Paint", "38.60", "38.60"]]


def flagged_receipt():
    """A receipt's image, and a reading of it with two wrong figures, a right one in doubt and a lost line."""
    image, font, words = Image.new("L", (700, 500), 250), ImageFont.load_default(30), []
    pen = ImageDraw.Draw(image)
    read = [PRINTED[0], ["Rope", "14.25", "23.50"], ["Paint", "38.60", "33.00"]]
    for row, texts in enumerate(PRINTED):
        places = [(40 + 220 * column, 100 + 50 * row) for column in range(3)]
        words.append(
            [ScanWord(r, pen.textbbox(at, r, font), 0.9) for r, at in zip(read[row], places, strict=True)]
        )
        for text, at in zip(texts, places, strict=True):
            pen.text(at, text, font=font)
    pen.text((40, 350), "Paid by card", font=font)
    image.save("receipt.png")
    sheet = page(table(*read, bbox=(35, 100, 620, 240), reader="pp-ocr"), width=700, height=500)
    sheet.lines = [ScanLine(size=30, words=line) for line in words]
    for word, other in ((words[2][2], "33.60"), (words[1][1], "14.26"), (words[1][2], "28.50")):
        sheet.doubt(f"unsure of {word.text}", word.bbox, word.text, other)
    sheet.doubt("writing was not read", pen.textbbox((40, 350), "Paid by card", font))
    source = Source(name="receipt.png", sha256=sha256_of(Path("receipt.png")), page_count=1)
    return Document(source=source, model="pp-ocr", pages=[sheet])


def all_text(file):
    if file.suffix == ".pdf":
        return pymupdf.open(file)[0].get_text()
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as parts:
            return "".join(parts.read(name).decode() for name in parts.namelist() if name.endswith(".xml"))
    return re.sub(r'(?s)<(script|style|dl)\b.*?</\1>|data:image[^"]*', "", file.read_text("utf-8"))


def test_a_flagged_receipt_is_corrected_by_keyboard_alone_and_reaches_every_format(show, ocr, warnings):
    tab = show(flagged_receipt(), Path("receipt.png"))
    tab.keyboard.press("n")
    for left, keys in ((4, "1"), (3, "2"), (2, "e38.60\n"), (1, "ePaid by card\n")):
        expect(tab.locator("#count")).to_have_text(str(left))
        tab.keyboard.type(keys)
    expect(tab.locator("#message")).to_have_text("No doubts are left. Press s to save.")
    saved(tab, "receipt.json")
    tab.reload()
    assert not warnings

    outcome = ocr("run", "receipt.json", "-f", "md,txt,json,chunks,html,pdf,xlsx,csv,docx", "--strict")
    assert (outcome.code, "suspect" in outcome.err) == (0, False)
    assert Path("output/receipt.md").read_text() == (
        "| Item | Price | Amount |\n| --- | --- | --- |\n| Rope | 14.25 | 28.50 |\n"
        "| Paint | 38.60 | 38.60 |\n\nPaid by card\n"
    )
    (sheet,) = openpyxl.load_workbook("output/receipt.xlsx")
    assert [*sheet.values][-2:] == [("Rope", 14.25, 28.5), ("Paint", 38.6, 38.6)]
    assert not any(cell.comment or cell.fill.fgColor.rgb.endswith("FFE699") for row in sheet for cell in row)
    files = [
        *Path("output").glob("receipt.*"),
        Path("output/receipt_tables/table-1.csv"),
        Path("receipt.json"),
    ]
    assert len(files) == 10
    for file in files:
        assert "28.5" in all_text(file) and not re.search(
            r"\b23\.50?\b|\b33\.00|unsure of|not read\b(?!<)", all_text(file)
        ), file
    (box,) = pymupdf.open("output/receipt.pdf")[0].search_for("28.50")
    assert box.x0 / pymupdf.open("output/receipt.pdf")[0].rect.width == pytest.approx(480 / 700, abs=0.02)


def test_typed_or_pasted_markup_stays_text(show, ocr):
    texts = [*HOSTILE[:5], "=1+2", "# **not** | `bold` [x](y)"]
    tab = show(document(page(*[block()] * len(texts), table(["head"], *[["cell"]] * len(texts)))))
    paste = """text => navigator.clipboard.write([new ClipboardItem({
        "text/plain": new Blob([text], {type: "text/plain"}),
        "text/html": new Blob(["<b>styled</b>"], {type: "text/html"}),
    })])"""
    for text in texts:
        tab.keyboard.type("je")
        tab.evaluate(paste, f"\x01{text}\n")
        for key in ("Control+a", "Control+v", "Enter"):
            tab.keyboard.press(key)
    tab.keyboard.type("je")
    for text in texts:
        tab.keyboard.press("Tab")
        tab.keyboard.insert_text(text)
    tab.keyboard.press("Enter")
    for _ in range(2):
        assert tab.locator(".corrected").all_text_contents() == texts * 2
        assert tab.locator(".corrected *").count() == 0
        tab.reload()
    saved(tab)

    assert ocr("run", "a.json", "-f", "md,txt,html,xlsx,docx").code == 0
    html = MarkdownIt().enable("table").render(Path("output/a.md").read_text())
    assert set(re.findall(r"<(\w+)", html)) == {"p", "table", "thead", "tbody", "tr", "th", "td"}
    (sheet,) = openpyxl.load_workbook("output/a.xlsx")
    assert [(cell.value, cell.data_type) for cell in sheet["A"][-len(texts) :]] == [(t, "s") for t in texts]
    for text in texts:
        assert html.count(escape(text).replace("&#x27;", "'")) == 2
        assert all_text(Path("output/a.docx")).count(escape(text, quote=False)) == 2
        assert Path("output/a.txt").read_text().count(text) == 2
    tab.goto(Path("output/a.html").absolute().as_uri())
    assert tab.locator(".content, td").all_text_contents() == [*texts, "head", *texts]


def test_a_result_that_is_saved_unchanged_is_the_same(show):
    original = Document.model_validate_json((EXAMPLES / "output/scan.json").read_bytes())
    tab = show(original)
    tab.keyboard.type("jje\n")
    assert saved(tab) == original


def test_every_change_is_undone_and_redone_even_after_a_reload(show):
    sheet = page(
        block("list_item", "third", marker="8."), block("checkbox", "paid", checked=False), table("ab")
    )
    sheet.doubt("it looped")
    tab = show(original := document(sheet))
    before = tab.inner_text("main")
    tab.keyboard.type("n1je one\n")
    tab.keyboard.press("ArrowLeft")
    tab.keyboard.press("e")
    tab.keyboard.press("Control+a")
    tab.keyboard.type("3.\njxanew\njrc")
    tab.keyboard.press("Tab")
    tab.keyboard.type("d\n")
    changed = saved(tab)
    assert changed.to_markdown() == "3. third one\n- [x] paid\n\nnew\n\n| a | b |\n| --- | --- |\n| c | d |\n"
    tab.reload()
    tab.keyboard.type("u" * 8)
    expect(tab.locator("#undo")).to_be_disabled()
    expect(tab.locator(".current")).to_contain_text("it looped")
    tab.keyboard.press("Escape")
    assert (saved(tab), tab.inner_text("main")) == (original, before)
    tab.keyboard.type("U" * 8)
    assert saved(tab) == changed


def test_closing_warns_while_work_is_unsaved_and_keeps_even_what_is_being_typed(show, warnings):
    tab = show(document(lines(2)))
    tab.keyboard.type("je and more")
    tab = show(document(lines(2)))
    assert (tab.inner_text(".corrected"), warnings) == ("line 0 and more", ["beforeunload"])
    saved(tab)
    tab = show(document(lines(3)))  # another reading, which those changes do not fit
    assert (tab.locator(".corrected").count(), len(warnings)) == (0, 1)


def test_two_tabs_share_their_work(show):
    first = show(document(lines(2)))
    second = first.context.new_page()
    second.goto(first.url)
    second.keyboard.type("je a\n")
    expect(first.locator(".corrected")).to_have_count(1)
    first.keyboard.type("jje b\n")
    expect(second.locator(".corrected")).to_have_text(["line 0 a", "line 1 b"])


def test_it_works_in_a_frame_that_is_refused_storage(show):
    tab = show(document(lines(2)))
    inner, allowed = escape(Path("review.html").read_text("utf-8")), "allow-scripts allow-downloads"
    outer = f'<meta charset="utf-8"><iframe srcdoc="{inner}" sandbox="{allowed}" width=900 height=600>'
    Path("outer.html").write_text(outer, "utf-8")
    tab.goto(Path("outer.html").absolute().as_uri())
    frame = tab.frames[1]
    assert frame.evaluate("ifAllowed(() => localStorage.length) ?? 'refused'") == "refused"
    frame.get_by_text("line 1").dblclick()
    tab.keyboard.type(" more\n")
    assert saved(tab).to_text() == "line 0\n\nline 1 more\n"


def test_work_outlasts_a_reload_where_storage_is_refused(tab, show):
    tab.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw Error('refused'); }})")
    show(document(lines(2))).keyboard.type("je more\n")
    tab.reload()
    expect(tab.locator(".corrected")).to_have_text("line 0 more")


def test_doubts_stay_on_their_words_and_only_the_settled_ones_go(show):
    sheet = page(
        block(content="\U0001d465 1 pay 20 and 30 or 40 now"),
        raw=[RawReply(task="", text="20", token_ids=[])],
    )
    for word in ("1", "20", "30", "40"):
        sheet.doubt(f"unsure of {word}", (10, 10, 20, 30), word, f"{word}.5")
    tab = show(document(sheet))
    tab.keyboard.type("nde")
    tab.keyboard.press("Control+a")
    tab.keyboard.type("\U0001d465 please pay 26 and 30 or 48 now\n")
    expect(tab.locator("#count")).to_have_text("1")
    (result,) = saved(tab).pages
    assert (result.status, result.doubts, result.warnings) == (
        "suspect",
        sheet.doubts[2:3],
        sheet.warnings[2:3],
    )
    tab.keyboard.press("2")
    (result,) = saved(tab).pages
    assert (result.blocks[0].content, result.status, result.raw) == (
        "\U0001d465 please pay 26 and 30.5 or 48 now",
        "ok",
        None,
    )


def test_a_held_key_or_a_cancelled_edit_settles_nothing(show):
    sheet = lines(3)
    for row in range(3):
        sheet.doubt("unsure", sheet.blocks[row].bbox)
    tab = show(document(sheet))
    tab.keyboard.type("nejunk")
    tab.keyboard.press("Escape")
    for _ in range(3):
        tab.keyboard.down("1")
    expect(tab.locator("#count")).to_have_text("2")
    expect(tab.locator(".corrected")).to_have_count(0)


def test_styles_stay_on_their_words(show):
    runs = [
        Run(text="Pay "),
        Run(text="1O0", bold=True),
        Run(text=" and "),
        Run(text="not", struck=True),
        Run(text=" latr"),
    ]
    tab = show(document(page(block(content="Pay 1O0 and not latr", runs=runs))))
    tab.keyboard.type("je")
    tab.keyboard.press("Control+a")
    tab.keyboard.type("Do pay 100 and not later\n")
    expect(tab.locator(".block del")).to_have_text("not")
    assert saved(tab).to_markdown() == "Do pay **100** and ~~not~~ later\n"
    assert not re.search("1O0|latr", Path("a.json").read_text())


def test_corrections_reach_what_is_joined_over_pages(show):
    head = ["Item", "Sum"]
    first = page(block(content="Kept."), block(content="dirt"), table(head, ["a", "1"]))
    second = page(
        block(content="goes on", continues=True),
        table(head, ["b", "2"], continues=True, repeated_rows=1),
        number=2,
    )
    tab = show(document(first, second))
    tab.get_by_text("dirt").dblclick()
    tab.keyboard.press("Control+a")
    tab.keyboard.press("Delete")
    tab.locator("#page-2 td").last.dblclick()
    tab.keyboard.type("7\n")
    assert saved(tab).to_text() == "Kept.\n\nItem\tSum\na\t1\nb\t7\n\ngoes on\n"


def test_a_new_row_passes_through_a_cell_that_spans_it(show):
    cells = [
        Cell(row=0, column=0, row_span=2, text="a"),
        Cell(row=0, column=1, text="b"),
        Cell(row=1, column=1, text="d"),
    ]
    tab = show(document(page(block("table", cells=cells))))
    tab.get_by_text("b", exact=True).last.click()
    tab.keyboard.type("rc\n")
    (grid,) = saved(tab).pages[0].blocks
    assert (grid.content, grid.cells[0].row_span, tab.locator("td").first.get_attribute("rowspan")) == (
        "a\tb\n\tc\n\td",
        3,
        "3",
    )


def test_shift_and_enter_leaves_the_editor_open(show):
    tab = show(document(page(block(), block("code", "a"), table(["head"]))))
    for _ in range(3):
        tab.keyboard.type("je")
        for key in ("End", "Shift+Enter"):
            tab.keyboard.press(key)
        tab.keyboard.type("d12\n")
    assert [each.content for each in saved(tab).pages[0].blocks] == ["words d12", "a\nd12", "head d12"]


def test_a_page_that_failed_can_be_typed_in_and_is_in_doubt_until_it_is_settled(show):
    sheet = page(width=0, height=0, status="failed", warnings=["it took too long"])
    tab = show(document(sheet))
    expect(tab.get_by_text("could not be drawn")).to_be_visible()
    tab.keyboard.type("neSome of it\n")
    expect(tab.locator("#count")).to_have_text("1")
    expect(tab.locator("#message")).to_contain_text("1 if nothing is missing")
    (result,) = saved(tab).pages
    assert (result.status, result.warnings) == ("suspect", sheet.warnings)
    tab.keyboard.type("aThe rest\n1")
    assert saved(tab).to_markdown() == "Some of it\n\nThe rest\n"
    assert json.loads(Path("a.json").read_bytes())["pages"][0]["status"] == "ok"


@pytest.mark.parametrize("password", ["tide", None])
def test_what_is_made_from_a_private_documents_download_is_private(tab, ocr, password):
    with pymupdf.open() as pdf:
        pdf.new_page().insert_text((72, 200), "The total that is owed comes to 100 pounds for the year.")
        pdf.save("a.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256 if password else 0, user_pw=password)
    Path("a.pdf").chmod(0o644 if password else 0o600)
    ocr("run", "a.pdf", "-f", "html", "--ocr-mode", "never", "--password", "tide")
    Path("a.pdf").unlink()
    tab.goto(Path("output/a.html").absolute().as_uri())
    saved(tab)
    Path("a.json").chmod(0o644)
    assert ocr("run", "a.json", "-o", "elsewhere.txt").code == 0
    assert Path("elsewhere.txt").stat().st_mode & 0o777 == 0o600
