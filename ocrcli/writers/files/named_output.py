"""An output that is no folder: a named file, which may be replaced unasked, or else stdout or nothing."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ocrcli.core.errors import UsageError
from ocrcli.core.options import Format, Options
from ocrcli.sources.saved import is_saved_result
from ocrcli.writers.figures import LINKING_FORMATS, saved_figures
from ocrcli.writers.files.destinations import (
    STDOUT,
    Destination,
    check_is_not_input,
    check_writable,
    files_of,
)
from ocrcli.writers.files.manifest import (
    RECORDS_FOLDER,
    Contents,
    Entry,
    FileRecord,
    check_replaceable,
    stale_warnings,
)
from ocrcli.writers.files.naming import file_label, fingerprint, labelled_file, real_location
from ocrcli.writers.files.results import FileResult
from ocrcli.writers.files.reviews import Review, sparing
from ocrcli.writers.files.staging import Staging
from ocrcli.writers.formats import FORMATS, SUFFIXES


class NamedOutput:
    """Other formats and figures go beside the named file, and replace only what an earlier run put there."""

    def __init__(self, paths: list[Path], is_tree: bool, options: Options) -> None:
        self._file = Path(options.output or "")
        self._destination: Destination = {}
        if options.output == STDOUT:
            if len(options.format) > 1:
                raise UsageError("stdout takes one format. Give one --format, or a folder as --output.")
            self._destination = dict.fromkeys(options.format or ("md",))
            _check_stdout(next(iter(self._destination)), is_several=len(paths) > 1 or is_tree)
        elif options.output is not None:
            if len(paths) > 1 or is_tree:
                raise UsageError(
                    f"--output {options.output} is one file, and there are several inputs. "
                    f"Give a folder, as in {options.output}/."
                )
            self._destination = _files_beside(self._file, options.format)
            for path in paths:
                check_is_not_input(path, self._destination)
        self.formats = self._destination.keys()
        self._overwrite, self._pages = options.overwrite, options.pages
        self._entry_file = self._file.parent / RECORDS_FOLDER / "named" / fingerprint(self._file.name)

    def plan(self, source: Path, *_: object) -> FileResult:
        review = Review.load(source, is_input=True)
        if not review and files_of(self._destination):
            beside = Review.load(self._destination.get("json") or self._file.with_suffix(SUFFIXES["json"]))
            review = beside if beside and beside.can_stand_for(source, self._pages) else None
        files = files_of(sparing(review, self._destination))
        result = FileResult(source, written=files, review=review)
        # Which figures a document has is known only once it is read, so any in their folder may be at risk.
        cuts_figures = files and self.formats & LINKING_FORMATS and not is_saved_result(source)
        self._check(files + (saved_figures(self._file) if cuts_figures else []), result)
        return result

    @contextmanager
    def writing(self, result: FileResult, *_: object) -> Iterator[tuple[Destination, Staging]]:
        """Check what is staged inside, give it its names, and record it for the next run."""
        with Staging(result.restrictions) as staging:
            yield sparing(result.review, self._destination), staging
            self._check(staging.temporaries, result)  # a file may have appeared meanwhile
            if not (staging.temporaries and result.document):
                return
            contents, is_corrected = Contents.of(result.document), _is_corrected(result)
            records = {
                file_label(file, self._file.parent): FileRecord.of(
                    temporary, contents, is_corrected, result.review
                )
                for file, temporary in staging.temporaries.items()
                if file != self._file
            }
        left = {labelled_file(label, self._file.parent): record for label, record in self._records().items()}
        in_hand = {*map(real_location, (result.path, *files_of(self._destination)))}
        left = {f: r for f, r in left.items() if real_location(f) not in in_hand and r.compare(f) == "same"}
        result.warnings += stale_warnings(left, contents, is_corrected)
        if records:
            with suppress(OSError):  # without the entry, the next run only asks for --overwrite
                Entry(files=self._records() | records).save(self._entry_file, result.restrictions)

    def _check(self, files: Iterable[Path], result: FileResult) -> None:
        others = [file for file in files if file != self._file or Review.load(file)]
        records = self._records() if others else {}
        for file in others:
            record = records.get(file_label(file, self._file.parent))
            may_overwrite = self._overwrite or file == self._file
            check_replaceable(file, record, may_overwrite, _is_corrected(result), result.review)

    def _records(self) -> dict[str, FileRecord]:
        return (Entry.load(self._entry_file) or Entry()).files


def _is_corrected(result: FileResult) -> bool:
    """Nothing tells whether a saved result from anywhere was corrected by hand, so it is taken to be."""
    return is_saved_result(result.path) or result.review is not None


def _check_stdout(format: Format, is_several: bool) -> None:
    if FORMATS[format].is_binary and is_several:
        raise UsageError(f"Several {format} files cannot share stdout. Give a folder as --output.")
    if FORMATS[format].is_binary and sys.stdout.isatty():
        raise UsageError(f"A terminal cannot show {format}. Redirect stdout, or give -o a{SUFFIXES[format]}.")


def _files_beside(file: Path, formats: tuple[Format, ...]) -> Destination:
    """Return the named file for the format of its suffix, and one beside it for each other format."""
    own = next((format for format, suffix in SUFFIXES.items() if file.suffix.lower() == suffix), None)
    if own is None:
        known = ", ".join(SUFFIXES.values())
        raise UsageError(
            f"Cannot write {file.suffix} files. Give --output one of {known}, or a folder, as in {file}/."
        )
    if formats and own not in formats:
        raise UsageError(f"--output {file} and the format {formats[0]} disagree. Give --format {own}.")
    check_writable(file.parent)
    return {
        format: file if format == own else file.with_suffix(SUFFIXES[format]) for format in formats or (own,)
    }
