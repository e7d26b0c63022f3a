"""Compares our token ids with transformers' on real weights: each page alone, then all in one batch.

Exits with 1 if any differ.
"""

import argparse
import sys
from pathlib import Path

from runs import CORPUS, DENSE_PAGE, EXAMPLES, prepare, run_ocr

# Different tile counts and reply lengths, so that the batch's rows are uneven and leave at different times.
CORPUS_PAGES = [
    DENSE_PAGE,
    CORPUS / "pages/olmocr-bench/pdfs/earnings.pdf",
    CORPUS / "awkward/ccitt.pdf",
    CORPUS / "pages/scans/phototest.tif",
]
OWN_PAGES = [EXAMPLES / "scan.pdf", EXAMPLES / "note.jpg"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = [*CORPUS_PAGES, *OWN_PAGES] if CORPUS.exists() else OWN_PAGES
    parser.add_argument("pages", nargs="*", type=Path, default=default, help="files with different names")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    device = ("--device", arguments.device)

    prepare()
    batch = run_ocr(arguments.pages, *device)
    print(f"\n{'':24}{'tokens':>7}{'alone':>8}{'batched':>9}{'transformers s':>16}{'ocr s':>7}")
    all_same, reference_seconds = True, 0.0
    for page in arguments.pages:
        reference = run_ocr([page], *device, "--engine", "transformers")
        alone = run_ocr([page], *device)
        same = [run.token_ids[page.name] == reference.token_ids[page.name] for run in (alone, batch)]
        all_same &= all(same)
        reference_seconds += reference.seconds
        alone_word, batch_word = ("same" if equal else "DIFFER" for equal in same)
        print(
            f"{page.name:24}{reference.tokens:7}{alone_word:>8}{batch_word:>9}"
            f"{reference.seconds:16.1f}{alone.seconds:7.1f}",
            flush=True,
        )
    print(
        f"\nBatched: {batch.seconds:.1f} s, {batch.peak_gb:.2f} GB. transformers: {reference_seconds:.1f} s."
    )
    return 0 if all_same else 1


if __name__ == "__main__":
    sys.exit(main())
