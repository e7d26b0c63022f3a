"""`ocr serve`, and what it prints while it runs."""

import os
from typing import Annotated, Any

import typer

from ocrcli.cli.flags import READING_FLAGS, options_from, with_flags
from ocrcli.cli.messages import one_line_errors, say
from ocrcli.core.errors import UsageError
from ocrcli.core.events import Observer
from ocrcli.service.settings import KEY_VARIABLE, Settings

# A request chooses its own pages and password, and nothing of it is stored.
_NOT_FOR_A_SERVICE = {"pages", "password", "no_cache", "redo", "cache_dir", "cache_gb", "strict", "ray"}


def _option(metavar: str, help: str, **checks: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Service", **checks)


@with_flags(*READING_FLAGS - _NOT_FOR_A_SERVICE)
def serve_documents(
    host: Annotated[
        str, _option("ADDRESS", f"Where to listen. Any but loopback needs a key in {KEY_VARIABLE}.")
    ] = Settings.host,
    port: Annotated[int, _option("N", "0 takes any free one.", min=0, max=65535)] = Settings.port,
    allow_host: Annotated[
        list[str] | None, _option("NAME", "Another name by which clients reach it. Repeatable.")
    ] = None,
    max_upload_mb: Annotated[int, _option("MB", "The largest upload.", min=1)] = Settings.max_upload_mb,
    max_pages: Annotated[int, _option("N", "The most pages in a request.", min=1)] = Settings.max_pages,
    max_queue: Annotated[int, _option("N", "The most requests at once.", min=1)] = Settings.max_queue,
    **flags: Any,
) -> None:
    """Convert uploaded documents over HTTP, with the model kept loaded."""
    options = options_from(flags)
    with one_line_errors(options.verbose):
        key = os.environ.get(KEY_VARIABLE)
        settings = Settings(host, port, tuple(allow_host or ()), key, max_upload_mb, max_pages, max_queue)
        try:
            import python_multipart  # noqa: F401  (FastAPI would miss it only later)

            from ocrcli.service.server import listen, make_server, run
        except ModuleNotFoundError as error:
            raise UsageError(
                f"`ocr serve` needs {error.name}, which is not installed. "
                "In ocr's folder, run: pip install '.[serve]'"
            ) from error
        from ocrcli.converter import Converter

        log = _Log(options.quiet)
        with listen(settings) as listener, Converter(observer=log, **flags) as converter:
            server = make_server(converter, settings, log.warned)
            address = f"[{host}]" if ":" in host else host
            log.note(f"Listening on http://{address}:{listener.getsockname()[1]}. Ctrl-C stops it.")
            run(server, listener)


class _Log(Observer):
    """Prints what happens to the model. It is told nothing of any document."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._download = ""

    def note(self, message: str) -> None:
        if not self._quiet:
            say(message)

    def downloading(self, hub_id: str, done: int, total: int) -> None:
        if hub_id != self._download:
            self.note(f"Downloading {hub_id}: {total / 1e6:,.0f} MB")
        self._download = hub_id

    def loading(self, model: str) -> None:
        self.note(f"Loading {model}")

    def loaded(self, description: str) -> None:
        self.note(f"Using the {description}")

    def warned(self, message: str) -> None:
        say(f"warning: {message}", "yellow")
