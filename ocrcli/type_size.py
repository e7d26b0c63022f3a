"""How large a page's small type is, for `--resolution adaptive`."""

import numpy as np
from PIL import Image

_STRIPS = 24
_FEWEST_RUNS = 12
_CONTRAST = 60


def line_height(image: Image.Image) -> float | None:
    """The height of its smaller lines' ink as a share of the long side, or None if it shows no lines.

    The page is cut into narrow strips, in each of which a line is a run of inked rows. So columns whose
    lines do not align, and a slight skew, do no harm.
    """
    grey = np.asarray(image.convert("L"))
    ink = grey < np.median(grey[::8, ::8]) - _CONTRAST
    inked = np.stack([strip.any(axis=1) for strip in np.array_split(ink, _STRIPS, axis=1)])
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False))
    heights = (edges[1::2] - edges[::2]) / max(image.size)
    # Thinner runs are rules and specks, and taller ones are pictures or lines that touch.
    heights = heights[(heights > 0.002) & (heights < 0.05)]
    return float(np.quantile(heights, 0.25)) if len(heights) >= _FEWEST_RUNS else None
