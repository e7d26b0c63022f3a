"""An output folder: it gives each input its name, and lets one run at a time write."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from ocrcli.core.document import DocumentRecord
from ocrcli.core.errors import InputError, OutputError, UsageError, first_line
from ocrcli.core.options import Options
from ocrcli.core.page_range import ALL_PAGES, Ranges, format_ranges, parse_ranges, ranges_of
from ocrcli.sources.identity import Identity
from ocrcli.sources.saved import is_saved_result, open_saved
from ocrcli.writers.files.destinations import Destination, check_is_not_input, check_writable, files_of
from ocrcli.writers.files.document_files import DocumentFiles
from ocrcli.writers.files.manifest import RECORDS_FOLDER, Contents
from ocrcli.writers.files.naming import Names
from ocrcli.writers.files.results import FileResult
from ocrcli.writers.files.reviews import Review
from ocrcli.writers.files.staging import Staging


class OutputFolder:
    def __init__(self, folder: Path, paths: list[Path], root: Path | None, options: Options) -> None:
        check_writable(folder)
        if root and "pdf" in options.format and folder.resolve() == root.resolve():
            raise UsageError("Searchable PDFs among the inputs would be read as more. Give another --output.")
        self.formats = options.format
        self._folder = folder
        self._options = options
        self._names = Names(paths, root)

    def plan(self, source: Path, cache_keys: list[str], is_dry: bool) -> FileResult:
        files, fuller_result = self._files_for(source, Review.load(source, is_input=True))
        result = FileResult(source, written=files_of(files.destination), review=files.review)
        if files.review and cache_keys:  # the files are finished if they were made from this very review
            cache_keys = [files.review.sha256]
        is_current = files.is_current(cache_keys, None if is_dry else self._lock)
        unfinished = files.unfinished() if is_current else result.written
        if unfinished or not is_current:
            check_is_not_input(source, files.destination)
            for file in unfinished:
                files.check(file)
        else:
            result = files.skipped_result()
        result.fuller_result = fuller_result
        return result

    @contextmanager
    def writing(
        self, result: FileResult, identity: Identity, cache_key: str | None
    ) -> Iterator[tuple[Destination, Staging]]:
        """Check what is staged inside, enter it in the manifest, and only then give it its names."""
        with self._lock():
            # The name is chosen afresh, because another run may have taken the one that was planned.
            files, result.fuller_result = self._files_for(result.path, result.review, result.document)
            for leftover in files.scratch.glob(".ocr-*.part"):  # of a run that was killed
                leftover.unlink()
            summary, originals = result.summary, self._files_of_original(result)
            for earlier in (files, *originals):
                if earlier.saved:  # a JSON that was downloaded or edited may have lost its permissions
                    result.restrictions |= earlier.records.restrictions()
            with Staging(result.restrictions, files.scratch) as staging:
                yield files.destination, staging
                has_lost_figures = result.summary != summary
                files.record(staging, result, identity, None if has_lost_figures else cache_key)
            files.remove_old_parts()
            for earlier in originals:
                if earlier.records.keys().isdisjoint(files.records):
                    result.warnings += _passed_over(earlier, result)

    def lock_for_batch(self) -> AbstractContextManager[object]:
        """Keep out a second batch, which would read the same pages. The lock dies with its process."""
        try:
            return self._lock("batch").acquire(blocking=False)
        except Timeout as error:
            raise UsageError(
                f"Another batch is writing to {self._folder}. Wait for it, or give another --output."
            ) from error
        except OSError as error:
            raise OutputError(f"Cannot write in {self._folder}: {first_line(error)}.") from error

    def _lock(self, name: str = "write") -> FileLock:
        with suppress(FileExistsError):
            (self._folder / RECORDS_FOLDER).mkdir(parents=True)
        return FileLock(self._folder / RECORDS_FOLDER / f"{name}.lock", thread_local=False)

    def _files_for(
        self, source: Path, review: Review | None, document: DocumentRecord | None = None
    ) -> tuple[DocumentFiles, Path | None]:
        """Return where the results of `source` go, and any fuller result that keeps them from its name.

        Until there is a `document`, a reviewed result among those files is taken for its text.
        """
        files_under = cache(lambda name: DocumentFiles(source, self._folder, name, self._options, review))
        stem = review.stem if review and review.is_input else None
        name = self._names.choose(source, lambda name: files_under(name).owner, stem)
        files = whole = files_under(name)
        wanted = self._wanted_pages(source, whole.saved is not None, document)
        if fuller_result := whole.fuller_result(wanted):
            label = f"pages-{format_ranges(wanted)}"
            name = self._names.choose_for_part(source, name, label, lambda name: files_under(name).owner)
            files = files_under(name)
            files.is_corrected = whole.is_corrected
        if not (review or document):
            review = files.own_review(self._options.pages) or whole.own_review(self._options.pages)
        if review:
            files.take_text_from(review)
        return files, fuller_result

    def _files_of_original(self, result: FileResult) -> list[DocumentFiles]:
        """Return the files that the original of a reviewed input has here, whatever that input is named."""
        if not ((review := result.review) and review.is_input):
            return []
        original = Path(review.source.name)
        names = {self._names.name(result.path, stem) for stem in (original.stem, original.name)}
        found = (DocumentFiles(result.path, self._folder, name, self._options, review) for name in names)
        return [files for files in found if files.saved]

    def _wanted_pages(self, source: Path, is_saved_here: bool, document: DocumentRecord | None) -> Ranges:
        """Return the pages that this run's result of `source` stands for."""
        if is_saved_here and not document:  # it may itself be a part of the files beside it
            with suppress(InputError):  # which is reported when its turn comes
                document = open_saved(source, self._options.pages)
        # `ocr eval` reads parts too, with no --pages.
        is_known_by_content = is_saved_here or not (self._options.pages or is_saved_result(source))
        if is_known_by_content and document and len(document.pages) < document.source.page_count:
            return ranges_of(page.number for page in document.pages)
        if is_saved_here and document:
            return ALL_PAGES
        return parse_ranges(self._options.pages)  # as typed, so that a batch need not open a finished file


def _passed_over(earlier: DocumentFiles, result: FileResult) -> list[str]:
    """Return a warning for each file that lacks the corrections of a result which has another name."""
    assert result.document
    new = Contents.of(result.document)
    return [
        f"{file} lacks the corrections in {result.path}. To replace it, name that file {file.stem}.json."
        for file, record in earlier.records.items()
        if file.parent == earlier.json.parent and file.exists() and record.is_stale(new, is_corrected=True)
    ]
