"""Saves a document's figures as PNG files, in a folder beside its results."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ocrcli.core.document import DocumentRecord, Page, storable_name
from ocrcli.core.errors import InputError
from ocrcli.sources.crops import crop_as_png
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.files.naming import fingerprint
from ocrcli.writers.files.staging import Staging
from ocrcli.writers.formats import FORMATS

LINKING_FORMATS = {name for name, writer in FORMATS.items() if writer.links_figures}
_FOLDER_SUFFIX = "_figures"
_FILE_NAME = re.compile(r"page-[0-9]+-figure-[0-9]+\.png")


def stage_figures(
    document: DocumentRecord, beside: Path, staging: Staging, origin: Path, sandbox: Sandbox
) -> None:
    """Crop each figure from `origin`, write it next to the result `beside`, and link its block to it."""
    pages = [page for page in document.pages if any(block.type == "figure" for block in page.blocks)]
    if not pages:
        return
    # The pages are drawn again, because the memory to keep every crop would grow with the document.
    try:
        sandbox.open(origin)
        while pages:
            _stage_page(pages[0], beside, staging, sandbox)
            pages.pop(0)
    except InputError as error:
        # The file went away while it was being read. Its text is still worth having.
        for page in pages:
            page.doubt(f"its figures could not be saved: {error}")


def _stage_page(page: Page, beside: Path, staging: Staging, sandbox: Sandbox) -> None:
    figures = [block for block in page.blocks if block.type == "figure"]
    boxes = [block.bbox for block in figures]
    pngs = sandbox.call(crop_as_png, page.number, boxes, (page.width, page.height), page.rotation)
    for index, (block, png) in enumerate(zip(figures, pngs, strict=True), start=1):
        link = f"{_folder_name(beside)}/page-{page.number}-figure-{index}.png"
        staging.write(beside.parent / link, png)
        block.image = link


def relink_figures(document: DocumentRecord, beside: Path, saved: Path) -> None:
    """Point a saved result's figure links at the files where they are, as seen from the new output."""
    for block in (block for page in document.pages for block in page.blocks if block.image):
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
