"""Prompts that wait for the vision tower. Small images go through it together."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from ocrcli.models.base import Model, Prompt

# In image tokens, of four patches each. A CPU is at full speed with far fewer than fill a GPU.
_PACK_ON_CPU = 512
_PACK_ON_GPU = 4096


@dataclass(eq=False)
class Waiting:
    prompt: Prompt
    size: int
    on_seen: Callable[[float], None]
    embeddings: Tensor | None = None


class VisionQueue:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._room = _PACK_ON_CPU if model.decoder.placement.device.type == "cpu" else _PACK_ON_GPU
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
        if waiting.embeddings is None:
            self._unseen.remove(waiting)  # first, so that an image that fails is tried no more
            pack = [waiting]
            for other in self._unseen:
                if sum(member.size for member in pack) + other.size > self._room:
                    break
                pack.append(other)
            self._encode(pack)
            del self._unseen[: len(pack) - 1]
        assert waiting.embeddings is not None
        decoder = self._model.decoder
        token_ids = torch.tensor(waiting.prompt.token_ids, device=decoder.placement.device)
        x = decoder.embed(token_ids)
        x[token_ids == self._model.image_token_id] = waiting.embeddings
        waiting.embeddings = None
        return x

    def _encode(self, pack: list[Waiting]) -> None:
        parts: list[Tensor] = []
        pack[0].on_seen(0.0)
        for part in self._model.encode([waiting.prompt for waiting in pack]):
            parts.append(part)
            done = sum(map(len, parts))
            for waiting in pack:
                if done > 0:
                    waiting.on_seen(min(done / waiting.size, 1.0))
                done -= waiting.size
        for waiting, embeddings in zip(pack, torch.cat(parts).split([w.size for w in pack]), strict=True):
            waiting.embeddings = embeddings
