from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image

from ocrcli.layout.regions import Region


@dataclass(frozen=True)
class Picture:
    """A page as a viewer shows it."""

    image: Image  # RGB
    width: float  # points for a PDF, pixels for an image
    height: float
    warnings: tuple[str, ...] = ()
    regions: tuple[Region, ...] = ()  # by the built-in layout, if asked for and the page has a text layer


class PageSource(Protocol):
    page_count: int

    def render(self, number: int, with_regions: bool = False) -> Picture:
        """Pages count from 1. Raises InputError for one that is damaged."""

    def close(self) -> None: ...


def damage_warning(complaint: str) -> str:
    return f"the page is damaged and part of it may be missing ({complaint})"
