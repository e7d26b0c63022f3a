"""A strip: the rectangle, at any angle, that holds one line of text in an image."""

import math
from dataclasses import dataclass, replace

from PIL import Image

from ocrcli.core.geometry import Box, Transform

_SHARPEST_SHRINK = 1.5  # times. Sampling any more coarsely would drop thin strokes


@dataclass(frozen=True)
class Strip:
    x: float  # of its centre
    y: float
    length: float
    height: float
    angle: float  # degrees clockwise from level, of the way that it is read

    @property
    def to_image(self) -> Transform:
        """The map from its own pixels, counted from where its first letter's top is."""
        return Transform.rotation(self.angle, (self.length, self.height), (2 * self.x, 2 * self.y))

    @property
    def box(self) -> Box:
        return self.to_image((0, 0, self.length, self.height))

    def transformed(self, transform: Transform) -> "Strip":
        """Return the same strip in a space that is turned, moved or evenly scaled."""
        x, y, _, _ = transform((self.x, self.y, self.x, self.y))
        angle, zoom = self.angle + math.degrees(math.atan2(transform.b, transform.a)), transform.zoom
        return Strip(x, y, zoom * self.length, zoom * self.height, (angle + 180) % 360 - 180)

    def turned(self, degrees: int) -> "Strip":
        """Return the same rectangle, to be read in a direction that is turned by a multiple of 90 degrees."""
        length, height = (self.height, self.length) if degrees % 180 else (self.length, self.height)
        return replace(self, length=length, height=height, angle=(self.angle + degrees + 180) % 360 - 180)

    def cut_from(self, image: Image.Image, size: tuple[int, int], paper: tuple[int, ...]) -> Image.Image:
        """Return its part of the image, level and of this size. What lies outside the image is `paper`."""
        is_shrunk = self.height > _SHARPEST_SHRINK * size[1]
        sampled = (round(self.length), round(self.height)) if is_shrunk else size
        a, b, c, d, e, f = Transform.scaling(sampled, (self.length, self.height)).then(self.to_image)
        cut = image.transform(
            sampled, Image.Transform.AFFINE, (a, c, e, b, d, f), Image.Resampling.BICUBIC, fillcolor=paper
        )
        return cut.resize(size, Image.Resampling.BILINEAR)
