"""Opens files and draws their pages in a child process.

PyMuPDF holds the interpreter's lock while it draws, which on a thread would stall decoding and Ctrl-C
for as long as a page takes. A file that crashes or hangs a library also costs only itself this way.
"""

import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ocrcli.core.children import ChildProcess
from ocrcli.core.errors import HangError, InputError, OcrError
from ocrcli.core.options import DRAW_SECONDS
from ocrcli.sources.base import Picture
from ocrcli.sources.open_file import OpenFile

T = TypeVar("T")

# By default glibc maps and unmaps each large buffer, and filling new pages takes a tenth of a page's time.
# Each sandbox also has only one core to use.
_VARIABLES = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "OPENBLAS_NUM_THREADS": "1",
}


class Sandbox:
    """A child process with one file open. It starts when needed. One thread uses it, and any may close it."""

    def __init__(self, password: str | None, dpi: int, seconds: float = DRAW_SECONDS) -> None:
        self.password = password  # this and `seconds` may be changed for the next file
        self.seconds = seconds
        self._dpi = dpi
        self._path = Path()
        self._child: ChildProcess | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="sandbox")
        self._lock = threading.Lock()
        self._is_closed = False

    def open(self, path: Path) -> int:
        """Open a file in place of the last one, and return its number of pages."""
        self._path = path.absolute()
        with suppress(OSError):  # which the child reports. It cannot see a shell's pipes, as in <(cat a.pdf)
            if path.exists() and not (path.is_file() or path.is_dir()):
                raise InputError("This is a pipe or a device. Send it to stdin, and give - as the file.")
        return self._ask(OpenFile.open, (self._path, self.password, self._dpi), self.seconds)

    def close_file(self) -> None:
        """Close the open file, if any. The process stays ready for the next."""
        if self.is_running:
            with suppress(InputError):  # a child that has died holds no file either
                self._ask(OpenFile.close, (), self.seconds)

    def call(self, function: Callable[..., T], *arguments: object, seconds: float | None = None) -> T:
        """Return `function(open_file, *arguments)`, run in the child. It must be importable by its name.

        Raises InputError if the file is bad, or if the child dies or runs out of time.
        """
        if not self.is_running:  # the call before this one crashed it
            self.open(self._path)
        return self._ask(function, arguments, seconds or self.seconds)

    def in_background(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Queue a function that uses this sandbox on the sandbox's own thread, in this process."""
        return self._thread.submit(function, *arguments)

    @property
    def is_running(self) -> bool:
        return self._child is not None

    def render(self, number: int) -> Picture:
        return self.call(OpenFile.render, number)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._is_closed = True
            if child := self._child:
                child.kill()

    def _ask(self, function: object, arguments: object, seconds: float) -> Any:
        child, began = self._running_child(), time.monotonic()
        try:
            child.send((function, arguments, seconds))
            answer = child.receive()
        except EOFError as error:
            self._child, exit_code = None, child.kill()
            if time.monotonic() - began < seconds:
                raise InputError(
                    f"The process that draws pages died (exit code {exit_code}). "
                    "The file may be damaged, or too large for the free memory."
                ) from error
            raise HangError(
                f"{'Opening' if function is OpenFile.open else 'Drawing'} it took over {seconds:g} s. "
                "The file may be damaged. If it is only heavy, raise --draw-timeout."
            ) from error
        if isinstance(answer, OcrError):
            raise answer
        return answer

    def _running_child(self) -> ChildProcess:
        with self._lock:
            if self._is_closed:
                raise InputError("The conversion was stopped.")
            if not self._child:
                with tempfile.TemporaryFile() as stderr:  # which OpenFile reads back
                    self._child = ChildProcess(OpenFile.__module__, stderr, **_VARIABLES)
            return self._child
