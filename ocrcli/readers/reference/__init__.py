"""Reads through transformers' `generate`, one request at a time. Our engine must agree with it."""

import math
from collections import deque
from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import BatchFeature, LogitsProcessor, LogitsProcessorList, StoppingCriteriaList

from ocrcli.core.errors import first_line
from ocrcli.engine.device import Placement
from ocrcli.engine.memory import explain_out_of_memory, is_out_of_memory
from ocrcli.engine.sequence import OVERFLOW, RepeatRule
from ocrcli.models.vocabulary import Vocabulary
from ocrcli.readers.base import OnReply, Reply, Request, stop_check
from ocrcli.readers.reference.adapters import AutoAdapter, DeepseekAdapter, GlmAdapter, PaddleAdapter

ADAPTERS = {"deepseek_ocr": DeepseekAdapter, "glm_ocr": GlmAdapter, "paddleocr_vl": PaddleAdapter}


class ReferenceReader:
    capacity = 1

    def __init__(self, family: str, folder: Path, placement: Placement) -> None:
        self.description = f"transformers on {placement}"
        self._placement = placement
        self._vocabulary = Vocabulary(folder)
        self._adapter = ADAPTERS.get(family, AutoAdapter)(folder, placement)
        self._requests: deque[Request] = deque()

    @property
    def in_flight(self) -> int:
        return len(self._requests)

    def submit(self, request: Request) -> None:
        self._requests.append(request)

    def step(self) -> None:
        request = self._requests.popleft()
        with explain_out_of_memory(self._placement.device):
            try:
                reply = self._read(request)
            except Exception as error:
                if is_out_of_memory(error):
                    raise
                reply = Reply(error=first_line(error))
        request.on_reply(reply)

    def cancel(self, callbacks: Collection[OnReply] | None = None) -> None:
        self._requests = deque(request for request in self._requests if not request.is_among(callbacks))

    def _read(self, request: Request) -> Reply:
        request.on_progress(0.0, 0)
        model = self._adapter.model
        inputs = self._adapter.inputs(request.image, request.instruction, request.image_settings)
        inputs.setdefault("attention_mask", torch.ones_like(inputs["input_ids"]))
        prompt_length = inputs["input_ids"].shape[1]
        room = model.config.get_text_config().max_position_embeddings - prompt_length
        recorder = _Recorder(request, prompt_length, self._adapter.repeat_rule)
        should_stop = stop_check(request, self._vocabulary.decode) or (lambda _: False)
        output = model.generate(
            **BatchFeature(inputs).to(self._placement.device, self._placement.dtype),
            max_new_tokens=min(request.max_tokens or room, room),
            # Whatever the checkpoint's generation config says. Some published ones turn the cache off.
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            use_cache=True,
            logits_processor=LogitsProcessorList([recorder]),
            stopping_criteria=StoppingCriteriaList(
                [lambda ids, *_, **__: should_stop(ids[0, prompt_length:].tolist())]
            ),
        )
        token_ids = output[0, prompt_length:].tolist()
        stopped = token_ids[-1] in np.atleast_1d(model.generation_config.eos_token_id)
        pieces = self._vocabulary.pieces(token_ids[:-1] if stopped else token_ids)
        ended = stopped or should_stop(token_ids)
        return Reply(token_ids, pieces, recorder.logprobs, len(token_ids), ended, None, recorder.overruled)


class _Recorder(LogitsProcessor):
    """Records each chosen token's log-probability. Having `generate` keep the scores takes 400 kB a token."""

    def __init__(self, request: Request, prompt_length: int, rule: RepeatRule | None) -> None:
        self.logprobs: list[float] = []
        self.overruled = 0
        self._request = request
        self._prompt_length = prompt_length
        self._rule = rule

    def __call__(self, input_ids: Tensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        total = scores.logsumexp(dim=-1)
        if self._rule:
            banned = self._rule.banned(input_ids[0, self._prompt_length :].tolist())
            self.overruled += int(scores.argmax()) in banned
            scores[0, list(banned)] = -math.inf
        self.logprobs.append((scores.max() - total).item())
        if not math.isfinite(self.logprobs[-1]):
            raise FloatingPointError(OVERFLOW)
        self._request.on_progress(1.0, len(self.logprobs))
        return scores
