"""What the checks work on (a `Reading`), what they find (a `Problem`), and how readings are joined.

Boxes are in the sheet's pixels.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, union
from ocrcli.sources.ink.runs import InkRun

NOWHERE: Box = (0, 0, 0, 0)  # the place of a reading that stands for no ink
STRUCTURED_TYPES = ("table", "formula", "code")  # of blocks that are not running text, and cannot be cut
NUMBER = re.compile(r"[0-9]+(?:[.,][0-9]+)*")
LATEX_COMMAND = re.compile(r"\\[A-Za-z]+")

_NO_LETTER = re.compile(r"[\W_]+")
_PARAGRAPH_TYPES = ("text", "list_item", "caption", "footnote")
_STOPS = (*".!?:", "\u3002", "\uff01", "\uff1f", "\u0964", "\u061f")
_MOST_OVERLAP = 2  # lines: a model's boxes may be a line or two off
_TALLEST_CELL = 4  # lines
_WIDEST_CELL_GAP = 10  # heights of a line


@dataclass(eq=False)
class Reading:
    """The blocks that were read from one place on a page, by a model or from the text layer."""

    box: Box
    blocks: list[Block]
    reply_problem: str | None = None  # what went wrong with the reply that it came from
    is_final: bool = False  # it must not be read again
    parts: list[Box] = field(default_factory=list)  # the boxes that `box` encloses. By default, just itself
    labels: list[Block] = field(default_factory=list)  # the words that were read off a picture
    is_confirmed: bool = False  # the line reader has settled its words, so the ink need not judge them

    def __post_init__(self) -> None:
        self.parts = self.parts or [self.box]

    @property
    def text(self) -> str:
        return "\n".join(map(marked_text, (*self.blocks, *self.labels)))

    @property
    def confidence(self) -> float:
        """That of its least sure block."""
        return min(map(confidence_of, self.blocks), default=1)

    @property
    def is_from_model(self) -> bool:
        return not any(block.is_from_words for block in self.blocks)

    @property
    def is_from_pixels(self) -> bool:
        """Whether the VLM or the line reader read all of it. It then lacks the text layer's marks."""
        may_have_layer_labels = self.is_picture and not self.is_from_model
        return not may_have_layer_labels and all(block.source == "model" for block in self.blocks)

    @property
    def is_picture(self) -> bool:
        return all(block.type == "figure" for block in self.blocks)

    @property
    def is_prose(self) -> bool:
        """Whether its ink is letters in lines. Mathematics is not, and a table's rules break lines up."""
        return not self.holds(*STRUCTURED_TYPES) and "$" not in self.text

    def holds(self, *types: str) -> bool:
        return any(block.type in types for block in self.blocks)


@dataclass(frozen=True)
class Problem:
    """Something that a check found wrong. If no second reading removes it, it makes the page suspect."""

    reason: str
    box: Box
    letters: float  # about how many are wrong, by which two readings are compared
    reading: Reading | None = None  # None for writing that was not read
    runs: Sequence[InkRun] = field(default=(), repr=False)  # to read again. Without any, it is only reported
    kind: str | None = None  # shared by problems whose reasons differ only in what they quote
    text: str | None = None  # these two are as in a `Doubt`
    other: str | None = None


def marked_text(block: Block) -> str:
    """Return a block's text as it is printed, with its number if it is a list item."""
    return f"{block.marker or ''} {block.content}".strip()


def confidence_of(block: Block) -> float:
    """Return a block's confidence, or 1 if it has none, as from the text layer or some servers."""
    return block.confidence or 1


@lru_cache(64)  # the whole page's text is asked about for each of its lines
def letters_in(text: str) -> str:
    """Return the text's letters and digits alone, without case or LaTeX's commands."""
    return _NO_LETTER.sub("", LATEX_COMMAND.sub("", text)).casefold()


def merged(readings: Sequence[Reading]) -> Reading:
    parts = [part for reading in readings for part in reading.parts]
    blocks = [block for reading in readings for block in reading.blocks]
    problem = next((reading.reply_problem for reading in readings if reading.reply_problem), None)
    return Reading(union(parts), blocks, problem, parts=parts)


def merge_neighbours(
    readings: Sequence[Reading], should: Callable[[Reading, Reading], bool]
) -> list[Reading]:
    """Merge each reading of a model's paragraphs with the one before it, where `should` says so."""

    def may_merge(reading: Reading) -> bool:
        is_text = all(block.type in _PARAGRAPH_TYPES for block in reading.blocks)
        return is_text and reading.is_from_model and not (reading.is_final or reading.is_confirmed)

    chains = [[reading] for reading in readings[:1]]
    for before, reading in pairwise(readings):
        if not (may_merge(before) and may_merge(reading) and should(before, reading)):
            chains.append([])
        chains[-1].append(reading)
    return [merged(chain) if len(chain) > 1 else chain[0] for chain in chains]


def continues_sentence(before: Block, after: Block) -> bool:
    return after.content[:1].islower() and not before.content.rstrip("\"')\u201d").endswith(_STOPS)


def is_above(first: Reading, second: Reading, line_height: float) -> bool:
    """Return whether one reading ends just above the start of the other, in the same column."""
    a, b = first.parts[-1], second.parts[0]
    shared, narrower = min(a[2], b[2]) - max(a[0], b[0]), min(a[2] - a[0], b[2] - b[0])
    return shared > narrower / 2 and -_MOST_OVERLAP * line_height < b[1] - a[3] < line_height


def is_beside(first: Reading, second: Reading, line_height: float) -> bool:
    """Return whether two readings are short and stand side by side, as a table's cells do."""
    a, b = first.parts[-1], second.parts[0]
    is_short = max(a[3] - a[1], b[3] - b[1]) < _TALLEST_CELL * line_height
    is_level = min(a[3], b[3]) >= max(a[1], b[1])
    return is_short and is_level and -line_height < b[0] - a[2] < _WIDEST_CELL_GAP * line_height
