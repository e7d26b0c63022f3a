"""How an image is shown to a model, as its card says: at what size, and with which image settings."""

import math
from typing import Any

from PIL import Image

from ocrcli.cards import Card
from ocrcli.document import Box
from ocrcli.layout.crops import padded


def show_whole(
    card: Card, image: Image.Image, task: str, resolution: str | None
) -> tuple[Image.Image, dict[str, Any]]:
    if max(image.size) < card.enlarge_below.get(task, 0):
        image = image.resize((2 * image.width, 2 * image.height), Image.Resampling.LANCZOS)
    return image, card.image_settings(task, resolution)


def show_crop(
    card: Card, crop: Image.Image, frame: Box, task: str, resolution: str | None
) -> tuple[Image.Image, Box, dict[str, Any]]:
    """`frame` is where the crop lies on the page, and comes back grown by any padding."""
    settings = card.image_settings(task, resolution)
    if not (tile := card.region_tile):
        return crop, frame, settings
    width, height = (math.ceil(side / tile) * tile for side in crop.size)
    crop, frame = padded(crop, frame[:2], (width, height))
    longest = min(max(width, height), settings.get("size", {}).get("longest_edge", 4 * tile))
    return crop, frame, {"size": {"longest_edge": longest}}
