"""A request as each engine wants it."""

import json
from typing import Any

from ocrcli.cards import Card
from ocrcli.readers.base import Request
from ocrcli.readers.server.server import FASTDEPLOY, LLAMA_CPP, SGLANG, VLLM, Server

# SGLang takes a processor as a pickle. This one is no more than the name of a class that it ships.
_SGLANG_RULE = b"csglang.srt.sampling.custom_logit_processor\nDeepseekOCRNoRepeatNGramLogitProcessor\n."


def needed_fields(server: Server, card: Card, request: Request, picture: str) -> dict[str, Any]:
    content = [
        {"type": "image_url", "image_url": {"url": picture}},
        {"type": "text", "text": request.instruction},
    ]
    fields = {
        "model": server.model.id,
        "messages": [{"role": "user", "content": content}],
        "temperature": 0,
        "stream": True,
    }
    if server.engine == VLLM and card.serving.vllm_takes_sizes and request.image_settings:
        fields["mm_processor_kwargs"] = dict(request.image_settings)
    return fields


def optional_fields(server: Server, card: Card) -> dict[str, dict[str, Any]]:
    """In groups, each under the word by which a server's error would name it."""
    groups: dict[str, dict[str, Any]] = {
        "logprobs": {"logprobs": True, "top_logprobs": 1},
        "stream_options": {"stream_options": {"include_usage": True}},
    }
    # An engine that we do not know may be a gateway to one that needs these.
    if server.engine not in (LLAMA_CPP, FASTDEPLOY):
        groups["special_tokens"] = {"skip_special_tokens": False, "spaces_between_special_tokens": False}
    if server.engine in (VLLM, FASTDEPLOY):
        groups["return_token_ids"] = {"return_token_ids": True}
    if (rule := card.serving.repeat_rule) and server.engine == VLLM:
        groups["vllm_xargs"] = {"vllm_xargs": rule}
    elif rule and server.engine == SGLANG:
        processor = json.dumps({"callable": _SGLANG_RULE.hex()})
        groups["custom_logit_processor"] = {"custom_logit_processor": processor, "custom_params": rule}
    return {word: group for word, group in groups.items() if word not in server.refused_fields}
