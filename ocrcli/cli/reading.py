"""Runs a conversion for the command line: messages as it goes, a summary, and the exit code."""

import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import Any

from ocrcli.cli.display import Display
from ocrcli.cli.messages import failures_as_one_line, say
from ocrcli.cli.tally import count, duration
from ocrcli.converter import Converter
from ocrcli.document import Page
from ocrcli.errors import InputError
from ocrcli.options import resolve_options
from ocrcli.pipeline import Result

_MOST_LISTED = 20


def read(start: Callable[[Converter], Generator[Result]], flags: dict[str, Any]) -> int:
    began = time.monotonic()
    with failures_as_one_line():
        options = resolve_options(**flags)
    pages: Counter[str] = Counter()
    read_files = failed_files = 0
    doubted: list[str] = []
    with failures_as_one_line(options.verbose), Display(options.quiet, options.verbose) as display:
        converter = Converter(observer=display, **flags | {"output": options.output or "output"})
        with closing(start(converter)) as results:
            for result in results:
                if result.document:
                    read_files += 1
                    pages.update(page.status for page in result.document.pages)
                    doubted += [
                        _in_brief(result.path, page) for page in result.document.pages if page.warnings
                    ]
                if result.error:
                    failed_files += 1
                    say(f"error: {result.error}", "red")
                elif result.written and not options.quiet:
                    say(f"Wrote {', '.join(map(str, result.written))}", "green")
    if not read_files:
        return InputError.exit_code

    if not options.quiet:
        troubles = [
            f"{count(pages[status], 'page')} {status}"
            for status in ("blank", "suspect", "failed")
            if pages[status]
        ]
        troubles += [f"{count(failed_files, 'file')} failed"] if failed_files else []
        took = duration(time.monotonic() - began)
        summary = f"Read {count(pages.total(), 'page')} of {count(read_files, 'file')} in {took}"
        say("; ".join([summary, *troubles]) + ".", "yellow" if doubted or failed_files else None)
        for line in doubted[:_MOST_LISTED]:
            say(f"  {line}", "yellow")
        if len(doubted) > _MOST_LISTED:
            say(f"  and {count(len(doubted) - _MOST_LISTED, 'more page')}, each named above.", "yellow")
    return 1 if failed_files or pages["failed"] or (options.strict and pages["suspect"]) else 0


def _in_brief(path: Path, page: Page) -> str:
    more = f" (and {len(page.warnings) - 1} more)" if len(page.warnings) > 1 else ""
    return f"{path} page {page.number}: {page.warnings[0]}{more}"
