"""How an image is shown to a model, as its card says: at what size, and with which image settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from PIL import Image

from ocrcli.cards import ADAPTIVE, Card
from ocrcli.document import Block, Box
from ocrcli.markup import parser_for
from ocrcli.readers.base import Reply
from ocrcli.type_size import line_height

# Of the sheet that a crop is set on, in its pixels or tiles. With less margin or fewer tiles it misreads.
_MARGINS = (160, 100)
_FEWEST_TILES_DOWN = 2
_LETTER_HEIGHT = 14
_SHARES = (0.5, 0.75)  # of a side of four tiles


@dataclass(frozen=True)
class View:
    """What is needed to make sense of the reply to an image, which is large and is not kept."""

    card: Card
    task: str
    frame: Box  # the part of the page that the image stands for. Padding may take it past the edge
    blank_from: float | None = None  # below this distance from its top there is only our own padding

    def blocks(self, reply: Reply) -> list[Block]:
        """Their boxes count from the frame's corner."""
        return list(takewhile(self._is_on_the_page, self._parse(reply)))

    @property
    def has_ended(self) -> Callable[[str], bool] | None:
        """Whether a reply has gone on into the padding, where a model trained on full pages invents text."""
        if self.blank_from is None:
            return None
        return lambda text: not all(map(self._is_on_the_page, self.parse(text)))

    def parse(self, text: str) -> list[Block]:
        """Of a reply that has not ended."""
        return self._parse(Reply([], [text], [0.0]))

    def _parse(self, reply: Reply) -> list[Block]:
        left, top, right, bottom = self.frame
        return parser_for(self.card.markup)(reply, self.task, right - left, bottom - top)

    def _is_on_the_page(self, block: Block) -> bool:
        return self.blank_from is None or block.bbox[1] < self.blank_from


Showing = tuple[Image.Image, dict[str, Any], View]


def show_whole(card: Card, image: Image.Image, frame: Box, task: str, resolution: str | None) -> Showing:
    if resolution == ADAPTIVE and task == "page" and card.legible_from:
        height = line_height(image) or 0
        if share := next((share for share in _SHARES if height * share >= card.legible_from), None):
            return _show_in_corner(card, image, frame, share)
    if max(image.size) < card.enlarge_below.get(task, 0):
        image = image.resize((2 * image.width, 2 * image.height), Image.Resampling.LANCZOS)
    return image, card.image_settings(task, resolution), View(card, task, frame)


def _show_in_corner(card: Card, page: Image.Image, frame: Box, share: float) -> Showing:
    """The rest of the sheet is blank tiles, of which only one is encoded.

    Given a grid of fewer tiles, the model repeats and skips lines however large the type is.
    """
    settings = card.image_settings("page", "large")
    scale = settings["size"]["longest_edge"] / max(page.size)
    sheet_size, size = (
        (round(page.width * scale * part) or 1, round(page.height * scale * part) or 1) for part in (1, share)
    )
    sheet = Image.new("RGB", sheet_size, "white")
    sheet.paste(page.resize(size, Image.Resampling.LANCZOS))
    left, top, right, bottom = frame
    whole = (left, top, left + (right - left) / share, top + (bottom - top) / share)
    return sheet, settings, View(card, "page", whole, bottom - top)


def show_crop(
    card: Card, crop: Image.Image, frame: Box, task: str, resolution: str | None, letter_height: float | None
) -> Showing:
    """A model that has known text only on pages gets it on a white sheet, at the size of a page's type.

    Scaled up to fill its tiles, or centred in them, a short line is often repeated or misread.
    """
    if not (card.sheet_tile and task == "text"):
        return show_whole(card, crop, frame, task, resolution)
    settings = card.image_settings(task, "large" if resolution in (None, ADAPTIVE) else resolution)
    width = card.image_settings(task, "large")["size"]["longest_edge"]
    fitting = ((width - 2 * margin) / side for margin, side in zip(_MARGINS, crop.size, strict=True))
    zoom = min(_LETTER_HEIGHT / (letter_height or _LETTER_HEIGHT), *fitting)
    crop = crop.resize(
        (round(crop.width * zoom) or 1, round(crop.height * zoom) or 1), Image.Resampling.LANCZOS
    )
    tiles = max(math.ceil((crop.height + 2 * _MARGINS[1]) / card.sheet_tile), _FEWEST_TILES_DOWN)
    sheet = Image.new("RGB", (width, tiles * card.sheet_tile), "white")
    sheet.paste(crop, _MARGINS)

    across, down = (frame[2] - frame[0]) / crop.width, (frame[3] - frame[1]) / crop.height
    left, top = frame[0] - _MARGINS[0] * across, frame[1] - _MARGINS[1] * down
    whole = (left, top, left + width * across, top + sheet.height * down)
    # No line begins in the last few pixels of a crop.
    return sheet, settings, View(card, task, whole, frame[3] - top - 0.7 * (letter_height or 0))
