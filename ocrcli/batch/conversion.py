"""One conversion of a list of files: open each, read the pages that are not stored, write, and report."""

import errno
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from itertools import chain
from pathlib import Path

from ocrcli.batch.discovery import Inputs
from ocrcli.batch.opening import FileJob, open_job
from ocrcli.batch.report import Report, batch_report_file, check_report_file
from ocrcli.batch.scheduler import PageScheduler, gather_pages
from ocrcli.batch.shared import Shared
from ocrcli.core.errors import InputError, OutputError, describe_bug
from ocrcli.core.events import SerialObserver
from ocrcli.core.options import Options
from ocrcli.pipeline.assemble import assemble
from ocrcli.sources.sandbox_pool import Sandboxes
from ocrcli.sources.saved import is_saved_result
from ocrcli.writers.figures import PAGES_AT_A_TIME, Figures
from ocrcli.writers.files.destinations import STDOUT
from ocrcli.writers.files.outputs import Outputs
from ocrcli.writers.files.permissions import restrictions_of
from ocrcli.writers.files.results import FileResult

_MOST_FULL_DISKS = 3  # files in a row: one may just be too large, but then the rest would be read for nothing


class Conversion:
    def __init__(
        self, inputs: Inputs, shared: Shared, options: Options, observer: SerialObserver, is_batch: bool
    ) -> None:
        """A batch skips the files that an earlier run finished, and always leaves a report."""
        self.options = options
        self.sandboxes = Sandboxes(shared.sandboxes, options)
        self._paths, self._copies = inputs.documents, inputs.copies
        self._unlisted = [FileResult(folder, error=error) for folder, error in inputs.unlisted.items()]
        self._outputs = Outputs(inputs.documents, inputs.root, options)
        self._observer = observer
        self._is_batch = is_batch
        self._scheduler = PageScheduler(shared, options, observer, on_every_gpu=inputs.root is not None)
        self._full_disks = 0

    def dry_run(self) -> Generator[FileResult]:
        yield from self._unlisted
        yield from (self._plan(path, is_dry=True) for path in self._paths)

    def run(self) -> Generator[FileResult]:
        """Yield each file's result, in order. The report is written however the run ends."""
        if self.options.report:
            check_report_file(Path(self.options.report))
        report = Report(len(self._paths) + len(self._unlisted))
        with ExitStack() as stack:
            if self._is_batch:
                stack.enter_context(self._outputs.lock_for_batch())
            if (self._is_batch or self.options.report) and (file := batch_report_file(self.options)):
                stack.callback(lambda: report.write(file, self._scheduler.setup.model, self._observer.warned))
            for result in chain(self._unlisted, stack.enter_context(closing(self._convert()))):
                report.add(result)
                yield result

    def stop(self) -> None:
        """Make `run` fail at once, and free what it holds for other conversions. Any thread may call this."""
        self._scheduler.stop()
        self.sandboxes.close()

    def _plan(self, path: Path, is_dry: bool = False) -> FileResult:
        """Return a file's outputs, or that it is skipped or refused, without opening it."""
        may_skip, keys = self._is_batch and not self.options.redo, self._scheduler.setup.accepted_keys
        try:
            return self._outputs.plan(path, keys if may_skip else [], is_dry)
        except OutputError as error:
            return FileResult(path, error=error)
        except OSError as error:
            return FileResult(path, error=InputError(f"{error.filename}: {InputError.from_os_error(error)}"))

    def _open(self, path: Path) -> FileJob:
        """Open and hash a file, unless it is skipped or refused."""
        restrictions = restrictions_of(path)  # now, because the file may be gone when its results are written
        job = FileJob(self._plan(path), self._copies.shown(path), is_private=self._copies.holds(path))
        if not (job.result.skipped or job.result.error):
            job.result = FileResult(path, review=job.result.review)
            open_job(job, self.options, self.sandboxes, self._outputs)
        job.result.restrictions |= restrictions
        return job

    def _convert(self) -> Generator[FileResult]:
        self._observer.began(len(self._paths))
        with ExitStack() as stack:
            opener = ThreadPoolExecutor(1, thread_name_prefix="ocr-opener")  # one, so names go out in order
            stack.callback(self.sandboxes.close)
            stack.callback(opener.shutdown, wait=False, cancel_futures=True)
            stack.callback(self._scheduler.close)
            self._scheduler.start(opener.submit(self._open, path) for path in self._paths)
            for job, figures in self._assembled():
                if job.warning:
                    self._observer.warned(job.warning)
                if job.result.document and not job.result.error:
                    self._write(job, figures)
                yield self._as_the_user_knows_it(job)
                if self._full_disks == _MOST_FULL_DISKS:
                    raise OutputError("The disk is full. Make room, and run the same command to go on.")

    def _assembled(self) -> Iterator[tuple[FileJob, Figures | None]]:
        """Yield each file once it is read. Short ones are taken early, to cut their figures side by side."""
        ready: deque[tuple[FileJob, Figures | None]] = deque()
        while True:
            has_room = sum(job.size for job, _ in ready) < self.sandboxes.size * PAGES_AT_A_TIME
            if has_room and (job := self._scheduler.take(wait=not ready)):
                ready.append((job, self._assemble(job)))
            elif ready:
                yield ready.popleft()
            else:
                return

    def _assemble(self, job: FileJob) -> Figures | None:
        if job.original and job.result.document and self._outputs.links_figures:
            return Figures(job.result.document, job.original, self.sandboxes)
        if not job.numbers:
            return None
        document = gather_pages(job, self._observer)
        with self._failing_alone(job):
            assemble(document, job.outline)
            return Figures(document, job.result.path, self.sandboxes) if self._outputs.links_figures else None
        return None

    def _write(self, job: FileJob, figures: Figures | None) -> None:
        result, is_for_stdout = job.result, self.options.output == STDOUT
        with self._failing_alone(job), self._observer.lock if is_for_stdout else nullcontext():
            if is_for_stdout:
                self._observer.writing(job.name)
            if job.setup:
                cache_key = job.setup.cache_key.key(job.lacked_lines) if job.is_final else None
                with self.sandboxes.borrow_on_demand() as sandbox:
                    self._outputs.save(result, job.identity, cache_key, sandbox, figures)
            elif job.original:
                # A batch passes by the files that it made from a review, until that changes.
                review = None if is_saved_result(result.path) else result.review
                identity, cache_key = (job.identity, review.sha256) if review else (None, None)
                with self.sandboxes.borrow_on_demand() as sandbox:
                    self._outputs.save(result, identity, cache_key, sandbox, figures, job.original)
            else:  # a saved result, with no pages to draw
                self._outputs.save(result)
            self._full_disks = 0
        for warning in result.warnings:
            self._observer.warned(self._copies.without_folder(warning))
        if result.fuller_result and result.written:
            self._observer.warned(
                f"{result.fuller_result} has pages that this run left out, so it stays. "
                f"The result is in {', '.join(map(str, result.written))}."
            )

    @contextmanager
    def _failing_alone(self, job: FileJob) -> Iterator[None]:
        try:
            yield
        except OutputError as error:
            job.result.error = error
            self._full_disks += getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        except Exception as error:  # a bug that one odd document brings out must not end a batch
            if isinstance(error, BrokenPipeError) or self.options.verbose:
                raise
            job.result.error = OutputError(f"{job.name}: {describe_bug(error)}")

    def _as_the_user_knows_it(self, job: FileJob) -> FileResult:
        result = job.result
        if result.error:
            result.error.args = (self._copies.without_folder(str(result.error)),)
        result.path = job.name
        return result
