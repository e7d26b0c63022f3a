"""What each faster or smaller setting costs in accuracy, on Granite-Docling's real weights.

    python benchmarks/accuracy.py [--settings NAME...] [--points N] [PDF...]

First pages are scored against their own text layers, by the words that both have in any order: `found`
of the layer's, and `extra` of the reading's.
"""

import argparse
import html
import re
import shutil
import tempfile
import time
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import pymupdf
import torch
from runs import BORN_DIGITAL, CORPUS, prepare
from safetensors.torch import load_file, save_file

import ocrcli
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.events import Observer
from ocrcli.engine.device import CPU_FLOAT32

PAGES = [
    *BORN_DIGITAL,
    CORPUS / "pages/olmocr-samples/edgar.pdf",
    CORPUS / "pages/olmocr-bench/pdfs/mathfuncs.pdf",
]
SETTINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "float32": {"dtype": "float32"},
    "fast": {"config": "fast"},
    "base": {"resolution": "base"},
    "int8": {"quant": "8bit"},
    "bitsandbytes-8bit": {"restored": "8bit"},
    "bitsandbytes-4bit": {"restored": "4bit"},
    "regions": {"layout": "builtin"},
}


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", re.sub(r"-\n", "", unicodedata.normalize("NFKC", text).lower())))


def write_restored(quant: str, folder: Path) -> Path:
    """The weights as a GPU multiplies by them: quantised by bitsandbytes, then restored to bfloat16.

    That gives its accuracy on a CPU, where bitsandbytes' own products would take hours.
    """
    from ocrcli.engine.quantised import QuantisedLinear

    shutil.copytree(find_checkpoint("granite-docling").fetch(Observer()), folder, dirs_exist_ok=True)
    tensors = load_file(folder / "model.safetensors")
    placement = replace(CPU_FLOAT32, quant=quant)
    for name, weight in tensors.items():
        if "text_model.layers" in name and weight.ndim == 2:
            tensors[name] = QuantisedLinear(weight, None, placement).restored().to(torch.bfloat16)
    save_file(tensors, folder / "restored")
    (folder / "restored").replace(folder / "model.safetensors")
    return folder


def set_again(pdf: Path, points: int, folder: Path) -> Path:
    """As much of a first page's text as fits on a letter page in this size of type."""
    with pymupdf.open(pdf) as source:
        blocks = [" ".join(block[4].replace("-\n", "").split()) for block in source[0].get_text("blocks")]
    paragraphs = "".join(f"<p>{html.escape(text)}</p>" for text in blocks if len(text) > 80)
    story, sheet = pymupdf.Story(paragraphs, em=points), pymupdf.paper_rect("letter")
    with pymupdf.DocumentWriter(path := folder / pdf.name) as writer:
        story.place(pymupdf.Rect(60, 60, sheet.width - 60, sheet.height - 60))
        story.draw(writer.begin_page(sheet))
        writer.end_page()
    return path


def score(name: str, pages: list[Path], folder: Path) -> None:
    # The line reader would mend the very errors that are being counted.
    options = {"model": "granite-docling", "line_model": "none", "device": "cpu", **SETTINGS[name]}
    if quant := options.pop("restored", None):
        options["model"] = write_restored(quant, folder)
    converter = ocrcli.Converter(
        max_tokens=2200, pages="1", ocr_mode="force", no_repair=True, no_verify=True, no_cache=True, **options
    )
    began, cells, totals = time.perf_counter(), [], Counter[str]()
    for result in converter.convert_many(pages):
        assert result.document, result.error
        (page,) = result.document.pages
        with pymupdf.open(result.path) as pdf:
            printed = words(pdf[0].get_text())
        read = words(" ".join(f"{block.marker or ''} {block.content}" for block in page.blocks))
        counts = Counter(printed=printed.total(), read=read.total(), both=(read & printed).total())
        totals += counts
        cells.append(_cell(counts) + ("" if page.status == "ok" else f" ({page.status})"))
    print(
        f"| {name} | {' | '.join(cells)} | {_cell(totals)} | {time.perf_counter() - began:.0f} |", flush=True
    )


def _cell(counts: Counter[str]) -> str:
    found, right = (100 * counts["both"] / max(counts[whole], 1) for whole in ("printed", "read"))
    return f"{found:.1f} / {100 - right:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--points", type=int, help="set the pages' paragraphs again, in type of this size")
    arguments = parser.parse_args()
    prepare()
    print(f"| Found / extra, % | {' | '.join(path.stem for path in arguments.pages)} | All | Seconds |")
    for name in arguments.settings:
        with tempfile.TemporaryDirectory() as folder:
            pages = arguments.pages
            if arguments.points:
                pages = [set_again(page, arguments.points, Path(folder)) for page in pages]
            score(name, pages, Path(folder))


if __name__ == "__main__":
    main()
