"""Sandboxes that stay warm between conversions. They open files, cut figures and draw pages for writers."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar, cast

from ocrcli.core.errors import InputError, OcrError
from ocrcli.core.options import Options
from ocrcli.sources.sandbox import Sandbox

T = TypeVar("T")

_MOST_SANDBOXES = 8  # each is a process with its own copy of the PDF library
_TURN_SECONDS = 5.0  # a longer wait means that files may be hanging in all of them, so one more is started


class SandboxPool:
    """The idle sandboxes of one Converter. None of them has a file open."""

    def __init__(self, dpi: int, cores: int) -> None:
        self.size = min(max(cores // 2, 2), _MOST_SANDBOXES)
        self.turns = threading.Semaphore(self.size)
        self._dpi = dpi
        self._idle: list[Sandbox] = []

    @contextmanager
    def borrow(self) -> Iterator[Sandbox]:
        idle = self._idle
        try:
            sandbox = idle.pop()
        except IndexError:
            sandbox = Sandbox(None, self._dpi)
        is_sound = False  # Ctrl-C, for one, can leave an answer in its pipe
        try:
            sandbox.close_file()  # if its process has died since, the next file must not be blamed
            yield sandbox
            is_sound = True
        except OcrError:
            is_sound = True
            raise
        finally:
            if is_sound:
                sandbox.close_file()
            if is_sound and sandbox.is_running and idle is self._idle and len(idle) < self.size:
                idle.append(sandbox)
            else:
                sandbox.close()

    def close(self) -> None:
        """End the idle sandboxes now, and the others when they come back. The pool can be used again."""
        idle, self._idle = self._idle, []
        for sandbox in idle:
            sandbox.close()


class Sandboxes:
    """One conversion's use of the pool. Any thread may close it, which stops whatever they are doing."""

    def __init__(self, pool: SandboxPool, options: Options) -> None:
        self.size = pool.size
        self._pool = pool
        self._options = options
        self._threads = ThreadPoolExecutor(pool.size, thread_name_prefix="ocr-sandboxes")
        self._borrowed: set[Sandbox] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    @contextmanager
    def borrow(self) -> Iterator[Sandbox]:
        """Yield a sandbox, when one is free. It lets go of its file afterwards."""
        has_turn = self._pool.turns.acquire(timeout=_TURN_SECONDS)
        try:
            with self._pool.borrow() as sandbox:
                sandbox.password, sandbox.seconds = self._options.password, self._options.draw_timeout
                with self._lock:
                    if self._is_closed:
                        raise InputError("The conversion was stopped.")
                    self._borrowed.add(sandbox)
                try:
                    yield sandbox
                finally:
                    with self._lock:
                        self._borrowed.remove(sandbox)
        finally:
            if has_turn:
                self._pool.turns.release()

    @contextmanager
    def borrow_on_demand(self) -> Iterator[Sandbox]:
        """The same, but nothing is borrowed until it is used. Most formats need no sandbox."""
        with ExitStack() as stack:
            yield cast(Sandbox, _OnDemand(lambda: stack.enter_context(self.borrow())))

    def in_background(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Run a function that borrows a sandbox on another thread. `size` of them run at once."""
        return self._threads.submit(function, *arguments)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_closed = True
            for sandbox in self._borrowed:
                sandbox.close()


class _OnDemand:
    def __init__(self, borrow: Callable[[], Sandbox]) -> None:
        self._sandbox = cache(borrow)

    def __getattr__(self, name: str) -> object:
        return getattr(self._sandbox(), name)
