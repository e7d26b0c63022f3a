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
from ocrcli.writers.office.csv import table_files, to_csv
from ocrcli.writers.searchable import searchable_pdf
from ocrcli.writers.text import to_text


class Job(NamedTuple):
    """What a format is rendered from."""

    document: DocumentRecord
    options: Options
    origin: Path  # the file that was read
    sandbox: Sandbox | None  # draws its pages. None if it is a saved result whose original is not at hand
    file: Path | None = None  # that it goes to. None for stdout
    is_alone: bool = True  # no other document goes to the same place


class Writer(NamedTuple):
    suffix: str
    render: Callable[[Job], str | bytes]  # text is saved as UTF-8
    links_figures: bool = False  # so they are saved beside it
    is_binary: bool = False
    only_tables: bool = False
    files: Callable[[Job], dict[str, str]] | None = None  # by name. A folder gets these in place of one file


def _review_page(job: Job) -> str:
    from ocrcli.writers.review import review_page  # slow to import

    return review_page(job.document, job.origin, job.sandbox)


def _workbook(job: Job) -> bytes:
    from ocrcli.writers.office.xlsx import to_xlsx

    return to_xlsx(job.document)


def _word_file(job: Job) -> bytes:
    from ocrcli.writers.office.word import to_docx
    from ocrcli.writers.office.word.pictures import Pictures

    # For a format that links to them, a saved result's figures have been linked anew, from the output.
    is_relinked = any(FORMATS[format].links_figures for format in job.options.format)
    linked_from = (job.file if is_relinked and job.file else job.origin).parent
    return to_docx(job.document, Pictures(job.origin, job.sandbox, linked_from))


FORMATS: dict[Format, Writer] = {
    "md": Writer(".md", lambda j: to_markdown(j.document, j.options.page_markers), links_figures=True),
    "json": Writer(".json", lambda j: j.document.to_json(), links_figures=True),
    "txt": Writer(".txt", lambda j: to_text(j.document, j.options.page_markers)),
    "html": Writer(".html", _review_page),
    "pdf": Writer(".pdf", lambda j: searchable_pdf(j.document, j.origin, j.sandbox), is_binary=True),
    "chunks": Writer(".jsonl", lambda j: to_chunks(j.document, j.options.chunk_size), links_figures=True),
    "xlsx": Writer(".xlsx", _workbook, is_binary=True, only_tables=True),
    "csv": Writer(
        ".csv",
        lambda j: to_csv(j.document, j.file is not None, j.is_alone),
        only_tables=True,
        files=lambda j: table_files(j.document),
    ),
    "docx": Writer(".docx", _word_file, is_binary=True),
}
SUFFIXES = {name: writer.suffix for name, writer in FORMATS.items()}
