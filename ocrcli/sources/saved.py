"""Loads a saved JSON result, so that it can be an input, and finds the file that it was read from."""

import json
from contextlib import suppress
from itertools import chain
from pathlib import Path

from pydantic import ValidationError

from ocrcli.core.document import Block, DocumentRecord, Source, grid_size, table_text
from ocrcli.core.errors import InputError, first_line
from ocrcli.core.page_range import select_pages
from ocrcli.sources.identity import sha256_of

_MOST_PLACES = 10**6  # rows times columns. Writers lay out a table's whole grid in memory


def is_saved_result(path: Path) -> bool:
    return path.suffix.lower() == ".json" and path.is_file()


def open_saved(path: Path, pages: str | None) -> DocumentRecord:
    remedy = "Give a file that `-f json` wrote."
    try:
        # Dumped again so that pydantic's parser refuses a lone surrogate, which no writer could encode.
        document = DocumentRecord.model_validate_json(json.dumps(json.loads(path.read_bytes())))
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("schema_version",) and isinstance(problem["input"], int):
            raise InputError(f"It has format version {problem['input']}. Upgrade ocr to read it.") from error
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(f"This is not a result of ocr ({where}: {problem['msg']}). {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not JSON ({first_line(error)}). {remedy}") from error
    for page in document.pages:
        if not all(map(_has_valid_cells, page.blocks)):
            raise InputError(f"A table on page {page.number} has a cell with an impossible place or span.")
        for block in page.blocks:
            if block.cells:  # a person may have corrected them
                block.content = table_text(block.cells)
    if pages:
        wanted = set(select_pages(pages, max((page.number for page in document.pages), default=0)))
        document.pages = [page for page in document.pages if page.number in wanted]
    return document


def find_original(saved: Path, source: Source) -> Path | None:
    """Return the file with the source's name and hash, if it is near a saved result or the current folder.

    A result does not record where its source was, because it may be handed on.
    """
    name = Path(source.name).name
    for folder in chain((saved.parent, saved.absolute().parent.parent, Path()), Path().glob("*/")):
        with suppress(OSError):
            if (folder / name).is_file() and sha256_of(folder / name) == source.sha256:
                return folder / name
    return None


def _has_valid_cells(block: Block) -> bool:
    cells = block.cells or []
    rows, columns = grid_size(cells)
    is_sane = all(min(cell.row, cell.column, cell.row_span - 1, cell.column_span - 1) >= 0 for cell in cells)
    return is_sane and rows * columns <= _MOST_PLACES
