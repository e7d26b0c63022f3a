"""Opens files and draws their pages in another process.

PyMuPDF holds the interpreter's lock while it draws, which on a thread would stall decoding and Ctrl-C
for as long as a page takes. A file that crashes a library also costs only itself this way.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ocrcli.errors import InputError
from ocrcli.sources.base import Line, Picture
from ocrcli.sources.survey import Survey, Wishes


class Rasteriser:
    """Has one file open at a time. One thread uses it, and any may close it."""

    def __init__(self, password: str | None, dpi: int) -> None:
        self._password = password
        self._dpi = dpi
        self._path = Path()
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()
        self._lock = threading.Lock()
        self._closed = False

    def open(self, path: Path) -> int:
        """Returns the number of pages."""
        self._path = path.absolute()
        return self._ask("open", self._path, self._password, self._dpi)

    def render(self, number: int, with_regions: bool = False) -> Picture:
        return self._ask_of_file("render", number, with_regions)

    def survey(self, number: int, wishes: Wishes) -> Survey:
        try:
            return self._ask_of_file("survey", number, wishes, True)
        except InputError:
            if self._process:
                raise
        # It may have been the text layer that crashed it.
        return self._ask_of_file("survey", number, wishes, False)

    def tesseract(self) -> list[Line]:
        """Of the page just surveyed. Asked for apart, so that a crash here does not cost the picture."""
        try:
            return self._ask("tesseract") if self._process else []
        except InputError:
            return []

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _ask_of_file(self, method: str, *arguments: object) -> Any:
        if self._process is None:  # the page before this one crashed it
            self.open(self._path)
        return self._ask(method, *arguments)

    def _ask(self, method: str, *arguments: object) -> Any:
        process = self._running()
        assert process.stdin and process.stdout
        try:
            pickle.dump((method, arguments), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self._stop()
            raise InputError(
                f"The process that draws pages died (exit code {process.returncode}). "
                "The file may be damaged, or too large for the free memory."
            ) from error
        if isinstance(answer, InputError):
            raise answer
        return answer

    def _running(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise InputError("The conversion was stopped.")
            # Not multiprocessing, which would run the caller's main script a second time.
            self._process = self._process or self._resources.enter_context(
                subprocess.Popen(
                    [sys.executable, "-P", "-W", "ignore", "-m", "ocrcli.sources.worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._resources.enter_context(tempfile.TemporaryFile()),  # noqa: SIM115
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                    start_new_session=True,  # Ctrl-C is for us to handle, and must not look like a crash
                )
            )
            return self._process

    def _stop(self) -> None:
        with self._lock, suppress(BrokenPipeError), self._resources:
            if self._process:
                self._process.kill()
                self._process.wait()
            self._process = None
