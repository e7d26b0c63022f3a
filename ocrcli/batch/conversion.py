"""One conversion of a list of files: open each, read the pages that are not stored, write, and report."""

import errno
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path

from ocrcli.batch.cache_key import CacheKey
from ocrcli.batch.discovery import Inputs
from ocrcli.batch.report import Report, batch_report_file, check_report_file
from ocrcli.batch.scheduler import FileJob, PageScheduler
from ocrcli.core.errors import InputError, OutputError, describe_bug
from ocrcli.core.options import Options
from ocrcli.core.page_range import select_pages
from ocrcli.pipeline.assemble import assemble
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.tasks import Executor
from ocrcli.sources.identity import Identity
from ocrcli.sources.open_file import OpenFile
from ocrcli.sources.sandbox import Sandbox
from ocrcli.sources.saved import is_saved_result, open_saved
from ocrcli.writers.files.outputs import Outputs
from ocrcli.writers.files.permissions import PASSWORD, restrictions_of
from ocrcli.writers.files.results import FileResult, Summary

_MOST_FULL_DISKS = 3  # files in a row: one may just be too large, but then the rest would be read for nothing


class Conversion:
    def __init__(self, inputs: Inputs, models: LoadedModels, options: Options, is_batch: bool) -> None:
        """A batch skips the files that an earlier run finished, and always leaves a report."""
        self._paths = inputs.documents
        self._unlisted = [FileResult(folder, error=error) for folder, error in inputs.unlisted.items()]
        self._outputs = Outputs(inputs.documents, inputs.root, options)
        self._models = models
        self._options = options
        self._is_batch = is_batch
        self._cache_key = CacheKey(models.checkpoint, options, models.served)
        self._full_disks = 0

    def dry_run(self) -> Generator[FileResult]:
        yield from self._unlisted
        yield from (self._plan(path, is_dry=True) for path in self._paths)

    def run(self, get_executor: Callable[[], Executor]) -> Generator[FileResult]:
        """Yield each file's result, in order. The report is written however the run ends."""
        if self._options.report:
            check_report_file(Path(self._options.report))
        report = Report(self._models.name, len(self._paths) + len(self._unlisted))
        with ExitStack() as stack:
            if self._is_batch:
                stack.enter_context(self._outputs.lock_for_batch())
            if (self._is_batch or self._options.report) and (file := batch_report_file(self._options)):
                stack.callback(report.write, file, self._models.observer.warned)
            for result in chain(self._unlisted, stack.enter_context(closing(self._convert(get_executor)))):
                report.add(result)
                yield result

    def _plan(self, path: Path, is_dry: bool = False) -> FileResult:
        """Return a file's outputs, or that it is skipped or refused, without opening it."""
        may_skip = self._is_batch and not self._options.redo
        try:
            return self._outputs.plan(path, self._cache_key.accepted if may_skip else [], is_dry)
        except OutputError as error:
            return FileResult(path, error=error)
        except OSError as error:
            return FileResult(path, error=InputError(f"{error.filename}: {InputError.from_os_error(error)}"))

    def _open(self, path: Path, sandbox: Sandbox) -> FileJob:
        """Open and hash a file, unless it is skipped or refused."""
        restrictions = restrictions_of(path)  # now, because the file may be gone when its results are written
        if (planned := self._plan(path)).skipped or planned.error:
            planned.restrictions |= restrictions
            return FileJob(planned)
        result = FileResult(path, restrictions=restrictions)
        try:
            if is_saved_result(path):
                result.document = open_saved(path, self._options.pages)
                result.summary = Summary.of(result.document)
                return FileJob(result)
            page_count = sandbox.open(path)
            numbers = select_pages(self._options.pages, page_count)
            if needs_password := sandbox.call(OpenFile.needs_password):
                result.restrictions |= PASSWORD
            job = FileJob(result, numbers, page_count, Identity.of(path), needs_password)
        except (InputError, OSError) as error:
            reason = InputError.from_os_error(error) if isinstance(error, OSError) else error
            result.error = InputError(f"{path}: {reason}")
            return FileJob(result)
        try:
            job.outline = sandbox.call(OpenFile.outline)
        except InputError as error:
            job.warning = f"{path}: Its bookmarks could not be read, so heading levels may be wrong. {error}"
        return job

    def _convert(self, get_executor: Callable[[], Executor]) -> Generator[FileResult]:
        options, dpi = self._options, self._models.checkpoint.card.dpi
        self._models.observer.began(len(self._paths))
        for_opening, for_figures = (Sandbox(options.password, dpi, options.draw_timeout) for _ in range(2))
        files = (for_opening.in_background(self._open, path, for_opening) for path in self._paths)
        scheduler = PageScheduler(get_executor, self._models, self._cache_key, options)
        with closing(for_figures), closing(for_opening), closing(scheduler.run(files)) as jobs:
            for job in jobs:
                if job.warning:
                    self._models.observer.warned(job.warning)
                self._write(job, for_figures)
                yield job.result
                if self._full_disks == _MOST_FULL_DISKS:
                    raise OutputError("The disk is full. Make room, and run the same command to go on.")

    def _write(self, job: FileJob, for_figures: Sandbox) -> None:
        result = job.result
        if not result.document:
            return
        try:
            if job.numbers:
                assemble(result.document, job.outline)
                cache_key = self._cache_key.key(job.lacked_lines) if job.is_final else None
                self._outputs.save(result, job.identity, cache_key, for_figures)
            else:  # a saved result, which has no pages to draw
                self._outputs.save(result)
            self._full_disks = 0
        except OutputError as error:
            result.error = error
            self._full_disks += getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        except Exception as error:  # a bug that one odd document brings out must not end a batch
            if isinstance(error, BrokenPipeError) or self._options.verbose:
                raise
            result.error = OutputError(f"{result.path}: {describe_bug(error)}")
        if result.fuller_result and result.written:
            self._models.observer.warned(
                f"{result.fuller_result} has pages that this run left out, so it stays. "
                f"The result is in {', '.join(map(str, result.written))}."
            )
