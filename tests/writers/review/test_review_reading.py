"""Reading in the review page, in Chromium: moving about, seeing the scan, and copying."""

import io
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from PIL import Image
from reviews import HOSTILE, block, can_be_seen, document, everywhere, lines, page, table
from stand_ins import EXAMPLES, make_pdf

from ocrcli import Document
from ocrcli.core.document import Cell

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = pytest.mark.browser

WIDE, HALF, NARROW = (1300, 800), (700, 800), (390, 700)


def example():
    return Document.model_validate_json((EXAMPLES / "output/scan.json").read_bytes()), EXAMPLES / "scan.pdf"


def shade(tab, selector):
    """On the screen, a quarter of the way down the middle of an element."""
    box = tab.locator(selector).bounding_box()
    screen = Image.open(io.BytesIO(tab.screenshot())).convert("L")
    return screen.getpixel((box["x"] + box["width"] / 2, box["y"] + box["height"] / 4))


def expect_at(tab, number):
    expect(tab.locator("#number")).to_have_value(str(number))
    assert can_be_seen(tab.locator(f"#page-{number} h2"))
    top, window_top = (tab.locator(each).bounding_box()["y"] for each in (f"#page-{number}", "main"))
    assert top == pytest.approx(window_top, abs=2)


def settle(tab):
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def is_on_scan(tab, box):
    """Whether the whole height of a box is in the scan's pane."""
    inner, pane = box.bounding_box(), tab.locator("#scan").bounding_box()
    return pane["y"] - 1 <= inner["y"] <= pane["y"] + pane["height"] - inner["height"] + 1


def test_a_block_and_its_box_light_each_other(show):
    tab = show(*example())
    tab.get_by_text("Time twenty full swings").hover()
    box, paper = tab.locator(".box.pointed").bounding_box(), tab.locator(".paper").bounding_box()
    assert (box["y"] - paper["y"]) / paper["height"] * 792 == pytest.approx(190, abs=4)
    assert paper["x"] + paper["width"] <= tab.locator(".text").bounding_box()["x"]
    tab.mouse.move(paper["x"] + paper["width"] / 2, paper["y"] + paper["height"] * 575 / 792)
    expect(tab.locator(".block.pointed th").first).to_have_text("Length (m)")


def test_a_fraction_is_stacked(show):
    over, under = (each.bounding_box() for each in show(*example()).locator("mfrac > *").all())
    assert over["y"] + over["height"] <= under["y"]


def test_a_box_inside_another_can_be_reached_and_so_can_a_doubt_with_no_block(show):
    sheet = page(
        block(content="inner", bbox=(40, 40, 60, 60)), block(content="outer", bbox=(10, 10, 190, 100))
    )
    sheet.doubt("writing was not read", (10, 200, 190, 220))
    tab = show(document(sheet))
    tab.locator(".box[x='40']").click()
    expect(tab.locator(".block.chosen")).to_have_text("inner")
    tab.locator(".place").click()
    expect(tab.locator(".current")).to_contain_text("writing was not read")


def test_doubtful_and_marginal_blocks_look_different(show):
    sheet = page(block(), block(confidence=0.6), block(bbox=(0, 100, 50, 150)), block("footer"))
    sheet.doubt("it differs", (0, 100, 50, 150))
    looks = show(document(sheet)).eval_on_selector_all(
        ".block", "all => all.map(getComputedStyle).map(style => style.color + style.backgroundColor)"
    )
    assert len(set(looks)) == 4


@pytest.mark.parametrize("size", [WIDE, NARROW])
def test_choosing_either_half_brings_the_other_into_view(show, size):
    tab = show(document(lines(58), lines(3, number=2)), size=size)
    tab.keyboard.type("-----")
    for row in (50, 2):
        tab.locator(f".box[y='{5 * row}']").click()
        expect(tab.locator(".block.chosen")).to_have_text(f"line {row}")
        assert can_be_seen(tab.locator(".block.chosen"))
    tab.keyboard.type("+++++")
    tab.get_by_text("line 57").click()
    assert is_on_scan(tab, tab.locator(".box.chosen"))


@pytest.mark.parametrize("size", [WIDE, NARROW])
def test_keys_step_through_blocks_and_over_page_breaks(show, size):
    tab = show(document(lines(40), page(number=2, status="blank"), lines(2, number=3)), size=size)
    tab.keyboard.type("j" * 41)
    expect(tab.locator("#page-3 .block.chosen")).to_have_text("line 0")
    assert can_be_seen(tab.locator(".block.chosen"))
    tab.keyboard.press("k")
    expect(tab.locator("#page-1 .block.chosen")).to_have_text("line 39")
    assert can_be_seen(tab.locator(".block.chosen"))
    assert can_be_seen(tab.locator(".box.chosen"))
    tab.keyboard.press("Escape")
    expect(tab.locator(".chosen")).to_have_count(0)


def test_j_and_k_start_from_what_is_in_view(show):
    tab = show(document(lines(58), lines(58, number=2)))
    tab.keyboard.press("j")
    for key, row, edge in (("j", 20, "start"), ("k", 50, "end")):
        tab.locator("#page-2 .block").nth(row).evaluate(f"block => block.scrollIntoView({{block: '{edge}'}})")
        tab.keyboard.press(key)
        expect(tab.locator("#page-2 .block.chosen")).to_have_text(f"line {row}")


@pytest.mark.parametrize("size", [WIDE, NARROW])
def test_every_place_of_every_doubt_on_one_page_is_reached_and_enlarged(show, size):
    sheet = lines(58)
    sheet.doubt("it looped")
    for row in (50, 3):
        sheet.doubt("a word differs", (100, 5 * row, 130, 5 * row + 4), str(row))
    tab = show(document(sheet), size=size)
    resting = tab.locator(".paper").bounding_box()["width"]
    expect(tab.locator("#count")).to_have_text("3")
    for key, row in (("n", None), ("n", 3), ("n", 50), ("n", None), ("p", 50)):
        tab.keyboard.press(key)
        settle(tab)
        expect(tab.locator(".current")).to_contain_text("a word differs" if row else "it looped")
        assert can_be_seen(tab.locator("#keep"))
        if row:
            assert tab.evaluate("[...CSS.highlights.get('current')].join()") == str(row)
            assert can_be_seen(tab.locator(".content.chosen"))
            assert is_on_scan(tab, place := tab.locator(f".place.chosen[y='{5 * row}']"))
            assert place.bounding_box()["width"] > 1.49 * resting * 30 / 200
    tab.keyboard.press("Escape")
    assert tab.locator(".paper").bounding_box()["width"] == pytest.approx(resting)


def test_a_doubts_choices_stay_in_view_in_a_long_table(show):
    sheet = page(table(*[[f"row {row}", f"{row}.50"] for row in range(90)], bbox=(10, 10, 190, 290)))
    sheet.doubt("unsure", (150, 100, 190, 104), "30.50", "80.50")
    tab = show(document(sheet))
    tab.click("#next")
    expect(tab.locator("td.chosen")).to_have_text("30.50")
    assert can_be_seen(tab.locator("td.chosen")) and can_be_seen(tab.locator("#other"))


@pytest.mark.parametrize("size", [WIDE, NARROW])
def test_jumps_land_on_the_right_page_of_300(show, size):
    pages = [lines(number * 7 % 45, number) for number in range(1, 301)]
    for number in (7, 8, 300):
        pages[number - 1].doubt("it looped")
    pages[149] = page(number=150, width=0, height=0, status="failed")
    tab = show(document(*pages), size=size)
    for number in (7, 8, 150, 300, 7):
        tab.keyboard.press("n")
        expect_at(tab, number)
    for button, number in (("#previous", 300), ("#previous", 150), ("#next", 300)):
        tab.click(button)
        expect_at(tab, number)
    tab.fill("#number", "42")
    tab.keyboard.press("Enter")
    expect_at(tab, 42)
    tab.click("#strip", position={"x": size[0] * 0.752, "y": 4})
    expect_at(tab, 226)
    # What keeps it quick: pages far from the window are not laid out, nor their data parsed.
    assert tab.evaluate("parsedPages.size") < 25
    laid_out = "all => all.filter(text => text.checkVisibility({contentVisibilityAuto: true})).length"
    assert 0 < tab.eval_on_selector_all(".text", laid_out) < 15


def test_escape_leaves_the_page_field_and_its_number(show):
    tab = show(document(lines(3), lines(3, number=2)))
    tab.keyboard.type("g2")
    tab.keyboard.press("Escape")
    expect_at(tab, 1)
    tab.keyboard.press("j")
    expect(tab.locator("#page-1 .block.chosen")).to_have_text("line 0")


def test_a_reload_keeps_the_place_and_the_zoom(show, warnings):
    tab = show(document(*(lines(50, number) for number in range(1, 21))))
    tab.keyboard.type("g15\n++")
    tab.locator("main").evaluate("main => main.scrollBy(0, 500)")
    settle(tab)
    tab.keyboard.press("Shift+ArrowRight")
    parts = [tab.locator(".paper"), tab.locator("#page-15 .block").nth(30)]
    before = [part.bounding_box() for part in parts]
    tab.reload()
    settle(tab)
    assert [part.bounding_box() for part in parts] == [pytest.approx(box, abs=1) for box in before]
    assert (tab.input_value("#number"), warnings) == ("15", [])


def test_the_scan_zooms_about_the_pointer_and_is_dragged(show):
    tab = show(document(lines(58)))
    box = tab.locator(".box[y='150']")
    before = box.bounding_box()
    tab.mouse.move(300, before["y"])
    tab.keyboard.down("Control")
    for _ in range(4):
        tab.mouse.wheel(0, -100)
    tab.keyboard.up("Control")
    settle(tab)
    zoomed = box.bounding_box()
    assert zoomed["width"] > 3 * before["width"] and zoomed["y"] == pytest.approx(before["y"], abs=3)
    tab.mouse.down()
    tab.mouse.move(350, before["y"] - 70, steps=3)
    tab.mouse.up()
    assert [box.bounding_box()[axis] - zoomed[axis] for axis in "xy"] == pytest.approx([50, -70], abs=1)
    expect(tab.locator(".chosen")).to_have_count(0)


def test_boxes_draw_no_line_over_the_scan_and_can_be_hidden(show):
    sheet = page(block(bbox=(10, 10, 190, 30)), block(bbox=(10, 25, 190, 45)))
    sheet.doubt("unsure", (50, 12, 90, 28))
    tab = show(document(sheet))
    tab.keyboard.press("j")

    def darkest():
        paper = tab.locator(".paper").bounding_box()
        clip = {"x": paper["x"] + 2, "y": paper["y"] + 2, "width": paper["width"] - 4, "height": 200}
        return Image.open(io.BytesIO(tab.screenshot(clip=clip))).convert("L").getextrema()[0]

    assert 180 < darkest() < 250
    tab.keyboard.press("b")
    assert darkest() == 255


def test_in_half_a_window_the_scan_follows_the_text_and_covers_none(show):
    tab = show(document(lines(58), lines(58, number=2)), size=HALF)
    match = tab.locator("#page-2 .block").nth(40)
    match.evaluate("block => block.scrollIntoView({block: 'center'})")  # as the browser's search does
    settle(tab)
    assert can_be_seen(match) and is_on_scan(tab, tab.locator(".box[y='200']"))
    expect(tab.locator("#scan svg")).to_have_attribute("aria-label", "Scan of page 2")
    scan, text = (tab.locator(each).bounding_box() for each in ("#scan", "main"))
    assert scan["y"] + scan["height"] <= text["y"]
    tab.locator("main").evaluate("main => main.scrollTo(0, 0)")
    settle(tab)
    tab.evaluate("void (window.stopped = new Promise(done => scroller.onscrollend = done))")
    tab.keyboard.press("Space")
    tab.wait_for_function("() => scroller.scrollTop > 100")
    tab.evaluate("stopped")
    assert tab.evaluate("scroller.scrollTop") < text["height"]


def test_scans_and_figures_appear_as_their_pages_come_near(show):
    pages = [page(block("figure", ""), number=number) for number in range(1, 13)]
    tab = show(document(*pages), make_pdf(Path("a.pdf"), shades=[60] * 11 + [150]))
    assert tab.locator("#page-12 image").get_attribute("href") is None
    tab.locator("#images image").evaluate("image => image.decode()")
    assert shade(tab, ".paper") == pytest.approx(60, abs=4)
    tab.keyboard.type("g12\n")
    tab.locator("#images image").evaluate("image => image.decode()")
    assert [shade(tab, part) for part in (".paper", "#page-12 .crop")] == pytest.approx([150, 150], abs=4)


def test_long_content_does_not_widen_a_narrow_window(show):
    cells = [Cell(row=0, column=column, text="heading") for column in range(30)]
    long = [block(content="x" * 500), block("code", "x" * 500), block("formula", "x+" * 200 + "x")]
    tab = show(document(page(*long, block("table", cells=cells)), name="n" * 200), size=NARROW)
    widths = tab.eval_on_selector_all("html, main, .page", "all => all.map(each => each.scrollWidth)")
    assert max(widths) <= NARROW[0]


@pytest.mark.parametrize("way", ["key", "dragging", "all"])
def test_a_copied_table_has_the_same_number_of_fields_in_every_row(show, way):
    grid = table(["", "kg/year", ""], ["", "to air", "to water"], ["Zinc", "-200", ""], ["=1+2", '"', ""])
    grid.cells[1].column_span, grid.cells[0].row_span = 2, 2
    del grid.cells[2:4]
    sheet = page(block(content="Limits"), grid)
    sheet.doubt("unsure", grid.bbox)
    tab = show(document(sheet))
    if way == "key":
        tab.keyboard.type("jjc")
    else:
        tab.locator("td").nth(1).drag_to(tab.locator("td").last, source_position={"x": 3, "y": 8})
        if way == "all":
            tab.keyboard.press("Control+a")
        tab.keyboard.press("Control+c")
    copied = tab.evaluate("navigator.clipboard.readText()")
    rows = ["\tkg/year\t", "\tto air\tto water", "Zinc\t-200\t", '\'=1+2\t""""\t']
    assert copied.split("\n") == ["Limits", ""] * (way == "all") + rows


def test_words_in_one_cell_are_copied_alone(show):
    tab = show(document(page(table(["a", "two words"], ["c", "d"]))))
    tab.locator("td").nth(1).select_text()
    tab.keyboard.press("Control+c")
    assert tab.evaluate("navigator.clipboard.readText()") == "two words"


def test_hostile_text_is_only_text_to_the_browser(show):
    for text in HOSTILE:
        tab = show(everywhere(text))
        assert tab.title() == f"{text} · review"
        assert tab.locator(".block p").first.text_content() == text
        assert tab.locator("a, b, img, [href], [src], [style], [onclick], [onmouseover]").count() == 0
        assert tab.locator("script").count() == 1


def test_the_policy_stops_requests_and_other_scripts(show, complaints):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    trial = """async url => {
        const script = Object.assign(document.createElement("script"), {text: "window.ran = true"});
        document.body.append(script);
        await fetch(url + "fetch", {mode: "no-cors"}).catch(() => {});
        await Object.assign(new Image(), {src: url + "image"}).decode().catch(() => {});
        return window.ran === true;
    }"""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=partial(server.serve_forever, 0.05), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/"
            tab = show(*example())
            assert not complaints  # so the page itself asks for nothing that the policy forbids
            assert (tab.evaluate(trial, url), asked) == (False, [])
            # The same trial gets through from a file with no policy.
            Path("bare.html").write_text("<body>")
            tab.goto(Path("bare.html").absolute().as_uri())
            assert (tab.evaluate(trial, url), asked) == (True, ["/fetch", "/image"])
        finally:
            server.shutdown()
    tab.close()
    complaints.clear()
