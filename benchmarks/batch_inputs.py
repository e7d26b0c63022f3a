"""Folders of made-up documents, and what a batch over them has printed, stored and written."""

import json
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pymupdf

from ocrcli.sources.identity import sha256_of

_SENTENCE = "the clerk counted every crate that came down the river before noon and wrote it in a book"

PageName = tuple[str, int]  # a file's path, and a number


def write_prose(path: Path, pages: int, paragraphs: int = 1) -> Path:
    """No two pages are alike."""
    chooser = random.Random(path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    height = 60 + 85 * paragraphs
    with pymupdf.open() as pdf:
        for _ in range(pages):
            page = pdf.new_page(width=595, height=height)
            for top in range(35, height - 60, 85):
                text = " ".join(chooser.choices(_SENTENCE.split(), k=60)).capitalize() + "."
                page.insert_textbox((60, top, 535, top + 80), text, fontsize=11)
        pdf.save(path, deflate=True)
    return path


def write_scan(path: Path, pages: int, paragraphs: int = 1) -> Path:
    """The same prose, as 200 dpi images with no text layer."""
    with (
        pymupdf.open(stream=write_prose(path, pages, paragraphs).read_bytes()) as prose,
        pymupdf.open() as pdf,
    ):
        for page in prose.pages():
            image = page.get_pixmap(dpi=200, colorspace=pymupdf.csGRAY).tobytes("png")
            pdf.new_page(width=page.rect.width, height=page.rect.height).insert_image(page.rect, stream=image)
        pdf.save(path, deflate=True)
    return path


def pages_read(stderr: str) -> list[PageName]:
    """A page is named as it ends, once it is stored. One from the store is named only if it is doubtful."""
    found = re.findall(
        r"^(?:warning: )?(\S+) page (\d+) (?:ok|blank|suspect)(?!, from the)", stderr, re.MULTILINE
    )
    return [(path, int(number)) for path, number in found]


def pages_stored(store: Path, inputs: Path) -> set[PageName]:
    if not (store / "pages.sqlite3").exists():
        return set()
    paths = {sha256_of(path): str(path) for path in inputs.rglob("*.pdf")}
    with closing(sqlite3.connect(store / "pages.sqlite3")) as database:
        if not database.execute("PRAGMA user_version").fetchone()[0]:
            return set()
        rows = database.execute("SELECT sha256, number FROM pages JOIN documents ON document = id")
        return {(paths[sha256], number) for sha256, number in rows}


def documents(output: Path) -> dict[str, object]:
    """Every file written, less the counts and confidences, which vary with what shares a batch."""
    found: dict[str, object] = {}
    for file in output.rglob("*"):
        if file.is_file() and ".ocr" not in (name := file.relative_to(output)).parts:
            found[name.as_posix()] = file.read_bytes()
            if file.suffix == ".json":
                found[name.as_posix()] = json.loads(file.read_bytes(), object_hook=_without_noise)
    return found


def _without_noise(fields: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if name not in ("stats", "confidence")}
