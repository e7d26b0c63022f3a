"""The Python interface, which the command line is a thin layer over."""

import os
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ocrcli.batch.conversion import Conversion
from ocrcli.batch.discovery import Inputs, find_documents
from ocrcli.batch.workers.executors import Executors, resolve_device
from ocrcli.catalog.cards import EXTRACT
from ocrcli.catalog.line_models import resolve_line_model
from ocrcli.core.document import CHUNK_SIZE, DocumentRecord
from ocrcli.core.errors import UsageError
from ocrcli.core.events import Observer
from ocrcli.core.options import MODEL_OPTIONS, Options, resolve_options
from ocrcli.pipeline.loaded import find_models
from ocrcli.writers.chunks import to_chunks
from ocrcli.writers.files.destinations import output_folder
from ocrcli.writers.files.results import FileResult
from ocrcli.writers.markdown import to_markdown
from ocrcli.writers.text import to_text

PathLike = str | os.PathLike[str]


class Document(DocumentRecord):
    """A document that has been read: its pages and their blocks, and their forms as text."""

    def to_markdown(self, page_markers: bool = False) -> str:
        return to_markdown(self, page_markers)

    def to_text(self, page_markers: bool = False) -> str:
        return to_text(self, page_markers)

    def to_chunks(self, size: int = CHUNK_SIZE) -> str:
        return to_chunks(self, size)


@dataclass
class Result(FileResult):
    """What became of one file: its document or its error, and the files that were written."""

    document: Document | None = None


def convert(path: PathLike, **options: Any) -> Document:
    """Read one file. Options carry the flags' names; nothing is written unless `output` is given."""
    with Converter(**options) as converter:
        return converter.convert(path)


class Converter:
    """Reads files, one conversion at a time. It loads the model when a page first needs it, and keeps it.

    Each method takes further options for that call alone, except those that choose the model.
    """

    def __init__(self, *, observer: Observer | None = None, **options: Any) -> None:
        self.options = resolve_device(resolve_line_model(resolve_options(**options)))
        self._observer = observer or Observer()
        if self.options.quant != "none" and self.options.engine != "native":
            raise UsageError("--quant needs the native engine. Give --quant none, or leave out --engine.")
        self._models = find_models(self.options, self._observer)
        self.card = self._models.checkpoint.card
        self._executors = Executors(self._models)
        self._options_for_call({})  # refuses a task or a resolution that the model lacks
        self._is_busy = False

    def __enter__(self) -> "Converter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the model, and end any workers. A later conversion loads it again."""
        self._executors.close()

    def convert(self, path: PathLike, **options: Any) -> Document:
        """Read one file, or raise an OcrError. A page that fails is only marked in the document."""
        return _only_document(self.convert_many([path], **options))

    def read_only(self, path: PathLike, **options: Any) -> Document:
        """Read one file and write nothing, whatever `output` a variable or the config file names."""
        chosen = self._options_for_call(options).model_copy(update={"output": None, "report": None})
        return _only_document(self._run(Inputs([Path(path)]), chosen))

    def convert_many(self, paths: Iterable[PathLike], **options: Any) -> Generator[Result]:
        """Read files together. One that cannot be read gives a result with an error, and the rest go on."""
        if isinstance(paths, str):
            raise UsageError("convert_many takes a list of paths. Use convert for one.")
        return self._run(Inputs(list(dict.fromkeys(map(Path, paths)))), self._options_for_call(options))

    def convert_folder(self, folder: PathLike, **options: Any) -> Generator[Result]:
        """Read every document under a folder. The files in `output` mirror its tree."""
        chosen = self._options_for_call(options)
        return self._run(self._find(folder, chosen), chosen)

    def batch(self, folder: PathLike, **options: Any) -> Generator[Result]:
        """Read a folder as a long job: skip what `output` holds already, and leave a report."""
        chosen = self._options_for_call(options)
        return self._run(self._find(folder, chosen), chosen, is_batch=True)

    def plan_batch(self, folder: PathLike, **options: Any) -> Generator[Result]:
        """Yield what `batch` would skip, refuse or write. No document is opened, and nothing is written."""
        chosen = self._options_for_call(options)
        conversion = Conversion(self._find(folder, chosen), self._models, chosen, is_batch=True)
        yield from map(_public, conversion.dry_run())

    def _options_for_call(self, overrides: dict[str, Any]) -> Options:
        """Return the options of one conversion, checked, and with `layout` and `ocr_mode` resolved."""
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
        ocr_mode = "force" if is_for_model else options.ocr_mode
        model = self._models.name if is_for_model else options.model  # a VLM that is named reads scans first
        return options.model_copy(update={"layout": layout, "ocr_mode": ocr_mode, "model": model})

    def _find(self, folder: PathLike, options: Options) -> Inputs:
        inputs = find_documents(Path(folder), output_folder(options), options.include, options.exclude)
        if inputs.links:
            more = f", nor are {len(inputs.links) - 1} more" if inputs.links[1:] else ""
            self._observer.warned(f"The link to a folder {inputs.links[0]} is not followed{more}.")
        return inputs

    def _run(self, inputs: Inputs, options: Options, is_batch: bool = False) -> Generator[Result]:
        if self._is_busy:
            raise UsageError("This Converter is in the middle of a conversion. Finish or close that first.")
        conversion = Conversion(inputs, self._models, options, is_batch)
        get_executor = partial(self._executors.get, on_every_gpu=inputs.root is not None)
        self._is_busy = True
        try:
            with closing(conversion.run(get_executor)) as results:
                yield from map(_public, results)
        finally:
            self._is_busy = False


def _public(result: FileResult) -> Result:
    public = Result(**vars(result))
    public.document = Document(**dict(result.document)) if result.document else None
    return public


def _only_document(results: Iterable[Result]) -> Document:
    (result,) = results
    if result.error:
        raise result.error
    assert result.document is not None
    return result.document
