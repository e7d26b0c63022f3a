import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from PIL.Image import Image

from ocrcli.document import Block, Box
from ocrcli.layout.regions import Region

GAP = "\ufffd"  # stands for a word of a text layer that is not what the page shows


class Line(NamedTuple):
    text: str
    box: Box  # in the pixels of the page's picture
    continues: bool  # the paragraph of the line before it
    sound: bool = False  # it is from a text layer, and proved to say what the page shows


@dataclass(frozen=True)
class LayerPart:
    """A region of a page, and what its text layer says there. Boxes are in pixels."""

    region: Region
    blocks: tuple[Block, ...]  # with a `lack` they are only the layer's best, and none if it lies
    lack: str | None = None  # why a model must read it, as in "it holds mathematics"
    lacks_few_words: bool = False  # and nothing else, so its blocks are better than a model's would be


@dataclass(frozen=True)
class Layer:
    lines: tuple[Line, ...] = ()
    parts: tuple[LayerPart, ...] = ()  # in reading order, if asked for and any line is sound
    turn: int = 0  # degrees clockwise that set its sound lines upright


def passages(lines: Iterable[Line]) -> tuple[str, ...]:
    """Paragraphs and cells, each on one line as a model would write it."""
    joined = "".join(("\r" if line.continues else "\n") + line.text for line in lines)
    return tuple(
        re.sub(r"(?<=[^\W\d])[-\xad]\r(?=[a-z])", "", joined).replace("\r", " ").strip().splitlines()
    )


@dataclass(frozen=True)
class Picture:
    """A page as a viewer shows it."""

    image: Image  # RGB
    width: float  # points for a PDF, pixels for an image
    height: float
    warnings: tuple[str, ...] = ()
    regions: tuple[Region, ...] = ()  # by the built-in layout, if asked for and the page has a text layer


class Bookmark(NamedTuple):
    level: int
    title: str
    page: int


class PageSource(Protocol):
    page_count: int
    needs_password: bool

    def render(self, number: int, with_regions: bool = False) -> Picture:
        """Pages count from 1. Raises InputError for one that is damaged."""

    def layer(self, number: int, image: Image, with_parts: bool) -> Layer:
        """`image` is the page's picture."""

    def outline(self) -> list[Bookmark]: ...

    def close(self) -> None: ...


def damage_warning(complaint: str) -> str:
    return f"the page is damaged and part of it may be missing ({complaint})"
