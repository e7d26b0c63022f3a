"""A page as DeepSeek-OCR sees it: a square overview, and for a large page a grid of tiles before it."""

from PIL import Image
from torch import Tensor

from ocrcli.models.settings import Settings
from ocrcli.models.tiles import to_tiles

PIXELS_PER_EMBEDDING = 64
_GREY = (127, 127, 127)
_BICUBIC = Image.Resampling.BICUBIC


def cut_views(image: Image.Image, mode: Settings, version: int) -> tuple[Tensor, ...]:
    """Each is [rows, columns, side, side, 3]. `mode` is one of the card's resolutions."""
    side, tile = mode["overview"], mode.get("tile")
    square = image.resize((side, side), _BICUBIC) if mode.get("stretch") else _padded(image, side, version)
    overview = to_tiles(square, side)
    if not tile or max(image.size) <= tile:
        return (overview,)
    columns, rows = tile_grid(*image.size, tile, mode["most_tiles"])
    return to_tiles(image.resize((columns * tile, rows * tile), _BICUBIC), tile), overview


def count_embeddings(views: tuple[Tensor, ...], version: int) -> int:
    total = 1  # the separator
    for view in views:
        rows, columns, side = view.shape[0], view.shape[1], view.shape[2] // PIXELS_PER_EMBEDDING
        total += rows * side * (columns * side + (version == 1))  # version 1 ends each line with a newline
    return total


def tile_grid(width: int, height: int, tile: int, most: int) -> tuple[int, int]:
    """The columns and rows nearest in shape. Of equals, the largest that the image fills over half of."""
    grids = [(columns, rows) for columns in range(1, most + 1) for rows in range(1, most // columns + 1)]
    grids = sorted(grids[1:], key=lambda grid: grid[0] * grid[1])
    misfits = {grid: abs(width / height - grid[0] / grid[1]) for grid in grids}
    first, *others = (grid for grid in grids if misfits[grid] == min(misfits.values()))
    return [first, *(grid for grid in others if width * height > grid[0] * grid[1] * tile**2 / 2)][-1]


def _padded(image: Image.Image, side: int, version: int) -> Image.Image:
    # Version 1 rounds as Pillow's `pad` does, and version 2 as transformers does: a pixel apart at most.
    longest = max(image.size)
    width, height = (
        max(round(length / longest * side if version == 1 else length * (side / longest)), 1)
        for length in image.size
    )
    left, top = (round(gap / 2) if version == 1 else gap // 2 for gap in (side - width, side - height))
    square = Image.new("RGB", (side, side), _GREY)
    square.paste(image.resize((width, height), _BICUBIC), (left, top))
    return square
