"""One request to one server: built as its engine wants it, and cut down until the server accepts it."""

import asyncio
import base64
import io
import json
import math
import re
from typing import Any

from PIL import Image

from ocrcli.catalog.cards import Card
from ocrcli.core.errors import ModelError
from ocrcli.readers.base import Reply, Request
from ocrcli.readers.server.api import (
    FASTDEPLOY,
    LLAMA_CPP,
    SGLANG,
    VLLM,
    ServerError,
    TokensStripped,
    TooLarge,
)
from ocrcli.readers.server.client import Server
from ocrcli.readers.server.reply import ReplyStream, StopCheck

_MOST_PIXELS = 5_000_000  # no model of ours sees more, so more would only lengthen the upload
_MOST_HALVINGS = 4  # of the area of an image that is refused. By then its sides are a quarter as long
_PNG_LEVEL = 3  # of compression. Higher levels are slower
# SGLang takes a processor as a pickle. This one is no more than the name of a class that it ships.
_SGLANG_RULE = b"csglang.srt.sampling.custom_logit_processor\nDeepseekOCRNoRepeatNGramLogitProcessor\n."


async def send(server: Server, card: Card, request: Request, should_stop: StopCheck) -> Reply:
    """Return the server's reply. A limit, a field or an image size that it refuses is given up."""
    optional = _optional_fields(server, card)
    dropped = set(server.refused_fields)
    halvings, max_tokens = 0, request.max_tokens
    while True:
        scale = math.sqrt(0.5) ** halvings
        body = await asyncio.to_thread(_required_fields, server, card, request, scale)
        kept = [name for name in optional if name not in dropped]
        for name in kept:
            body |= optional[name]
        if max_tokens:
            body["max_tokens"] = max_tokens
        try:
            reply = await ReplyStream(server, card, request, scale).read(body, should_stop)
        except TooLarge:
            # Some servers refuse a limit that the context has no room for. With none they take what is left.
            if max_tokens:
                max_tokens = None
            elif halvings < _MOST_HALVINGS:
                halvings, max_tokens = halvings + 1, request.max_tokens
            else:
                raise
        except (ServerError, ModelError) as error:  # a gateway may forbid a field with a 403
            message = re.sub(r"[ -]", "_", str(error).lower())
            blamed = next((name for name in kept if name in message), None)
            if not blamed or isinstance(error, TokensStripped):
                raise
            dropped.add(blamed)
        else:
            # Only a success shows that they were the cause, because an error may quote the whole request.
            server.refused_fields |= dropped
            return reply


def _required_fields(server: Server, card: Card, request: Request, scale: float) -> dict[str, Any]:
    engine = server.model.engine
    content = [
        {"type": "image_url", "image_url": {"url": _image_url(request, card, engine, scale)}},
        {"type": "text", "text": request.instruction},
    ]
    messages = [{"role": "user", "content": content}]
    fields = {"model": server.model.id, "messages": messages, "temperature": 0, "stream": True}
    if engine == VLLM and card.serving.vllm_takes_sizes and request.image_settings:
        fields["mm_processor_kwargs"] = dict(request.image_settings)
    return fields


def _optional_fields(server: Server, card: Card) -> dict[str, dict[str, Any]]:
    """Return the fields that we can do without, grouped under the word by which an error would name them."""
    engine = server.model.engine
    groups: dict[str, dict[str, Any]] = {
        "logprobs": {"logprobs": True, "top_logprobs": 1},
        "stream_options": {"stream_options": {"include_usage": True}},
    }
    # An engine that we do not know may be a gateway to one that needs these.
    if engine not in (LLAMA_CPP, FASTDEPLOY):
        groups["special_tokens"] = {"skip_special_tokens": False, "spaces_between_special_tokens": False}
    if engine in (VLLM, FASTDEPLOY):
        groups["return_token_ids"] = {"return_token_ids": True}
    if (rule := card.serving.repeat_rule) and engine == VLLM:
        groups["vllm_xargs"] = {"vllm_xargs": rule}
    elif rule and engine == SGLANG:
        processor = json.dumps({"callable": _SGLANG_RULE.hex()})
        groups["custom_logit_processor"] = {"custom_logit_processor": processor, "custom_params": rule}
    return groups


def _image_url(request: Request, card: Card, engine: str, scale: float) -> str:
    """Return the image as a data URL. It is a PNG, so that the model sees the pixels that it would here."""
    size: tuple[int, ...] = request.image.size
    if (tile := card.sheet_tile) and engine == LLAMA_CPP:
        # It would pad to whole tiles with black, which moves every box. The model expects a stretch.
        settings = request.image_settings or card.image_settings("page", card.serving.resolution)
        sides = [side * settings["size"]["longest_edge"] // max(size) or 1 for side in size]
        size = tuple(math.ceil(side / tile) * tile for side in sides)
    scale *= min(math.sqrt(_MOST_PIXELS / math.prod(size)), 1)
    # The short side is rounded down, or its last pixel could begin another row of tiles.
    width, height = (
        math.ceil(side * scale) if side == max(size) else int(side * scale) or 1 for side in size
    )
    png = io.BytesIO()
    request.image.resize((width, height), Image.Resampling.LANCZOS).save(
        png, "PNG", compress_level=_PNG_LEVEL
    )
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
