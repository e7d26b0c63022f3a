"""What a run tells of itself while it works. The command line draws it; by default nobody listens."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ocrcli.document import Page


class Observer:
    def downloading(self, hub_id: str, done: int, total: int) -> None:
        """In bytes."""

    def loading(self, model: str) -> None:
        pass

    def checking(self, model: str) -> None:
        """It is reading the known line that comes before its first use."""

    def loaded(self, description: str) -> None:
        pass

    def warned(self, message: str) -> None:
        """Something makes the run slower or worse than it should be."""
        warnings.warn(message, stacklevel=2)

    def began(self, files: int) -> None:
        pass

    def opened(self, path: Path, pages: int) -> None:
        """`pages` of this file will be read: none, if it could not be opened."""

    def passed(self, path: Path) -> None:
        """In place of `opened`: earlier runs have left nothing of this file to read."""

    def reused(self, path: Path, page: "Page") -> None:
        """In place of `finished`: the page came from the store."""

    def advanced(self, path: Path, number: int, seen: float, tokens: int) -> None:
        """The vision tower has seen this share of the page, and the reply has this many tokens."""

    def finished(self, path: Path, page: "Page") -> None:
        pass
