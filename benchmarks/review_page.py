"""The size of a long review page, and how quickly Chromium shows it and moves about in it.

python benchmarks/review_page.py [--pages 300] [--keep PAGE.html] [--against PAGE.html] [FILE.pdf RESULT.json]

The pages of the file, by default the example scan, are repeated. Every tenth is made suspect.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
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
_PAINTED = "performance.getEntriesByName('first-contentful-paint')[0].startTime"
_LOADED = "performance.getEntriesByType('navigation')[0].loadEventStart"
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


def _browse(file: Path) -> Iterator[tuple[str, list[float]]]:
    """Yield the name and the samples of each measure, from one visit to a page in a new browser."""
    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 1440, "height": 900})
        tab.goto(file.as_uri(), timeout=0)
        tab.evaluate(_TWO_FRAMES)
        yield "First paint, ms", [tab.evaluate(_PAINTED)]
        yield "All loaded, ms", [tab.evaluate(_LOADED)]
        yield "A frame while scrolling, ms", tab.evaluate(_SCROLL)
        for name, key in (("Next doubt", "n"), ("Next block", "j")):
            yield f"{name}, to the second frame, ms", [_milliseconds_of_key(tab, key) for _ in range(30)]
        children = psutil.Process().children(recursive=True)
        yield (
            "The browser's CPU time for all that, ms",
            [1000 * sum(sum(c.cpu_times()[:2]) for c in children)],
        )
        yield "Its largest process, MB", [max(child.memory_info().rss for child in children) / 1e6]


def _compare(files: dict[str, Path], visits: int) -> None:
    samples: defaultdict[str, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(visits):
        for label, file in files.items():
            for name, values in _browse(file):
                samples[name][label] += values
    print(f"| Median, worst | {' | '.join(files)} |\n|---|{'---|' * len(files)}")
    print(f"| Size, MB | {' | '.join(f'{file.stat().st_size / 1e6:.1f}' for file in files.values())} |")
    for name, by_file in samples.items():
        cells = (f"{statistics.median(values):.0f}, {max(values):.0f}" for values in by_file.values())
        print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", nargs="?", type=Path, default=_EXAMPLES / "scan.pdf")
    parser.add_argument("result", nargs="?", type=Path, default=_EXAMPLES / "output/scan.json")
    parser.add_argument("--pages", type=int, default=300)
    parser.add_argument("--visits", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="save the page, to compare later code with")
    parser.add_argument("--against", type=Path, help="a page that was kept, to visit by turns with this one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        pdf, file = Path(folder, "long.pdf"), Path(folder, "long.html")
        document = _lengthened(arguments.source, arguments.result, arguments.pages, pdf)
        began = time.perf_counter()
        with closing(Sandbox(None, 200)) as sandbox:
            file.write_bytes(review_page(document, pdf, sandbox).encode())
        print(f"Writing {arguments.pages} pages took {time.perf_counter() - began:.1f} s.\n", flush=True)
        if arguments.keep:
            shutil.copy(file, arguments.keep)
        earlier = {arguments.against.name: arguments.against.absolute()} if arguments.against else {}
        _compare({"This code": file, **earlier}, arguments.visits)


if __name__ == "__main__":
    main()
