from contextlib import closing
from pathlib import Path

import pytest

from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.review import review_page


@pytest.fixture(scope="module")
def browser():
    browsers = pytest.importorskip("browsers", reason="Playwright is not installed")
    if not browsers.PROGRAM:
        pytest.skip("Chromium is not on PATH")
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture
def complaints():
    """What the browser's console said, such as that the policy refused something."""
    said = []
    yield said
    assert not said


@pytest.fixture
def warnings():
    """The dialogs that the browser showed. Each is accepted."""
    return []


@pytest.fixture
def tab(browser, complaints, warnings):
    with closing(browser.new_context(permissions=["clipboard-read", "clipboard-write"])) as context:
        tab = context.new_page()
        tab.set_default_timeout(10_000)
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", lambda error: complaints.append(error.stack))
        tab.on("dialog", lambda dialog: warnings.append(dialog.type) or dialog.accept())
        yield tab


@pytest.fixture
def show(tab, drawing_here):
    def show(document, origin=None, size=(1300, 800)):
        file = Path("review.html").absolute()
        with closing(Sandbox(None, 100)) as sandbox:
            file.write_bytes(review_page(document, origin or file, sandbox if origin else None).encode())
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto("about:blank")  # or the next would count as a reload
        tab.goto(file.as_uri())
        return tab

    return show
