"""Pictures of known text, and the check that a model reads one test line before its first page.

A mistake in loading or running a model seldom raises an error. It gives fluent nonsense.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from difflib import SequenceMatcher
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from huggingface_hub import constants
from PIL import Image, ImageDraw, ImageFont

from ocrcli.catalog.cards import Card
from ocrcli.catalog.checkpoints import Checkpoint
from ocrcli.catalog.repository import file_stamps
from ocrcli.core.errors import DeviceError, ModelError
from ocrcli.core.events import Observer
from ocrcli.readers.base import Reader, Reply, Request
from ocrcli.readers.model_input import show_crop

if TYPE_CHECKING:  # servers are checked too, with no need for torch
    from ocrcli.engine.device import Placement

LINE = "The ferry leaves the north pier at 18:45."
_HEADING = "Harbour notice"
_PARAGRAPHS = [
    [
        "From the first of March the morning boat will call at both",
        "islands. Passengers with bicycles should arrive twenty minutes",
        "before it sails, and wait beside the green gate.",
    ],
    [
        "The office on Quay Street is open from 9 to 17 on weekdays.",
        "Season tickets numbered 2048 to 3176 can be renewed there.",
    ],
]
PAGE = " ".join([_HEADING, *(line for paragraph in _PARAGRAPHS for line in paragraph)])
_MAX_TOKENS = 80  # enough for the line and its markup, and few enough that nonsense soon ends
_GOOD_ENOUGH = 0.9  # similarity. A wrong letter or two is the model's own; a fault of ours ruins the line
_LONGEST_QUOTE = 60  # characters of a misreading, so that the message stays short


def line_picture() -> Image.Image:
    image = Image.new("RGB", (600, 72), "white")
    ImageDraw.Draw(image).text((30, 20), LINE, "black", ImageFont.load_default(28))
    return image


def page_picture() -> Image.Image:
    """Return a picture of PAGE, large enough that every model tiles it or resizes it."""
    image = Image.new("RGB", (1100, 560), "white")
    draw = ImageDraw.Draw(image)
    draw.text((100, 90), _HEADING, "black", ImageFont.load_default(46), stroke_width=1)
    for top, lines in zip((190, 350), _PARAGRAPHS, strict=True):
        draw.multiline_text((100, top), "\n".join(lines), "black", ImageFont.load_default(30), spacing=14)
    return image


def similarity(read: str, known: str) -> float:
    """Return how alike two texts are, from 0 to 1, by letters and digits: the rest is a model's style."""
    a, b = (re.sub(r"[\W_]", "", text).lower() for text in (read, known))
    return SequenceMatcher(None, a, b, autojunk=False).ratio()


def misreading(text: str) -> str | None:
    """Return what to say of a reading of LINE that is wrong, or None if it is right."""
    return None if similarity(text, LINE) >= _GOOD_ENOUGH else f"read {LINE!r} as {text[:_LONGEST_QUOTE]!r}"


class SelfCheck:
    """The request that has a model read LINE, and the test of its reply."""

    def __init__(self, card: Card) -> None:
        line = line_picture()
        box = (0, 0, *line.size)
        self._image, self._settings, self._view = show_crop(card, line, box, "text", None, None)

    def request(self, on_reply: Callable[[Reply], None]) -> Request:
        prompt, has_ended = self._view.card.prompt("text"), self._view.has_ended
        return Request(self._image, prompt, self._settings, _MAX_TOKENS, lambda *_: None, on_reply, has_ended)

    def fault(self, reply: Reply) -> str | None:
        """Return what is wrong with the reply, or None if it is the line."""
        if reply.error:
            return f"failed to read a test line ({reply.error})"
        text = " ".join(block.content for block in self._view.blocks(reply))
        return misreading(text) or (None if reply.stopped else f"did not stop after reading {LINE!r}")


def check_first_use(
    reader: Reader, checkpoint: Checkpoint, folder: Path, placement: "Placement", observer: Observer
) -> None:
    """Raise ModelError if the model misreads the line. A pass is remembered between runs."""
    # A change in any of these could change how the line is read.
    facts = (folder.resolve(), file_stamps(folder), str(placement), version("ocrcli"), version("torch"))
    key = hashlib.sha256(ascii(facts).encode()).hexdigest()
    record = Path(constants.HF_ASSETS_CACHE, "ocrcli", "verified", key)
    if record.exists():
        return
    observer.checking(checkpoint.name)
    line = SelfCheck(checkpoint.card)
    replies: list[Reply] = []
    reader.submit(line.request(replies.append))
    while not replies:
        reader.step()
    if fault := line.fault(replies[0]):
        on_cpu = placement.device.type == "cpu"
        raise (ModelError if on_cpu else DeviceError)(
            f"{checkpoint.name} {fault} on {placement}, so its text cannot be trusted. "
            f"Use {'' if on_cpu else '--device cpu or '}--engine transformers, "
            "or --no-verify if this model is not meant to read English."
        )
    with suppress(OSError):  # with a read-only cache, every run is a first one
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
