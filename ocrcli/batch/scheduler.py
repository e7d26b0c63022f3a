"""Hands out the pages that are not stored, and gathers them into documents as they end."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path

from ocrcli.batch.cache_key import CacheKey
from ocrcli.batch.store import PageStore, pack_page, unpack_page
from ocrcli.core.document import DocumentRecord, Source, Stats, storable_name
from ocrcli.core.options import Options
from ocrcli.pipeline.loaded import LoadedModels
from ocrcli.pipeline.tasks import Executor, PageResult, PageTask
from ocrcli.sources.base import Bookmark
from ocrcli.sources.identity import Identity
from ocrcli.writers.files.results import FileResult, Summary

_FILES_AHEAD = 16  # opened in the background, so that the model does not wait for the disk
_MOST_WAITING_PAGES = 5000  # results come in the files' order, so this bounds the memory behind a slow one
_MOST_CRASHES_IN_A_ROW = 3  # in one file: if every page of a long one hung, it would take days
_NOT_TRIED = "the page was not tried, because those before it hung or crashed; choose pages with --pages"
_CONVERSIONS = count()
_NOT_HASHED = Identity(sha256="", stamp="")


@dataclass
class FileJob:
    """One file on its way through a conversion."""

    result: FileResult
    numbers: list[int] = field(default_factory=list)  # the pages to read. None are, if the result is settled
    page_count: int = 0
    identity: Identity = _NOT_HASHED
    needs_password: bool = False
    outline: list[Bookmark] = field(default_factory=list)
    warning: str | None = None  # from its opening, which runs on a thread that must not call the observer
    # The PageScheduler fills in the rest.
    pages: dict[int, bytes] = field(default_factory=dict)  # packed, as the page store holds them
    reused: frozenset[int] = frozenset()
    is_final: bool = True  # if not, another run should try some page again
    lacked_lines: bool = False  # some page did without the line reader
    has_changed: bool = False  # on the disk, since it was hashed
    crashes_in_a_row: int = 0  # hangs count too
    started: float = 0.0
    seconds: float = 0.0


class PageScheduler:
    def __init__(
        self, get_executor: Callable[[], Executor], models: LoadedModels, key: CacheKey, options: Options
    ) -> None:
        """`get_executor` is called for the first page that has to be read."""
        self._get_executor = get_executor
        self._executor: Executor | None = None
        self._conversion = next(_CONVERSIONS)
        self._model = models.name
        self._observer = models.observer
        self._cache_key = key
        self._options = options
        self._store = PageStore(options, models.observer.warned)
        self._jobs: deque[FileJob] = deque()
        self._pages_held = 0
        self._unsent: deque[int] = deque()  # pages of the newest job
        self._in_flight: dict[PageTask, FileJob] = {}

    def run(self, files: Iterator[Future[FileJob]]) -> Generator[FileJob]:
        """Yield each file's job, in their order, as soon as it has all its pages."""
        opening = deque(islice(files, _FILES_AHEAD))
        try:
            while self._jobs or opening:
                waiting_pages = self._pages_held - _size(self._jobs[0]) if self._jobs else 0
                may_take = opening and not self._unsent and waiting_pages < _MOST_WAITING_PAGES
                if self._executor and self._unsent and self._executor.has_room:
                    self._send_page(self._executor, self._jobs[-1])
                elif may_take and (opening[0].done() or not self._in_flight):
                    opening.extend(islice(files, 1))
                    self._begin(opening.popleft().result())
                elif self._executor:
                    for task, result in self._executor.work():
                        self._finish_page(task, result)
                while self._jobs and len(self._jobs[0].pages) == len(self._jobs[0].numbers):
                    yield self._finish_job(self._jobs.popleft())
        finally:
            self._store.close()
            if self._executor:
                self._executor.end(self._conversion)

    def _uses_store(self, job: FileJob) -> bool:
        return not (self._options.no_cache or job.needs_password)

    def _begin(self, job: FileJob) -> None:
        self._jobs.append(job)
        self._pages_held += _size(job)
        job.started = time.monotonic()
        if job.numbers and self._uses_store(job) and not self._options.redo:
            stored = self._store.find(job.identity.sha256, self._cache_key.accepted)
            job.pages = {number: stored[number] for number in job.numbers if number in stored}
        job.reused, job.result.reused_pages = frozenset(job.pages), len(job.pages)
        self._unsent.extend(number for number in job.numbers if number not in job.pages)
        if self._unsent or job.result.error:
            self._observer.opened(job.result.path, len(self._unsent))
        else:
            self._observer.passed(job.result.path)
        if self._unsent and not self._executor:
            self._executor = self._get_executor()

    def _send_page(self, executor: Executor, job: FileJob) -> None:
        path = job.result.path
        number = self._unsent.popleft()
        task = PageTask(path, path.absolute(), job.identity.sha256, number, self._conversion, self._options)
        self._in_flight[task] = job
        if job.crashes_in_a_row >= _MOST_CRASHES_IN_A_ROW:
            self._finish_page(task, PageResult.failure(task.number, _NOT_TRIED, hung_or_crashed=True))
        else:
            executor.add(task)

    def _finish_page(self, task: PageTask, result: PageResult) -> None:
        job = self._in_flight.pop(task)
        # A page of another version of the file must not be stored under this version's hash.
        result.is_final &= _is_unchanged(job, task.location)
        if job.has_changed:
            result.page.doubt("the file changed while it was being read")
        job.pages[task.number] = pack_page(result)
        job.is_final &= result.is_final
        job.crashes_in_a_row = job.crashes_in_a_row + 1 if result.hung_or_crashed else 0
        job.seconds = time.monotonic() - job.started
        if result.is_final and self._uses_store(job):
            key = self._cache_key.key(result.lacked_lines)
            self._store.keep(task.sha256, key, task.number, job.pages[task.number])
        self._observer.finished(task.path, result.page)

    def _finish_job(self, job: FileJob) -> FileJob:
        self._pages_held -= _size(job)
        if not job.numbers:
            return job
        name = storable_name(job.result.path.name)
        source = Source(name=name, sha256=job.identity.sha256, page_count=job.page_count)
        stats = Stats(seconds=round(job.seconds, 2))
        document = DocumentRecord(source=source, model=self._model, stats=stats)
        for number in job.numbers:
            result = unpack_page(job.pages.pop(number))
            document.pages.append(result.page)
            document.stats.add(result.stats)
            job.lacked_lines |= result.lacked_lines
            if number in job.reused:
                self._observer.reused(job.result.path, result.page)
        job.result.document, job.result.summary = document, Summary.of(document)
        return job


def _size(job: FileJob) -> int:
    return len(job.numbers) or 1


def _is_unchanged(job: FileJob, location: Path) -> bool:
    """Return whether the file is still there as it was hashed, and note in the job if it has changed."""
    try:
        identity = None if job.has_changed else job.identity.renewed(location)
    except OSError:
        return False
    job.identity, job.has_changed = identity or job.identity, identity is None
    return not job.has_changed
