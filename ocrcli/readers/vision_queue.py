"""Prompts that wait for the vision tower. Small images go through it together, as a pack."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain

import numpy as np
import torch
from torch import Tensor

from ocrcli.engine.device import upload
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
    embed: Callable[["_Waiting"], Tensor]
    embedded: Tensor | None = None  # the whole prompt, once its pack has been through the tower

    def __call__(self) -> Tensor:
        return self.embed(self)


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
        size = prompt.token_ids.count(self._model.image_token_id)
        self._queue.append(waiting := _Waiting(prompt, size, on_progress, self._embed))
        return waiting

    def discard(self, embed: Callable[[], Tensor]) -> None:
        """Forget the prompt for which `add` returned this function."""
        self._queue = [waiting for waiting in self._queue if waiting is not embed]

    def _embed(self, waiting: _Waiting) -> Tensor:
        if waiting.embedded is None:
            self.discard(waiting)  # first, so that an image that fails joins no other pack
        pack_size, is_alone = self._pack_size, False
        while waiting.embedded is None:
            totals = accumulate(other.size for other in self._queue)
            others = 0 if is_alone else sum(waiting.size + total <= self._pack_size for total in totals)
            try:
                self._encode([waiting, *self._queue[:others]])
                del self._queue[:others]
            except Exception as error:
                if is_out_of_memory(error) and self._pack_size > _SMALLEST_PACK:
                    self._pack_size = max(self._pack_size // 2, _SMALLEST_PACK)
                elif others:
                    is_alone = True  # the fault may be another image's
                else:
                    self._pack_size = pack_size  # the pack's size was not the cause
                    raise
        return waiting.embedded

    def _encode(self, pack: list[_Waiting]) -> None:
        decoder, lengths = self._model.decoder, [len(waiting.prompt.token_ids) for waiting in pack]
        images = torch.cat(list(self._through_tower(pack)))
        token_ids = np.fromiter(chain(*(waiting.prompt.token_ids for waiting in pack)), np.int64)
        # Found on the host: a mask would make it wait for the tower.
        places = np.flatnonzero(token_ids == self._model.image_token_id)
        x = decoder.embed(upload(torch.from_numpy(token_ids), images.device))
        x.index_copy_(0, upload(torch.from_numpy(places), images.device), images)
        # Copies, or one long reply would keep its whole pack.
        for waiting, embedded in zip(pack, torch.ops.aten.split_with_sizes_copy(x, lengths), strict=True):
            # The pixels would stay pinned until the reply ends.
            waiting.embedded, waiting.prompt = embedded, Prompt(waiting.prompt.token_ids, ())

    def _through_tower(self, pack: list[_Waiting]) -> Iterator[Tensor]:
        """Yield the images' embeddings in parts, and report how much of each image has been seen."""
        unfinished, seen = deque(pack), 0
        pack[0].on_progress(0.0)
        for part in self._model.encode([waiting.prompt for waiting in pack], self._pack_size):
            yield part
            seen += len(part)
            while unfinished and seen >= unfinished[0].size:
                seen -= unfinished[0].size
                unfinished.popleft().on_progress(1.0)
            if unfinished and seen:
                unfinished[0].on_progress(seen / unfinished[0].size)
