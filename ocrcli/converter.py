"""The Python interface, which the command line is a thin layer over."""

import os
import weakref
from collections.abc import Generator, Iterable
from contextlib import closing
from io import IOBase
from pathlib import Path
from typing import Any

from ocrcli.batch.conversion import Conversion
from ocrcli.batch.copies import Copies, Source
from ocrcli.batch.discovery import Inputs, find_documents
from ocrcli.batch.shared import Shared, options_for_model
from ocrcli.batch.workers.executors import resolve_device
from ocrcli.catalog.cards import Card
from ocrcli.catalog.line_models import resolve_line_model
from ocrcli.core.errors import UsageError
from ocrcli.core.events import Observer, SerialObserver
from ocrcli.core.options import MODEL_OPTIONS, Options, resolve_options
from ocrcli.pipeline.loaded import find_models
from ocrcli.results import Document, Result
from ocrcli.writers.files.destinations import output_folder

__all__ = ["Converter", "Document", "PathLike", "Result", "convert"]

PathLike = str | os.PathLike[str]
_IMPATIENT_SECONDS = 0.5  # that Ctrl-C or the garbage collector waits for the model's present step


def convert(path: Source, **options: Any) -> Document:
    """Read one document. Options carry the flags' names; nothing is written unless `output` is given."""
    with Converter(**options) as converter:
        return converter.convert(path)


class Converter:
    """Reads documents. It loads the model when a page first needs it, and keeps it and its processes.

    Several threads may call it at once, and their pages share the model's batch.
    Each method takes further options for that call alone, except those that choose the model.
    """

    def __init__(self, *, observer: Observer | None = None, **options: Any) -> None:
        self.options = resolve_device(resolve_line_model(resolve_options(**options)))
        self._observer = SerialObserver(observer or Observer())
        if self.options.quant != "none" and self.options.engine != "native":
            raise UsageError("--quant needs the native engine. Give --quant none, or leave out --engine.")
        self._models = find_models(self.options, self._observer)
        self._by_process: dict[int, Shared] = {}
        weakref.finalize(self, _close_own, self._by_process)
        self._options_for_call({})  # refuses a task or a resolution that the model lacks

    @property
    def _shared(self) -> Shared:
        """This process's own. A forked child has none of its parent's threads, and starts afresh."""
        pid = os.getpid()
        return self._by_process.get(pid) or self._by_process.setdefault(pid, Shared(self._models))

    @property
    def card(self) -> Card:
        return self._shared.models.checkpoint.card

    def __enter__(self) -> "Converter":
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._shared.close(_IMPATIENT_SECONDS if error_type is KeyboardInterrupt else None)

    def close(self) -> None:
        """Let go of the model, and end any workers. A later conversion loads it again."""
        self._shared.close()

    def convert(self, path: Source, **options: Any) -> Document:
        """Read one document, or raise an OcrError. A page that fails is only marked in the document."""
        return _only_document(self.convert_many([path], **options))

    def read_only(self, path: Source, **options: Any) -> Document:
        """Read one document and write nothing, whatever `output` a variable or the config file names."""
        return _only_document(self._run(_gather([path]), self._read_only_options(options)))

    def convert_many(self, paths: Iterable[Source], **options: Any) -> Generator[Result]:
        """Read documents together. One that cannot be read gives a result with an error; the rest go on."""
        if isinstance(paths, str | bytes | bytearray | memoryview | IOBase) or not isinstance(
            paths, Iterable
        ):
            raise UsageError("convert_many takes a list of documents. Use convert for one.")
        chosen = self._options_for_call(options)
        return self._run(_gather(paths), chosen)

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
        conversion = Conversion(self._find(folder, chosen), self._shared, chosen, self._observer, True)
        yield from map(Result.of, conversion.dry_run())

    def prepare(self, inputs: Inputs, observer: Observer, **options: Any) -> Conversion:
        """Return a conversion that writes nothing, has its own observer and can be stopped. Not public."""
        # The inputs may be a stranger's, so a password from a variable or the config file is not tried.
        chosen = self._read_only_options(options).model_copy(update={"password": options.get("password")})
        return Conversion(inputs, self._shared, chosen, SerialObserver(observer), is_batch=False)

    def _read_only_options(self, overrides: dict[str, Any]) -> Options:
        return self._options_for_call(overrides).model_copy(update={"output": None, "report": None})

    def _options_for_call(self, overrides: dict[str, Any]) -> Options:
        """Return the options of one conversion, or raise UsageError if the model cannot comply with them."""
        if fixed := sorted(MODEL_OPTIONS & overrides.keys()):
            raise UsageError(f"{fixed[0]} cannot change once a Converter is made. Make another Converter.")
        options = resolve_options(**self.options.model_dump(exclude={"config"}) | overrides)
        options_for_model(options, self._shared.models)
        return options

    def _find(self, folder: PathLike, options: Options) -> Inputs:
        if not isinstance(folder, str | os.PathLike):
            raise UsageError(f"Give the path of a folder, not an object of type {type(folder).__name__}.")
        inputs = find_documents(Path(folder), output_folder(options), options.include, options.exclude)
        if inputs.links:
            more = f", nor are {len(inputs.links) - 1} more" if inputs.links[1:] else ""
            self._observer.warned(f"The link to a folder {inputs.links[0]} is not followed{more}.")
        return inputs

    def _run(self, inputs: Inputs, options: Options, is_batch: bool = False) -> Generator[Result]:
        with closing(inputs.copies):
            conversion = Conversion(inputs, self._shared, options, self._observer, is_batch)
            with closing(conversion.run()) as results:
                yield from map(Result.of, results)


def _close_own(by_process: dict[int, Shared]) -> None:
    if shared := by_process.get(os.getpid()):
        shared.close(_IMPATIENT_SECONDS)


def _gather(sources: Iterable[Source]) -> Inputs:
    """Return the inputs as files. Any others are copied now, because the caller may then close them."""
    copies = Copies()
    try:
        return Inputs(list(dict.fromkeys(map(copies.path_of, sources))), copies=copies)
    except BaseException:
        copies.close()
        raise


def _only_document(results: Iterable[Result]) -> Document:
    (result,) = results
    if result.error:
        raise result.error
    assert result.document is not None
    return result.document
