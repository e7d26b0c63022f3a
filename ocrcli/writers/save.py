"""Writes one document in each of its formats, with its figures."""

import os
import sys
from pathlib import Path

from ocrcli.document import Document, storable_name
from ocrcli.errors import InputError
from ocrcli.options import Format, Options
from ocrcli.sources.rasteriser import Rasteriser
from ocrcli.writers.destinations import Destination
from ocrcli.writers.figures import cut_figures, figures_of
from ocrcli.writers.ledger import fingerprint
from ocrcli.writers.staging import Staging

_LINKING_FORMATS = {"md", "json", "chunks"}


def stage_document(
    document: Document,
    destination: Destination,
    staging: Staging,
    origin: Path,
    rasteriser: Rasteriser | None,
    options: Options,
) -> None:
    """`origin` is the file that was read. Without a `rasteriser`, no figures are cut from it."""
    beside = next(filter(None, destination.values()), None)
    if beside and not rasteriser:
        _relink_figures(document, beside, origin)
    elif beside and rasteriser and destination.keys() & _LINKING_FORMATS:
        _stage_figures(document, beside, staging, origin, rasteriser)
    for format, file in destination.items():
        data = _rendered(document, format, origin, rasteriser, options)
        if file:
            staging.write(file, data)
        else:
            # The blank line keeps one document's last paragraph from running into the next's first.
            sys.stdout.buffer.write(data + b"\n" * (format in ("md", "txt")))
            sys.stdout.buffer.flush()


def _rendered(
    document: Document, format: Format, origin: Path, rasteriser: Rasteriser | None, options: Options
) -> bytes:
    # Each of the first two has libraries of its own to import.
    if format == "html":
        from ocrcli.review import review_page

        return review_page(document, origin, rasteriser).encode()
    if format == "pdf":
        from ocrcli.searchable import searchable_pdf

        assert rasteriser
        return searchable_pdf(document, origin, rasteriser)
    if format == "chunks":
        return document.to_chunks(options.chunk_size).encode()
    if format == "json":
        return document.to_json().encode()
    return (document.to_markdown if format == "md" else document.to_text)(options.page_markers).encode()


def _relink_figures(document: Document, beside: Path, saved: Path) -> None:
    """The figures of a saved result stay where they are."""
    for block in (block for page in document.pages for block in page.blocks if block.image):
        figure = os.path.relpath(saved.parent / str(block.image), beside.parent)
        block.image = storable_name(Path(figure).as_posix())


def _stage_figures(
    document: Document, beside: Path, staging: Staging, origin: Path, rasteriser: Rasteriser
) -> None:
    pages = [page for page in document.pages if figures_of(page)]
    if not pages:
        return
    # A link must be valid UTF-8, and names that are not would all look alike once made so.
    stem = beside.stem if storable_name(beside.stem) == beside.stem else fingerprint(beside.stem)
    # The pages are drawn again, because keeping their crops until now would grow with the document.
    try:
        rasteriser.open(origin)
        while pages:
            for block, link, png in cut_figures(pages[0], rasteriser.render(pages[0].number), stem):
                staging.write(beside.parent / link, png)
                block.image = link
            pages.pop(0)
    except InputError as error:
        # The file went away while it was being read. Its text is still worth having.
        for page in pages:
            page.doubt(f"its figures could not be saved: {error}")
