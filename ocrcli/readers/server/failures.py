"""What can go wrong with one request, by what is to be done about it."""

import re
import time
from email.utils import mktime_tz, parsedate_tz

# As vLLM, SGLang, FastDeploy and llama-server word it.
_TOO_LARGE = re.compile(
    r"context (length|size)|model length|max_model_len|encoder cache|maximum allowed length|too (long|large)"
    r"|decompression bomb",
    re.IGNORECASE,
)
# llama-server without an mmproj says this with a status of 500, and vLLM the other with 400.
_BLIND = re.compile(r"image input is not supported|not a multimodal model", re.IGNORECASE)
_LONGEST_MESSAGE = 240


class Failure(Exception):
    """Another try may go better. The message follows the server's URL, as in "... answered 500"."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Busy(Failure):
    """The server has more requests than it wants."""


class NotFound(Failure):
    """It has no such path or model."""


class Refusal(Failure):
    """The same request would fail the same way."""


class TooLarge(Refusal):
    """The image, or the image and the longest reply together."""


class Stripped(Refusal):
    """The reply came without its special tokens."""


class Unfit(Refusal):
    """No page can be read there until the server is started otherwise."""


class Denied(Unfit):
    """The credentials are wrong."""


def from_status(status: int, said: str, retry_after: str | None = None) -> Failure:
    said = " ".join(said.split())[:_LONGEST_MESSAGE].rstrip(".")
    message = f"answered {status} ({said})" if said else f"answered {status}"
    if status in (401, 403):
        return Denied(message)
    if _BLIND.search(said):
        return Unfit(message)
    if status == 429:
        return Busy(message, _seconds(retry_after))
    if status == 404:
        return NotFound(message)
    if status >= 500 or status in (408, 409):
        return Failure(message, _seconds(retry_after))
    return TooLarge(message) if status == 413 or _TOO_LARGE.search(said) else Refusal(message)


def _seconds(retry_after: str | None) -> float:
    """The header holds a number of seconds or a date."""
    if retry_after and re.fullmatch(r"[0-9]+(\.[0-9]*)?", retry_after):
        return float(retry_after)
    date = parsedate_tz(retry_after or "")
    return mktime_tz(date) - time.time() if date else 0.0
