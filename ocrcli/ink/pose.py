"""How a page's picture was turned and straightened, and the way back for boxes."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ocrcli.document import Box


@dataclass(frozen=True)
class Pose:
    turn: int = 0  # degrees clockwise: 0, 90, 180 or 270
    skew: float = 0.0  # and these few more

    def applied(self, image: Image.Image) -> Image.Image:
        """The picture grows to keep its corners."""
        if not (self.turn or self.skew):
            return image
        paper = paper_colour(image) if self.skew else None
        return image.rotate(-self.turn - self.skew, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)

    def upright(self, width: float, height: float) -> tuple[float, float]:
        return (height, width) if self.turn % 180 else (width, height)


def paper_colour(image: Image.Image) -> tuple[int, ...]:
    sample = np.asarray(image.resize((32, 32), Image.Resampling.NEAREST))
    return tuple(int(value) for value in np.median(sample, axis=(0, 1)))


def rotated(box: Box, degrees: float, before: tuple[float, float], after: tuple[float, float]) -> Box:
    """Around where a box goes when a picture of one size is turned clockwise on to the middle of another."""
    if not degrees:
        return box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = [(x - before[0] / 2, y - before[1] / 2) for x in box[::2] for y in box[1::2]]
    xs = [after[0] / 2 + x * cos - y * sin for x, y in corners]
    ys = [after[1] / 2 + x * sin + y * cos for x, y in corners]
    return (min(xs), min(ys), max(xs), max(ys))
