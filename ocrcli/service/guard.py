"""Refuses a request before its body is read: for its Host, its Origin, its key, its size or a full queue."""

import asyncio
import hmac
import socket
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ocrcli.service.settings import Settings, is_loopback

_OPEN_PATHS = ("/", "/health", "/openapi.json")  # these need no key, and tell nothing of any document
_RETRY_SECONDS = 2
_FORM_BYTES = 4096  # allowed beyond the file's own, for the form's boundaries and fields


class Guard:
    """ASGI middleware. `queued` is the number of requests that hold a place."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.queued = 0
        self._app = app
        self._settings = settings
        self._most_bytes = settings.max_upload_mb * 10**6 + _FORM_BYTES
        own_names = () if is_loopback(settings.host) else (settings.host, socket.gethostname())
        self._names = {name.lower() for name in (*own_names, *settings.allow_host)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._check_caller(scope)
            if is_upload := scope["method"] == "POST":
                self._check_room(Headers(scope=scope))
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await response(scope, receive, send)
            return
        self.queued += is_upload
        try:
            await self._app(scope, self._limited(receive), send)
        finally:
            self.queued -= is_upload

    def _check_caller(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        # A web page can reach loopback by a name of its own that it points here. Host then has that name.
        host = headers.get("host", "").lower()
        name = _name_in(host)
        if not (is_loopback(name) or name in self._names or name == scope["server"][0]):
            raise HTTPException(403, "This Host is not the service's. Start it with --allow-host NAME.")
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Pages of another origin may not use this service.")
        if (key := self._settings.key) and scope["path"] not in _OPEN_PATHS:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if not (hmac.compare_digest(given.encode(), key.encode()) and scheme.lower() == "bearer"):
                remedy = "Send the header `Authorization: Bearer KEY`."
                raise HTTPException(
                    401, f"The key is missing or wrong. {remedy}", {"WWW-Authenticate": "Bearer"}
                )

    def _check_room(self, headers: Headers) -> None:
        self._check_size(int(headers.get("content-length", 0)))
        if self.queued >= self._settings.max_queue:
            message = f"The queue is full, at {self._settings.max_queue} requests. Try again shortly."
            raise HTTPException(429, message, {"Retry-After": str(_RETRY_SECONDS)})

    def _check_size(self, size: int) -> None:
        if size > self._most_bytes:
            limit = self._settings.max_upload_mb
            raise HTTPException(413, f"The upload is over the limit of {limit:,} MB. Split the file.")

    def _limited(self, receive: Receive) -> Receive:
        """Return a `receive` that refuses a body as soon as it is too large, or has stalled."""
        size, seconds = 0, self._settings.silence_seconds
        has_more = True

        async def limited() -> Message:
            nonlocal size, has_more
            try:
                async with asyncio.timeout(seconds if has_more else None):
                    message = await receive()
            except TimeoutError:
                detail = f"The upload stalled for {seconds:g} s. Send it again."
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            size, has_more = size + len(message.get("body", b"")), message.get("more_body", False)
            self._check_size(size)
            return message

        return limited


def _name_in(host: str) -> str:
    """Return a Host header without its port, or "" if it is malformed."""
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
