"""A saved JSON result as an input."""

import json
from pathlib import Path

from pydantic import ValidationError

from ocrcli.document import Block, Document, grid_size
from ocrcli.errors import InputError, first_line
from ocrcli.markup.otsl import plain_text
from ocrcli.sources.page_range import select_pages

_MOST_PLACES = 10**6  # in a table


def is_saved_result(path: Path) -> bool:
    return path.suffix.lower() == ".json" and path.is_file()


def open_saved(path: Path, pages: str | None) -> Document:
    remedy = "Give a file that `-f json` wrote."
    try:
        # Dumped again so that pydantic's parser refuses half a character, which no writer could encode.
        document = Document.model_validate_json(json.dumps(json.loads(path.read_bytes())))
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("schema_version",):
            raise InputError(f"It has format version {problem['input']}. Upgrade ocr to read it.") from error
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(f"This is not a result of ocr ({where}: {problem['msg']}). {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not JSON ({first_line(error)}). {remedy}") from error
    for page in document.pages:
        if not all(map(_is_a_grid, page.blocks)):
            raise InputError(f"A table on page {page.number} has a cell with an impossible place or span.")
        for block in page.blocks:
            block.content = plain_text(block.cells) if block.cells else block.content  # they may be corrected
    if pages:
        wanted = set(select_pages(pages, max((page.number for page in document.pages), default=0)))
        document.pages = [page for page in document.pages if page.number in wanted]
    return document


def _is_a_grid(block: Block) -> bool:
    cells = block.cells or []
    rows, columns = grid_size(cells)
    is_sane = all(min(cell.row, cell.column, cell.row_span - 1, cell.column_span - 1) >= 0 for cell in cells)
    return is_sane and rows * columns <= _MOST_PLACES
