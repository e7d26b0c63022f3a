"""Progress on stderr: a live bar on a terminal, and plain lines anywhere else."""

import math
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich.progress import BarColumn, Progress, ProgressColumn, SpinnerColumn, Task
from rich.text import Text

from ocrcli.cli.messages import duration, one_line_errors, printable, say, stderr
from ocrcli.core.events import Observer

if TYPE_CHECKING:
    from ocrcli.core.document import Page

_REDRAW_SECONDS = 0.25  # between updates of the bar
_PLAIN_LINE_SECONDS = 10.0  # between lines where there is no bar, so that a log stays short
_RATE_SECONDS = 5.0  # the span over which tokens a second are averaged
_TYPICAL_TOKENS = 900  # the guess at a page's reply, until one has ended
_OVERRUN = 1.25  # a reply that outruns the guess is expected to end at this many times its length so far
_VISION_SHARE = 0.45  # of a page's time, roughly, goes on encoding its image, and the rest on the reply
_NAME_CHARACTERS = 20  # of a file's name that are shown, so that the bar keeps to one line
_NEARLY_DONE = 0.999  # the bar's limit, because rich stops the spinner for good once a task is complete


class Estimate:
    """How far a run has come: pages done, tokens a second and time left."""

    def __init__(self) -> None:
        self.files = 0
        self._files_opened = self._pages_known = self._pages_done = 0
        self._tokens = 0
        self._tokens_done = 0  # of the finished pages alone
        self._in_flight: dict[tuple[Path, int], tuple[float, int]] = {}  # share of the image seen, and tokens
        self._history: list[tuple[float, float]] = []  # a time, and the pages done by then, parts included
        self._samples: deque[tuple[float, int]] = deque()  # a time, and the tokens by then

    def open_file(self, pages: int) -> None:
        self._files_opened += 1
        self._pages_known += pages

    def advance(self, path: Path, number: int, seen: float, tokens: int) -> None:
        now = time.monotonic()
        self._tokens += tokens - self._in_flight.get((path, number), (0.0, 0))[1]
        self._in_flight[path, number] = (seen, tokens)
        if tokens:
            self._samples.append((now, self._tokens))
            while self._samples[0][0] < now - _RATE_SECONDS:
                self._samples.popleft()
        if not self._history or now - self._history[-1][0] >= _REDRAW_SECONDS:
            self._history.append((now, self._work_done))

    def finish(self, path: Path, number: int) -> None:
        self._pages_done += 1
        self._tokens_done += self._in_flight.pop((path, number), (0.0, 0))[1]
        self._history.append((time.monotonic(), self._work_done))

    @property
    def pages(self) -> int:
        """The pages in the whole run. Files that are not yet open count as average ones."""
        average = self._pages_known / self._files_opened if self._pages_known else 1
        return self._pages_known + round((self.files - self._files_opened) * average)

    @property
    def share_done(self) -> float:
        return self._work_done / max(self.pages, 1)

    @property
    def _work_done(self) -> float:
        typical = self._tokens_done / self._pages_done if self._tokens_done else _TYPICAL_TOKENS
        partly = sum(
            _VISION_SHARE * seen + (1 - _VISION_SHARE) * tokens / max(typical, _OVERRUN * tokens)
            for seen, tokens in self._in_flight.values()
        )
        return self._pages_done + partly

    def time_left(self) -> str:
        """Return the end of the line that `describe` begins, or nothing if there is no telling.

        The run's average pace says little once slow pages follow quick ones. So the pace is also taken over
        as much of the recent past as that average says is left, and the slower of the two counts.
        """
        if not self._history:
            return ""
        now, (began, first), (_, done) = time.monotonic(), self._history[0], self._history[-1]
        if now - began < 1 or not first < done < self.pages:
            return ""
        work_left = self.pages - done
        on_average = work_left * (now - began) / (done - first)
        span = min(max(on_average, _RATE_SECONDS), (now - began) / 2)
        then, before = self._history[max(bisect_right(self._history, (now - span, math.inf)) - 1, 0)]
        if done <= before:
            return ""
        return f", about {duration(max(on_average, work_left * (now - then) / (done - before), 1))} left"

    def describe(self) -> str:
        about = "~" if self._files_opened < self.files else ""
        parts = [f"{self._pages_done}/{about}{self.pages} pages"]
        encoding = next(((key, seen) for key, (seen, tokens) in self._in_flight.items() if not tokens), None)
        if encoding:
            (path, number), seen = encoding
            name = f"{path.name[:_NAME_CHARACTERS]} " if self.files > 1 else ""
            parts.append(f"looking at {name}page {number} ({seen:.0%})")
        elif self._samples:
            (then, before), (now, after) = self._samples[0], self._samples[-1]
            parts.append(f"{after:,} tokens")
            if now > then:
                parts.append(f"{(after - before) / (now - then):,.0f} tokens/s")
        return ", ".join(parts)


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
