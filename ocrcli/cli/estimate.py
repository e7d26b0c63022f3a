"""How far a run has come, and how long it has left."""

import math
import time
from bisect import bisect_right
from collections import deque
from pathlib import Path

from ocrcli.cli.messages import duration

_HISTORY_SECONDS = 0.25  # between records of a page's progress, which is reported for every token
_RATE_SECONDS = 5.0  # the span over which tokens a second are averaged
_TYPICAL_TOKENS = 900  # the guess at a page's reply, until one has ended
_OVERRUN = 1.25  # a reply that outruns the guess is expected to end at this many times its length so far
_VISION_SHARE = 0.45  # of a page's time, roughly, goes on encoding its image, and the rest on the reply
_NAME_CHARACTERS = 20  # of a file's name that are shown, so that the bar keeps to one line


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
        if not self._history or now - self._history[-1][0] >= _HISTORY_SECONDS:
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
