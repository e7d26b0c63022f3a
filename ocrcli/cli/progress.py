"""Progress on stderr: a live bar on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.progress import BarColumn, Progress, ProgressColumn, SpinnerColumn, Task
from rich.text import Text

from ocrcli.cli.estimate import Estimate
from ocrcli.cli.messages import one_line_errors, printable, say, stderr
from ocrcli.core.events import Observer

if TYPE_CHECKING:
    from ocrcli.core.document import Page

_REDRAW_SECONDS = 0.25  # between updates of the bar
_PLAIN_LINE_SECONDS = 10.0  # between lines where there is no bar, so that a log stays short
_NEARLY_DONE = 0.999  # the bar's limit, because rich stops the spinner for good once a task is complete


class _Status(ProgressColumn):
    """The bar's text. The time left is worked out at each redraw, so that it cannot outlive a stall."""

    def render(self, task: Task) -> Text:
        estimate = task.fields.get("estimate")
        return Text(task.description + (estimate.time_left() if estimate else ""), no_wrap=True)


class Display(Observer):
    """Shows a run's events as they happen."""

    def __init__(self, quiet: bool = False, verbose: bool = False) -> None:
        self.total_files: int | None = None  # set it where several conversions make up one run
        self._quiet = quiet
        self._verbose = verbose
        self._live = stderr.is_interactive and not quiet
        self._estimate = Estimate()
        self._shown_at = time.monotonic()
        self._transfer = ""  # the download or write that was last reported
        self._pages_left: dict[Path, int] = {}
        self._bar = Progress(
            SpinnerColumn(),
            BarColumn(bar_width=14),
            _Status(),
            console=stderr,
            transient=True,
            refresh_per_second=1 / _REDRAW_SECONDS,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=1.0)

    def close(self) -> None:
        """Take the bar off the screen. The next update brings it back."""
        if self._bar.live.is_started:
            self._bar.stop()

    def transferring(self, label: str, done: int, total: int) -> None:
        """Show how many bytes of a download or a write are done."""
        if label != self._transfer or done == total or self._is_due():
            self._show(f"{label}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB", done / max(total, 1))
        self._transfer = label

    def downloading(self, hub_id: str, done: int, total: int) -> None:
        self.transferring(f"Downloading {hub_id}", done, total)

    def loading(self, model: str) -> None:
        self._show(f"Loading {model}", 0.0)

    def checking(self, model: str) -> None:
        self._show(f"Checking that {model} reads a test line (first use only)", 0.0)

    def loaded(self, description: str) -> None:
        if self._verbose:
            say(f"Using the {description}")

    def warned(self, message: str) -> None:
        say(f"warning: {message}", "yellow")

    def began(self, files: int) -> None:
        self._estimate.files = self.total_files or files

    def opened(self, path: Path, pages: int) -> None:
        self._estimate.open_file(pages)
        if pages:
            self._pages_left[path] = pages

    def passed(self, path: Path) -> None:
        self._estimate.files -= 1

    def reused(self, path: Path, page: "Page") -> None:
        self.close()
        if reasons := "; ".join(page.warnings):
            self.warned(f"{path} page {page.number} {page.status}, from the store: {reasons}")

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        self._estimate.advance(path, number, seen, tokens)
        if self._is_due():
            self._show_estimate()

    def finished(self, path: Path, page: "Page") -> None:
        self._estimate.finish(path, page.number)
        self._pages_left[path] -= 1
        if not self._pages_left[path]:
            del self._pages_left[path]
            self.close()  # a result may be about to go to stdout on this terminal
        elif self._live:
            self._show_estimate()
        if page.status in ("suspect", "failed"):
            label, style = ("error", "red") if page.status == "failed" else ("warning", "yellow")
            say(f"{label}: {path} page {page.number} {page.status}: {'; '.join(page.warnings)}", style)
        elif not self._live and not self._quiet:
            say(f"{path} page {page.number} {page.status}")

    def writing(self, path: Path) -> None:
        self.close()

    def _is_due(self) -> bool:
        if self._live and not self._bar.live.is_started:
            return True
        return time.monotonic() - self._shown_at >= (_REDRAW_SECONDS if self._live else _PLAIN_LINE_SECONDS)

    def _show_estimate(self) -> None:
        self._show(self._estimate.describe(), self._estimate.share_done, self._estimate)

    def _show(self, text: str, share: float, estimate: Estimate | None = None) -> None:
        self._shown_at = time.monotonic()
        if self._live:
            self._bar.update(
                self._task, description=printable(text), completed=min(share, _NEARLY_DONE), estimate=estimate
            )
            self._bar.start()
        elif not self._quiet:
            say(text + (estimate.time_left() if estimate else ""))


@contextmanager
def show_progress(quiet: bool = False, verbose: bool = False) -> Iterator[Display]:
    """Yield a display for a command's work. An exception inside ends the command with a one-line error."""
    with one_line_errors(verbose), closing(Display(quiet, verbose)) as display:
        yield display
