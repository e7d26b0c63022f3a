"""A request's image as it is sent."""

import base64
import io
import math

from PIL import Image

from ocrcli.cards import Card
from ocrcli.readers.base import Request
from ocrcli.readers.server.server import LLAMA_CPP

# No model of ours sees more than this, so more would only lengthen the upload.
_MOST_PIXELS = 5_000_000


def data_url(request: Request, card: Card, engine: str, scale: float) -> str:
    """PNG, so that the model sees the pixels that it would see here."""
    size = request.image.size
    if card.sheet_tile and engine == LLAMA_CPP:
        # It would pad to whole tiles with black, which moves every box. The model expects a stretch.
        settings = request.image_settings or card.image_settings("page", card.serving.resolution)
        size = _in_whole_tiles(size, settings["size"]["longest_edge"], card.sheet_tile)
    scale *= min(math.sqrt(_MOST_PIXELS / math.prod(size)), 1)
    # The short side is rounded down, lest its last pixel begin another row of tiles.
    width, height = (
        math.ceil(side * scale) if side == max(size) else int(side * scale) or 1 for side in size
    )
    png = io.BytesIO()
    request.image.resize((width, height), Image.Resampling.LANCZOS).save(png, "PNG", compress_level=3)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


def _in_whole_tiles(size: tuple[int, int], long_side: int, tile: int) -> tuple[int, int]:
    width, height = (math.ceil((side * long_side // max(size) or 1) / tile) * tile for side in size)
    return width, height
