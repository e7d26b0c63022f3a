"""Expected failures. Each message is one line that names the cause and the remedy."""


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


class OutputError(OcrError):
    """A result cannot be written."""


class ModelError(OcrError):
    """The model, or the device or memory that it needs, is unavailable."""

    exit_code = 3


def first_line(error: BaseException) -> str:
    """What a library's exception says, cut to fit inside one of our messages."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
