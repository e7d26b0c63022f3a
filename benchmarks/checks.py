"""How quickly a text layer is read, and what the checks add to a clean scan, on a CPU.

    python benchmarks/checks.py layer [PDF...]    their pages, repeated to make 50; they should be prose
    python benchmarks/checks.py scan [PDF]        its first page as a 200 dpi scan, checked and bare

Each run is a whole process. The scan is read by the VLM alone: drafts from the line reader or Tesseract
would help one side.
"""

import argparse
import os
import statistics
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import pymupdf
from real_runs import as_scan
from runs import CORPUS, DENSE_PAGE, measure, prepare

from ocrcli import Document

_PAGES = 50
_RUNS = 3
_PROSE = [CORPUS / "awkward/multicolumn.pdf", CORPUS / "awkward/normal_4pages.pdf"]
_OCR = """
import sys
from ocrcli.cli.main import main
try:
    main()
finally:
    print("torch was imported" if "torch" in sys.modules else "torch was not imported")
"""
# One request for the page, with nothing before or after it.
_BARE = """
import sys
from PIL import Image
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.events import Observer
from ocrcli.core.options import resolve_options
from ocrcli.readers.base import Request
from ocrcli.readers.loading import load_reader

checkpoint, replies = find_checkpoint("granite-docling"), []
reader, card = load_reader(checkpoint, resolve_options(device="cpu"), Observer()), checkpoint.card
image, settings = Image.open(sys.argv[1]).convert("RGB"), card.image_settings("page", None)
reader.submit(Request(image, card.prompt("page"), settings, None, lambda *_: None, replies.append))
while not replies:
    reader.step()
print("bare:", len(replies[0].token_ids), "tokens")
"""


def read(path: Path) -> tuple[float, Document]:
    result = path.with_suffix(".json")
    flags = ["-o", str(result), "--device", "cpu", "--line-model", "none", "--no-cache", "-q"]
    seconds, _ = measure([sys.executable, "-c", _OCR, "run", str(path), *flags])
    return seconds, Document.model_validate_json(result.read_bytes())


def time_layer(files: list[Path], folder: Path) -> None:
    pages = [page for file in files for page in pymupdf.open(file).pages()]
    with pymupdf.open() as pdf:
        for page in islice(cycle(pages), _PAGES):
            pdf.insert_pdf(page.parent, from_page=page.number, to_page=page.number, final=False)
        pdf.save(folder / "prose.pdf")
    runs = [read(folder / "prose.pdf") for _ in range(_RUNS)]
    seconds, tokens = statistics.median(seconds for seconds, _ in runs), runs[0][1].stats.generated_tokens
    print(
        f"{_PAGES} pages in {seconds:.1f} s: {_PAGES / seconds:.2f} pages/s, and {tokens} tokens from a model"
    )


def time_scan(file: Path, folder: Path) -> None:
    prepare()
    os.environ["TESSDATA_PREFIX"] = str(folder)
    scan, bare, checked = as_scan(file, folder), [], []
    for _ in range(_RUNS):
        bare.append(measure([sys.executable, "-c", _BARE, str(scan)])[0])
        seconds, document = read(scan)
        checked.append(seconds)
        print(f"checked: {document.stats.generated_tokens} tokens, {document.pages[0].status}")
    without, with_checks = statistics.median(bare), statistics.median(checked)
    print(f"{without:.1f} s bare, {with_checks:.1f} s checked: {with_checks / without - 1:+.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("case", choices=["layer", "scan"])
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.case == "layer":
            time_layer(arguments.files or _PROSE, Path(scratch))
        else:
            time_scan((arguments.files or [DENSE_PAGE])[0], Path(scratch))
