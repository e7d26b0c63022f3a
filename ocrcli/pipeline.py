"""The stages in order: source, read, markup, check. Many pages, of many files, are in flight at once."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path

from ocrcli.checkpoints import Checkpoint
from ocrcli.checks.margins import keep_body_text
from ocrcli.checks.reply import doubts
from ocrcli.document import Document, Page, RawReply
from ocrcli.errors import InputError, OcrError
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.readers.base import Reader, Reply, Request
from ocrcli.sources.feed import Event, Feed, FileOpened, FileRefused, PageRendered


@dataclass
class Result:
    """What became of one file."""

    path: Path
    document: Document | None = None  # None if the file could not be opened
    error: OcrError | None = None  # why it could not be opened, or could not be written
    written: list[Path] = field(default_factory=list)


@dataclass
class _Job:
    result: Result
    pages_left: int = 0
    started: float | None = None


class Pipeline:
    def __init__(
        self, checkpoint: Checkpoint, options: Options, load_reader: Callable[[], Reader], observer: Observer
    ) -> None:
        self._checkpoint = checkpoint
        self._options = options
        self._instruction = checkpoint.card.prompt(options.task)
        self._parse = import_module(f"ocrcli.markup.{checkpoint.card.markup}").parse
        self._load_reader = load_reader
        self._observer = observer
        self._reader: Reader | None = None  # loaded for the first page, so that bad input is refused at once
        self._jobs: deque[_Job] = deque()

    def run(self, paths: Sequence[Path]) -> Generator[Result]:
        """A result for each path, in their order, each as soon as it is whole."""
        self._observer.began(len(paths))
        try:
            with closing(Feed(paths, self._options, self._checkpoint.card.dpi)) as feed:
                while self._jobs or not feed.exhausted:
                    busy = self._reader.in_flight if self._reader else 0
                    has_room = self._reader is None or busy < self._reader.capacity
                    if has_room and (event := feed.take(wait=not busy)):
                        self._take(event)
                    elif self._reader and busy:
                        self._reader.step()
                    while self._jobs and not self._jobs[0].pages_left:
                        yield self._jobs.popleft().result
        finally:
            if self._reader:
                self._reader.cancel()

    def _take(self, event: Event) -> None:
        match event:
            case FileRefused(path, error):
                self._jobs.append(_Job(Result(path, error=error)))
                self._observer.opened(path, 0)
            case FileOpened(path, source, pages):
                self._jobs.append(
                    _Job(Result(path, Document(source=source, model=self._checkpoint.name)), pages)
                )
                self._observer.opened(path, pages)
            case PageRendered(number, InputError() as error):
                page = Page(number=number, width=0, height=0)
                self._finish(self._jobs[-1], page, Reply(error=str(error)))
            case PageRendered(number, picture) if not isinstance(picture, InputError):
                job = self._jobs[-1]
                self._reader = self._reader or self._load_reader()
                job.started = job.started or time.monotonic()
                page = Page(
                    number=number, width=picture.width, height=picture.height, warnings=[*picture.warnings]
                )
                on_progress = partial(self._observer.advanced, job.result.path, number)
                on_reply = partial(self._finish, job, page)
                self._reader.submit(
                    Request(picture.image, self._instruction, self._options.max_tokens, on_progress, on_reply)
                )

    def _finish(self, job: _Job, page: Page, reply: Reply) -> None:
        page.blocks = self._parse(reply, page.width, page.height)
        keep_body_text(page)
        page.warnings += (
            [reply.error] if reply.error else doubts(reply, page.blocks, self._options.max_tokens)
        )
        page.status = "failed" if reply.error else "suspect" if page.warnings else "ok"
        if self._options.raw:
            page.raw = [RawReply(task=self._options.task, text=reply.text, token_ids=reply.token_ids)]

        document = job.result.document
        assert document is not None
        document.pages.append(page)
        document.stats.generated_tokens += len(reply.token_ids)
        document.stats.decode_steps += reply.steps
        job.pages_left -= 1
        if not job.pages_left:
            document.pages.sort(key=lambda page: page.number)
            document.stats.seconds = round(time.monotonic() - job.started, 2) if job.started else 0.0
        self._observer.finished(job.result.path, page)
