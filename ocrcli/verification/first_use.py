"""Before a model's first page it reads one known line.

A mistake in loading or running a model seldom raises an error. It gives fluent nonsense.
"""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import constants

from ocrcli.cards import Card
from ocrcli.checkpoints import Checkpoint
from ocrcli.errors import ModelError
from ocrcli.observer import Observer
from ocrcli.readers.base import Reader, Reply, Request
from ocrcli.showing import show_crop
from ocrcli.verification.samples import LINE, likeness, line_picture

_MAX_TOKENS = 80
# A slip of a letter or two is the model's own. A fault of ours leaves nothing like the line.
_GOOD_ENOUGH = 0.9


def check_first_use(
    reader: Reader, checkpoint: Checkpoint, folder: Path, placement: str, observer: Observer
) -> None:
    record = Path(constants.HF_ASSETS_CACHE, "ocrcli", "verified", _key(folder, placement))
    if record.exists():
        return
    observer.checking(checkpoint.name)
    reply, text = _read_line(reader, checkpoint.card)
    if reply.error or not reply.stopped or likeness(text, LINE) < _GOOD_ENOUGH:
        outcome = (
            f"failed to read a test line ({reply.error})"
            if reply.error
            else f"read {LINE!r} as {text[:60]!r}"
        )
        raise ModelError(
            f"{checkpoint.name} {outcome} on {placement}, so its text cannot be trusted. "
            "Use --engine transformers, or --no-verify if this model is not meant to read English."
        )
    with suppress(OSError):  # with a read-only cache, every run is a first one
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()


def _read_line(reader: Reader, card: Card) -> tuple[Reply, str]:
    replies: list[Reply] = []
    line = line_picture()
    image, settings, view = show_crop(card, line, (0, 0, *line.size), "text", None, None)
    reader.submit(
        Request(
            image, card.prompt("text"), settings, _MAX_TOKENS, lambda *_: None, replies.append, view.has_ended
        )
    )
    while not replies:
        reader.step()
    return replies[0], " ".join(block.content for block in view.blocks(replies[0]))


def _key(folder: Path, placement: str) -> str:
    """It changes with anything that could change the result."""
    files = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".jinja", ".safetensors"))
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    facts = (folder.resolve(), stamps, placement, version("ocrcli"), version("torch"))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
