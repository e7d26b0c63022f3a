"""Results that were saved from the review page. One that lies among a document's files is its reading."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ocrcli.core.document import Source
from ocrcli.core.errors import InputError
from ocrcli.core.page_range import select_pages
from ocrcli.sources.identity import sha256_of
from ocrcli.sources.saved import is_saved_result, open_saved
from ocrcli.writers.files.destinations import Destination

_DOWNLOAD_NUMBER = re.compile(r"(?<=\S) ?\([0-9]+\)$")  # Chromium's `a (1).json`, and Firefox's `a(1).json`


@dataclass(frozen=True)
class Review:
    """A JSON result that has a person's corrections."""

    path: Path
    sha256: str
    source: Source
    pages: frozenset[int]
    is_input: bool  # it was named, and not found among the results of a document that was

    @classmethod
    def load(cls, path: Path, is_input: bool = False) -> "Review | None":
        """Return None for a file that is anything else, or is not there."""
        try:
            if not (is_saved_result(path) and (document := open_saved(path, None)).is_reviewed):
                return None
            numbers = frozenset(page.number for page in document.pages)
            return cls(path, sha256_of(path), document.source, numbers, is_input)
        except (InputError, OSError):
            return None

    @property
    def stem(self) -> str:
        """Its name without the number that a browser gives a second download, unless the source has that."""
        stem = self.path.stem
        return stem if stem == Path(self.source.name).stem else _DOWNLOAD_NUMBER.sub("", stem)

    def can_stand_for(self, original: Path, pages: str | None) -> bool:
        """Return whether it is of this very file, and has the pages that are wanted."""
        try:
            is_whole = self.pages.issuperset(select_pages(pages, self.source.page_count))
            return is_whole and original.is_file() and sha256_of(original) == self.source.sha256
        except (InputError, OSError):
            return False

    def may_replace(self, file: Path, made_from: str | None) -> bool:
        """Return whether it may replace a file that was made from the review with that hash."""
        return self.is_input or made_from == self.sha256 or self.path.stat().st_mtime > file.stat().st_mtime


def sparing(review: Review | None, destination: Destination) -> Destination:
    """Return the destination without the reviewed result itself, which is only ever read."""
    file = destination.get("json")
    is_itself = review and file and os.path.realpath(file) == os.path.realpath(review.path)
    return {format: file for format, file in destination.items() if not (is_itself and format == "json")}
