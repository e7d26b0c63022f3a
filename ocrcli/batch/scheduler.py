"""Hands the dispatcher the pages that are not stored, and gathers them into documents as they end."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue

from ocrcli.batch.dispatcher import AllSent, Channel, Message
from ocrcli.batch.opening import FileJob
from ocrcli.batch.shared import Shared
from ocrcli.batch.store import PageStore, pack_page, unpack_page
from ocrcli.core.document import DocumentRecord, Source, Stats, storable_name
from ocrcli.core.errors import DeviceError, InputError
from ocrcli.core.events import Observer
from ocrcli.core.options import Options
from ocrcli.pipeline.tasks import PageResult, PageTask
from ocrcli.writers.files.results import Summary

_FILES_AHEAD = 16  # opened in the background, so that the model does not wait for the disk
_MOST_WAITING_PAGES = 5000  # read and not yet taken. This bounds the memory behind a slow file or caller
_WAKE_SECONDS = 0.5  # on Windows, Ctrl-C does not end a wait for a lock
_STOP_SECONDS = 2.0  # that closing waits for the last pages to be stored. The store may be locked


class PageScheduler:
    """Works on a thread of its own, so that pages go on being read while the caller writes a document."""

    def __init__(self, shared: Shared, options: Options, observer: Observer, on_every_gpu: bool) -> None:
        self.setup = shared.setup(options)
        self._shared = shared
        self._observer = observer
        self._options = options
        self._store = PageStore(options, observer.warned)
        self._inbox: SimpleQueue[Message | None] = SimpleQueue()  # None only wakes the thread
        self._channel = Channel(self._inbox.put, observer, on_every_gpu)
        self._jobs: deque[FileJob] = deque()
        self._in_flight: dict[PageTask, FileJob] = {}
        self._is_all_sent = True
        self._pages_begun = self._pages_taken = 0  # each is changed by one thread only
        self._done: SimpleQueue[FileJob | None] = SimpleQueue()  # None is the last
        self._error: BaseException | None = None
        self._thread: threading.Thread | None = None

    def start(self, files: Iterator[Future[FileJob]]) -> None:
        self._thread = threading.Thread(target=self._run, args=(files,), name="ocr-scheduler", daemon=True)
        self._thread.start()

    def take(self, wait: bool) -> FileJob | None:
        """Return the next file's job once it has all its pages, or None if none is ready or none is left.

        If something has ended the conversion early, a call that waits raises it in place of None.
        """
        while wait or not self._done.empty():
            try:
                job = self._done.get(timeout=_WAKE_SECONDS)
            except Empty:
                continue
            if job:
                self._pages_taken += job.size
                self._inbox.put(None)
                return job
            self._done.put(None)
            if wait and self._error:
                raise self._error
            break
        return None

    def stop(self) -> None:
        """Give up the pages that are left. Any thread may call this."""
        self.setup.dispatcher.end(self._channel)
        self._inbox.put(InputError("The conversion was stopped."))

    def close(self) -> None:
        self.stop()
        if self._thread and self._thread is not threading.current_thread():  # by the garbage collector
            self._thread.join(_STOP_SECONDS)

    def _run(self, files: Iterator[Future[FileJob]]) -> None:
        try:
            with closing(self._store):
                self._schedule(files)
        except BaseException as error:
            self._error = error
        finally:
            self.setup.dispatcher.end(self._channel)
            self._done.put(None)

    def _schedule(self, files: Iterator[Future[FileJob]]) -> None:
        opening = deque(map(self._waking, islice(files, _FILES_AHEAD)))
        while self._jobs or opening:
            waiting_pages = self._pages_begun - self._pages_taken - (self._jobs[0].size if self._jobs else 0)
            may_take = opening and self._is_all_sent and waiting_pages < _MOST_WAITING_PAGES
            if may_take and opening[0].done() and self._inbox.empty():
                opening.extend(map(self._waking, islice(files, 1)))
                self._begin(opening.popleft().result())
            else:
                self._handle(self._inbox.get())
            while self._jobs and len(self._jobs[0].pages) == len(self._jobs[0].numbers):
                self._done.put(self._jobs.popleft())

    def _waking(self, file: Future[FileJob]) -> Future[FileJob]:
        file.add_done_callback(lambda _: self._inbox.put(None))
        return file

    def _handle(self, message: Message | None) -> None:
        match message:
            case DeviceError():
                self._fall_back(message)
            case BaseException():
                raise message
            case AllSent():
                self._is_all_sent = True
            case task, result:
                self._finish_page(task, result)

    def _uses_store(self, job: FileJob) -> bool:
        return not (self._options.no_cache or job.is_private)

    def _begin(self, job: FileJob) -> None:
        self._jobs.append(job)
        self._pages_begun += job.size
        job.started = time.monotonic()
        job.pages = self._stored_pages(job)
        job.reused, job.result.reused_pages = frozenset(job.pages), len(job.pages)
        job.setup = self.setup if job.numbers else None
        if (unread := len(job.numbers) - len(job.pages)) or job.result.error:
            self._observer.opened(job.name, unread)
        else:
            self._observer.passed(job.name)
        self._send(job)

    def _stored_pages(self, job: FileJob) -> dict[int, bytes]:
        if not (job.numbers and self._uses_store(job)) or self._options.redo:
            return {}
        stored = self._store.find(job.identity.sha256, self.setup.accepted_keys)
        return {number: stored[number] for number in job.numbers if number in stored}

    def _send(self, job: FileJob) -> None:
        location, sha256 = job.result.path.absolute(), job.identity.sha256
        tasks = [
            PageTask(job.name, location, sha256, number, self._channel.conversion, self.setup.options)
            for number in job.numbers
            if number not in job.pages
        ]
        if tasks:
            self._in_flight |= dict.fromkeys(tasks, job)
            self._is_all_sent = False
            self.setup.dispatcher.add(self._channel, tasks)

    def _fall_back(self, error: DeviceError) -> None:
        """Have the CPU read the unfinished pages, unless it did so in an earlier run."""
        self.setup = self._shared.fall_back(self.setup, error)
        self._channel = Channel(self._inbox.put, self._observer, on_every_gpu=False)
        self._in_flight, self._is_all_sent = {}, True
        for job in (job for job in self._jobs if len(job.pages) < len(job.numbers)):
            job.setup = self.setup
            for number, packed in self._stored_pages(job).items():
                if number not in job.pages:
                    job.pages[number] = packed
                    job.result.reused_pages += 1
                    self._observer.finished(job.name, unpack_page(packed).page)  # `opened` has counted it
            self._send(job)

    def _finish_page(self, task: PageTask, result: PageResult) -> None:
        job = self._in_flight.pop(task)
        # A page of another version of the file must not be stored under this version's hash.
        result.is_final &= _is_unchanged(job, task.location)
        if job.has_changed:
            result.page.doubt("the file changed while it was being read")
        job.pages[task.number] = pack_page(result)
        job.is_final &= result.is_final
        job.seconds = time.monotonic() - job.started
        if result.is_final and self._uses_store(job):
            key = self.setup.cache_key.key(result.lacked_lines)
            self._store.keep(task.sha256, key, task.number, job.pages[task.number])
        self._observer.finished(task.path, result.page)


def gather_pages(job: FileJob, observer: Observer) -> DocumentRecord:
    """Unpack the pages of a job that has them all, and give its result their document."""
    assert job.setup
    source = Source(name=storable_name(job.name.name), sha256=job.identity.sha256, page_count=job.page_count)
    document = DocumentRecord(
        source=source, model=job.setup.model, stats=Stats(seconds=round(job.seconds, 2))
    )
    for number in job.numbers:
        result = unpack_page(job.pages.pop(number))
        document.pages.append(result.page)
        document.stats.add(result.stats)
        job.lacked_lines |= result.lacked_lines
        if number in job.reused:
            observer.reused(job.name, result.page)
    job.result.document, job.result.summary = document, Summary.of(document)
    return document


def _is_unchanged(job: FileJob, location: Path) -> bool:
    """Return whether the file is still there as it was hashed, and note in the job if it has changed."""
    try:
        identity = None if job.has_changed else job.identity.renewed(location)
    except OSError:
        return False
    job.identity, job.has_changed = identity or job.identity, identity is None
    return not job.has_changed
