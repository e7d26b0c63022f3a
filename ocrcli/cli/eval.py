"""`ocr eval`: prints a model's scores on ground truth."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.cells import cell_len

from ocrcli.cli.flags import READING_FLAGS, Flag, options_from, with_flags
from ocrcli.cli.messages import plural, printable, say
from ocrcli.cli.progress import show_progress

if TYPE_CHECKING:
    from ocrcli.evaluation.scores import FileScore, Totals

_FOLDER_HELP = "Documents and their ground truth. Subfolders included."
_TITLES = ("File", "Character errors", "Word errors", "Checks passed", "Suspect pages", "Failed pages")
_MATH_NOTE = "LaTeX is compared as normalised text, not rendered, so a right formula can fail on spelling."


@with_flags(
    "overwrite",
    *READING_FLAGS - {"pages"},  # the ground truth chooses the pages
    output=[
        Flag("--output -o FOLDER", "Also save what the model read here, as JSON and Markdown."),
        Flag("--json", "Print the scores as JSON."),
    ],
)
def evaluate_folder(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help=_FOLDER_HELP, readable=False)], **flags: Any
) -> None:
    """Score a model on your own ground truth: a.md or a.txt beside a.pdf, or olmOCR-bench checks."""
    from ocrcli.converter import Converter
    from ocrcli.core.document import storable_name
    from ocrcli.evaluation import evaluate, find_truth, total

    output, as_json = flags.pop("output"), flags.pop("json")
    options, scores = options_from(flags), []
    with show_progress(options.quiet, options.verbose) as display:
        truth = find_truth(folder)
        display.total_files = len(truth.cases)
        for warning in truth.warnings:
            display.warned(warning)
        with closing(evaluate(truth, Converter(observer=display, **flags), output)) as results:
            for score in results:
                scores.append(score)
                if score.error:
                    say(f"error: {score.error}", "red")
    if output and not options.quiet and any(score.error is None for score in scores):
        say(f"What the model read is in {output}", "green")
    scores.sort(key=lambda score: score.path)
    totals, skipped = total(scores), [storable_name(path.as_posix()) for path in truth.skipped]
    typer.echo(_report(scores, totals, skipped, as_json).encode())  # as UTF-8, whatever the locale
    failed = totals.unreadable_files or totals.failed_pages or (options.strict and totals.suspect_pages)
    raise typer.Exit(1 if failed else 0)


def _report(scores: "list[FileScore]", totals: "Totals", skipped: list[str], as_json: bool) -> str:
    notes = [_MATH_NOTE] if "math" in totals.checks_by_type else []
    if as_json:
        files = [score.model_dump() for score in scores]
        record = {"files": files, "skipped": skipped, "totals": totals.model_dump(), "notes": notes}
        return json.dumps(record, indent=2)
    sections = [_table(scores), _failed_checks(scores), _skipped(skipped), _totals(totals), notes]
    return "\n\n".join(filter(None, ("\n".join(map(printable, lines)) for lines in sections)))


def _table(scores: "list[FileScore]") -> Iterator[str]:
    """Yield a line a file, without empty columns. rich's table would cut long names when stdout is a file."""
    rows = [_TITLES, *map(_row, scores)]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(cell_len, column)) for column in columns]
    for name, *figures in zip(*columns, strict=True):
        padded = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=True))
        yield "  ".join([name + " " * (widths[0] - cell_len(name)), *padded])


def _row(score: "FileScore") -> tuple[str, ...]:
    return (
        printable(score.path),
        f"{score.text.characters.rate:.2%}" if score.text else "",
        f"{score.text.words.rate:.2%}" if score.text else "",
        f"{sum(verdict.passed for verdict in score.checks)} of {len(score.checks)}" if score.checks else "",
        "-" if score.error else str(score.suspect_pages),
        "unreadable" if score.error else str(score.failed_pages),
    )


def _failed_checks(scores: "list[FileScore]") -> Iterator[str]:
    for score in scores:
        if failed := [verdict for verdict in score.checks if not verdict.passed]:
            yield f"Failed in {score.path}:"
            yield from (f"  {each.id} ({each.type}, page {each.page}): {each.reason}" for each in failed)


def _skipped(names: list[str]) -> Iterator[str]:
    if names:
        yield f"Skipped {plural(len(names), 'document')} with no ground truth:"
        yield from (f"  {name}" for name in names)


def _totals(totals: "Totals") -> Iterator[str]:
    unreadable = f" ({totals.unreadable_files} unreadable, so all wrong)" if totals.unreadable_files else ""
    pages = f"{plural(totals.pages, 'page')}: {totals.suspect_pages} suspect, {totals.failed_pages} failed"
    yield f"Scored {plural(totals.files, 'file')}{unreadable}, {pages}"
    if totals.text:
        for name, errors in (("Character", totals.text.characters), ("Word", totals.text.words)):
            yield f"{name} errors: {errors.rate:.2%} ({errors.edits:,} in {errors.length:,})"
    if (checks := totals.checks).total:
        yield f"Checks passed: {checks.passed} of {checks.total} ({checks.passed / checks.total:.1%})"
        for name, of_type in totals.checks_by_type.items():
            yield f"  {name}: {of_type.passed} of {of_type.total}"
