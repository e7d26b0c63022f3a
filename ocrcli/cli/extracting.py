"""`ocr extract`."""

import sys
from pathlib import Path
from typing import Any

from ocrcli.cli.display import Display
from ocrcli.cli.messages import failures_as_one_line, say
from ocrcli.extraction import extract
from ocrcli.options import resolve_options


def print_fields(file: Path, schema: Path, flags: dict[str, Any]) -> int:
    with failures_as_one_line():
        options = resolve_options(**flags)
    with failures_as_one_line(options.verbose), Display(options.quiet, options.verbose) as display:
        extraction = extract(file, schema, observer=display, **flags)
    sys.stdout.buffer.write(f"{extraction.model_dump_json(indent=2)}\n".encode())
    sys.stdout.buffer.flush()
    for flag in extraction.flags:
        say(f"warning: {flag.path or 'the fields'}: {flag.reason}", "yellow")
    return 1 if not extraction.valid or (options.strict and extraction.flags) else 0
