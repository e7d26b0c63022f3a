"""Opens and hashes the next few files on a thread, so that the model does not wait for the disk."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ocrcli.errors import InputError
from ocrcli.options import Options
from ocrcli.results import Result, Summary
from ocrcli.sources.base import Bookmark
from ocrcli.sources.identity import Identity
from ocrcli.sources.page_range import select_pages
from ocrcli.sources.rasteriser import Rasteriser
from ocrcli.sources.saved import is_saved_result, open_saved

_FILES_AHEAD = 16


@dataclass(frozen=True)
class Opened:
    path: Path
    identity: Identity
    page_count: int
    numbers: list[int]  # those asked for
    is_secret: bool  # it needed the password
    outline: list[Bookmark]


class Intake:
    def __init__(
        self, paths: Iterable[Path], options: Options, dpi: int, plan: Callable[[Path], Result]
    ) -> None:
        """A file whose `plan` is skipped, or has an error, is not opened."""
        self._paths = iter(paths)
        self._options = options
        self._plan = plan
        self._rasteriser = Rasteriser(options.password, dpi, options.draw_timeout)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="open")
        self._coming: deque[Future[Opened | Result]] = deque()
        self._top_up()

    @property
    def exhausted(self) -> bool:
        return not self._coming

    def take(self, wait: bool) -> Opened | Result | None:
        """In the paths' order. None when the next is not ready, or none is left."""
        if not (self._coming and (wait or self._coming[0].done())):
            return None
        taken = self._coming.popleft().result()
        self._top_up()
        return taken

    def close(self) -> None:
        self._rasteriser.close()
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _top_up(self) -> None:
        for path in islice(self._paths, _FILES_AHEAD - len(self._coming)):
            self._coming.append(self._thread.submit(self._open, path))

    def _open(self, path: Path) -> Opened | Result:
        if (planned := self._plan(path)).skipped or planned.error:
            return planned
        try:
            if is_saved_result(path):
                document = open_saved(path, self._options.pages)
                return Result(path, document, summary=Summary.of(document))
            page_count = self._rasteriser.open(path)
            numbers = select_pages(self._options.pages, page_count)
            is_secret, outline = self._rasteriser.needs_password(), self._rasteriser.outline()
            return Opened(path, Identity.of(path), page_count, numbers, is_secret, outline)
        except InputError as error:
            return Result(path, error=InputError(f"{path}: {error}"))
        except OSError as error:
            return Result(path, error=InputError(f"{path}: {InputError.from_os_error(error)}"))
