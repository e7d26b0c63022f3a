"""Runs a conversion for the command line: messages as it goes, a summary, and the exit code."""

import time
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from ocrcli.cli.display import Display
from ocrcli.cli.messages import failures_as_one_line, say
from ocrcli.cli.tally import count, duration
from ocrcli.converter import Converter
from ocrcli.errors import InputError
from ocrcli.options import resolve_options
from ocrcli.pipeline import Result


def read(start: Callable[[Converter], Generator[Result]], flags: dict[str, Any]) -> int:
    began = time.monotonic()
    with failures_as_one_line():
        options = resolve_options(**flags)
    pages: Counter[str] = Counter()
    read_files = failed_files = 0
    with failures_as_one_line(options.verbose), Display(options.quiet, options.verbose) as display:
        converter = Converter(observer=display, **flags | {"output": options.output or "output"})
        with closing(start(converter)) as results:
            for result in results:
                if result.document:
                    read_files += 1
                    pages.update(page.status for page in result.document.pages)
                if result.error:
                    failed_files += 1
                    say(f"error: {result.error}", "red")
                elif result.written and not options.quiet:
                    say(f"Wrote {', '.join(map(str, result.written))}", "green")
    if not read_files:
        return InputError.exit_code

    if not options.quiet:
        troubles = [
            f"{count(pages[status], 'page')} {status}" for status in ("suspect", "failed") if pages[status]
        ]
        troubles += [f"{count(failed_files, 'file')} failed"] if failed_files else []
        took = duration(time.monotonic() - began)
        summary = f"Read {count(pages.total(), 'page')} of {count(read_files, 'file')} in {took}"
        say("; ".join([summary, *troubles]) + ".", "yellow" if troubles else None)
    return 1 if failed_files or pages["failed"] or (options.strict and pages["suspect"]) else 0
