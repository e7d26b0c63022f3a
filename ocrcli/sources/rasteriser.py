"""Opens files and draws their pages in another process.

PyMuPDF holds the interpreter's lock while it draws, which on a thread would stall decoding and Ctrl-C
for as long as a page takes. A file that crashes or hangs a library also costs only itself this way.
"""

import pickle
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ocrcli.children import start_child
from ocrcli.document import Page
from ocrcli.errors import HangError, InputError
from ocrcli.sources.base import Bookmark, Line, Picture
from ocrcli.sources.limits import DRAW_SECONDS

if TYPE_CHECKING:
    from ocrcli.sources.survey import Survey, Wishes

# On a photograph or a halftone Tesseract can take minutes, and no draft is worth that.
_TESSERACT_SECONDS = 20


class Rasteriser:
    """Has one file open at a time. One thread uses it, and any may close it."""

    def __init__(self, password: str | None, dpi: int, seconds: float = DRAW_SECONDS) -> None:
        self._password = password
        self._dpi = dpi
        self._seconds = seconds
        self._path = Path()
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()
        self._lock = threading.Lock()
        self._closed = False

    def open(self, path: Path) -> int:
        """Returns the number of pages."""
        self._path = path.absolute()
        return self._reopen()

    def outline(self) -> list[Bookmark]:
        try:
            return self._ask_of_file("outline")
        except InputError:
            return []

    def needs_password(self) -> bool:
        return self._password is not None and self._ask_of_file("needs_password")

    def render(self, number: int, with_regions: bool = False) -> Picture:
        return self._ask_of_file("render", number, with_regions)

    def survey(self, number: int, wishes: "Wishes") -> "Survey":
        try:
            return self._ask_of_file("survey", number, wishes, True)
        except InputError:
            if self._process or wishes.must_use_layer:
                raise
        # It may have been the text layer that crashed it.
        return replace(self._ask_of_file("survey", number, wishes, False), lost_layer=True)

    def tesseract(self) -> list[Line]:
        """Of the page just surveyed. Asked for apart, so that a crash here does not cost the picture."""
        try:
            return self._ask("tesseract") if self._process else []
        except InputError:
            return []

    def begin_searchable(self) -> None:
        """Of the open file. The child holds the PDF until its end, so any error means beginning again."""
        self._ask("begin_searchable", self._path, self._password)

    def add_searchable_page(self, number: int, read: Page | None) -> None:
        self._ask("add_searchable_page", number, read)

    def end_searchable(self) -> bytes:
        return self._ask("end_searchable")

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _reopen(self) -> int:
        return self._ask("open", self._path, self._password, self._dpi)

    def _ask_of_file(self, method: str, *arguments: object) -> Any:
        if self._process is None:  # the page before this one crashed it
            self._reopen()
        return self._ask(method, *arguments)

    def _ask(self, method: str, *arguments: object) -> Any:
        process = self._running()
        assert process.stdin and process.stdout
        seconds, began = _TESSERACT_SECONDS if method == "tesseract" else self._seconds, time.monotonic()
        try:
            pickle.dump((method, arguments, seconds), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self._stop()
            if time.monotonic() - began < seconds:
                raise InputError(
                    f"The process that draws pages died (exit code {process.returncode}). "
                    "The file may be damaged, or too large for the free memory."
                ) from error
            raise HangError(
                f"{'Opening' if method == 'open' else 'Drawing'} it took over {seconds:g} s. "
                "The file may be damaged. If it is only heavy, raise --draw-timeout."
            ) from error
        if isinstance(answer, InputError):
            raise answer
        return answer

    def _running(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise InputError("The conversion was stopped.")
            if self._process is None:
                printed = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                self._process = self._resources.enter_context(start_child("ocrcli.sources.worker", printed))
            return self._process

    def _stop(self) -> None:
        with self._lock, suppress(BrokenPipeError), self._resources:
            if self._process:
                self._process.kill()
                self._process.wait()
            self._process = None
