"""Words with boxes: the form in which every source gives a page's text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, TypeVar

from ocrcli.core.geometry import Box, Size, Transform, union

GAP = "\ufffd"  # stands in a text for a word whose font has a wrong Unicode map
DRAWN_MATHS = "its mathematics is drawn as shapes"  # a `Word.bad_encoding`
TICK_BOXES = {"☐": False, "☑": True, "☒": True}  # and whether each is ticked
NO_LINE = -1
# In sizes of its type, how far a word's box reaches above and below the baseline.
ASCENT, DESCENT = 0.75, 0.2
# For each `Word.turn`, the map that makes such a word level.
LEVELLING = {turn: Transform.rotation(turn or 0) for turn in (None, 0, 90, 180, 270)}

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")


class Style(NamedTuple):
    """How a word is set, as far as that carries meaning."""

    bold: bool = False
    italic: bool = False
    struck: bool = False
    link: str | None = None
    code: bool = False  # it has a fixed pitch amid proportional type. No source sets this: layout/ does


PLAIN = Style()


@dataclass(eq=False, slots=True)
class Word:
    """A word, or a part of one that has a style of its own. Only its text and its box are required."""

    text: str
    box: Box
    size: float = 0.0  # of its type. If it is not given, it and the baseline are estimated from the box
    baseline: float = 0.0  # in the coordinates of `level_box`
    turn: int | None = 0  # degrees clockwise that make it level. None if it slants or runs down the page
    block: int = 0  # the source's own paragraph, counted over the page
    line: int = NO_LINE  # likewise its line
    spaced: bool = True  # a space stands before it in that line
    font: str = ""  # its name, if it is known
    fixed_pitch: bool = False
    bad_encoding: str | None = None  # why `text` is not what the page shows
    field: int | None = None  # the form field whose value it is
    style: Style = PLAIN
    confidence: float | None = None  # of the line reader in its least sure character, if that read it

    def __post_init__(self) -> None:
        if not self.size:
            _, top, _, bottom = self.level_box
            self.size = (bottom - top) / (ASCENT + DESCENT) or 1
            self.baseline = bottom - DESCENT * self.size

    @property
    def is_scanned(self) -> bool:
        """Whether it was read from a picture, so that its type is measured and it has no order of drawing."""
        return self.confidence is not None

    @property
    def level_box(self) -> Box:
        """Its box on the page turned so that it reads from left to right. For most words that is `box`."""
        return LEVELLING[self.turn](self.box) if self.turn else self.box

    def transformed(self, transform: Transform) -> "Word":
        """Return the same word in another coordinate space."""
        box, (zoom, shear, _, _, _, _) = transform(self.box), transform
        if self.turn == 0 and zoom > 0 and not shear:  # the usual case: it is level before and after
            turn: int | None = 0
            bottom, old_bottom = box[3], self.box[3]
        else:
            turn, zoom = None if self.turn is None else (self.turn - transform.turn) % 360, transform.zoom
            bottom, old_bottom = LEVELLING[turn](box)[3], self.level_box[3]
        baseline = zoom * self.baseline + (bottom - zoom * old_bottom)
        place = (box, zoom * self.size, baseline, turn, self.block, self.line, self.spaced)
        rest = (self.font, self.fixed_pitch, self.bad_encoding, self.field, self.style, self.confidence)
        return Word(self.text, *place, *rest)


@dataclass(frozen=True)
class PageWords:
    """A page's visible words, from which its structure is found. The page is upright, and in points.

    Only the words and the size are required. A source that knows what else the page draws gets better
    tables and figures by saying so.
    """

    words: Sequence[Word]
    size: Size
    rules: Sequence[Box] = ()  # level and upright lines
    images: Sequence[Box] = ()
    drawings: Sequence[Box] = ()  # all that is drawn and is not text, the images included
    hidden: Sequence[Word] = ()  # words that do not show. An image that has many is a scan, not a figure
    is_first: bool = False  # of its document, and so it may hold the title
    fills: Sequence[Box] = ()  # shaded rectangles

    @property
    def box(self) -> Box:
        return (0, 0, *self.size)

    @property
    def is_scanned(self) -> bool:
        return any(word.is_scanned for word in self.words[:1])


AnyWord = TypeVar("AnyWord", bound=Word)


def by_line(words: Iterable[AnyWord]) -> list[list[AnyWord]]:
    """Group neighbours that the source put on one line. A word that it gave no line stands alone."""
    lines: list[list[AnyWord]] = []
    for number, group in groupby(words, attrgetter("line")):
        line = [*group]
        lines += [[word] for word in line] if number == NO_LINE else [line]
    return lines


def box_of(words: Iterable[Word]) -> Box:
    return union([word.box for word in words])


def plain(words: Iterable[Word]) -> str:
    """Return the words' characters and spaces as the source has them."""
    return "".join([" " * word.spaced + word.text for word in words]).strip()


def usual_size(words: Iterable[Word]) -> float:
    """Return the type size of the median character."""
    sizes: list[float] = []
    for word in words:
        sizes += [word.size] * (len(word.text) or 1)
    return sorted(sizes)[len(sizes) // 2]


def is_right_to_left(words: Iterable[Word]) -> bool:
    text = "".join([word.text for word in words])
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))
