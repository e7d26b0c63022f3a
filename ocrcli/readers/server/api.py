"""The serving programs that we know, the parts of their JSON that we use, and their errors."""

import re
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from pydantic import AliasPath, BaseModel, Field

VLLM, SGLANG, FASTDEPLOY, LLAMA_CPP = "vllm", "sglang", "fastdeploy", "llamacpp"
OLLAMA, LM_STUDIO = "ollama", "lm studio"
# llama-server has four slots unless told otherwise, and a request that waits for one hears nothing.
_DEFAULT_BATCH = {VLLM: 32, SGLANG: 32, FASTDEPLOY: 32, LLAMA_CPP: 4}
_UNKNOWN_ENGINE_BATCH = 8
_USE_ANOTHER_SERVER = "serve the model with vLLM or `llama-server --special`"
_STRIPPING_REMEDIES = {
    LLAMA_CPP: "start it with --special",
    OLLAMA: f"Ollama cannot be told to keep them, so {_USE_ANOTHER_SERVER}",
    LM_STUDIO: f"LM Studio cannot be told to keep them, so {_USE_ANOTHER_SERVER}",
}

# As vLLM, SGLang, FastDeploy and llama-server word it.
_TOO_LARGE = re.compile(
    r"context (length|size)|model length|max_model_len|encoder cache|maximum allowed length|too (long|large)"
    r"|decompression bomb",
    re.IGNORECASE,
)
# llama-server without an mmproj says the first with a status of 500, and vLLM the second with 400.
_TAKES_NO_IMAGES = re.compile(r"image input is not supported|not a multimodal model", re.IGNORECASE)
_LONGEST_MESSAGE = 240  # characters, because an error may quote the whole request


def _nested(key: str, *path: str | int) -> Any:
    return Field(None, validation_alias=AliasPath(key, *path))


class ServedModel(BaseModel):
    id: str
    owned_by: str | None = None
    root: str | None = None  # the checkpoint behind an alias
    size: int | None = _nested("meta", "size")  # llama-server's

    @property
    def identity(self) -> str:
        """A name that also tells a fine-tune from its base, and one quantisation from another."""
        return "|".join(map(str, filter(None, (self.id, self.root, self.size))))

    @property
    def engine(self) -> str:
        """The program that serves the model. Most give their own name as its owner."""
        owner = (self.owned_by or "").lower()
        if owner in (VLLM, SGLANG, FASTDEPLOY, LLAMA_CPP):
            return owner
        # Ollama gives the namespace of a name like `host/namespace/model:tag`, or else `library`.
        *namespaces, name = self.id.lower().split("/")
        if ":" in name and owner == (namespaces[-1] if namespaces else "library"):
            return OLLAMA
        return LM_STUDIO if owner == "organization_owner" else owner

    @property
    def default_batch(self) -> int:
        return _DEFAULT_BATCH.get(self.engine, _UNKNOWN_ENGINE_BATCH)


class ModelList(BaseModel):
    data: list[ServedModel]


class Token(BaseModel):
    token: str | None = None
    logprob: float | None = None
    id: int | None = None  # llama-server's
    best_logprob: float | None = _nested("top_logprobs", 0, "logprob")


class Choice(BaseModel):
    text: str | None = _nested("delta", "content")
    tokens: list[Token] | None = _nested("logprobs", "content")
    token_ids: list[int] | None = None  # vLLM's
    fastdeploy_ids: list[int] | None = _nested("delta", "completion_token_ids")
    finish_reason: str | None = None


class Chunk(BaseModel):
    choices: list[Choice] | None = None
    token_count: int | None = _nested("usage", "completion_tokens")
    error: Any = None  # one that came after the status of 200 had been sent
    error_code: Any = _nested("error", "code")


class ServerError(Exception):
    """A request failed, but another try may work. The message follows a URL, as in "... answered 500"."""

    retry_after = 0.0  # seconds


class Busy(ServerError):
    """The server has more requests than it wants."""


class NotFound(ServerError):
    """The server has no such path or model."""


class Refused(ServerError):
    """The same request to the same server would fail the same way."""


class TooLarge(Refused):
    """The image is too large, alone or together with the longest reply."""


class TokensStripped(Refused):
    """The reply came without the model's special tokens."""

    def __init__(self, engine: str) -> None:
        remedy = _STRIPPING_REMEDIES.get(engine, f"set it to keep them, or {_USE_ANOTHER_SERVER}")
        super().__init__(f"leaves out the model's special tokens, which are its markup; {remedy}")


def error_for(status: int, reason: str, retry_after: str = "") -> ServerError:
    """Return the error that an HTTP status, the server's reason and its Retry-After header stand for."""
    reason = " ".join(reason.split())[:_LONGEST_MESSAGE].rstrip(".")
    message = f"answered {status} ({reason})" if reason else f"answered {status}"
    if _TAKES_NO_IMAGES.search(reason):
        return Refused(message)
    if status == 404:
        return NotFound(message)
    if status < 500 and status not in (408, 409, 429):
        return TooLarge(message) if status == 413 or _TOO_LARGE.search(reason) else Refused(message)
    error = Busy(message) if status == 429 else ServerError(message)
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", retry_after):
        error.retry_after = float(retry_after)
    elif date := parsedate_tz(retry_after):
        error.retry_after = mktime_tz(date) - time.time()
    return error
