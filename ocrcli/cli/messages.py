"""Messages on stderr, and the exit code for a failure."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console

from ocrcli.errors import OcrError, first_line

# File names and documents' words are not markup, and a message stays one line.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    stderr.print(printable(message), style=style)


def printable(text: str) -> str:
    """A file name can hold line breaks and terminal codes."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


@contextmanager
def failures_as_one_line(verbose: bool = False) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            if not verbose:
                warnings.simplefilter("ignore")
                logging.disable(logging.ERROR)
            yield
    except OcrError as error:
        say(f"error: {error}", "red")
        raise typer.Exit(error.exit_code) from error
    except BrokenPipeError:
        raise
    except Exception as error:
        if verbose:
            raise
        say(f"error: Unexpected {type(error).__name__}: {first_line(error)}. Add -v for a traceback.", "red")
        raise typer.Exit(1) from error
    finally:
        logging.disable(logging.NOTSET)
