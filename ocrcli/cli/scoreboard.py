"""What `ocr eval` prints."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from rich.cells import cell_len

from ocrcli.cli.messages import printable
from ocrcli.cli.tally import count
from ocrcli.document import storable_name
from ocrcli.evaluation.judging import MATH_NOTE
from ocrcli.evaluation.scores import FileScore, Passes, Totals

_TITLES = ("File", "Character errors", "Word errors", "Checks passed", "Suspect pages", "Failed pages")


def print_scores(scores: list[FileScore], totals: Totals, skipped: list[Path], as_json: bool) -> None:
    names = [storable_name(path.as_posix()) for path in skipped]
    notes = [MATH_NOTE] if "math" in totals.checks_by_type else []
    if as_json:
        files = [score.model_dump() for score in scores]
        record = {"files": files, "skipped": names, "totals": totals.model_dump(), "notes": notes}
        text = json.dumps(record, indent=2)
    else:
        parts = [_table(scores), _failures(scores), _skipped(names), _totals(totals), notes]
        text = "\n\n".join(filter(None, ("\n".join(map(printable, part)) for part in parts)))
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()


def _table(scores: list[FileScore]) -> Iterator[str]:
    """Not rich's, which cuts long names to fit 80 columns when stdout is a file."""
    rows = [_TITLES, *map(_row, scores)]
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(cell_len, column)) for column in columns]
    for name, *figures in zip(*columns, strict=True):
        padded = (figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=True))
        yield "  ".join([name + " " * (widths[0] - cell_len(name)), *padded])


def _row(score: FileScore) -> tuple[str, ...]:
    return (
        printable(score.path),
        f"{score.text.characters.rate:.2%}" if score.text else "",
        f"{score.text.words.rate:.2%}" if score.text else "",
        _passes(Passes.of(score.checks)) if score.checks else "",
        "-" if score.error else str(score.suspect_pages),
        "unreadable" if score.error else str(score.failed_pages),
    )


def _failures(scores: list[FileScore]) -> Iterator[str]:
    for score in scores:
        if failed := [verdict for verdict in score.checks if not verdict.passed]:
            yield f"Failed in {score.path}:"
            yield from (f"  {each.id} ({each.type}, page {each.page}): {each.reason}" for each in failed)


def _skipped(names: list[str]) -> Iterator[str]:
    if names:
        yield f"Skipped {count(len(names), 'document')} with no ground truth:"
        yield from (f"  {name}" for name in names)


def _totals(totals: Totals) -> Iterator[str]:
    unreadable = f" ({totals.unreadable_files} unreadable, so all wrong)" if totals.unreadable_files else ""
    yield (
        f"Scored {count(totals.files, 'file')}{unreadable}, {count(totals.pages, 'page')}: "
        f"{totals.suspect_pages} suspect, {totals.failed_pages} failed"
    )
    if totals.text:
        for name, errors in (("Character", totals.text.characters), ("Word", totals.text.words)):
            yield f"{name} errors: {errors.rate:.2%} ({errors.edits:,} in {errors.length:,})"
    if totals.checks.total:
        yield f"Checks passed: {_passes(totals.checks)} ({totals.checks.passed / totals.checks.total:.1%})"
        yield from (f"  {name}: {_passes(passes)}" for name, passes in totals.checks_by_type.items())


def _passes(passes: Passes) -> str:
    return f"{passes.passed} of {passes.total}"
