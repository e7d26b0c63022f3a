"""Opens one file of a conversion, and finds what has to be known before its pages are read."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ocrcli.batch.shared import Setup
from ocrcli.core.errors import InputError
from ocrcli.core.options import Options
from ocrcli.core.page_range import select_pages
from ocrcli.sources.base import Bookmark
from ocrcli.sources.identity import Identity
from ocrcli.sources.open_file import OpenFile
from ocrcli.sources.sandbox_pool import Sandboxes
from ocrcli.sources.saved import find_original, is_saved_result, open_saved
from ocrcli.writers.files.outputs import Outputs
from ocrcli.writers.files.permissions import PASSWORD, restrictions_of
from ocrcli.writers.files.results import FileResult, Summary

_NOT_HASHED = Identity(sha256="", stamp="")


@dataclass
class FileJob:
    """One file on its way through a conversion."""

    result: FileResult
    name: Path  # as the user knows it. For bytes or a stream, `result.path` is that of a temporary copy
    is_private: bool = False  # so its pages are kept out of the page store
    numbers: list[int] = field(default_factory=list)  # the pages to read. None are, if the result is settled
    page_count: int = 0
    identity: Identity = _NOT_HASHED
    outline: list[Bookmark] = field(default_factory=list)
    original: Path | None = None  # the file whose pages go with a saved result's text, if it is at hand
    warning: str | None = None  # from its opening, to be given when its turn comes
    # The PageScheduler fills in the rest.
    setup: Setup | None = None  # with which its pages are read, if it has any
    pages: dict[int, bytes] = field(default_factory=dict)  # packed, as the page store holds them
    reused: frozenset[int] = frozenset()
    is_final: bool = True  # if not, another run should try some page again
    lacked_lines: bool = False  # some page did without the line reader
    has_changed: bool = False  # on the disk, since it was hashed
    started: float = 0.0
    seconds: float = 0.0

    @property
    def size(self) -> int:
        """Its share of a limit on pages. A file with none to read takes some memory too."""
        return len(self.numbers) or 1


def open_job(job: FileJob, options: Options, sandboxes: Sandboxes, outputs: Outputs) -> None:
    """Fill in the pages to read, or else the document of a saved result, or else the error."""
    result, path = job.result, job.result.path
    try:
        if is_saved_result(path):
            result.document = open_saved(path, options.pages)
            result.summary = Summary.of(result.document)
            if result.document.source.private:
                result.restrictions |= PASSWORD
            if found := find_original(path, result.document.source):
                result.restrictions |= restrictions_of(found)
                if outputs.needs_original(path, result.document):
                    with suppress(InputError):  # the formats then do without it
                        _take_original(job, found, sandboxes)
            return
        if result.review:
            _take_original(job, path, sandboxes)
            job.identity = Identity.of(path)
            result.document = open_saved(result.review.path, options.pages)
            result.summary = Summary.of(result.document)
            result.restrictions |= restrictions_of(result.review.path)
            job.warning = (
                f"{job.name} was not read again: its text is the corrected one in {result.review.path}."
            )
            return
        with sandboxes.borrow() as sandbox:
            job.page_count = sandbox.open(path)
            numbers = select_pages(options.pages, job.page_count)
            if sandbox.call(OpenFile.needs_password):
                result.restrictions |= PASSWORD
                job.is_private = True
            try:
                job.outline = sandbox.call(OpenFile.outline)
            except InputError as error:
                job.warning = (
                    f"{job.name}: Its bookmarks could not be read, so heading levels may be wrong. {error}"
                )
        job.identity, job.numbers = Identity.of(path), numbers
    except (InputError, OSError) as error:
        reason = InputError.from_os_error(error) if isinstance(error, OSError) else error
        result.error = InputError(f"{job.name}: {reason}")


def _take_original(job: FileJob, original: Path, sandboxes: Sandboxes) -> None:
    """Check that it opens. The results will show its pages, so only those who may read it may read them."""
    with sandboxes.borrow() as sandbox:
        sandbox.open(original)
        if sandbox.call(OpenFile.needs_password):
            job.result.restrictions |= PASSWORD
    job.original = original
