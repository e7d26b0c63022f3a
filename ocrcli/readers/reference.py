"""Reads through transformers' `generate`, one request at a time: what our engine must agree with."""

import math
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForImageTextToText, AutoProcessor, LogitsProcessor, LogitsProcessorList
from transformers.utils import logging

from ocrcli.engine.device import Placement
from ocrcli.engine.memory import explain_out_of_memory, is_out_of_memory
from ocrcli.engine.sequence import OVERFLOW
from ocrcli.errors import first_line
from ocrcli.models.vocabulary import Vocabulary, conversation
from ocrcli.readers.base import Reply, Request


class ReferenceReader:
    capacity = 1

    def __init__(self, folder: Path, placement: Placement, image_settings: Mapping[str, Any]) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.description = f"transformers on {placement}"
        self._placement = placement
        self._image_settings = image_settings
        self._vocabulary = Vocabulary(folder)
        # Pillow's pixels, even where torchvision is installed and would resize a little differently.
        self._processor = AutoProcessor.from_pretrained(folder, backend="pil", trust_remote_code=False)
        self._model: Any = AutoModelForImageTextToText.from_pretrained(
            folder,
            dtype=placement.dtype,
            device_map=placement.device,
            use_safetensors=True,
            trust_remote_code=False,
        )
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

    def cancel(self) -> None:
        self._requests.clear()

    def _read(self, request: Request) -> Reply:
        request.on_progress(0.0, 0)
        text = self._processor.apply_chat_template(
            conversation(request.instruction), add_generation_prompt=True
        )
        inputs = self._processor(
            text=text, images=[request.image], return_tensors="pt", **self._image_settings
        )
        prompt_length = inputs["input_ids"].shape[1]
        room = self._model.config.get_text_config().max_position_embeddings - prompt_length
        recorder = _Recorder(request)
        output = self._model.generate(
            **inputs.to(self._placement.device),
            max_new_tokens=min(request.max_tokens or room, room),
            do_sample=False,
            use_cache=True,  # the published generation config turns it off
            logits_processor=LogitsProcessorList([recorder]),
        )
        token_ids = output[0, prompt_length:].tolist()
        stopped = token_ids[-1] in np.atleast_1d(self._model.generation_config.eos_token_id)
        pieces = self._vocabulary.pieces(token_ids[:-1] if stopped else token_ids)
        return Reply(token_ids, pieces, recorder.logprobs, len(token_ids), stopped)


class _Recorder(LogitsProcessor):
    """Notes each step's best log-probability. Having `generate` keep the scores takes 400 kB a token."""

    def __init__(self, request: Request) -> None:
        self.logprobs: list[float] = []
        self._request = request

    def __call__(self, input_ids: Tensor, scores: torch.FloatTensor) -> torch.FloatTensor:
        self.logprobs.append((scores.max() - scores.logsumexp(dim=-1)).item())
        if not math.isfinite(self.logprobs[-1]):
            raise FloatingPointError(OVERFLOW)
        self._request.on_progress(1.0, len(self.logprobs))
        return scores
