"""What the Python interface returns: a document with its pages, tables and chunks, and a file's result."""

from dataclasses import dataclass

from pydantic import BaseModel

from ocrcli.core import document as records
from ocrcli.core.document import CHUNK_SIZE, DocumentRecord
from ocrcli.core.errors import UsageError
from ocrcli.core.geometry import Box
from ocrcli.writers.chunks import to_chunks
from ocrcli.writers.files.results import FileResult
from ocrcli.writers.markdown import to_markdown
from ocrcli.writers.tables import Table, tables_of
from ocrcli.writers.text import to_text


class ChunkBox(BaseModel):
    page: int
    bbox: Box


class Chunk(BaseModel):
    """A piece of a document for a search index. It has the fields of a line of `-f chunks`."""

    id: str
    source: str
    headings: list[str]
    text: str
    pages: list[int]
    boxes: list[ChunkBox]
    suspect_pages: list[int]


class Page(records.Page, from_attributes=True):  # so that a Document takes the pipeline's pages
    def to_markdown(self) -> str:
        """Return this page alone. A paragraph or a table that runs over a page break is cut there."""
        source = records.Source(name="", sha256="", page_count=1)
        return to_markdown(DocumentRecord(source=source, model="", pages=[self]), page_markers=False)


class Document(DocumentRecord):
    """A document that has been read: its pages and their blocks, and their forms as text."""

    pages: list[Page] = []  # type: ignore[assignment]  # noqa: RUF012

    def to_markdown(self, page_markers: bool = False) -> str:
        return to_markdown(self, page_markers)

    def to_text(self, page_markers: bool = False) -> str:
        return to_text(self, page_markers)

    def to_chunks(self, size: int = CHUNK_SIZE) -> str:
        if size < 1:
            raise UsageError(f"A chunk's size must be 1 or more, not {size}.")
        return to_chunks(self, size)

    def chunks(self, size: int = CHUNK_SIZE) -> list[Chunk]:
        return [Chunk.model_validate_json(line) for line in self.to_chunks(size).splitlines()]

    def tables(self) -> list[Table]:
        return tables_of(self)


@dataclass
class Result(FileResult):
    """What became of one file: its document or its error, and the files that were written."""

    document: Document | None = None

    @classmethod
    def of(cls, result: FileResult) -> "Result":
        public = cls(**vars(result))
        public.document = Document(**dict(result.document)) if result.document else None
        return public
