"""Turns one upload into its answer, on a thread of its own. Nothing of it is left afterwards."""

import io
import threading
import zipfile
from contextlib import closing
from pathlib import Path
from typing import IO, Any, NamedTuple

from ocrcli.batch.conversion import Conversion
from ocrcli.batch.copies import Copies
from ocrcli.batch.discovery import Inputs
from ocrcli.converter import Converter
from ocrcli.core.document import DocumentRecord, Page
from ocrcli.core.errors import InputError, OcrError, OutputError
from ocrcli.core.events import Observer
from ocrcli.core.options import Format
from ocrcli.writers.figures import Figures
from ocrcli.writers.files.results import Summary
from ocrcli.writers.formats import FORMATS, Job
from ocrcli.writers.tables import tables_of


class TooManyPagesError(InputError):
    """An upload is over the service's limit on pages."""


class Answer(NamedTuple):
    name: str  # of the file, whose suffix tells its type
    data: bytes
    summary: Summary


class Upload(Observer):
    """One request's conversion. Any thread may read its progress, or stop it."""

    def __init__(self, converter: Converter, most_pages: int) -> None:
        self.pages = self.pages_done = 0
        self._converter = converter
        self._most_pages = most_pages
        self._conversion: Conversion | None = None
        self._is_stopped = False
        self._lock = threading.Lock()

    def convert(
        self, file: IO[bytes], name: str | None, format: Format, as_zip: bool, **options: Any
    ) -> Answer:
        with closing(Copies()) as copies:
            path = copies.path_of(file, name)
            conversion = self._converter.prepare(
                Inputs([path], copies=copies), self, format=format, **options
            )
            with self._lock:
                self._conversion = conversion
            if self._is_stopped:
                conversion.stop()
            try:
                with closing(conversion.run()) as results:
                    result = next(results)  # and no further, so that the conversion keeps its sandboxes
                    if result.error:
                        raise result.error
                    assert result.document
                    files = self._render(result.document, path, format, as_zip, conversion)
            except OcrError as error:
                error.args = (copies.without_folder(str(error)),)
                raise
            finally:
                self._conversion = None  # which refers to this, its observer
        summary = Summary.of(result.document)
        if as_zip:
            return Answer(f"{path.stem}.zip", _zipped(files), summary)
        return Answer(*files.popitem(), summary)

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            if conversion := self._conversion:
                conversion.stop()

    def opened(self, path: Path, pages: int) -> None:
        self._check_pages(pages, "Choose some with `pages`, or split the file")
        self.pages = pages

    def finished(self, path: Path, page: Page) -> None:
        self.pages_done += 1

    def warned(self, message: str) -> None:
        """A warning about one document names it, so it is kept out of the service's log."""

    def _check_pages(self, pages: int, remedy: str) -> None:
        if pages > self._most_pages:
            raise TooManyPagesError(f"{pages:,} pages are over the limit of {self._most_pages:,}. {remedy}.")

    def _render(
        self, document: DocumentRecord, origin: Path, format: Format, as_zip: bool, conversion: Conversion
    ) -> dict[str, bytes]:
        """Return the result's files by their names. Only a zip has the figures that they link to."""
        if all(page.status == "failed" for page in document.pages):
            raise InputError(f"{origin.name}: No page could be read: {document.pages[0].warnings[0]}")
        if format == "pdf":
            self._check_pages(document.source.page_count, "A searchable PDF has them all, so split the file")
        writer = FORMATS[format]
        if writer.only_tables and not tables_of(document):
            raise OutputError(f"No table was found in {origin.name}.")
        name, files = origin.stem + writer.suffix, {}
        if as_zip and writer.links_figures:
            figures = Figures(document, origin, conversion.sandboxes)
            files = {file.as_posix(): png for file, png in figures.linked(Path(name))}
        with conversion.sandboxes.borrow_on_demand() as sandbox:
            job = Job(document, conversion.options, origin, sandbox)
            own = writer.files(job) if as_zip and writer.files else {name: writer.render(job)}
        return {name: data.encode() if isinstance(data, str) else data for name, data in own.items()} | files


def _zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
