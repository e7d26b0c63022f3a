"""How far a run has come: pages, tokens a second and time left."""

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

# Until a page has ended, this is the guess at a reply's length.
_TYPICAL_TOKENS = 900
# Looking at a page takes about this share of its time, and writing the reply the rest.
_LOOKING = 0.45
_RATE_SECONDS = 5.0


class Tally:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.files = 0
        self.pages_done = 0
        self._clock = clock
        self._files_opened = 0
        self._pages_known = 0
        self._tokens = 0
        self._tokens_done = 0
        self._in_flight: dict[tuple[Path, int], tuple[float, int]] = {}
        self._began: float | None = None
        self._samples: deque[tuple[float, int]] = deque()

    def open_file(self, pages: int) -> None:
        self._files_opened += 1
        self._pages_known += pages

    def advance(self, path: Path, number: int, seen: float, tokens: int) -> None:
        now = self._clock()
        self._began = now if self._began is None else self._began
        self._tokens += tokens - self._in_flight.get((path, number), (0.0, 0))[1]
        self._in_flight[path, number] = (seen, tokens)
        if tokens:
            self._samples.append((now, self._tokens))
            while self._samples[0][0] < now - _RATE_SECONDS:
                self._samples.popleft()

    def finish(self, path: Path, number: int) -> None:
        self._began = self._clock() if self._began is None else self._began
        self.pages_done += 1
        self._tokens_done += self._in_flight.pop((path, number), (0.0, 0))[1]

    @property
    def pages(self) -> int:
        """Files are opened as their turn comes, so those still ahead count as average ones."""
        average = self._pages_known / self._files_opened if self._pages_known else 1
        return self._pages_known + round((self.files - self._files_opened) * average)

    @property
    def share_done(self) -> float:
        typical = self._tokens_done / self.pages_done if self._tokens_done else _TYPICAL_TOKENS
        partly = sum(
            # A reply that outruns the guess is taken to have a quarter as much again to come.
            _LOOKING * seen + (1 - _LOOKING) * tokens / max(typical, 1.25 * tokens)
            for seen, tokens in self._in_flight.values()
        )
        return (self.pages_done + partly) / max(self.pages, 1)

    def describe(self) -> str:
        about = "~" if self._files_opened < self.files else ""
        parts = [f"{self.pages_done}/{about}{self.pages} pages"]
        looking = next(((key, seen) for key, (seen, tokens) in self._in_flight.items() if not tokens), None)
        if looking:
            (path, number), seen = looking
            name = f"{path.name[:20]} " if self.files > 1 else ""
            parts.append(f"looking at {name}page {number} ({seen:.0%})")
        elif self._samples:
            (then, before), (now, after) = self._samples[0], self._samples[-1]
            parts.append(f"{after:,} tokens")
            if now > then:
                parts.append(f"{(after - before) / (now - then):,.0f} tokens/s")
        spent = 0 if self._began is None else self._clock() - self._began
        if spent >= 1 and 0 < (share := self.share_done) < 1:
            parts.append(f"about {duration(spent * (1 - share) / share)} left")
        return ", ".join(parts)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    )
