"""The parts of a server's answers that we use. The client's own types check nothing, and lack the extras."""

from pydantic import BaseModel


class _Meta(BaseModel):
    size: int | None = None


class Listed(BaseModel):
    id: str
    owned_by: str | None = None  # the engine's name, on the four that we know
    root: str | None = None  # the checkpoint behind an alias
    meta: _Meta | None = None  # llama-server's


class Listing(BaseModel):
    data: list[Listed]


class Rival(BaseModel):
    logprob: float | None = None


class Token(BaseModel):
    token: str | None = None
    logprob: float | None = None
    id: int | None = None  # llama-server's
    top_logprobs: list[Rival] | None = None


class _Logprobs(BaseModel):
    content: list[Token] | None = None


class _Delta(BaseModel):
    content: str | None = None
    completion_token_ids: list[int] | None = None  # FastDeploy's


class Choice(BaseModel):
    delta: _Delta = _Delta()
    logprobs: _Logprobs | None = None
    token_ids: list[int] | None = None  # vLLM's
    finish_reason: str | None = None


class _Usage(BaseModel):
    completion_tokens: int | None = None


class Chunk(BaseModel):
    choices: list[Choice] | None = None
    usage: _Usage | None = None
