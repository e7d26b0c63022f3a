"""Runs one peer over a folder of documents: yardstick_peers.py PEER DOCUMENTS OUTPUT

It needs only that peer installed. A peer that gives bare lines has each written as a paragraph.
"""

import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Read = Callable[[Path], str]


def pymupdf4llm() -> Read:
    from pymupdf4llm import to_markdown

    return lambda path: to_markdown(str(path), use_ocr=False)


def liteparse() -> Read:
    from liteparse import LiteParse

    parser = LiteParse(ocr_enabled=False, output_format="markdown", quiet=True)
    return lambda path: parser.parse(path).text


def rapidocr() -> Read:
    from rapidocr import RapidOCR

    engine: Any = RapidOCR()  # its type allows for results of a single step, which have no text
    return lambda path: _paragraphs(engine(str(path)).txts or ())


def tesseract() -> Read:
    def read(path: Path) -> str:
        done = subprocess.run(["tesseract", path, "-"], capture_output=True, text=True, check=True)
        return _paragraphs(done.stdout.splitlines())

    return read


def _paragraphs(lines: Iterable[str]) -> str:
    return "\n\n".join(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", line.strip()) for line in lines)


def main() -> None:
    peers = {peer.__name__: peer for peer in (pymupdf4llm, liteparse, rapidocr, tesseract)}
    read, documents, output = peers[sys.argv[1]](), Path(sys.argv[2]), Path(sys.argv[3])
    output.mkdir(parents=True)
    for path in sorted(path for path in documents.iterdir() if path.suffix != ".json"):
        try:
            (output / f"{path.stem}.md").write_text(read(path), "utf-8")
        except Exception as error:  # that file scores nothing, as it would for `ocr`
            print(f"{path.name}: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
