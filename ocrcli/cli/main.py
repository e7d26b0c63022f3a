"""The `ocr` command's entry point, which also handles Ctrl-C."""

import os
import signal
import sys
from contextlib import suppress

_INTERRUPTED = 130  # the exit code that shells use for Ctrl-C


def main() -> None:
    # So that `kill`, or closing the terminal, cleans up as Ctrl-C does. nohup ignores the second.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        _dispatch(sys.argv[1:])
    except (KeyboardInterrupt, SystemExit) as stop:
        # Once typer has started, it turns Ctrl-C into that exit code.
        if isinstance(stop, SystemExit) and stop.code != _INTERRUPTED:
            raise
        # Every file is whole or gone by now. An orderly exit would wait for the threads that draw pages.
        with suppress(OSError):  # the terminal may be gone
            print("Interrupted.", file=sys.stderr, flush=True)
        os._exit(_INTERRUPTED)


def _dispatch(arguments: list[str]) -> None:
    # Listing should be instant, and starting typer alone takes twice as long as the rest of it.
    if arguments in (["models", "list"], ["models", "list", "--json"]):
        from ocrcli.cli.models_list import print_models

        print_models(as_json="--json" in arguments)
    else:
        from ocrcli.cli.app import app

        app(arguments, prog_name="ocr")
