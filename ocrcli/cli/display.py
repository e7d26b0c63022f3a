"""Progress on stderr: a live bar on a terminal, and plain lines anywhere else."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from ocrcli.cli.messages import printable, say, stderr
from ocrcli.cli.tally import Tally
from ocrcli.observer import Observer

if TYPE_CHECKING:
    from ocrcli.document import Page

_REDRAW_SECONDS = 0.25
_PLAIN_LINE_SECONDS = 10.0


class Display(Observer):
    def __init__(self, quiet: bool = False, verbose: bool = False) -> None:
        self._quiet = quiet
        self._verbose = verbose
        self._live = stderr.is_interactive and not quiet
        self._tally = Tally()
        self._shown_at = time.monotonic()
        self._downloading = False
        self._pages_left: dict[Path, int] = {}
        self._bar = Progress(
            SpinnerColumn(),
            BarColumn(bar_width=14),
            TextColumn("{task.description}", markup=False),
            console=stderr,
            transient=True,
            refresh_per_second=1 / _REDRAW_SECONDS,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=1.0)

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_bar()

    def downloading(self, hub_id: str, done: int, total: int) -> None:
        if not self._downloading or done == total or self._due():
            self._show(
                f"Downloading {hub_id}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB", done / max(total, 1)
            )
        self._downloading = True

    def loading(self, model: str) -> None:
        self._show(f"Loading {model}", 0.0)

    def checking(self, model: str) -> None:
        self._show(f"Checking that {model} reads a known line, once for this machine", 0.0)

    def loaded(self, description: str) -> None:
        if self._verbose:
            say(f"Using the {description}")

    def warned(self, message: str) -> None:
        say(f"warning: {message}", "yellow")

    def began(self, files: int) -> None:
        self._tally.files = files

    def opened(self, path: Path, pages: int) -> None:
        self._tally.open_file(pages)
        if pages:
            self._pages_left[path] = pages

    def passed(self, path: Path) -> None:
        self._tally.files -= 1

    def reused(self, path: Path, page: "Page") -> None:
        self._stop_bar()
        if page.warnings:
            reasons = "; ".join(page.warnings)
            say(f"warning: {path} page {page.number} {page.status}, from the store: {reasons}", "yellow")

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        self._tally.advance(path, number, seen, tokens)
        if self._due():
            self._show(self._tally.describe(), self._tally.share_done)

    def finished(self, path: Path, page: "Page") -> None:
        self._tally.finish(path, page.number)
        self._pages_left[path] -= 1
        if not self._pages_left[path]:
            del self._pages_left[path]
            # A result may be about to go to stdout on this terminal. The next update brings the bar back.
            self._stop_bar()
        elif self._live:
            self._show(self._tally.describe(), self._tally.share_done)
        if page.status in ("suspect", "failed"):
            label, style = ("error", "red") if page.status == "failed" else ("warning", "yellow")
            say(f"{label}: {path} page {page.number} {page.status}: {'; '.join(page.warnings)}", style)
        elif not self._live and not self._quiet:
            say(f"{path} page {page.number} {page.status}")

    def _due(self) -> bool:
        if self._live and not self._bar.live.is_started:
            return True
        return time.monotonic() - self._shown_at >= (_REDRAW_SECONDS if self._live else _PLAIN_LINE_SECONDS)

    def _show(self, text: str, share: float) -> None:
        self._shown_at = time.monotonic()
        if self._live:
            # Short of 1, because rich stops the spinner for good once a task is complete.
            self._bar.update(self._task, description=printable(text), completed=min(share, 0.999))
            self._bar.start()
        elif not self._quiet:
            say(text)

    def _stop_bar(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
