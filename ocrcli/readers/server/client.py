"""HTTP to one server. No error that comes out of here holds its credentials."""

import asyncio
import base64
import os
import re
import threading
from collections.abc import AsyncGenerator, Coroutine, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

import httpx2

from ocrcli.core.errors import ModelError, UsageError, first_line
from ocrcli.readers.server.api import Chunk, ModelList, NotFound, Refused, ServedModel, ServerError, error_for

_KEY_VARIABLE = "OCR_SERVER_KEY"
_CONNECT_SECONDS = 10.0  # also for the list of models, which even a busy server gives at once
_RETRY_SECONDS = 0.75  # between tries for that list: short, because a mistyped URL waits for them all
_LOOPBACK = re.compile(r"localhost|::1|127\.[0-9.]+|0\.0\.0\.0")

_Result = TypeVar("_Result")


class Server:
    """One server, and what has been learnt about it. `url` is its API's, without credentials."""

    def __init__(self, url: str, key: str, timeout: float) -> None:
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        if not re.search(r"/v[0-9]\w*(/|$)", path):
            path += "/v1"
        self.url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        self.model = ServedModel(id="")  # nameless until the server has answered
        self.is_verified = False  # whether it has read the test line
        self.refused_fields: set[str] = set()
        self._timeout = timeout
        self._secrets = [key]
        self._login_remedy = f"Set {_KEY_VARIABLE} to its key"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        if parts.username is not None:
            user, password = unquote(parts.username), unquote(parts.password or "")
            basic = base64.b64encode(f"{user}:{password}".encode()).decode()
            self._secrets = [basic, password or user]
            self._login_remedy = "Check the name and password in its URL"
            headers = {"Authorization": f"Basic {basic}"}
        self._http = httpx2.AsyncClient(
            base_url=self.url,
            headers=headers,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # one could pin us to one backend
            follow_redirects=False,  # pages go where the user said and nowhere else
            trust_env=not _LOOPBACK.fullmatch(parts.hostname or ""),  # a proxy would take them elsewhere
            # With no idle connections, none goes stale between pages and nothing needs closing.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        )

    async def list_models(self, wanted: str | None, retries: int = 0) -> list[ServedModel]:
        """Return the models that it serves. If it has no list, `--server-model` is taken on trust."""
        try:
            with self._as_server_error():
                response = await self._http.get("models", timeout=_CONNECT_SECONDS)
                await self._check_status(response)
                return ModelList.model_validate(response.json()).data
        except ServerError as error:
            if isinstance(error, NotFound) and wanted:
                return [ServedModel(id=wanted)]
            if isinstance(error, NotFound | Refused) or not retries:
                raise
        await asyncio.sleep(_RETRY_SECONDS)
        return await self.list_models(wanted, retries - 1)

    async def stream(self, body: dict[str, Any]) -> AsyncGenerator[Chunk]:
        """Yield a completion's chunks. Closing this closes the connection, which stops the server writing.

        The caller must not await between chunks, or the timeout could cancel that instead.
        """
        with self._as_server_error():
            async with (
                asyncio.timeout(self._timeout) as deadline,
                self._http.stream("POST", "chat/completions", json=body) as response,
            ):
                await self._check_status(response)
                response.headers["content-type"] = "text/event-stream"  # a gateway may mislabel it
                async for event in httpx2.EventSource(response):
                    if event.data.startswith("[DONE]"):
                        return
                    if not event.data:  # a gateway may send these, and comments, while its server hangs
                        continue
                    chunk = Chunk.model_validate(event.json())
                    if chunk.error:
                        code = chunk.error_code
                        raise self._error(code if isinstance(code, int) else 500, chunk.error)
                    yield chunk
                    deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)

    async def _check_status(self, response: httpx2.Response) -> None:
        if response.is_success:
            return
        await response.aread()
        try:
            body = response.json()
        except ValueError:
            body = response.text
        raise self._error(response.status_code, body, response.headers.get("retry-after", "")) from None

    def _error(self, status: int, body: object, retry_after: str = "") -> Exception:
        """Return the error to raise. Wrong credentials end the run, so they are a ModelError."""
        for field in ("error", "message", "detail"):
            if isinstance(body, dict) and body.get(field):
                body = body[field]
        error = error_for(status, self._redact(str(body or "")), retry_after)
        if status in (401, 403):
            return ModelError(f"The server {self.url} {error}. {self._login_remedy}.")
        return error

    @contextmanager
    def _as_server_error(self) -> Iterator[None]:
        """Turn the client's errors into ours, unchained: a traceback would quote the server in full."""
        try:
            yield
        except TimeoutError:
            raise ServerError(f"was silent for {self._timeout:g} s, the --server-timeout") from None
        except httpx2.TimeoutException:
            raise ServerError(f"did not answer within {_CONNECT_SECONDS:g} s") from None
        except (httpx2.HTTPError, OSError) as error:
            raise ServerError(f"gave no answer ({self._redact(_root_cause(error))})") from None
        except ValueError:
            raise ServerError("sent something other than the API's JSON") from None

    def _redact(self, text: str) -> str:
        """Hide the credentials, which a server may quote when it refuses them."""
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "***")
        return text


def parse_servers(urls: Sequence[str], timeout: float) -> list[Server]:
    """Return a Server for each distinct `--server` URL."""
    key = os.environ.get(_KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{_KEY_VARIABLE} has a character that HTTP cannot carry. Set it to the key alone.")
    for number, url in enumerate(urls, 1):
        if not _is_valid(url):
            # It is not quoted: in a URL that does not parse, any part may be a password.
            which = f" (number {number} of {len(urls)})" if len(urls) > 1 else ""
            raise UsageError(
                f"Bad --server{which}. Give a URL such as http://localhost:8000, with no ?query, "
                f"and put a key in {_KEY_VARIABLE}."
            )
    servers = (Server(url, key, timeout) for url in urls)
    return list({server.url: server for server in servers}.values())


def _is_valid(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool((parts.hostname or "").encode("idna")) and parts.port != 0
    except ValueError:
        return False
    # An @ in the path is the end of a password with a slash in it.
    is_plain = url.isprintable() and not re.search(r"[\s?#]", url) and "@" not in parts.path
    return parts.scheme in ("http", "https") and has_host and is_plain


def _root_cause(error: BaseException) -> str:
    """Return the system's own words, such as "Connection refused", from under the client's vaguer ones."""
    while not isinstance(error, ConnectionError):
        cause = (
            error.exceptions[0] if isinstance(error, ExceptionGroup) else error.__cause__ or error.__context__
        )
        if cause is None:
            return first_line(error)
        error = cause
    return os.strerror(error.errno) if error.errno else first_line(error)


def run_in_background(work: Coroutine[Any, Any, _Result]) -> Future[_Result]:
    """Run a coroutine on another thread, so that streams go on while the caller lays out or checks a page."""
    return asyncio.run_coroutine_threadsafe(work, _event_loop(os.getpid()))


@cache
def _event_loop(pid: int) -> asyncio.AbstractEventLoop:
    """Start a loop for this process. Each needs its own, because a fork leaves the thread behind."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="servers", daemon=True).start()
    return loop
