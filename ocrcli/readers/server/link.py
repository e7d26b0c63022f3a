"""HTTP to one server. Whatever goes wrong comes out as a Failure that holds no credentials."""

import asyncio
import os
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import openai

from ocrcli.errors import first_line
from ocrcli.readers.server.address import Address
from ocrcli.readers.server.failures import Failure, from_status
from ocrcli.readers.server.wire import Chunk, Listed, Listing

_CONNECT_SECONDS = 10.0  # and for the list of models, which a busy server gives at once too
_OWN_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "user-agent")


class Link:
    def __init__(self, address: Address, silence: float) -> None:
        self.address = address
        self._silence = silence
        http = openai.DefaultAsyncHttpxClient(
            event_hooks={"request": [self._set_headers]},
            follow_redirects=False,  # pages go where the user said and nowhere else
            trust_env=not address.is_loopback,  # a proxy would take them off the machine
            # With no idle connections, none goes stale between pages and nothing needs closing.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        )
        self._client = openai.AsyncOpenAI(
            base_url=address.url,
            api_key="replaced in _set_headers",
            http_client=http,
            max_retries=0,  # its retries cover neither a stream that breaks nor a move to another server
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        )

    async def models(self, retries: int = 0) -> list[Listed]:
        with self._as_failure():
            listing = await self._client.get(
                "/models", cast_to=object, options={"max_retries": retries, "timeout": _CONNECT_SECONDS}
            )
            return Listing.model_validate(listing).data

    async def complete(self, body: dict[str, Any]) -> AsyncGenerator[Chunk]:
        """Closing it closes the connection, which is what makes a server stop writing."""
        with self._as_failure():
            # Timed by the chunk, not by the byte: a gateway may send comments while its server hangs.
            async with asyncio.timeout(self._silence):
                stream = await self._client.post(
                    "/chat/completions",
                    body=body,
                    cast_to=object,
                    stream=True,
                    stream_cls=openai.AsyncStream[object],
                )
            async with stream:
                while True:
                    try:
                        async with asyncio.timeout(self._silence):
                            chunk = await anext(stream)
                    except StopAsyncIteration:
                        return
                    yield Chunk.model_validate(chunk)

    async def _set_headers(self, request: httpx2.Request) -> None:
        """The client fills headers from OPENAI_* variables, which are meant for another service."""
        for name in [name for name in request.headers if name not in _OWN_HEADERS]:
            del request.headers[name]
        if self.address.authorization:
            request.headers["authorization"] = self.address.authorization

    @contextmanager
    def _as_failure(self) -> Iterator[None]:
        """No cause is chained, since a traceback would print what the server said in full."""
        try:
            yield
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after")
            raise from_status(error.status_code, self._said(error.body), wait) from None
        except TimeoutError:
            raise Failure(f"was silent for {self._silence:g} s, the --server-timeout") from None
        except openai.APITimeoutError:
            raise Failure(f"did not answer within {_CONNECT_SECONDS:g} s") from None
        except (openai.APIConnectionError, httpx2.HTTPError, OSError) as error:
            raise Failure(f"gave no answer ({self.address.without_secrets(_root_cause(error))})") from None
        except openai.APIError as error:  # inside a stream, whose status of 200 had been sent
            code = error.body.get("code") if isinstance(error.body, dict) else None
            raise from_status(code if isinstance(code, int) else 500, self._said(error.body)) from None
        except ValueError:
            raise Failure("sent something other than the API's JSON") from None

    def _said(self, body: object) -> str:
        if isinstance(body, dict):
            body = body.get("message") or body.get("detail") or body
        return self.address.without_secrets(str(body or ""))


def _root_cause(error: BaseException) -> str:
    """The client says only "Connection error"."""
    while not isinstance(error, ConnectionError):
        cause = (
            error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__ or error.__context__
        )
        if cause is None:
            return first_line(error)
        error = cause
    return os.strerror(error.errno) if error.errno else first_line(error)
