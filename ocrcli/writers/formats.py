"""The output formats: each one's suffix, and the function that renders it.

To add one, write a module like text.py and give it a row in `FORMATS`. Then add its name to `Format` in
core/options.py, and to the help for --format in cli/flags.py.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ocrcli.core.document import DocumentRecord
from ocrcli.core.options import Format, Options
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.chunks import to_chunks
from ocrcli.writers.markdown import to_markdown
from ocrcli.writers.searchable import searchable_pdf
from ocrcli.writers.text import to_text


class Job(NamedTuple):
    """What a format is rendered from."""

    document: DocumentRecord
    options: Options
    origin: Path  # the file that was read
    sandbox: Sandbox | None  # draws its pages. None if it is a saved result, which has none to draw


class Writer(NamedTuple):
    suffix: str
    render: Callable[[Job], str | bytes]  # text is saved as UTF-8
    links_figures: bool = False  # so they are saved beside it


def _review_page(job: Job) -> str:
    from ocrcli.writers.review import review_page  # slow to import

    return review_page(job.document, job.origin, job.sandbox)


FORMATS: dict[Format, Writer] = {
    "md": Writer(".md", lambda j: to_markdown(j.document, j.options.page_markers), links_figures=True),
    "json": Writer(".json", lambda j: j.document.to_json(), links_figures=True),
    "txt": Writer(".txt", lambda j: to_text(j.document, j.options.page_markers)),
    "html": Writer(".html", _review_page),
    "pdf": Writer(".pdf", lambda j: searchable_pdf(j.document, j.origin, j.sandbox)),
    "chunks": Writer(".jsonl", lambda j: to_chunks(j.document, j.options.chunk_size), links_figures=True),
}
SUFFIXES = {name: writer.suffix for name, writer in FORMATS.items()}
