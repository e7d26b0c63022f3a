"""Before a model's first page it reads one known line.

A mistake in loading or running a model seldom raises an error. It gives fluent nonsense.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import constants

from ocrcli.cards import Card
from ocrcli.checkpoints import Checkpoint
from ocrcli.errors import ModelError
from ocrcli.observer import Observer
from ocrcli.readers.base import Reader, Reply, Request
from ocrcli.repository import file_stamps
from ocrcli.showing import show_crop
from ocrcli.verification.samples import LINE, likeness, line_picture

_MAX_TOKENS = 80
# A slip of a letter or two is the model's own. A fault of ours leaves nothing like the line.
_GOOD_ENOUGH = 0.9


class KnownLine:
    def __init__(self, card: Card) -> None:
        line = line_picture()
        self._image, self._settings, self._view = show_crop(
            card, line, (0, 0, *line.size), "text", None, None
        )

    def request(self, on_reply: Callable[[Reply], None]) -> Request:
        view = self._view
        prompt = view.card.prompt("text")
        return Request(
            self._image, prompt, self._settings, _MAX_TOKENS, lambda *_: None, on_reply, view.has_ended
        )

    def fault(self, reply: Reply) -> str | None:
        if reply.error:
            return f"failed to read a test line ({reply.error})"
        text = " ".join(block.content for block in self._view.blocks(reply))
        is_right = reply.stopped and likeness(text, LINE) >= _GOOD_ENOUGH
        return None if is_right else f"read {LINE!r} as {text[:60]!r}"


def check_first_use(
    reader: Reader, checkpoint: Checkpoint, folder: Path, placement: str, observer: Observer
) -> None:
    record = Path(constants.HF_ASSETS_CACHE, "ocrcli", "verified", _key(folder, placement))
    if record.exists():
        return
    observer.checking(checkpoint.name)
    line = KnownLine(checkpoint.card)
    replies: list[Reply] = []
    reader.submit(line.request(replies.append))
    while not replies:
        reader.step()
    if fault := line.fault(replies[0]):
        raise ModelError(
            f"{checkpoint.name} {fault} on {placement}, so its text cannot be trusted. "
            "Use --engine transformers, or --no-verify if this model is not meant to read English."
        )
    with suppress(OSError):  # with a read-only cache, every run is a first one
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()


def _key(folder: Path, placement: str) -> str:
    """It changes with anything that could change the result."""
    facts = (folder.resolve(), file_stamps(folder), placement, version("ocrcli"), version("torch"))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
