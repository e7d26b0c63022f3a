"""The size of a long review page, and how quickly Chromium shows it and moves about in it.

python benchmarks/review_page.py [--pages 300] [FILE.pdf RESULT.json]

The pages of the file, by default the example scan, are repeated. Every tenth is made suspect.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
import pymupdf
from browsers import chromium
from playwright.sync_api import Page as Tab

from ocrcli.converter import Document
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.review import review_page

_EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
_TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_SCROLL = """async () => {
    const frame = () => new Promise(requestAnimationFrame), gaps = [];
    for (let count = 0; count < 200; count++) {
        const began = performance.now();
        document.querySelector("main").scrollBy(0, 100);
        await frame();
        gaps.push(performance.now() - began);
    }
    return gaps;
}"""


def _lengthened(source: Path, result: Path, count: int, pdf_file: Path) -> Document:
    document = Document.model_validate_json(result.read_bytes())
    originals, document.pages = document.pages, []
    document.source.page_count = count
    with pymupdf.open(source) as original, pymupdf.open() as pdf:
        for number in range(1, count + 1):
            page = originals[(number - 1) % len(originals)].model_copy(deep=True)
            pdf.insert_pdf(original, from_page=page.number - 1, to_page=page.number - 1, final=False)
            # A browser would decode equal pictures only once.
            pdf[-1].insert_text((20, 20), f"Copy {number}")
            page.number = number
            if number % 10 == 0:
                page.doubt("made suspect for this measurement", (10, 10, 80, 25))
            document.pages.append(page)
        pdf.save(pdf_file)
    return document


def _milliseconds_of_key(tab: Tab, key: str) -> float:
    began = time.perf_counter()
    tab.keyboard.press(key)
    tab.evaluate(_TWO_FRAMES)
    return 1000 * (time.perf_counter() - began)


def _print_spread(name: str, milliseconds: list[float]) -> None:
    print(f"| {name}: median, worst | {statistics.median(milliseconds):.0f}, {max(milliseconds):.0f} ms |")


def _browse(file: Path) -> None:
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 1440, "height": 900})
        tab.goto(file.as_uri(), timeout=0)
        tab.evaluate(_TWO_FRAMES)
        painted = tab.evaluate("performance.getEntriesByName('first-contentful-paint')[0].startTime")
        loaded = tab.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart")
        print(f"| Chromium {browser.version}: first paint, all loaded | {painted:.0f}, {loaded:.0f} ms |")
        _print_spread("A frame while scrolling", tab.evaluate(_SCROLL))
        for name, key in (("Next suspect page", "n"), ("Next block", "j")):
            _print_spread(f"{name}, to the second frame", [_milliseconds_of_key(tab, key) for _ in range(30)])
        largest = max(child.memory_info().rss for child in psutil.Process().children(recursive=True))
        print(f"| Memory of the browser's largest process | {largest / 1e6:.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", nargs="?", type=Path, default=_EXAMPLES / "scan.pdf")
    parser.add_argument("result", nargs="?", type=Path, default=_EXAMPLES / "output/scan.json")
    parser.add_argument("--pages", type=int, default=300)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pdf, file = Path(folder, "long.pdf"), Path(folder, "long.html")
        document = _lengthened(arguments.source, arguments.result, arguments.pages, pdf)
        began = time.perf_counter()
        with closing(Sandbox(None, 200)) as sandbox:
            size = file.write_bytes(review_page(document, pdf, sandbox).encode())
        print(f"| {arguments.pages} pages of {arguments.source.name} | |\n|---|---|")
        print(f"| Writing | {time.perf_counter() - began:.1f} s |")
        print(
            f"| Size: all, a page | {size / 1e6:.1f} MB, {size / 1e3 / arguments.pages:.0f} KB |", flush=True
        )
        _browse(file)


if __name__ == "__main__":
    main()
