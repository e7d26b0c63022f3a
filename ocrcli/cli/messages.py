"""Printing messages and errors on stderr, and turning an error into an exit code."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer
from rich.console import Console

from ocrcli.core.errors import OcrError, first_line

# File names and documents' words are not markup, and a message stays one line.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str, style: str | None = None) -> None:
    stderr.print(printable(message), style=style)


def printable(text: str) -> str:
    """Return the text with line breaks and terminal codes escaped. A file name can hold both."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(files: Sequence[Path]) -> str:
    """Return the files' names, with a count in place of those of a document's tables."""
    from ocrcli.writers.files.naming import is_table_file

    names = ", ".join(str(file) for file in files if not is_table_file(file))
    tables = [*filter(is_table_file, files)]
    if not (names and tables):
        return ", ".join(map(str, files))
    return f"{names} and {plural(len(tables), 'table')} in {tables[0].parent}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


@contextmanager
def one_line_errors(verbose: bool = False) -> Iterator[None]:
    """Print any exception as one line, and exit with its code. Unless `verbose`, silence the libraries."""
    try:
        with warnings.catch_warnings():
            if not verbose:
                warnings.simplefilter("ignore")
                logging.disable(logging.ERROR)
            yield
    except OcrError as error:
        say(f"error: {error}", "red")
        raise typer.Exit(error.exit_code) from error
    except Exception as error:
        if verbose or isinstance(error, BrokenPipeError):  # typer ends quietly on a closed pipe
            raise
        say(f"error: Unexpected {type(error).__name__}: {first_line(error)}. Add -v for a traceback.", "red")
        raise typer.Exit(1) from error
    finally:
        logging.disable(logging.NOTSET)
