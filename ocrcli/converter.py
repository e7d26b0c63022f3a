"""The Python interface, which the command line is a thin layer over."""

import os
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ocrcli.batch.discovery import Found, find_documents
from ocrcli.batch.report import Report, batch_report_file, check_report_file
from ocrcli.batch.run import Run
from ocrcli.cards import EXTRACT
from ocrcli.document import Document
from ocrcli.errors import OutputError, UsageError
from ocrcli.loaded import find_models
from ocrcli.observer import Observer
from ocrcli.options import MODEL_OPTIONS, Options, resolve_options
from ocrcli.results import Result
from ocrcli.workers.crews import Crews, settle_device
from ocrcli.writers.destinations import output_folder

PathLike = str | os.PathLike[str]


def convert(path: PathLike, **options: Any) -> Document:
    """Read one file. Options carry the flags' names; nothing is written unless `output` is given."""
    with Converter(**options) as converter:
        return converter.convert(path)


class Converter:
    """Loads the model for the first page that needs it, and keeps it. It runs one conversion at a time.

    Each method takes further options for that call alone, except those that choose the model.
    """

    def __init__(self, *, observer: Observer | None = None, **options: Any) -> None:
        self.options = settle_device(resolve_options(**options))
        self._observer = observer or Observer()
        if self.options.quant != "none" and self.options.engine != "native":
            raise UsageError("--quant needs the native engine. Give --quant none, or leave out --engine.")
        self._models = find_models(self.options, self._observer)
        self.card = self._models.checkpoint.card
        self._crews = Crews(self._models)
        self._with({})  # refuses a task or a resolution that the model lacks
        self._busy = False

    def __enter__(self) -> "Converter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Lets go of the model, and ends any workers. A later conversion loads it again."""
        self._crews.close()

    def convert(self, path: PathLike, **options: Any) -> Document:
        """Raises an OcrError if the file cannot be read. A page that fails is marked in the document."""
        return _only_document(self.convert_many([path], **options))

    def read_only(self, path: PathLike, **options: Any) -> Document:
        """`convert`, writing nothing, whatever `output` a variable or the config file names."""
        chosen = self._with(options).model_copy(update={"output": None, "report": None})
        return _only_document(self._run(Found([Path(path)]), None, chosen))

    def convert_many(self, paths: Iterable[PathLike], **options: Any) -> Generator[Result]:
        """Read files together. One that cannot be read gives a result with an error, and the rest go on."""
        if isinstance(paths, str):
            raise UsageError("convert_many takes a list of paths. Use convert for one.")
        return self._run(Found(list(dict.fromkeys(map(Path, paths)))), None, self._with(options))

    def convert_folder(self, folder: PathLike, **options: Any) -> Generator[Result]:
        """Read every document under a folder. The files in `output` mirror its tree."""
        chosen = self._with(options)
        return self._run(self._find(Path(folder), chosen), Path(folder), chosen)

    def batch(self, folder: PathLike, **options: Any) -> Generator[Result]:
        """`convert_folder` for a long job: it skips what `output` holds already, and leaves a report."""
        chosen = self._with(options)
        return self._run(self._find(Path(folder), chosen), Path(folder), chosen, is_batch=True)

    def plan_batch(self, folder: PathLike, **options: Any) -> Generator[Result]:
        """What `batch` would skip, refuse or write. No document is opened, and nothing is written."""
        chosen = self._with(options)
        found = self._find(Path(folder), chosen)
        run = Run(found.documents, Path(folder), self._models, chosen, may_skip=True)
        yield from chain(_unlisted(found), (run.plan(path, is_dry=True) for path in found.documents))

    def _with(self, overrides: dict[str, Any]) -> Options:
        if fixed := sorted(MODEL_OPTIONS & overrides.keys()):
            raise UsageError(f"{fixed[0]} cannot change once a Converter is made. Make another Converter.")
        options = resolve_options(**self.options.model_dump(exclude={"config"}) | overrides)
        self._models.check(options)
        if options.task == EXTRACT and not options.template:
            raise UsageError("That task needs a schema. Use `ocr extract FILE --schema FILE`.")
        if options.task == "page":
            layout = self.card.layout if options.layout == "auto" else options.layout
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

    def _find(self, folder: Path, options: Options) -> Found:
        found = find_documents(folder, output_folder(options), options.include, options.exclude)
        if found.links:
            more = f", nor are {len(found.links) - 1} more" if found.links[1:] else ""
            self._observer.warned(f"The link to a folder {found.links[0]} is not followed{more}.")
        return found

    def _run(
        self, found: Found, root: Path | None, options: Options, is_batch: bool = False
    ) -> Generator[Result]:
        if self._busy:
            raise UsageError("This Converter is in the middle of a conversion. Finish or close that first.")
        run = Run(found.documents, root, self._models, options, may_skip=is_batch)
        if options.report:
            check_report_file(Path(options.report))
        report = Report(self._models.checkpoint.name, len(found.documents) + len(found.unlisted))
        report_file = batch_report_file(options) if is_batch or options.report else None
        with ExitStack() as stack:
            if is_batch:
                stack.enter_context(run.outputs.for_one_batch())
            if report_file:
                stack.callback(self._write_report, report, report_file)
            self._busy = True
            stack.callback(setattr, self, "_busy", False)
            crew = partial(self._crews.get, on_every_gpu=root is not None)
            for result in chain(
                _unlisted(found), stack.enter_context(closing(run.results(crew, self._observer)))
            ):
                report.add(result)
                yield result

    def _write_report(self, report: Report, file: Path) -> None:
        try:
            report.write(file)
        except (OutputError, UsageError) as error:  # which must not hide the reason why the run ended
            self._observer.warned(str(error))


def _only_document(results: Iterable[Result]) -> Document:
    (result,) = results
    if result.error:
        raise result.error
    assert result.document is not None
    return result.document


def _unlisted(found: Found) -> list[Result]:
    return [Result(folder, error=error) for folder, error in found.unlisted.items()]
