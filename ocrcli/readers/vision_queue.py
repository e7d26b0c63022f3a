"""Prompts that wait for the vision tower. Small images go through it together, as a pack."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ocrcli.engine.device import upload_integers
from ocrcli.engine.memory import free_bytes, is_out_of_memory
from ocrcli.models.base import Model, Prompt

_PACK_ON_CPU = 512  # image tokens, of four patches each. A CPU is at full speed with far fewer than a GPU
_SMALLEST_PACK, _LARGEST_PACK = 256, 8192  # the bounds on a GPU, where the size follows the free memory
_CARD_PACK = 4096  # what a card's `working_gb` allows for


@dataclass(eq=False)
class _Waiting:
    prompt: Prompt
    size: int
    on_progress: Callable[[float], None]
    embeddings: Tensor | None = None
    embed: Callable[[], Tensor] | None = None


class VisionQueue:
    def __init__(self, model: Model, working_bytes: int = 1) -> None:
        self._model = model
        device = model.decoder.placement.device
        affordable = _CARD_PACK * free_bytes(device) // working_bytes
        on_gpu = min(max(affordable, _SMALLEST_PACK), _LARGEST_PACK)
        self._pack_size = _PACK_ON_CPU if device.type == "cpu" else on_gpu
        self._queue: list[_Waiting] = []

    @property
    def has_room(self) -> bool:
        """Whether the next pack could take another image."""
        return sum(waiting.size for waiting in self._queue) < self._pack_size

    def add(self, prompt: Prompt, on_progress: Callable[[float], None]) -> Callable[[], Tensor]:
        """Queue a prompt, and return the function that embeds it, to be called once."""
        waiting = _Waiting(prompt, prompt.token_ids.count(self._model.image_token_id), on_progress)
        self._queue.append(waiting)
        waiting.embed = lambda: self._embed(waiting)
        return waiting.embed

    def discard(self, embed: Callable[[], Tensor]) -> None:
        """Forget the prompt for which `add` returned this function."""
        self._queue = [waiting for waiting in self._queue if waiting.embed is not embed]

    def _embed(self, waiting: _Waiting) -> Tensor:
        if waiting in self._queue:
            self._queue.remove(waiting)  # first, so that an image that fails joins no other pack
        pack_size = self._pack_size
        while waiting.embeddings is None:
            pack = [waiting]
            for other in self._queue:
                if sum(member.size for member in pack) + other.size > self._pack_size:
                    break
                pack.append(other)
            try:
                self._encode(pack)
                del self._queue[: len(pack) - 1]
            except Exception as error:
                if not is_out_of_memory(error) or self._pack_size <= _SMALLEST_PACK:
                    self._pack_size = pack_size  # the pack's size was not the cause
                    raise
                self._pack_size = max(self._pack_size // 2, _SMALLEST_PACK)
        decoder, token_ids = self._model.decoder, waiting.prompt.token_ids
        # Found on the host: a mask would make it wait for the tower.
        places = [place for place, token in enumerate(token_ids) if token == self._model.image_token_id]
        x = decoder.embed(upload_integers(token_ids, decoder.placement.device))
        x.index_copy_(0, upload_integers(places, x.device), waiting.embeddings)
        waiting.embeddings = None
        return x

    def _encode(self, pack: list[_Waiting]) -> None:
        parts: list[Tensor] = []
        pack[0].on_progress(0.0)
        for part in self._model.encode([waiting.prompt for waiting in pack], self._pack_size):
            parts.append(part)
            done = sum(map(len, parts))
            for waiting in pack:
                if done > 0:
                    waiting.on_progress(min(done / waiting.size, 1.0))
                done -= waiting.size
        for waiting, embeddings in zip(pack, torch.cat(parts).split([w.size for w in pack]), strict=True):
            # The pixels would stay pinned until the reply ends.
            waiting.embeddings, waiting.prompt = embeddings, replace(waiting.prompt, views=())
