"""Prompts that wait for the vision tower. Small images go through it together."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ocrcli.engine.memory import free_bytes, is_out_of_memory
from ocrcli.engine.transfer import upload_integers
from ocrcli.models.base import Model, Prompt

# In image tokens, of four patches each. A CPU is at full speed with far fewer than fill a GPU.
_PACK_ON_CPU = 512
_SMALLEST_PACK = 256
_LARGEST_PACK = 8192
# A card's `working_gb` allows for a pack of this size.
_CARD_PACK = 4096


@dataclass(eq=False)
class Waiting:
    prompt: Prompt
    size: int
    on_seen: Callable[[float], None]
    embeddings: Tensor | None = None


class VisionQueue:
    def __init__(self, model: Model, working_bytes: int = 1) -> None:
        self._model = model
        device = model.decoder.placement.device
        affordable = _CARD_PACK * free_bytes(device) // working_bytes
        self._room = (
            _PACK_ON_CPU if device.type == "cpu" else min(max(affordable, _SMALLEST_PACK), _LARGEST_PACK)
        )
        self._unseen: list[Waiting] = []

    @property
    def has_room(self) -> bool:
        """Whether the next pack could take another image."""
        return sum(waiting.size for waiting in self._unseen) < self._room

    def add(self, prompt: Prompt, on_seen: Callable[[float], None]) -> Callable[[], Tensor]:
        """Returns what embeds this prompt, to be called once."""
        waiting = Waiting(prompt, prompt.token_ids.count(self._model.image_token_id), on_seen)
        self._unseen.append(waiting)
        return lambda: self._embed(waiting)

    def clear(self) -> None:
        self._unseen.clear()

    def _embed(self, waiting: Waiting) -> Tensor:
        if waiting in self._unseen:
            self._unseen.remove(waiting)  # first, so that an image that fails joins no other pack
        room = self._room
        while waiting.embeddings is None:
            pack = [waiting]
            for other in self._unseen:
                if sum(member.size for member in pack) + other.size > self._room:
                    break
                pack.append(other)
            try:
                self._encode(pack)
                del self._unseen[: len(pack) - 1]
            except Exception as error:
                if not is_out_of_memory(error) or self._room <= _SMALLEST_PACK:
                    self._room = room  # the pack's size was not the cause
                    raise
                self._room = max(self._room // 2, _SMALLEST_PACK)
        decoder, token_ids = self._model.decoder, waiting.prompt.token_ids
        # Found on the host: a mask would make it wait for the tower.
        places = [place for place, token in enumerate(token_ids) if token == self._model.image_token_id]
        x = decoder.embed(upload_integers(token_ids, decoder.placement.device))
        x.index_copy_(0, upload_integers(places, x.device), waiting.embeddings)
        waiting.embeddings = None
        return x

    def _encode(self, pack: list[Waiting]) -> None:
        parts: list[Tensor] = []
        pack[0].on_seen(0.0)
        for part in self._model.encode([waiting.prompt for waiting in pack], self._room):
            parts.append(part)
            done = sum(map(len, parts))
            for waiting in pack:
                if done > 0:
                    waiting.on_seen(min(done / waiting.size, 1.0))
                done -= waiting.size
        for waiting, embeddings in zip(pack, torch.cat(parts).split([w.size for w in pack]), strict=True):
            # The pixels would stay pinned until the reply ends.
            waiting.embeddings, waiting.prompt = embeddings, replace(waiting.prompt, views=())
