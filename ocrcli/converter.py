"""The Python interface, which the command line is a thin layer over."""

import os
from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from ocrcli.batch.discovery import find_documents
from ocrcli.document import Document
from ocrcli.errors import OutputError, UsageError
from ocrcli.loaded import find_models
from ocrcli.observer import Observer
from ocrcli.options import MODEL_OPTIONS, Options, resolve_options
from ocrcli.pipeline import Pipeline, Result
from ocrcli.sources.rasteriser import Rasteriser
from ocrcli.writers.destinations import output_folder, plan_destinations
from ocrcli.writers.save import save

PathLike = str | os.PathLike[str]


def convert(path: PathLike, **options: Any) -> Document:
    """Read one file. Options carry the flags' names; nothing is written unless `output` is given."""
    return Converter(**options).convert(path)


class Converter:
    """Loads the model for the first page that needs it, and keeps it. It runs one conversion at a time.

    Each method takes further options for that call alone, except those that choose the model.
    """

    def __init__(self, *, observer: Observer | None = None, **options: Any) -> None:
        self.options = resolve_options(**options)
        self._observer = observer or Observer()
        if self.options.quant != "none" and self.options.engine != "native":
            raise UsageError("--quant needs the native engine. Give --quant none, or leave out --engine.")
        self._models = find_models(self.options, self._observer)
        self._card = self._models.checkpoint.card
        self._with({})  # refuses a task or a resolution that the model lacks
        self._busy = False

    def convert(self, path: PathLike, **options: Any) -> Document:
        """Raises an OcrError if the file cannot be read. A page that fails is marked in the document."""
        (result,) = self.convert_many([path], **options)
        if result.error:
            raise result.error
        assert result.document is not None
        return result.document

    def convert_many(self, paths: Iterable[PathLike], **options: Any) -> Generator[Result]:
        """Read files together. One that cannot be read gives a result with an error, and the rest go on."""
        if isinstance(paths, str):
            raise UsageError("convert_many takes a list of paths. Use convert for one.")
        return self._run(list(dict.fromkeys(map(Path, paths))), self._with(options), root=None)

    def convert_folder(self, folder: PathLike, **options: Any) -> Generator[Result]:
        """Read every document under a folder. The files in `output` mirror its tree."""
        chosen = self._with(options)
        return self._run(find_documents(Path(folder), skip=output_folder(chosen)), chosen, root=Path(folder))

    def _with(self, overrides: dict[str, Any]) -> Options:
        if fixed := sorted(MODEL_OPTIONS & overrides.keys()):
            raise UsageError(f"{fixed[0]} cannot change once a Converter is made. Make another Converter.")
        options = resolve_options(**self.options.model_dump(exclude={"config"}) | overrides)
        self._models.check(options)
        if options.task == "page":
            layout = self._card.layout if options.layout == "auto" else options.layout
        elif options.layout in ("auto", "none"):
            layout = "none"
        else:
            raise UsageError(
                f"--task {options.task} takes the image whole. Leave out --layout {options.layout}."
            )
        # Each of these says how the model is to be shown the page.
        is_for_model = options.task != "page" or options.layout in ("none", "pp-doclayout")
        if is_for_model and options.ocr_mode == "never":
            raise UsageError("--ocr-mode never runs no model. Leave out --task and --layout.")
        return options.model_copy(
            update={"layout": layout, "ocr_mode": "force" if is_for_model else options.ocr_mode}
        )

    def _run(self, paths: list[Path], options: Options, root: Path | None) -> Generator[Result]:
        if self._busy:
            raise UsageError("This Converter is in the middle of a conversion. Finish or close that first.")
        destinations = plan_destinations(paths, options, root)
        pipeline = Pipeline(self._models, options, self._observer)
        for_figures = Rasteriser(options.password, self._card.dpi)
        self._busy = True
        try:
            with closing(for_figures), closing(pipeline.run(paths)) as results:
                for result in results:
                    if result.document and (destination := destinations.get(result.path)):
                        try:
                            result.written = save(result.document, destination, result.path, for_figures)
                        except OutputError as error:
                            result.error = error
                    yield result
        finally:
            self._busy = False
