"""From files to documents: hands out the pages that the store lacks, and gathers them as they end."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ocrcli.batch.intake import Intake, Opened
from ocrcli.batch.recipe import Recipe
from ocrcli.batch.store import PageStore, packed, unpacked
from ocrcli.document import Document, Source, Stats, storable_name
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.results import Result, Summary
from ocrcli.sources.identity import Identity
from ocrcli.tasks import Crew, PageRead, PageTask

# Results come in the files' order. This bounds the memory of those that wait behind a slow one.
_MOST_WAITING_PAGES = 5000
# In a row, in one file. If every page of a long one hung or killed a worker, it would take days.
_MOST_COSTLY_PAGES = 3
_NOT_TRIED = "the page was not tried, because those before it hung or crashed; choose pages with --pages"


@dataclass
class Job:
    result: Result
    opened: Opened | None = None  # None if the result was settled without reading
    identity: Identity | None = None  # None once the file has changed
    pages: dict[int, bytes] = field(default_factory=dict)  # packed, as the store holds them
    reused: frozenset[int] = frozenset()
    is_final: bool = True
    costly_pages: int = 0
    started: float = field(default_factory=time.monotonic)
    seconds: float = 0.0

    @property
    def size(self) -> int:
        return len(self.opened.numbers) if self.opened else 1

    @property
    def is_whole(self) -> bool:
        return not self.opened or len(self.pages) == len(self.opened.numbers)


class Collector:
    def __init__(
        self, crew: Callable[[], Crew], model: str, recipe: Recipe, options: Options, observer: Observer
    ) -> None:
        """`crew` is called for the first page that has to be read."""
        self._get_crew = crew
        self._crew: Crew | None = None
        self._model = model
        self._recipe = recipe
        self._options = options
        self._observer = observer
        self._store = PageStore(options, observer.warned)
        self._jobs: deque[Job] = deque()
        self._pages_held = 0
        self._unsent: deque[int] = deque()  # of the newest job
        self._out: dict[PageTask, Job] = {}

    def run(self, intake: Intake) -> Generator[Job]:
        """Each file's job, in their order, as soon as it is whole."""
        try:
            while self._jobs or not intake.exhausted:
                may_take = not self._unsent and self._waiting_pages < _MOST_WAITING_PAGES
                if self._crew and self._unsent and self._crew.has_room:
                    self._send_one(self._crew)
                elif may_take and (taken := intake.take(wait=not self._out)):
                    self._begin(taken)
                elif self._crew:
                    for task, read in self._crew.work():
                        self._finish(task, read)
                yield from self._whole_jobs()
        finally:
            self._store.close()
            if self._crew:
                self._crew.end()

    @property
    def _waiting_pages(self) -> int:
        return self._pages_held - self._jobs[0].size if self._jobs else 0

    def _may_store(self, opened: Opened) -> bool:
        return not (self._options.no_cache or opened.is_secret)

    def _begin(self, taken: Opened | Result) -> None:
        job = Job(taken) if isinstance(taken, Result) else Job(Result(taken.path), taken, taken.identity)
        self._jobs.append(job)
        self._pages_held += job.size
        if opened := job.opened:
            if self._may_store(opened) and not self._options.redo:
                stored = self._store.find(opened.identity.sha256, self._recipe.accepted)
                job.pages = {number: stored[number] for number in opened.numbers if number in stored}
            job.reused, job.result.reused_pages = frozenset(job.pages), len(job.pages)
            self._unsent.extend(number for number in opened.numbers if number not in job.pages)
        if self._unsent or job.result.error:
            self._observer.opened(job.result.path, len(self._unsent))
        else:
            self._observer.passed(job.result.path)
        if self._unsent and not self._crew:
            self._crew = self._get_crew()
            self._crew.begin(self._options)

    def _send_one(self, crew: Crew) -> None:
        job = self._jobs[-1]
        assert job.opened
        path = job.opened.path
        task = PageTask(path, path.absolute(), job.opened.identity.sha256, self._unsent.popleft())
        self._out[task] = job
        if job.costly_pages >= _MOST_COSTLY_PAGES:
            self._finish(task, PageRead.failure(task.number, _NOT_TRIED, was_costly=True))
        else:
            crew.add(task)

    def _finish(self, task: PageTask, read: PageRead) -> None:
        job = self._out.pop(task)
        assert job.opened
        if not _is_unchanged(job, task.location):
            read.is_final = False
            if job.identity is None:
                read.page.doubt("the file changed while it was being read")
        job.pages[task.number] = packed(read)
        job.is_final &= read.is_final
        job.costly_pages = job.costly_pages + 1 if read.was_costly else 0
        job.seconds = time.monotonic() - job.started
        if read.is_final and self._may_store(job.opened):
            self._store.keep(task.sha256, self._recipe.key, task.number, job.pages[task.number])
        self._observer.finished(task.path, read.page)

    def _whole_jobs(self) -> Iterator[Job]:
        while self._jobs and self._jobs[0].is_whole:
            job = self._jobs.popleft()
            self._pages_held -= job.size
            if job.opened:
                job.result.document = self._gathered(job, job.opened)
                job.result.summary = Summary.of(job.result.document)
            yield job

    def _gathered(self, job: Job, opened: Opened) -> Document:
        name = storable_name(opened.path.name)
        source = Source(name=name, sha256=opened.identity.sha256, page_count=opened.page_count)
        document = Document(source=source, model=self._model, stats=Stats(seconds=round(job.seconds, 2)))
        for number in opened.numbers:
            read = unpacked(job.pages.pop(number))
            document.pages.append(read.page)
            document.stats.add(read.stats)
            if number in job.reused:
                self._observer.reused(opened.path, read.page)
        return document


def _is_unchanged(job: Job, location: Path) -> bool:
    """A page of another version of the file must not be stored under this version's hash."""
    try:
        job.identity = job.identity and job.identity.renewed(location)
    except OSError:
        return False
    return job.identity is not None
