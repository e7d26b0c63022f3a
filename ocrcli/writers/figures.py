"""Saves a document's figures as PNG files, in a folder beside its results."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path

from ocrcli.core.document import Block, DocumentRecord, Page, storable_name
from ocrcli.core.errors import InputError
from ocrcli.sources.crops import crop_as_png
from ocrcli.sources.sandbox_pool import Sandboxes
from ocrcli.writers.files.naming import fingerprint
from ocrcli.writers.formats import FORMATS

LINKING_FORMATS = {name for name, writer in FORMATS.items() if writer.links_figures}
PAGES_AT_A_TIME = 4  # that one sandbox cuts. It opens the file once for them, and their crops wait in memory
_FOLDER_SUFFIX = "_figures"
_FILE_NAME = re.compile(r"page-[0-9]+-figure-[0-9]+\.png")


class Figures:
    """A document's figures. Several sandboxes cut them from `origin`, starting as soon as this is made."""

    def __init__(self, document: DocumentRecord, origin: Path, sandboxes: Sandboxes) -> None:
        self._origin = origin
        self._sandboxes = sandboxes
        self._error: InputError | None = None  # after one, no page is tried: each might hang for minutes
        # The pages are drawn again, because the memory to keep every crop would grow with the document.
        pages = [page for page in document.pages if _figures_on(page)]
        groups = (pages[at : at + PAGES_AT_A_TIME] for at in range(0, len(pages), PAGES_AT_A_TIME))
        self._later = ((group, sandboxes.in_background(self._cut, group)) for group in groups)
        self._started = deque(islice(self._later, sandboxes.size))

    def linked(self, beside: Path) -> Iterator[tuple[Path, bytes]]:
        """Yield each figure's file, which is next to the result `beside`, and link its block to it."""
        while self._started:
            self._started.extend(islice(self._later, 1))
            pages, cut = self._started.popleft()
            for page, pngs in zip_longest(pages, cut.result()):
                if pngs is None:  # the file went away while it was being read. Its text is still worth having
                    page.doubt(f"its figures could not be saved: {self._error}")
                    continue
                for index, (block, png) in enumerate(zip(_figures_on(page), pngs, strict=True), start=1):
                    block.image = f"{_folder_name(beside)}/page-{page.number}-figure-{index}.png"
                    yield beside.parent / block.image, png

    def _cut(self, pages: list[Page]) -> list[list[bytes]]:
        """Return the PNG files of each page, as far as the first that fails."""
        cuts: list[list[bytes]] = []
        if self._error:
            return cuts
        try:
            with self._sandboxes.borrow() as sandbox:
                sandbox.open(self._origin)
                for page in pages:
                    boxes, size = [block.bbox for block in _figures_on(page)], (page.width, page.height)
                    cuts.append(sandbox.call(crop_as_png, page.number, boxes, size, page.rotation))
        except InputError as error:
            self._error = error
        return cuts


def _figures_on(page: Page) -> list[Block]:
    return [block for block in page.blocks if block.type == "figure"]


def relink_figures(document: DocumentRecord, beside: Path, saved: Path) -> None:
    """Point a saved result's figure links at the files where they are, as seen from the new output."""
    for block in (block for page in document.pages for block in page.blocks if block.image):
        # A result from the review page is downloaded to a folder of the browser's, far from its figures.
        if not (saved.parent / str(block.image)).exists() and (beside.parent / str(block.image)).exists():
            continue
        figure = os.path.relpath(saved.parent / str(block.image), beside.parent)
        block.image = storable_name(Path(figure).as_posix())


def is_saved_figure(path: Path) -> bool:
    return path.parent.name.endswith(_FOLDER_SUFFIX) and _FILE_NAME.fullmatch(path.name) is not None


def saved_figures(beside: Path) -> list[Path]:
    """Return the existing files that the figures of the result `beside` could replace."""
    with suppress(OSError):
        return sorted(filter(is_saved_figure, (beside.parent / _folder_name(beside)).iterdir()))
    return []


def _folder_name(beside: Path) -> str:
    # A link must be valid UTF-8, and names that are not would all look alike once made so.
    stem = beside.stem if storable_name(beside.stem) == beside.stem else fingerprint(beside.stem)
    return stem + _FOLDER_SUFFIX
