"""Reads through transformers' `generate`, one request at a time: what our engine must agree with."""

import math
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import LogitsProcessor, LogitsProcessorList, StoppingCriteriaList

from ocrcli.engine.device import Placement
from ocrcli.engine.memory import explain_out_of_memory, is_out_of_memory
from ocrcli.engine.repeats import RepeatRule
from ocrcli.engine.sequence import OVERFLOW
from ocrcli.errors import first_line
from ocrcli.models.vocabulary import Vocabulary
from ocrcli.readers.base import Reply, Request, end_check
from ocrcli.readers.reference.deepseek import DeepseekRecipe
from ocrcli.readers.reference.patches import GlmRecipe, PaddleRecipe
from ocrcli.readers.reference.recipe import AutoRecipe, Recipe

RECIPES: dict[str, Callable[[Path, Placement], Recipe]] = {
    "deepseek_ocr": DeepseekRecipe,
    "glm_ocr": GlmRecipe,
    "paddleocr_vl": PaddleRecipe,
}


class ReferenceReader:
    capacity = 1

    def __init__(self, family: str, folder: Path, placement: Placement) -> None:
        self.description = f"transformers on {placement}"
        self._placement = placement
        self._vocabulary = Vocabulary(folder)
        self._recipe = RECIPES.get(family, AutoRecipe)(folder, placement)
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
        model = self._recipe.model
        inputs = self._recipe.inputs(request.image, request.instruction, request.image_settings)
        prompt_length = inputs["input_ids"].shape[1]
        room = model.config.get_text_config().max_position_embeddings - prompt_length
        recorder = _Recorder(request, prompt_length, self._recipe.repeat_rule)
        is_enough = end_check(request, self._vocabulary.decode) or (lambda _: False)
        output = model.generate(
            **{"attention_mask": torch.ones_like(inputs["input_ids"], device=self._placement.device)}
            | {name: self._placed(value) for name, value in inputs.items()},
            max_new_tokens=min(request.max_tokens or room, room),
            # Whatever the checkpoint's generation config says. Some published ones turn the cache off.
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            use_cache=True,
            logits_processor=LogitsProcessorList([recorder]),
            stopping_criteria=StoppingCriteriaList(
                [lambda ids, *_, **__: is_enough(ids[0, prompt_length:].tolist())]
            ),
        )
        token_ids = output[0, prompt_length:].tolist()
        stopped = token_ids[-1] in np.atleast_1d(model.generation_config.eos_token_id)
        pieces = self._vocabulary.pieces(token_ids[:-1] if stopped else token_ids)
        ended = stopped or is_enough(token_ids)
        return Reply(token_ids, pieces, recorder.logprobs, len(token_ids), ended, None, recorder.overruled)

    def _placed(self, value: object) -> object:
        if not isinstance(value, Tensor):
            return value
        return value.to(self._placement.device, self._placement.dtype if value.is_floating_point() else None)


class _Recorder(LogitsProcessor):
    """Notes each chosen token's log-probability. Having `generate` keep the scores takes 400 kB a token."""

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
