"""Runs the service on uvicorn, until SIGTERM or Ctrl-C."""

import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from ocrcli.converter import Converter
from ocrcli.core.errors import UsageError, first_line
from ocrcli.service.app import make_app
from ocrcli.service.settings import Settings


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = first_line(error).partition(" (while")[0]
        raise UsageError(
            f"Cannot listen on {settings.host}, port {settings.port}: {cause}. Give another --host or --port."
        ) from error


def make_server(converter: Converter, settings: Settings, warn: Callable[[str], None]) -> uvicorn.Server:
    verbose = converter.options.verbose
    config = uvicorn.Config(
        make_app(converter, settings, warn),
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        log_level="info" if verbose else "critical",
    )
    return uvicorn.Server(config)


def run(server: uvicorn.Server, listener: socket.socket) -> None:
    """Return once a signal has come and the requests in hand are answered. A second Ctrl-C drops them."""
    with suppress(KeyboardInterrupt):  # uvicorn raises the signal again when it has stopped
        server.run([listener])
    if server.force_exit:
        raise KeyboardInterrupt
