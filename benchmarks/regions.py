"""Reads pages whole and by regions with Granite-Docling, and scores each against the PDF's own text layer.

    python benchmarks/regions.py [PDF...]

The score counts the words that both have, in any order: `found` of the layer's, `invented` of the reading's.
"""

import re
import sys
import time
import unicodedata
from collections import Counter
from pathlib import Path

import pymupdf
from runs import CORPUS, DENSE_PAGE, prepare

import ocrcli

PAGES = [
    DENSE_PAGE,
    CORPUS / "awkward/multicolumn.pdf",
    CORPUS / "model-outputs/deepseek-ocr/2305.03393v1-pg9.pdf",
    CORPUS / "pages/olmocr-bench/pdfs/earnings.pdf",
]


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", re.sub(r"-\n", "", unicodedata.normalize("NFKC", text).lower())))


def main() -> None:
    prepare()
    converter = ocrcli.Converter(
        model="granite-docling", dtype="float32", max_tokens=2000, pages="1", raw=True
    )
    print("| Page | Layout | Requests | Found | Invented | Status | Seconds |")
    for path in [*map(Path, sys.argv[1:])] or PAGES:
        with pymupdf.open(path) as pdf:
            printed = words(pdf[0].get_text())
        for layout in ("builtin", "none"):
            began = time.perf_counter()
            (page,) = converter.convert(path, layout=layout).pages
            read = words(" ".join(f"{block.marker or ''} {block.content}" for block in page.blocks))
            common = (read & printed).total()
            print(
                f"| {path.name} | {layout} | {len(page.raw or [])} | {common / printed.total():.1%} "
                f"| {1 - common / max(read.total(), 1):.1%} | {page.status} "
                f"| {time.perf_counter() - began:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
