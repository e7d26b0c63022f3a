"""One request to one server, with the concessions that it may take to have it accepted."""

import asyncio
import math
import re
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from ocrcli.cards import Card
from ocrcli.readers.base import END_CHECK_INTERVAL, Reply, Request
from ocrcli.readers.server.body import needed_fields, optional_fields
from ocrcli.readers.server.failures import Failure, Stripped, TooLarge
from ocrcli.readers.server.picture import data_url
from ocrcli.readers.server.server import LLAMA_CPP, Server
from ocrcli.readers.server.transcript import Transcript

_SHRINK = math.sqrt(0.5)
_MOST_SHRINKS = 4

# Is shown the reply every few tokens, and says whether that is enough.
Watcher = Callable[[Reply], bool]


async def exchange(server: Server, card: Card, request: Request, watch: Watcher) -> Reply:
    optional = optional_fields(server, card)
    given_up: set[str] = set()
    shrinks, states_limit = 0, True
    while True:
        picture = await asyncio.to_thread(data_url, request, card, server.engine, _SHRINK**shrinks)
        body = needed_fields(server, card, request, picture)
        for group in optional.values():
            body |= group
        if request.max_tokens and states_limit:
            body["max_tokens"] = request.max_tokens
        warning = (
            f"the server refused the image as too large, and read it at {_SHRINK**shrinks:.0%} of its size, "
            "so small type may be wrong"
        )
        try:
            reply = await _stream(server, card, request, body, watch, warning if shrinks else None)
        except TooLarge:
            # Some servers refuse a limit that the context has no room for. With none they take what is left.
            if "max_tokens" in body:
                states_limit = False
            elif shrinks < _MOST_SHRINKS:
                shrinks, states_limit = shrinks + 1, True
            else:
                raise
        except Failure as failure:
            said = re.sub(r"[ -]", "_", str(failure).lower())
            named = next((word for word in optional if word in said), None)
            if not named or isinstance(failure, Stripped):
                raise
            given_up.add(named)
            del optional[named]
        else:
            # Only now is it known that they were the cause. An error may quote the whole request.
            server.refused_fields |= given_up
            return reply


async def _stream(
    server: Server, card: Card, request: Request, body: dict[str, Any], watch: Watcher, warning: str | None
) -> Reply:
    transcript = Transcript(card, request.instruction, server.engine)
    own_limit = math.inf if "max_tokens" in body else request.max_tokens or math.inf
    due = END_CHECK_INTERVAL
    try:
        async with aclosing(server.link.complete(body)) as chunks:
            async for chunk in chunks:
                transcript.add(chunk)
                if transcript.finish_reason or transcript.tokens < min(due, own_limit):
                    continue
                due = transcript.tokens + END_CHECK_INTERVAL
                _require_special_tokens(server, transcript)
                reply = replace(transcript.so_far(), warning=warning)
                if (is_enough := watch(reply)) or transcript.tokens >= own_limit:
                    return replace(reply, stopped=is_enough)
    except Failure:
        if not transcript.finish_reason:  # after it, only the count of tokens is lost
            raise
    reply = transcript.whole(body.get("max_tokens"))
    _require_special_tokens(server, transcript)
    return replace(reply, warning=warning)


def _require_special_tokens(server: Server, transcript: Transcript) -> None:
    """Without them a table's cells run together, and nothing later could tell."""
    if transcript.lacks_special_tokens():
        remedy = "start it with --special" if server.engine == LLAMA_CPP else "it must be set to keep them"
        raise Stripped(f"leaves out the model's special tokens, which are its markup; {remedy}")
