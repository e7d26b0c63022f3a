"""`ocr run` and `ocr batch`, with the summary and the exit code that end them."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from ocrcli.cli.flags import Flag, options_from, with_flags
from ocrcli.cli.messages import duration, listed, plural, printable, say, stderr
from ocrcli.cli.progress import show_progress
from ocrcli.core.errors import InputError, UsageError

if TYPE_CHECKING:
    from ocrcli.converter import Converter, Result

_Start = Callable[["Converter"], Generator["Result"]]
_DEFAULT_OUTPUT = "output"
_MOST_LISTED = 20  # suspect and failed pages in the summary, so that it fits on a screen
_FILES_HELP = (
    "PDF, PNG, JPEG, TIFF, WebP, BMP or HEIC files, or JSON results from an earlier run. - is stdin."
)


@with_flags()
def convert_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help=_FILES_HELP)], **flags: Any
) -> None:
    """Convert one or more files."""
    _convert(lambda converter: converter.convert_many(map(_source, dict.fromkeys(files))), flags, False)


def _source(name: str) -> str | IO[bytes]:
    if name != "-":
        return name
    if not sys.stdin or sys.stdin.isatty():
        raise UsageError("Nothing is piped to stdin. Try: ocr run - < scan.pdf")
    return sys.stdin.buffer


@with_flags(
    input=[
        Flag("--include PATTERN", "Read only files that match, as in '*.pdf'. Repeatable.", list[str]),
        Flag("--exclude PATTERN", "Skip files and folders that match. Repeatable.", list[str]),
    ],
    output=[Flag("--dry-run", "Only list what would be read and written.")],
)
def convert_folder(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Subfolders included.", readable=False)],
    **flags: Any,
) -> None:
    """Convert every document in a folder, mirroring its subfolders. A rerun skips finished files."""
    if flags.pop("dry_run"):
        _print_plan(folder, flags)
    else:
        _convert(lambda converter: converter.batch(folder), flags, is_batch=True)


def _convert(start: _Start, flags: dict[str, Any], is_batch: bool) -> None:
    """Run the conversion that `start` begins, print how it went, and exit."""
    from ocrcli.batch.report import batch_report_file
    from ocrcli.converter import Converter

    summary, options = _Summary(), options_from(flags)
    with (
        show_progress(options.quiet, options.verbose) as display,
        Converter(observer=display, **flags | {"output": options.output or _DEFAULT_OUTPUT}) as converter,
        closing(start(converter)) as results,
    ):
        for result in results:
            summary.add(result)
            if result.error:
                say(f"error: {result.error}", "red")
            elif result.written and not (result.skipped or options.quiet):
                say(f"Wrote {listed(result.written)}", "green")
    if not options.quiet and (is_batch or summary.files_read):
        summary.print(with_table=is_batch)
        if (is_batch or options.report) and (report := batch_report_file(converter.options)):
            say(f"The report is in {report}")
    raise typer.Exit(summary.exit_code(options.strict))


def _print_plan(folder: Path, flags: dict[str, Any]) -> None:
    """Print whether a batch would read, skip or refuse each file, and exit."""
    from ocrcli.converter import Converter

    options = options_from(flags)
    actions: Counter[str] = Counter()
    outdated_files = 0
    with show_progress(options.quiet, options.verbose) as display:
        converter = Converter(observer=display, **flags | {"output": options.output or _DEFAULT_OUTPUT})
        for planned in converter.plan_batch(folder):
            action = "refuse" if planned.error else "skip" if planned.skipped else "read"
            actions[action] += 1
            outdated_files += planned.older_rules
            fields = [action, planned.path, *([planned.error] if planned.error else planned.written)]
            print("\t".join(printable(str(field)) for field in fields))
    if not options.quiet:
        say(
            f"The batch would read {plural(actions['read'], 'file')}, skip {actions['skip']:,} that are "
            f"finished, and refuse {actions['refuse']:,}. Nothing was written."
        )
        _warn_of_outdated(outdated_files)
    raise typer.Exit(1 if actions["refuse"] else 0)


def _warn_of_outdated(files: int) -> None:
    """Say how many skipped files were read by an earlier version of the reading rules, if any."""
    if files:
        remedy = f"Give --redo to read {'it' if files == 1 else 'them'} again with this release of ocr."
        say(f"Older rules read {plural(files, 'skipped file')}. {remedy}", "yellow")


class _Summary:
    """Counts of a run's files and pages. It keeps no documents, because a batch may be huge."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._files: Counter[str] = Counter()  # by status
        self._pages: Counter[str] = Counter()
        self.files_read = self._errors = self._input_errors = 0
        self._skipped_files = self._skipped_pages = self._reused_pages = self._outdated_files = 0
        self._problems: list[str] = []  # a line for each suspect or failed page

    def add(self, result: "Result") -> None:
        summary = result.summary
        others = Counter(
            blank=summary.blank_pages, suspect=len(summary.suspect_pages), failed=len(summary.failed_pages)
        )
        self._pages.update(others, ok=summary.pages - others.total())
        self._files[result.status] += 1
        self.files_read += result.document is not None
        self._errors += result.error is not None
        self._input_errors += isinstance(result.error, InputError)
        self._skipped_files += result.skipped
        self._skipped_pages += result.skipped * summary.pages
        self._outdated_files += result.older_rules
        self._reused_pages += result.reused_pages
        self._problems += [f"{result.path} page {number}: {why}" for number, why in summary.reasons.items()]

    def exit_code(self, strict: bool) -> int:
        if self._input_errors == self._files.total():
            return InputError.exit_code
        return 1 if self._files["failed"] or (strict and self._pages["suspect"]) else 0

    def print(self, with_table: bool) -> None:
        pages, took = self._pages.total() - self._skipped_pages, duration(time.monotonic() - self._began)
        counts = [
            (self._reused_pages, "page", "from the page store"),
            (self._skipped_files, "file", "finished earlier"),
        ]
        if not with_table:
            counts += [(self._pages[status], "page", status) for status in ("blank", "suspect", "failed")]
            counts.append((self._errors, "file", "failed"))
        details = "".join(f"; {plural(number, noun)} {what}" for number, noun, what in counts if number)
        style = "yellow" if self._problems or self._errors else None
        say(f"Read {plural(pages, 'page')} of {plural(self.files_read, 'file')} in {took}{details}.", style)
        _warn_of_outdated(self._outdated_files)
        if with_table:
            stderr.print(self._table())
        for line in self._problems[:_MOST_LISTED]:
            say(f"  {line}", "yellow")
        if rest := self._problems[_MOST_LISTED:]:
            where = "in the report" if with_table else "above"
            say(f"  and {plural(len(rest), 'more page')}, each named {where}.", "yellow")

    def _table(self) -> Table:
        table = Table("", box=None, pad_edge=False)
        statuses = ("ok", "blank", "suspect", "failed")
        for title in (*statuses, "all"):
            table.add_column(title, justify="right")
        for title, counts in (("Files", self._files), ("Pages", self._pages)):
            cells = ["" if (title, s) == ("Files", "blank") else f"{counts[s]:,}" for s in statuses]
            table.add_row(title, *cells, f"{counts.total():,}")
        return table
