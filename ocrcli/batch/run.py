"""One run over a list of files: open, read what is missing, write, report."""

import errno
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from ocrcli.assemble import assemble
from ocrcli.batch.collecting import Collector, Job
from ocrcli.batch.intake import Intake
from ocrcli.batch.recipe import Recipe
from ocrcli.errors import InputError, OutputError, unexpected
from ocrcli.loaded import LoadedModels
from ocrcli.observer import Observer
from ocrcli.options import Options
from ocrcli.results import Result
from ocrcli.sources.rasteriser import Rasteriser
from ocrcli.tasks import Crew
from ocrcli.writers.outputs import Outputs

# One file may be too large for a disk. After this many in a row, the rest would be read for nothing.
_MOST_WITHOUT_ROOM = 3


class Run:
    def __init__(
        self, paths: list[Path], root: Path | None, models: LoadedModels, options: Options, may_skip: bool
    ) -> None:
        """With `may_skip`, a file that an earlier run finished is left as it is."""
        self.outputs = Outputs(paths, root, options)
        self._paths = paths
        self._checkpoint = models.checkpoint
        self._options = options
        self._recipe = Recipe(models.checkpoint, options, models.served)
        self._skipped_recipes = self._recipe.accepted if may_skip and not options.redo else []
        self._without_room = 0

    def plan(self, path: Path, is_dry: bool = False) -> Result:
        """What is known of a file before it is opened: its outputs, and whether it is skipped or refused."""
        try:
            return self.outputs.plan(path, self._skipped_recipes, is_dry)
        except OutputError as error:
            return Result(path, error=error)
        except OSError as error:
            return Result(path, error=InputError(f"{error.filename}: {InputError.from_os_error(error)}"))

    def results(self, crew: Callable[[], Crew], observer: Observer) -> Generator[Result]:
        options, dpi = self._options, self._checkpoint.card.dpi
        observer.began(len(self._paths))
        collector = Collector(crew, self._checkpoint.name, self._recipe, options, observer)
        with (
            closing(Rasteriser(options.password, dpi, options.draw_timeout)) as for_figures,
            closing(Intake(self._paths, options, dpi, self.plan)) as intake,
            closing(collector.run(intake)) as jobs,
        ):
            for job in jobs:
                self._write(job, for_figures)
                yield job.result
                if self._without_room == _MOST_WITHOUT_ROOM:
                    raise OutputError("The disk is full. Make room, and run the same command to go on.")

    def _write(self, job: Job, for_figures: Rasteriser) -> None:
        if not job.result.document:
            return
        try:
            if job.opened:
                assemble(job.result.document, job.opened.outline)
                recipe = self._recipe.key if job.is_final else None
                self.outputs.save(job.result, job.opened.identity, recipe, for_figures)
            else:  # a saved result, which has no pages to draw
                self.outputs.save(job.result)
            self._without_room = 0
        except OutputError as error:
            job.result.error = error
            self._without_room += getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        except Exception as error:  # a fault of ours that one odd document brings out must not end a batch
            if isinstance(error, BrokenPipeError) or self._options.verbose:
                raise
            job.result.error = OutputError(f"{job.result.path}: {unexpected(error)}")
