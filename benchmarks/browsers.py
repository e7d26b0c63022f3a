"""Starts the Chromium on PATH, headless and with its own uses of the network turned off."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Browser, sync_playwright

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
)


@contextmanager
def chromium() -> Iterator[Browser]:
    if not PROGRAM:
        raise SystemExit("Chromium is not on PATH.")
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=PROGRAM, args=_FLAGS)) as browser,
    ):
        yield browser
