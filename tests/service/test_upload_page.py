"""The page at `/`, in Chromium."""

from contextlib import closing
from pathlib import Path

import pymupdf
import pytest
from services import KEY, hold, serving
from stand_ins import make_pdf
from waiting import wait_until

from ocrcli import Document

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
browsers = pytest.importorskip("browsers")
pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(not browsers.PROGRAM, reason="Chromium is not on PATH"),
    pytest.mark.usefixtures("reader", "drawing_here"),
]
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture
def tab(browser):
    complaints = []
    with closing(browser.new_page()) as tab:
        tab.on("pageerror", lambda error: complaints.append(error.message))
        tab.on("console", lambda message: complaints.append(message.text))
        yield tab
    assert [text for text in complaints if "responded with a status" not in text] == []


def drop(tab, file, name=None):
    tab.evaluate(DROP, [name or file.name, list(file.read_bytes())])


def test_a_dropped_file_shows_progress_and_then_a_review_page_that_works(tab, reader):
    released = hold(reader)
    with serving() as client:
        tab.goto(str(client.base_url))
        drop(tab, make_pdf("a.pdf"), "<img src=x>.pdf")
        expect(tab.get_by_role("status")).to_have_text("Pages read: 0 of 3")
        expect(tab.locator("#name")).to_have_text("<img src=x>.pdf")
        released.set()
        expect(tab.frame_locator("iframe").get_by_text("shade 20")).to_be_visible()
        review = tab.frames[1]
        assert review.evaluate("localStorage.setItem('a', 'b'), localStorage.getItem('a')") == "b"
        review.wait_for_load_state()
        tab.wait_for_function("() => document.activeElement.tagName === 'IFRAME'")
        with tab.expect_download() as saved:
            tab.keyboard.press("s")
        assert (
            Document.model_validate_json(Path(saved.value.path()).read_bytes()).to_text().count("shade") == 3
        )
        with tab.expect_download() as download:
            tab.get_by_text("Download this review page").click()
        assert "shade 30" in Path(download.value.path()).read_text()


def test_cancel_frees_the_place_and_a_bad_file_says_why(tab, reader):
    hold(reader)
    with serving() as client:
        tab.goto(str(client.base_url))
        drop(tab, make_pdf("a.pdf"))
        wait_until(lambda: reader.in_flight)
        tab.get_by_text("Cancel").click()
        wait_until(lambda: not reader.in_flight and client.get("/health").json()["queued"] == 0)
        Path("notes.pdf").write_text("plain text")
        tab.locator("#file").set_input_files("notes.pdf")
        expect(tab.get_by_role("alert")).to_contain_text("notes.pdf: This is not a PDF")


def test_it_asks_for_the_key_and_then_the_password(tab):
    with serving(key=KEY) as client:
        tab.goto(str(client.base_url))
        drop(tab, make_pdf("a.pdf", [10], encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret"))
        for label, secret in [("Key", KEY), ("Password", "secret")]:
            tab.get_by_label(label).fill(secret)
            tab.keyboard.press("Enter")
        expect(tab.frame_locator("iframe").get_by_text("shade 10")).to_be_visible()
