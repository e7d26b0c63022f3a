"""The `ocr` command's entry point."""

import os
import signal
import sys

INTERRUPTED = 130


def main() -> None:
    # So that `kill` cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _dispatch(sys.argv[1:])
        code = 0
    except KeyboardInterrupt:
        code = INTERRUPTED
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            raise
        code = stop.code
    if code == INTERRUPTED:
        # Every file is whole or gone by now. An orderly exit would wait for the threads that rasterise.
        print("Interrupted.", file=sys.stderr, flush=True)
        os._exit(code)
    sys.exit(code)


def _dispatch(arguments: list[str]) -> None:
    # Listing should be instant, and starting typer alone takes twice as long as the rest of it.
    if arguments in (["models", "list"], ["models", "list", "--json"]):
        from ocrcli.cli.listing import print_models

        print_models(as_json="--json" in arguments)
    else:
        from ocrcli.cli.app import app

        app(arguments, prog_name="ocr")
