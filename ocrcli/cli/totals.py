"""The summary that ends a run, and its exit code."""

import time
from collections import Counter

from rich.table import Table

from ocrcli.cli.messages import say, stderr
from ocrcli.cli.tally import count, duration
from ocrcli.errors import InputError
from ocrcli.results import Result

_MOST_LISTED = 20


class Totals:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._files: Counter[str] = Counter()  # by status
        self._pages: Counter[str] = Counter()
        self._documents = 0
        self._errors = 0
        self._unreadable = 0
        self._skipped_files = self._skipped_pages = self._reused_pages = 0
        self._listed: list[str] = []
        self._troubles = 0

    @property
    def has_documents(self) -> bool:
        return bool(self._documents)

    def add(self, result: Result) -> None:
        summary = result.summary
        others = Counter(
            blank=summary.blank_pages, suspect=len(summary.suspect_pages), failed=len(summary.failed_pages)
        )
        self._pages.update(others, ok=summary.pages - others.total())
        self._files[result.status] += 1
        self._documents += result.document is not None
        self._errors += result.error is not None
        self._unreadable += isinstance(result.error, InputError)
        self._skipped_files += result.skipped
        self._skipped_pages += result.skipped * summary.pages
        self._reused_pages += result.reused_pages
        lines = [f"{result.path} page {number}: {reason}" for number, reason in summary.reasons.items()]
        self._troubles += len(lines)
        self._listed += lines[: _MOST_LISTED - len(self._listed)]

    def exit_code(self, strict: bool) -> int:
        if self._unreadable == self._files.total():
            return InputError.exit_code
        return 1 if self._files["failed"] or (strict and self._pages["suspect"]) else 0

    def print(self, with_table: bool) -> None:
        pages, took = self._pages.total() - self._skipped_pages, duration(time.monotonic() - self._began)
        parts = [f"Read {count(pages, 'page')} of {count(self._documents, 'file')} in {took}"]
        parts += [f"{count(self._reused_pages, 'page')} from the page store"] * bool(self._reused_pages)
        parts += [f"{count(self._skipped_files, 'file')} finished earlier"] * bool(self._skipped_files)
        if not with_table:
            statuses = (status for status in ("blank", "suspect", "failed") if self._pages[status])
            parts += [f"{count(self._pages[status], 'page')} {status}" for status in statuses]
            parts += [f"{count(self._errors, 'file')} failed"] * bool(self._errors)
        say("; ".join(parts) + ".", "yellow" if self._troubles or self._errors else None)
        if with_table:
            stderr.print(self._table())
        for line in self._listed:
            say(f"  {line}", "yellow")
        if more := self._troubles - len(self._listed):
            say(
                f"  and {count(more, 'more page')}, each named {'in the report' if with_table else 'above'}.",
                "yellow",
            )

    def _table(self) -> Table:
        table = Table("", box=None, pad_edge=False)
        statuses = ("ok", "blank", "suspect", "failed")
        for title in (*statuses, "all"):
            table.add_column(title, justify="right")
        for title, counts in (("Files", self._files), ("Pages", self._pages)):
            cells = ["" if (title, s) == ("Files", "blank") else f"{counts[s]:,}" for s in statuses]
            table.add_row(title, *cells, f"{counts.total():,}")
        return table
