import io
import threading
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from PIL import Image
from reviews import HOSTILE, block, document, everywhere, page
from stand_ins import EXAMPLES, make_pdf

from ocrcli import Document
from ocrcli.core.document import Cell
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.review import review_page

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
browsers = pytest.importorskip("browsers")
pytestmark = [pytest.mark.browser, pytest.mark.skipif(not browsers.PROGRAM, reason="Chromium is not on PATH")]

WIDE, NARROW = (1300, 800), (390, 700)


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture
def complaints():
    """What the browser's console said, such as that the policy refused something."""
    said = []
    yield said
    assert not said


@pytest.fixture
def show(browser, complaints, drawing_here):
    def show(document, origin=None, size=WIDE):
        file = Path("review.html").absolute()
        with closing(Sandbox(None, 100)) as sandbox:
            file.write_bytes(review_page(document, origin or file, sandbox if origin else None).encode())
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto(file.as_uri())
        return tab

    with closing(browser.new_page()) as tab:
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", complaints.append)
        yield show


def example():
    return Document.model_validate_json((EXAMPLES / "output/scan.json").read_bytes()), EXAMPLES / "scan.pdf"


def lines(count, number=1, **fields):
    blocks = [block(content=f"line {row}", bbox=(10, 5 * row, 190, 5 * row + 4)) for row in range(count)]
    return page(*blocks, number=number, **fields)


def shade(tab, selector):
    """On the screen, a quarter of the way down the middle of an element."""
    box = tab.locator(selector).bounding_box()
    screen = Image.open(io.BytesIO(tab.screenshot())).convert("L")
    return screen.getpixel((box["x"] + box["width"] / 2, box["y"] + box["height"] / 4))


def can_be_seen(locator):
    return locator.evaluate(
        """element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )


def expect_at(tab, number):
    expect(tab.locator("#number")).to_have_value(str(number))
    assert can_be_seen(tab.locator(f"#page-{number} h2"))
    top, window_top = (tab.locator(each).bounding_box()["y"] for each in (f"#page-{number}", "main"))
    assert top == pytest.approx(window_top, abs=2)


def test_a_block_and_its_box_light_each_other(show):
    tab = show(*example())
    tab.get_by_text("Time twenty full swings").hover()
    box, paper = tab.locator(".box.pointed").bounding_box(), tab.locator(".paper").bounding_box()
    assert (box["y"] - paper["y"]) / paper["height"] * 792 == pytest.approx(190, abs=4)
    assert paper["x"] + paper["width"] <= tab.locator(".text").bounding_box()["x"]
    tab.mouse.move(paper["x"] + paper["width"] / 2, paper["y"] + paper["height"] * 575 / 792)
    expect(tab.locator(".block.pointed th").first).to_have_text("Length (m)")
    expect(tab.locator(".block.pointed")).to_have_css("outline-style", "solid")


def test_a_fraction_is_stacked(show):
    over, under = (each.bounding_box() for each in show(*example()).locator("mfrac > *").all())
    assert over["y"] + over["height"] <= under["y"]


def test_a_box_inside_another_can_be_reached_and_so_can_a_doubt_with_no_block(show):
    sheet = page(
        block(content="inner", bbox=(40, 40, 60, 60)), block(content="outer", bbox=(10, 10, 190, 100))
    )
    sheet.doubt("writing was not read", (10, 200, 190, 220))
    tab = show(document(sheet))
    tab.locator(".box[data-key=b0]").click()
    expect(tab.locator(".text .chosen")).to_have_text("inner")
    tab.locator(".place").click()
    expect(tab.locator(".text .chosen")).to_have_text("writing was not read")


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
    tab.locator("#page-1 .box[data-key=b50]").click()
    assert can_be_seen(tab.locator(".block.chosen"))
    tab.locator("#page-1 .box[data-key=b2]").click()
    assert can_be_seen(tab.locator(".block.chosen"))
    tab.keyboard.press("z")
    assert tab.locator(".paper").first.bounding_box()["width"] > 800
    tab.locator("#page-1 .block[data-key=b57]").evaluate("block => block.click()")
    expect(tab.locator(".box.chosen")).to_be_in_viewport()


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
    # What keeps it quick: pages far from the window are not laid out.
    laid_out = "all => all.filter(text => text.checkVisibility({contentVisibilityAuto: true})).length"
    assert 0 < tab.eval_on_selector_all(".text", laid_out) < 15


def test_zooming_keeps_the_place(show):
    pages = [page(*[block(content="some words " * 40)] * 12, number=number) for number in range(1, 21)]
    pages[14].doubt("it looped")
    tab = show(document(*pages))
    tab.keyboard.type("nz")
    expect_at(tab, 15)
    tab.keyboard.type("j" * 11 + "z")
    expect(tab.locator("#page-15 .block.chosen")).to_be_in_viewport()


def test_scans_and_figures_appear_as_their_pages_come_near(show):
    pages = [page(block("figure", ""), number=number) for number in range(1, 13)]
    pages[-1].doubt("it looped")
    tab = show(document(*pages), make_pdf(Path("a.pdf"), shades=[60] * 11 + [150]))
    assert tab.locator("#scan-12").get_attribute("href") is None
    tab.locator("#scan-1").evaluate("image => image.decode()")
    assert shade(tab, "#page-1 .paper") == pytest.approx(60, abs=4)
    tab.keyboard.press("n")
    tab.locator("#scan-12").evaluate("image => image.decode()")
    assert [shade(tab, f"#page-12 {part}") for part in (".paper", ".crop")] == pytest.approx(
        [150, 150], abs=4
    )


def test_long_content_does_not_widen_a_narrow_window(show):
    cells = [Cell(row=0, column=column, text="heading") for column in range(30)]
    long = [block(content="x" * 500), block("code", "x" * 500), block("formula", "x+" * 200 + "x")]
    tab = show(document(page(*long, block("table", cells=cells)), name="n" * 200), size=NARROW)
    widths = tab.eval_on_selector_all("html, main, .page", "all => all.map(each => each.scrollWidth)")
    assert max(widths) <= NARROW[0]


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
