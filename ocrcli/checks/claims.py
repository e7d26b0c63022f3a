"""What the checks work on: blocks that claim to be the reading of a box, and faults found with them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ocrcli.document import Block, Box
from ocrcli.ink.runs import Run

NOWHERE: Box = (0, 0, 0, 0)

_COMMAND = re.compile(r"\\[A-Za-z]+")
_NO_LETTER = re.compile(r"[\W_]+")


@dataclass(eq=False)
class Claim:
    """In the sheet's pixels."""

    box: Box
    blocks: list[Block]
    trouble: str | None = None  # what went wrong with the reply that it came from
    is_final: bool = False  # the text layer settled it, or a second reading is ruled out
    parts: list[Box] = field(default_factory=list)  # what `box` is the outline of. By default, all of it
    labels: list[Block] = field(default_factory=list)  # the words that were read off a picture

    def __post_init__(self) -> None:
        self.parts = self.parts or [self.box]

    @property
    def text(self) -> str:
        return "\n".join(
            f"{block.marker or ''} {block.content}".strip() for block in (*self.blocks, *self.labels)
        )

    @property
    def is_picture(self) -> bool:
        return all(block.type == "figure" for block in self.blocks)

    def holds(self, *types: str) -> bool:
        return any(block.type in types for block in self.blocks)


@dataclass(frozen=True)
class Fault:
    reason: str
    box: Box
    letters: float  # about how many are wrong, by which two readings are compared
    claim: Claim | None = None  # None for writing that nothing claims
    runs: Sequence[Run] = field(default=(), repr=False)  # to read again. Without any, it is only reported


@lru_cache(64)  # the whole page's text is asked about for each of its lines
def letters_in(text: str) -> str:
    """Its letters and digits alone, without case or LaTeX's commands."""
    return _NO_LETTER.sub("", _COMMAND.sub("", text)).casefold()


def shares(runs: Sequence[Run], boxes: Sequence[Box]) -> np.ndarray:
    """[runs, boxes]: how much of each run's length lies in each box. A model's boxes are a little off."""
    own, given = (np.array(all_, float).reshape(-1, 4) for all_ in ([run.box for run in runs], boxes))
    left, top, right, bottom = (side[:, None] for side in own.T)
    slack = np.array([run.height for run in runs])[:, None]
    across = (np.minimum(right, given[:, 2] + slack) - np.maximum(left, given[:, 0] - slack)) / (right - left)
    down = (np.minimum(bottom, given[:, 3]) - np.maximum(top, given[:, 1])) / (bottom - top)
    # The slight weight on height gives a line between two boxes to the one that has more of it.
    return across.clip(0) * (down > 0.3) * (0.99 + 0.01 * down)
