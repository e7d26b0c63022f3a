"""Writes a searchable PDF: the original pages, with the words that were read laid invisibly on their ink.

Only this file runs in the main process. The others are imported by the process that draws pages.
"""

import hashlib
from pathlib import Path

from ocrcli.core.document import DocumentRecord, Page
from ocrcli.core.errors import InputError, OutputError, first_line
from ocrcli.sources.open_file import OpenFile
from ocrcli.sources.sandbox import Sandbox


def searchable_pdf(document: DocumentRecord, origin: Path, sandbox: Sandbox | None) -> bytes:
    """Return a PDF of every page of `origin`, read or not. A PDF that gains no text is returned as it is."""
    if not sandbox:
        raise OutputError(
            f"{origin} is a saved result, and -f pdf needs the pages of {document.source.name}. "
            "Put that file, unchanged, beside it or in the current folder, and give its --password if any."
        )
    read = {page.number: page for page in document.pages}
    where = str(origin)
    try:
        original = origin.read_bytes()
        if hashlib.sha256(original).hexdigest() != document.source.sha256:
            raise InputError("It is no longer the file that was read. Read it again.")
        page_count = sandbox.open(origin)
        sandbox.call(_begin)
        for number in range(1, page_count + 1):
            where = f"{origin}, page {number}"
            sandbox.call(_add, number, read.get(number))
        where = str(origin)
        return sandbox.call(_finish) or original
    except InputError as error:
        raise OutputError(f"Cannot make a searchable PDF of {where}: {error}") from error
    except OSError as error:
        raise OutputError(
            f"Cannot make a searchable PDF of {where}: {first_line(error)}. "
            "Leave the file in place until the run ends."
        ) from error


def _begin(file: OpenFile) -> None:
    from ocrcli.writers.searchable.builder import PdfBuilder

    file.kept = PdfBuilder(file.source, file.path, file.password)


def _add(file: OpenFile, number: int, read: Page | None) -> None:
    file.kept.add(number, read)


def _finish(file: OpenFile) -> bytes | None:
    return file.kept.finish()
