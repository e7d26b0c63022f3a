"""A searchable PDF: the original's pages, with the words that were read laid invisibly on their ink.

Only this file runs in the main process. The others are imported by the process that draws pages.
"""

from pathlib import Path

from ocrcli.document import Document
from ocrcli.errors import InputError, OutputError, first_line
from ocrcli.sources.identity import digest_of
from ocrcli.sources.rasteriser import Rasteriser


def searchable_pdf(document: Document, origin: Path, rasteriser: Rasteriser) -> bytes:
    """It has every page of `origin`, whether or not it was read."""
    read = {page.number: page for page in document.pages}
    where = str(origin)
    try:
        if digest_of(origin) != document.source.sha256:
            raise InputError("It is no longer the file that was read. Read it again.")
        page_count = rasteriser.open(origin)
        rasteriser.begin_searchable()
        for number in range(1, page_count + 1):
            where = f"{origin}, page {number}"
            rasteriser.add_searchable_page(number, read.get(number))
        where = str(origin)
        return rasteriser.end_searchable()
    except InputError as error:
        raise OutputError(f"Cannot make a searchable PDF of {where}: {error}") from error
    except OSError as error:
        raise OutputError(
            f"Cannot make a searchable PDF of {where}: {first_line(error)}. "
            "Leave the file in place until the run ends."
        ) from error
