"""What sets a page's picture upright and level: a turn, a skew, and for a photo a change of perspective."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrcli.core.geometry import Size, Transform, turned_size
from ocrcli.core.projection import Projection


class FlatView(NamedTuple):
    """The page in a photo as it looks from straight above, level but not yet turned."""

    projection: Projection  # from the photo's pixels
    size: tuple[int, int]


@dataclass(frozen=True)
class Orientation:
    turn: int = 0  # degrees clockwise: 0, 90, 180 or 270
    skew: float = 0.0  # and these few more
    view: FlatView | None = None  # of a photo. It takes the skew in

    def to_sheet(self, drawn: Size, sheet: Size) -> Projection:
        """Return the map from a picture of the size `drawn` to the one that `applied` makes of it."""
        if self.view:
            return self.view.projection.then(Transform.rotation(self.turn, self.view.size))
        return Projection.of(Transform.rotation(self.turn + self.skew, drawn, sheet))

    def to_page(self, drawn: Size, sheet: Size, page: Size) -> Projection:
        """Return the map from that sheet to the result's page: the picture turned, and of the size `page`."""
        scaling = Transform.scaling(turned_size(drawn, self.turn), page)
        return self.to_sheet(drawn, sheet).inverse.then(Transform.rotation(self.turn, drawn).then(scaling))

    def applied(self, image: Image.Image) -> Image.Image:
        """Return the picture turned. It is cut to the view, or else enlarged so that it keeps its corners."""
        if self.view:
            back = self.view.projection.inverse.matrix
            numbers, fill = (back / back[2, 2]).ravel()[:8].tolist(), paper_colour(image)
            flat = image.transform(
                self.view.size,
                Image.Transform.PERSPECTIVE,
                numbers,
                Image.Resampling.BICUBIC,
                fillcolor=fill,
            )
            return Orientation(self.turn).applied(flat)
        if not (self.turn or self.skew):
            return image
        paper = paper_colour(image) if self.skew else None
        return image.rotate(-self.turn - self.skew, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)


def paper_colour(image: Image.Image) -> tuple[int, ...]:
    """Return the median colour of a coarse grid of pixels."""
    sample = np.asarray(image.resize((32, 32), Image.Resampling.NEAREST))
    return tuple(int(value) for value in np.median(sample, axis=(0, 1)))
