"""Times one page through our engine and through transformers: whole processes, one after the other.

Exits with 1 if their tokens differ.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pymupdf
from runs import DENSE_PAGE, EXAMPLES, prepare, run_ocr

CONTENDERS = {
    "transformers": ["--engine", "transformers"],
    "ocr": [],
    "ocr --no-drafts": ["--no-drafts"],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = DENSE_PAGE if DENSE_PAGE.exists() else EXAMPLES / "scan.pdf"
    parser.add_argument("page", nargs="?", type=Path, default=default, help="a PDF or an image")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()

    prepare()
    with tempfile.TemporaryDirectory() as folder:
        picture = arguments.page
        if picture.suffix.lower() == ".pdf":
            picture = Path(folder, "page.png")
            with pymupdf.open(arguments.page) as pdf:
                pdf[0].get_pixmap(dpi=200).save(picture)
        print(f"{arguments.page.name} as a picture, on {arguments.device}\n")
        print(f"{'':16}{'seconds':>9}{'speed':>8}{'peak GB':>9}{'tokens':>8}{'steps':>7}  same tokens")
        reference, all_same = None, True
        for name, flags in CONTENDERS.items():
            run = run_ocr([picture], "--device", arguments.device, *flags)
            reference = reference or run
            same = run.token_ids == reference.token_ids
            all_same &= same
            print(
                f"{name:16}{run.seconds:9.1f}{reference.seconds / run.seconds:7.2f}x{run.peak_gb:9.2f}"
                f"{run.tokens:8}{run.steps:7}  {'yes' if same else 'NO'}",
                flush=True,
            )
    return 0 if all_same else 1


if __name__ == "__main__":
    sys.exit(main())
