"""The turn and the skew that set a page's picture upright and level."""

from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Orientation:
    turn: int = 0  # degrees clockwise: 0, 90, 180 or 270
    skew: float = 0.0  # and these few more

    def applied(self, image: Image.Image) -> Image.Image:
        """Return the picture turned, and enlarged so that it keeps its corners."""
        if not (self.turn or self.skew):
            return image
        paper = paper_colour(image) if self.skew else None
        return image.rotate(-self.turn - self.skew, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)


def paper_colour(image: Image.Image) -> tuple[int, ...]:
    """Return the median colour of a coarse grid of pixels."""
    sample = np.asarray(image.resize((32, 32), Image.Resampling.NEAREST))
    return tuple(int(value) for value in np.median(sample, axis=(0, 1)))
