"""Plans and saves one run's documents, whether to a folder, a named file, stdout or nowhere."""

import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ocrcli.core.document import DocumentRecord
from ocrcli.core.errors import OutputError, first_line
from ocrcli.core.options import Format, Options
from ocrcli.sources.identity import Identity
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.figures import LINKING_FORMATS, Figures, relink_figures
from ocrcli.writers.files.destinations import STDOUT, Destination, output_folder
from ocrcli.writers.files.folder import OutputFolder
from ocrcli.writers.files.named_output import NamedOutput
from ocrcli.writers.files.results import FileResult, Summary
from ocrcli.writers.files.staging import Staging
from ocrcli.writers.formats import FORMATS, Job
from ocrcli.writers.tables import is_table


class Outputs:
    def __init__(self, paths: list[Path], root: Path | None, options: Options) -> None:
        """With a `root`, an output folder mirrors the tree under it."""
        self._options = options
        self._is_alone = len(paths) == 1 or options.output != STDOUT
        self._target: OutputFolder | NamedOutput
        if folder := output_folder(options):
            self._target = OutputFolder(folder, paths, root, options)
        else:
            self._target = NamedOutput(paths, root is not None, options)
        has_files = options.output not in (None, STDOUT)
        self.links_figures = has_files and not LINKING_FORMATS.isdisjoint(self._target.formats or ["md"])

    def lock_for_batch(self) -> AbstractContextManager[object]:
        return self._target.lock_for_batch() if isinstance(self._target, OutputFolder) else nullcontext()

    def plan(self, path: Path, cache_keys: list[str], is_dry: bool = False) -> FileResult:
        """Return the files that `path` would get, or raise OutputError if they may not be written.

        The result is `skipped` if they are finished already, from a reading with one of these cache keys.
        """
        return self._target.plan(path, cache_keys, is_dry)

    def needs_original(self, saved: Path, document: DocumentRecord) -> bool:
        """Return whether a saved result lacks what these formats show: its pages, or a figure's file."""
        figures = [block.image for page in document.pages for block in page.blocks if block.type == "figure"]
        lacks_figure = not all(image and (saved.parent / image).is_file() for image in figures)
        formats = set(self._target.formats)
        return bool(formats & {"html", "pdf"}) or (lacks_figure and (self.links_figures or "docx" in formats))

    def save(
        self,
        result: FileResult,
        identity: Identity | None = None,
        cache_key: str | None = None,
        sandbox: Sandbox | None = None,
        figures: Figures | None = None,
        original: Path | None = None,
    ) -> None:
        """Write a document and its figures. With no `cache_key`, no batch skips it.

        For a saved result, the `sandbox` draws the pages of its `original`.
        """
        assert result.document
        identity = identity or Identity(result.document.source.sha256, stamp="")
        written: list[Path] = []
        try:
            with self._target.writing(result, identity, cache_key) as (destination, staging):
                job = Job(
                    result.document, self._options, original or result.path, sandbox, is_alone=self._is_alone
                )
                _stage_figures(result, figures, destination, staging)
                for format, file in destination.items():
                    document = _for_download(result) if format == "html" else result.document
                    written += self._stage(format, job._replace(document=document, file=file), staging)
                result.summary = Summary.of(result.document)  # a page whose figures were lost is now suspect
        except BrokenPipeError:
            raise
        except OSError as error:
            where = error.filename2 or (
                "to stdout" if self._options.output == STDOUT else f"{result.path} to {self._options.output}"
            )
            raise OutputError(
                f"Cannot write {where}: {first_line(error)}. Make room, or give another --output."
            ) from error
        result.written = written
        has_tables = any(is_table(block) for page in result.document.pages for block in page.blocks)
        if not has_tables and any(FORMATS[format].only_tables for format in destination):
            result.warnings.append(f"No table was found in {result.path}.")

    def _stage(self, format: Format, job: Job, staging: Staging) -> list[Path]:
        """Write one format to `staging` or stdout, and return its files."""
        writer = FORMATS[format]
        if not job.file:
            # The blank line keeps one document's last paragraph from running into the next's first.
            sys.stdout.buffer.write(_encoded(writer.render(job)) + b"\n" * (format in ("md", "txt")))
            sys.stdout.buffer.flush()
            return []
        files: Mapping[str, str | bytes]
        if writer.files and isinstance(self._target, OutputFolder):
            files = writer.files(job)
        else:
            files = {job.file.name: writer.render(job)}
        for name, rendered in files.items():
            staging.write(job.file.with_name(name), _encoded(rendered))
        return [*map(job.file.with_name, files)]


def _for_download(result: FileResult) -> DocumentRecord:
    """Return the document, marked if its source is private. A browser saves it without its permissions."""
    assert result.document
    if all(each.folder for each in result.restrictions):  # most home folders are restricted
        return result.document
    source = result.document.source.model_copy(update={"private": True})
    return result.document.model_copy(update={"source": source})


def _stage_figures(
    result: FileResult, figures: Figures | None, destination: Destination, staging: Staging
) -> None:
    """Stage the figures that the formats link to, or link to those that a saved result has."""
    beside = next((file for format, file in destination.items() if format in LINKING_FORMATS), None)
    if beside and figures:
        for file, png in figures.linked(beside):
            staging.write(file, png)
    elif beside and result.document:
        relink_figures(result.document, beside, result.path)


def _encoded(rendered: str | bytes) -> bytes:
    return rendered.encode() if isinstance(rendered, str) else rendered
