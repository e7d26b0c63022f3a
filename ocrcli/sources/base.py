"""What a source of pages provides: each page's picture and, for a PDF, its text layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from PIL.Image import Image

from ocrcli.core.geometry import Box, Transform
from ocrcli.core.words import PageWords


@dataclass(frozen=True)
class Picture:
    """A page as a viewer shows it."""

    image: Image  # RGB
    width: float  # points for a PDF, pixels for an image
    height: float
    warnings: tuple[str, ...] = ()


class Detection(NamedTuple):
    """A region from the layout model or from tags: the model's name for it, its box, and its lines' boxes."""

    kind: str
    box: Box
    lines: list[Box]
    level: int | None = None  # of a heading, from 1, if the file's own tags give it


@dataclass(frozen=True)
class TextLayer:
    """The words that a PDF stores for a page."""

    page: PageWords
    to_pixels: Transform  # from the upright page to its picture
    detect: Callable[[], list[Detection]]  # finds the regions of the PDF's own page


class Bookmark(NamedTuple):
    level: int
    title: str
    page: int


class PageSource(Protocol):
    """An open file. The defaults are those of one that has only pictures."""

    page_count: int
    needs_password: bool = False

    def render(self, number: int) -> Picture:
        """Draw a page, counted from 1. Raises InputError if it cannot be drawn."""

    def layer(self, number: int, image: Image) -> TextLayer | None:
        """Return the page's text layer, if it has one. `image` is the page's picture."""
        return None

    def outline(self) -> list[Bookmark]:
        return []

    def close(self) -> None: ...


def damage_warning(detail: str) -> str:
    return f"the page is damaged and part of it may be missing ({detail})"
