"""The record that every stage shares. Its JSON form is the stored format, so fields are only ever added."""

import os
import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from ocrcli.core.geometry import Box

_SCAN_WORD = re.compile(r'\{\n *"text": .*\n *"bbox": \[[^\]]*\],\n *"confidence": .*\n *\}')  # in JSON

Status = Literal["ok", "blank", "suspect", "failed"]
MARGIN_TYPES = ("header", "footer")  # of blocks. The text formats leave them out
CHUNK_SIZE = 2000  # characters
REDACTED = "\u2588" * 3  # stands where text was blacked out. Its length says nothing of that text's


def storable_name(name: str) -> str:
    """Return a file's name as valid UTF-8, which all that a document holds must be."""
    return os.fsencode(name).decode(errors="replace")


class Run(BaseModel):
    """A stretch of text in one style."""

    text: str
    bold: bool | None = None
    italic: bool | None = None
    code: bool | None = None
    struck: bool | None = None
    link: str | None = None


class Cell(BaseModel):
    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    header: bool = False
    text: str = ""
    runs: list[Run] | None = None  # as in a block


def grid_size(cells: list[Cell]) -> tuple[int, int]:
    """Return how many rows and columns a table has."""
    rows = max((cell.row + cell.row_span for cell in cells), default=0)
    return rows, max((cell.column + cell.column_span for cell in cells), default=0)


class Block(BaseModel):
    type: str
    bbox: Box  # left, top, right, bottom, in the page's units
    content: str  # plain text; LaTeX in a formula; in a table, a line a row with tabs between cells
    source: Literal["model", "text-layer"] = "model"
    reader: str | None = None  # the line reader's name, if the model that read it is that and not the VLM
    confidence: float | None = None
    level: int | None = None  # of a heading or list item, from 1
    marker: str | None = None  # a list item's number, as in "3."
    type_size: float | None = None  # of a heading from words, in points. On a scan the usual type is 10
    # Paragraphs run past it: a line in a margin, a margin note, an inset, ruby, or a block in mid-sentence.
    running: bool | None = None
    continues: bool | None = None  # it is the rest of the last block of its type before it
    repeated_rows: int | None = None  # of a table that continues: how many of its rows repeat the head
    checked: bool | None = None
    language: str | None = None  # of code
    # The content again, by style, if any of it has one. Where the two differ, the content has the words.
    runs: list[Run] | None = None
    cells: list[Cell] | None = None
    image: str | None = None  # a figure's crop, relative to the written file
    corrected: bool | None = None  # a person changed it, or typed it in, on the review page

    @property
    def is_from_words(self) -> bool:
        """Whether it was built from words with boxes: a text layer's, or the line reader's."""
        return self.source == "text-layer" or self.reader is not None


@dataclass(frozen=True, slots=True)  # a document has very many, and a BaseModel is several times larger
class ScanWord:
    """A word as the line reader read it. The blocks have the final text, which may differ."""

    text: str
    bbox: Box
    confidence: float  # in its least sure character


class ScanLine(BaseModel):
    size: float  # of its type, in the page's units
    angle: float | None = None  # degrees clockwise from level, of the way that it is read
    words: list[ScanWord]


class RawReply(BaseModel):
    task: str
    text: str
    token_ids: list[int]
    bbox: Box | None = None  # of the region that was read; None for the whole page


class Doubt(BaseModel):
    reason: str
    bbox: Box | None = None  # None for the whole page
    text: str | None = None  # the word or words in doubt, as the block has them
    other: str | None = None  # a second reading of `text`

    def __str__(self) -> str:
        return f"{self.reason}, at {[round(side) for side in self.bbox]}" if self.bbox else self.reason


class Page(BaseModel):
    number: int
    width: float
    height: float
    rotation: int = 0  # degrees clockwise that set it upright
    skew: float | None = None  # and that then made its lines level. Boxes are on the page before this
    status: Status = "ok"
    warnings: list[str] = []  # each doubt, as a sentence
    doubts: list[Doubt] = []
    checked_against: list[str] | None = None  # of "ink", "text-layer", "tesseract" and the models' names
    blocks: list[Block] = []
    lines: list[ScanLine] | None = None  # if the line reader read the page
    raw: list[RawReply] | None = None
    reviewed: bool | None = None  # a person corrected it, or settled a doubt, on the review page

    def doubt(
        self, reason: str, bbox: Box | None = None, text: str | None = None, other: str | None = None
    ) -> None:
        if (doubt := Doubt(reason=reason, bbox=bbox, text=text, other=other)) not in self.doubts:
            self.doubts.append(doubt)
            self.warnings.append(str(doubt))
        if self.status != "failed":
            self.status = "suspect"


class Source(BaseModel):
    name: str
    sha256: str
    page_count: int
    # True only in what a review page saves, if not everyone could read the source.
    private: bool = Field(default=False, exclude_if=lambda private: not private)


class Stats(BaseModel):
    seconds: float = 0.0
    generated_tokens: int = 0
    decode_steps: int = 0
    drafted_tokens: int = 0
    accepted_tokens: int = 0  # of the drafted ones. Each saved a step

    def add(self, other: "Stats") -> None:
        for name, value in other:
            setattr(self, name, getattr(self, name) + value)


class DocumentRecord(BaseModel):
    schema_version: Literal[1] = 1
    source: Source
    model: str
    pages: list[Page] = []
    stats: Stats = Stats()

    @property
    def is_reviewed(self) -> bool:
        return any(page.reviewed for page in self.pages)

    def to_json(self) -> str:
        """Return it indented, but with each of the line reader's words on one line."""
        indented = self.model_dump_json(indent=2, exclude_none=True)
        return _SCAN_WORD.sub(lambda word: "".join(map(str.lstrip, word[0].split("\n"))), indented) + "\n"


def table_text(cells: list[Cell]) -> str:
    """Return a table as a line for each row, with tabs between columns. A spanning cell is written once."""
    rows, columns = grid_size(cells)
    grid = [[""] * columns for _ in range(rows)]
    for cell in cells:
        grid[cell.row][cell.column] = cell.text
    return "\n".join("\t".join(row) for row in grid)


def rows_of(cells: list[Cell]) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[] for _ in range(grid_size(cells)[0])]
    for cell in cells:
        rows[cell.row].append(cell)
    return rows


def head_rows(cells: list[Cell]) -> int:
    """Return how many rows make the head: the first, header rows under it, and any that these span."""
    rows, count = rows_of(cells), 1
    for place, row in enumerate(rows):
        is_header = any(cell.header for cell in row) and all(cell.header for cell in row if cell.text)
        is_marked = is_header and place < len(rows) - 1
        if place > count or (place == count and not is_marked):
            break
        count = max(count, place + 1, *(place + cell.row_span for cell in row))
    return count
