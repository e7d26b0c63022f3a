"""Prepares an image for a model as its card says: at what size, on what padding, with which settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
from PIL import Image

from ocrcli.catalog.cards import ADAPTIVE, Card
from ocrcli.core.document import Block
from ocrcli.core.geometry import Box
from ocrcli.readers.base import Reply
from ocrcli.readers.markup import parser_for

# Of the white page that a crop is set on. With less margin or fewer tiles the model misreads.
_MARGINS = (160, 100)  # pixels at the left and the top
_FEWEST_TILES_DOWN = 2
_LETTER_HEIGHT = 14  # pixels, as in a page's ordinary type
_LAST_LINE = 0.7  # letter heights. No line begins nearer than this to the bottom of a crop
# For `--resolution adaptive`.
_SHARES = (0.5, 0.75)  # of its side that a page may be shrunk to: two or three tiles of the four
_STRIPS = 24  # upright slices of the page. In each, a line of text is one band of inked rows
_FEWEST_BANDS = _STRIPS // 2  # half of one line across the page: fewer are too few to measure
_INK_CONTRAST = 60  # grey levels below the paper
_BAND_HEIGHTS = (0.002, 0.05)  # of the long side. Thinner are rules and specks, and taller are pictures
_SMALL_TYPE = 0.25  # the quantile of the bands' heights that must stay legible


@dataclass(frozen=True)
class ReplyParser:
    """Parses the reply to one image. It does not keep the image, which is large."""

    card: Card
    task: str
    box: Box  # the part of the page that the image stands for. Padding may take it past the edge
    blank_from: float | None = None  # below this distance from its top there is only our own padding

    def blocks(self, reply: Reply) -> list[Block]:
        """Return the reply's blocks up to the padding. Their boxes count from the corner of `box`."""
        return list(takewhile(self._is_on_the_page, self._parse(reply)))

    @property
    def has_ended(self) -> Callable[[str], bool] | None:
        """The test that ends a reply early, if there is any padding for it to reach."""
        return None if self.blank_from is None else self.is_in_padding

    def is_in_padding(self, text: str) -> bool:
        """Return whether a reply has reached the padding, where a model trained on pages invents text."""
        return self.blank_from is not None and not all(map(self._is_on_the_page, self.parse(text)))

    def parse(self, text: str) -> list[Block]:
        """Return the blocks of a reply that has not ended."""
        return self._parse(Reply([], [text], [0.0]))

    def _parse(self, reply: Reply) -> list[Block]:
        left, top, right, bottom = self.box
        return parser_for(self.card.markup)(reply, self.task, right - left, bottom - top)

    def _is_on_the_page(self, block: Block) -> bool:
        return self.blank_from is None or block.bbox[1] < self.blank_from


ModelInput = tuple[
    Image.Image, dict[str, Any], ReplyParser
]  # with the settings for the model's image processor


def show_whole(card: Card, image: Image.Image, box: Box, task: str, resolution: str | None) -> ModelInput:
    """Prepare a page, or a part that is shown like one. `box` is its place on the page."""
    if resolution == ADAPTIVE and task == "page" and card.legible_from:
        height = _line_height(image)
        if share := next((share for share in _SHARES if height * share >= card.legible_from), None):
            return _show_in_corner(card, image, box, share)
    if max(image.size) < card.enlarge_below.get(task, 0):
        image = image.resize((2 * image.width, 2 * image.height), Image.Resampling.LANCZOS)
    return image, card.image_settings(task, resolution), ReplyParser(card, task, box)


def _line_height(image: Image.Image) -> float:
    """Return the height of a page's smaller lines as a share of its long side, or 0 if it shows none.

    It is measured in narrow strips, so columns whose lines do not align, and a slight skew, do no harm.
    The cards' `legible_from` is in this measure, which the heights of the ink's runs do not follow.
    """
    grey = np.asarray(image.convert("L"))
    ink = grey < np.median(grey[::8, ::8]) - _INK_CONTRAST
    inked = np.stack([strip.any(axis=1) for strip in np.array_split(ink, _STRIPS, axis=1)])
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False))
    heights = (edges[1::2] - edges[::2]) / max(image.size)
    heights = heights[(heights > _BAND_HEIGHTS[0]) & (heights < _BAND_HEIGHTS[1])]
    return float(np.quantile(heights, _SMALL_TYPE)) if len(heights) >= _FEWEST_BANDS else 0


def _show_in_corner(card: Card, page: Image.Image, box: Box, share: float) -> ModelInput:
    """Shrink a page into the corner of a white one. Of the blank tiles only one is encoded.

    Given a grid of fewer tiles, the model repeats and skips lines however large the type is.
    """
    settings = card.image_settings("page", "large")
    scale = settings["size"]["longest_edge"] / max(page.size)
    padded_size, size = (
        (round(page.width * scale * part) or 1, round(page.height * scale * part) or 1) for part in (1, share)
    )
    padded = Image.new("RGB", padded_size, "white")
    padded.paste(page.resize(size, Image.Resampling.LANCZOS))
    left, top, right, bottom = box
    whole = (left, top, left + (right - left) / share, top + (bottom - top) / share)
    return padded, settings, ReplyParser(card, "page", whole, bottom - top)


def show_crop(
    card: Card, crop: Image.Image, box: Box, task: str, resolution: str | None, letter_height: float | None
) -> ModelInput:
    """Prepare a crop. A model that was trained only on pages gets text on a white page, at an ordinary size.

    Scaled up to fill its tiles, or centred in them, a short line is often repeated or misread.
    """
    if task in card.fitted_tasks and resolution in (None, ADAPTIVE):
        side = max(crop.size) * _LETTER_HEIGHT / (letter_height or _LETTER_HEIGHT)
        fitting_sizes = (
            name for name, own in card.resolutions.items() if own["size"]["longest_edge"] >= side
        )
        resolution = next(fitting_sizes, None)
    if not (card.sheet_tile and task == "text"):
        return show_whole(card, crop, box, task, resolution)
    settings = card.image_settings(task, "large" if resolution in (None, ADAPTIVE) else resolution)
    width = card.image_settings(task, "large")["size"]["longest_edge"]
    fitting = ((width - 2 * margin) / side for margin, side in zip(_MARGINS, crop.size, strict=True))
    zoom = min(_LETTER_HEIGHT / (letter_height or _LETTER_HEIGHT), *fitting)
    crop = crop.resize(
        (round(crop.width * zoom) or 1, round(crop.height * zoom) or 1), Image.Resampling.LANCZOS
    )
    tiles = max(math.ceil((crop.height + 2 * _MARGINS[1]) / card.sheet_tile), _FEWEST_TILES_DOWN)
    padded = Image.new("RGB", (width, tiles * card.sheet_tile), "white")
    padded.paste(crop, _MARGINS)

    across, down = (box[2] - box[0]) / crop.width, (box[3] - box[1]) / crop.height
    left, top = box[0] - _MARGINS[0] * across, box[1] - _MARGINS[1] * down
    whole = (left, top, left + width * across, top + padded.height * down)
    return padded, settings, ReplyParser(card, task, whole, box[3] - top - _LAST_LINE * (letter_height or 0))
