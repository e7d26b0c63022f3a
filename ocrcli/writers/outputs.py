"""Where one run's documents go: a folder, a named file, stdout or nowhere."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from ocrcli.errors import OutputError, UsageError, first_line
from ocrcli.options import Options
from ocrcli.results import Result, Summary
from ocrcli.sources.identity import Identity
from ocrcli.sources.rasteriser import Rasteriser
from ocrcli.sources.saved import is_saved_result
from ocrcli.writers.destinations import (
    Destination,
    check_is_not_input,
    check_writable,
    named_destination,
    output_folder,
)
from ocrcli.writers.folder import OutputFolder
from ocrcli.writers.save import stage_document
from ocrcli.writers.staging import Staging


class Outputs:
    def __init__(self, paths: list[Path], root: Path | None, options: Options) -> None:
        """With a `root`, an output folder mirrors the tree under it."""
        self._options = options
        self._folder: OutputFolder | None = None
        self._named: Destination = {}
        if folder := output_folder(options):
            check_writable(folder)
            if root and "pdf" in options.format and folder.resolve() == root.resolve():
                raise UsageError(
                    "Searchable PDFs among the inputs would be read as more. Give another --output."
                )
            self._folder = OutputFolder(folder, paths, root, options)
        else:
            self._named = named_destination(paths, options, is_tree=root is not None)

    def for_one_batch(self) -> AbstractContextManager[None]:
        return self._folder.for_one_batch() if self._folder else nullcontext()

    def plan(self, path: Path, recipes: list[str], is_dry: bool = False) -> Result:
        """The files that are to be written, or were by one of these recipes. Raises if they may not be."""
        if "pdf" in (self._named or self._options.format) and is_saved_result(path):
            raise OutputError(
                f"{path} is a saved result, and -f pdf needs the pages. Give the document itself."
            )
        if not self._folder:
            return Result(path, written=_files(self._named))
        place = self._folder.place(path)
        files = [*place.files.values()]
        lacking = (
            self._folder.lacking(place) if self._folder.is_current(path, place, recipes, is_dry) else files
        )
        if place.entry and not lacking:
            return Result(path, written=files, summary=place.entry.summary, skipped=True)
        check_is_not_input(path, {**place.files})
        for file in lacking:
            self._folder.check(place, file)
        return Result(path, written=files)

    def save(
        self,
        result: Result,
        identity: Identity | None = None,
        recipe: str | None = None,
        rasteriser: Rasteriser | None = None,
    ) -> None:
        """Figures are cut with the `rasteriser`. A result saved with no `recipe` will not be skipped."""
        assert result.document
        identity = identity or Identity(result.document.source.sha256, stamp="")
        try:
            with self._staged(result, identity, recipe) as (destination, staging):
                stage_document(result.document, destination, staging, result.path, rasteriser, self._options)
                result.summary = Summary.of(result.document)  # a page whose figures were lost is now suspect
        except BrokenPipeError:
            raise
        except OSError as error:
            where = error.filename2 or (
                "to stdout" if self._options.output == "-" else f"{result.path} to {self._options.output}"
            )
            raise OutputError(
                f"Cannot write {where}: {first_line(error)}. Make room, or give another --output."
            ) from error
        result.written = _files(destination)

    @contextmanager
    def _staged(
        self, result: Result, identity: Identity, recipe: str | None
    ) -> Iterator[tuple[Destination, Staging]]:
        if self._folder:
            with self._folder.writing(result, identity, recipe) as (place, staging):
                yield {**place.files}, staging
        else:
            with Staging() as staging:
                yield self._named, staging


def _files(destination: Destination) -> list[Path]:
    return [file for file in destination.values() if file]
