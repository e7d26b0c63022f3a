"""Expected failures. Each message is one line that names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class OcrError(Exception):
    """The base of every failure that is the situation's fault rather than the program's."""

    exit_code = 1


class UsageError(OcrError):
    """An option or argument is wrong."""

    exit_code = 2


class InputError(OcrError):
    """A file or one of its pages cannot be read."""

    exit_code = 2

    @classmethod
    def from_os_error(cls, error: OSError) -> "InputError":
        return cls(f"{first_line(error)}. Check the path, and that you may read it.")


class HangError(InputError):
    """Opening a file or drawing a page took too long."""


class OutputError(OcrError):
    """A result cannot be written."""


class ModelError(OcrError):
    """The model, or the device or memory that it needs, is unavailable."""

    exit_code = 3


class DownloadError(ModelError):
    """A model's files cannot be fetched."""


class NoMemoryError(ModelError):
    """A device has too little free memory for the model."""


class DeviceError(ModelError):
    """A GPU cannot run the model, where the CPU may."""


def first_line(error: BaseException) -> str:
    """Return what a library's exception says, cut to fit inside one of our messages."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def describe_bug(error: Exception) -> str:
    """Return the message for an exception that is a bug of ours."""
    return f"unexpected {type(error).__name__}: {first_line(error)}; add -v for a traceback"


@contextmanager
def explain_load_failure(folder: Path) -> Iterator[None]:
    """Turn whatever goes wrong while a checkpoint is loaded into a ModelError."""
    try:
        yield
    except OcrError:
        raise
    except Exception as error:  # the tokenizer's parser, for one, raises plain Exception
        named = f" ({error.filename})" if isinstance(error, OSError) and error.filename else ""
        cause = f"its settings lack {error}" if isinstance(error, KeyError) else first_line(error) + named
        raise ModelError(
            f"Cannot load the model in {folder}: {cause}. Check that the checkpoint is whole, "
            "or delete it and download it again."
        ) from error


@contextmanager
def explain_device_failure(device: object) -> Iterator[None]:
    """Turn a RuntimeError, which is how torch reports a GPU's faults, into a DeviceError."""
    try:
        yield
    except RuntimeError as error:
        if str(device) == "cpu":
            raise
        raise DeviceError(
            f"The GPU {device} fails: {first_line(error)}. Update torch and the driver, or use --device cpu."
        ) from error
