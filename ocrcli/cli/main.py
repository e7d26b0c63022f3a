"""The `ocr` command's entry point."""

import os
import signal
import sys

INTERRUPTED = 130


def main() -> None:
    # So that `kill` cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from ocrcli.cli.app import app

        app(prog_name="ocr")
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
