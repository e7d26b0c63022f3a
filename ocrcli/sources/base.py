from dataclasses import dataclass
from typing import Protocol

from PIL.Image import Image


@dataclass(frozen=True)
class Picture:
    """A page as a viewer shows it."""

    image: Image  # RGB
    width: float  # points for a PDF, pixels for an image
    height: float
    warnings: tuple[str, ...] = ()


class PageSource(Protocol):
    page_count: int

    def render(self, number: int) -> Picture:
        """Pages count from 1. Raises InputError for one that is damaged."""

    def close(self) -> None: ...


def damage_warning(complaint: str) -> str:
    return f"the page is damaged and part of it may be missing ({complaint})"
