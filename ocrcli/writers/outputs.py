"""Where one run's documents go: a folder, a named file, stdout or nowhere."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from ocrcli.errors import OutputError, first_line
from ocrcli.options import Options
from ocrcli.results import Result, Summary
from ocrcli.sources.identity import Identity
from ocrcli.sources.rasteriser import Rasteriser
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
        self._output = options.output
        self._folder: OutputFolder | None = None
        self._named: Destination = {}
        if folder := output_folder(options):
            check_writable(folder)
            self._folder = OutputFolder(folder, paths, root, options)
        else:
            self._named = named_destination(paths, options, is_tree=root is not None)

    def for_one_batch(self) -> AbstractContextManager[None]:
        return self._folder.for_one_batch() if self._folder else nullcontext()

    def plan(self, path: Path, recipes: list[str]) -> Result:
        """The files that are to be written, or were by one of these recipes. Raises if they may not be."""
        if not self._folder:
            return Result(path, written=_files(self._named))
        place = self._folder.place(path)
        if finished := self._folder.finished(path, place, recipes):
            return finished
        check_is_not_input(path, {**place.files})
        for file in place.files.values():
            self._folder.check(place, file)
        return Result(path, written=[*place.files.values()])

    def save(
        self, result: Result, identity: Identity, recipe: str | None, rasteriser: Rasteriser | None
    ) -> None:
        """Figures are cut with the `rasteriser`. A result saved with no `recipe` will not be skipped."""
        assert result.document
        try:
            with self._staged(result, identity, recipe) as (destination, staging):
                stage_document(result.document, destination, staging, result.path, rasteriser)
                result.summary = Summary.of(result.document)  # a page whose figures were lost is now suspect
        except BrokenPipeError:
            raise
        except OSError as error:
            where = error.filename2 or (
                "to stdout" if self._output == "-" else f"{result.path} to {self._output}"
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
