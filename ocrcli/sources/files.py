"""Opens a file by what it holds, whatever its suffix says."""

import hashlib
import os
from pathlib import Path

from ocrcli.document import Source
from ocrcli.errors import InputError, first_line
from ocrcli.sources.base import PageSource
from ocrcli.sources.image import ImageSource
from ocrcli.sources.pdf import PdfSource


def open_source(path: Path, password: str | None, dpi: int) -> PageSource:
    try:
        if path.is_dir():
            raise InputError("This is a folder. Use `ocr batch` for folders.")
        if path.exists() and not path.is_file():
            raise InputError("This is a pipe or a device. Save it to a file first.")
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError as error:
        raise _unopenable(error) from error
    if not head:
        raise InputError("The file is empty. Copy or download it again.")
    # PyMuPDF would open HTML and plain text too, so it gets only what says that it is a PDF.
    return PdfSource(path, password, dpi) if b"%PDF-" in head else ImageSource(path)


def describe(path: Path, page_count: int) -> Source:
    try:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise _unopenable(error) from error
    # A file name need not be valid UTF-8, and JSON must be.
    return Source(name=os.fsencode(path.name).decode(errors="replace"), sha256=digest, page_count=page_count)


def _unopenable(error: OSError) -> InputError:
    return InputError(f"{first_line(error)}. Check the path, and that you may read it.")
