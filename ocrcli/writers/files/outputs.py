"""Plans and saves one run's documents, whether to a folder, a named file, stdout or nowhere."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ocrcli.core.errors import OutputError, first_line
from ocrcli.core.options import Options
from ocrcli.sources.identity import Identity
from ocrcli.sources.sandbox import Sandbox
from ocrcli.sources.saved import is_saved_result
from ocrcli.writers.figures import LINKING_FORMATS, relink_figures, stage_figures
from ocrcli.writers.files.destinations import STDOUT, Destination, files_of, output_folder
from ocrcli.writers.files.folder import OutputFolder
from ocrcli.writers.files.named_output import NamedOutput
from ocrcli.writers.files.results import FileResult, Summary
from ocrcli.writers.files.staging import Staging
from ocrcli.writers.formats import FORMATS, Job


class Outputs:
    def __init__(self, paths: list[Path], root: Path | None, options: Options) -> None:
        """With a `root`, an output folder mirrors the tree under it."""
        self._options = options
        self._target: OutputFolder | NamedOutput
        if folder := output_folder(options):
            self._target = OutputFolder(folder, paths, root, options)
        else:
            self._target = NamedOutput(paths, root is not None, options)

    def lock_for_batch(self) -> AbstractContextManager[object]:
        return self._target.lock_for_batch() if isinstance(self._target, OutputFolder) else nullcontext()

    def plan(self, path: Path, cache_keys: list[str], is_dry: bool = False) -> FileResult:
        """Return the files that `path` would get, or raise OutputError if they may not be written.

        The result is `skipped` if they are finished already, from a reading with one of these cache keys.
        """
        if "pdf" in self._target.formats and is_saved_result(path):
            raise OutputError(
                f"{path} is a saved result, and -f pdf needs the pages. Give the document itself."
            )
        return self._target.plan(path, cache_keys, is_dry)

    def save(
        self,
        result: FileResult,
        identity: Identity | None = None,
        cache_key: str | None = None,
        sandbox: Sandbox | None = None,
    ) -> None:
        """Write a document, and its figures if given a `sandbox`. With no `cache_key`, no batch skips it."""
        assert result.document
        identity = identity or Identity(result.document.source.sha256, stamp="")
        try:
            with self._target.writing(result, identity, cache_key) as (destination, staging):
                _stage(Job(result.document, self._options, result.path, sandbox), destination, staging)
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
        result.written = files_of(destination)


def _stage(job: Job, destination: Destination, staging: Staging) -> None:
    """Write each format to `staging` or stdout, and the figures that they link to."""
    beside = next(filter(None, destination.values()), None)
    if beside and not job.sandbox:
        relink_figures(job.document, beside, job.origin)
    elif beside and job.sandbox and destination.keys() & LINKING_FORMATS:
        stage_figures(job.document, beside, staging, job.origin, job.sandbox)
    for format, file in destination.items():
        rendered = FORMATS[format].render(job)
        data = rendered.encode() if isinstance(rendered, str) else rendered
        if file:
            staging.write(file, data)
        else:
            # The blank line keeps one document's last paragraph from running into the next's first.
            sys.stdout.buffer.write(data + b"\n" * (format in ("md", "txt")))
            sys.stdout.buffer.flush()
