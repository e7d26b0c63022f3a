"""What a contender's run is measured by. Each runs in a process of its own (Linux and macOS)."""

import resource
import sys
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from multiprocessing import get_context
from typing import Any, TypeVar

Result = TypeVar("Result")


def apart(function: Callable[..., Result], *arguments: Any) -> Result:
    """So that it starts with nothing imported or cached, and its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gb(whose: int) -> float:
    return resource.getrusage(whose).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


@dataclass
class Timing:
    began: float = field(default_factory=time.time)
    seconds: float = 0.0
    first_token: float = 0.0
    decode_seconds: float = 0.0  # those in which no image was on its way to its first token
    decode_tokens: int = 0
    peak_gb: float = 0.0
    steps: int = 0  # summed over the replies
    replies: list[list[int]] = field(default_factory=list)
    _written: dict[Hashable, int] = field(default_factory=dict)
    _noted_at: float = 0.0

    def note(self, image: Hashable, tokens: int) -> None:
        """An image's reply has this many tokens: 0 while the image is looked at."""
        now = time.time()
        if self._written.get(image) and all(self._written.values()):
            self.decode_seconds += now - self._noted_at
            self.decode_tokens += tokens - self._written[image]
        if tokens and not self.first_token:
            self.first_token = now - self.began
        self._written[image], self._noted_at = tokens, now

    def end(self, device: str) -> "Timing":
        self.seconds = time.time() - self.began
        if device.startswith("cuda"):
            import torch

            self.peak_gb = torch.cuda.max_memory_reserved(device) / 1e9
        else:
            self.peak_gb = peak_gb(resource.RUSAGE_SELF)
        return self

    @property
    def tokens(self) -> int:
        return sum(map(len, self.replies))

    @property
    def pages_a_second(self) -> float:
        return len(self.replies) / self.seconds

    @property
    def tokens_a_second(self) -> float:
        return self.decode_tokens / self.decode_seconds


def print_heading() -> None:
    print("\n| | Seconds | Pages/s | Ratio | Decoded tokens/s | Ratio | First token | Peak GB ", end="")
    print("| Tokens a step | Floor | Tokens |")
    print("|---" * 11 + "|")


def print_row(name: str, run: Timing, reference: Timing, floor_seconds: float | None) -> bool:
    """Returns whether its tokens are the reference's, for the replies that both have."""
    pairs = [*zip(run.replies, reference.replies, strict=False)]
    is_same = all(ours == theirs for ours, theirs in pairs)
    alike = sum(SequenceMatcher(None, *pair, autojunk=False).ratio() for pair in pairs) / len(pairs)
    verdict = ", equal" if is_same else f", DIFFERENT: {alike:.1%} alike"
    cells = [
        name,
        f"{run.seconds:.1f}",
        f"{run.pages_a_second:.3g}",
        f"{run.pages_a_second / reference.pages_a_second:.2f}x",
        f"{run.tokens_a_second:.1f}",
        f"{run.tokens_a_second / reference.tokens_a_second:.2f}x",
        f"{run.first_token:.2f} s",
        f"{run.peak_gb:.2f}",
        f"{run.tokens / run.steps:.2f}",
        f"{floor_seconds / run.seconds:.0%}" if floor_seconds else "",
        f"{run.tokens:,}{'' if run is reference else verdict}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return is_same
