"""Measures how much of each glyph's ink a page shows.

The page is drawn with and without its text, and the text is drawn alone. Ink that makes no difference to the
page is not shown, whether it is covered, clipped, or in the colour of its background.
"""

import numpy as np

from ocrcli.core.geometry import Box, grown
from ocrcli.sources.pdf.adapter.drawing import Drawing, Renderings
from ocrcli.sources.pdf.glyphs import Glyph

# Levels of a colour channel, of 255.
_FAINTEST = 8  # a reader does not notice a smaller difference
_DARK = 60  # on a darker background the eye needs far more contrast
_FAINTEST_ON_DARK = 56  # body text in a dark grey vanishes on a black bar
_LEAST_ALPHA = 96  # a pixel with less of a glyph on it is that glyph's rim
_LEAST_COARSE_ALPHA = 48  # in a coarse drawing, a thin stroke fills no pixel
_SAME_COLOUR = 3  # allows for rounding

_LEAST_PAPER = 0.4  # of a glyph's box: a thin line leaves this much bare, and a bar does not
_SAME_PLACE = 0.05  # points, which allows for rounding
_FEWEST_PIXELS = 3  # fewer say nothing of a glyph


class TextInk:
    """The ink of an unrotated page's text, parted into what shows and what is lost. Boxes are in points."""

    def __init__(self, drawing: Drawing) -> None:
        self._drawn, self._zoom = Renderings(drawing), drawing.zoom
        alpha = self._drawn.text_only[..., 3]
        inked = np.flatnonzero(alpha != 0)
        rows, columns = np.divmod(inked, alpha.shape[1])
        whole, background = (
            pixels.reshape(-1, 3).take(rows * pixels.shape[1] + columns, axis=0).T.astype(np.int16, order="C")
            for pixels in (self._drawn.whole, self._drawn.without_text)
        )
        cover = alpha[rows, columns]
        is_dark = (background < _DARK).all(axis=0)
        least = np.where(is_dark, np.maximum(cover * (_FAINTEST_ON_DARK / 255), _FAINTEST), _FAINTEST)
        is_shown = abs(whole - background).max(axis=0) >= least
        self._shown, self._lost = np.zeros((2, *alpha.shape), bool)
        self._shown.flat[inked] = is_shown
        self._lost.flat[inked] = ~is_shown & (cover >= _LEAST_ALPHA)
        self.is_all_shown = not (~is_shown & (cover >= _LEAST_COARSE_ALPHA)).any()

    def shows_any(self, box: Box) -> bool:
        """Return whether text makes a difference in the box, other than by filling it with one colour."""
        window = self._window(box)
        count = np.count_nonzero(shown := self._shown[window])
        if count and count == shown.size:
            return bool(np.ptp(self._drawn.whole[window], axis=(0, 1)).max() >= _FAINTEST)
        return bool(count)

    def shows_all(self, box: Box) -> bool:
        return int(np.count_nonzero(self._lost[self._window(box)])) < _FEWEST_PIXELS

    def shares_shown(self, glyph: Glyph, box: Box) -> list[float | None]:
        """Return the share of the glyph's ink that shows, for each time that it is drawn in its place.

        Ink that later text lies on does not count, and the share is None where too little is left.
        """
        drawn, window = self._drawn.glyphs, self._window(box)
        is_there = (abs(drawn[:, :2] - glyph.origin) < _SAME_PLACE).all(axis=1)
        is_same = is_there & (drawn[:, 2] == ord(glyph.text[0]))
        own_colours = drawn[is_same if is_same.any() else is_there, 3:]
        pixels = self._drawn.text_only[window]
        is_ink = pixels[..., 3] >= _LEAST_ALPHA
        colours, alpha, shown = pixels[is_ink, :3], pixels[is_ink, 3:] / 255, self._shown[window][is_ink]
        owned = (abs(colours - alpha * own).max(axis=1) < _SAME_COLOUR for own in own_colours)
        return [float(shown[own].mean()) if own.sum() >= _FEWEST_PIXELS else None for own in owned]

    def is_only_crossed(self, box: Box, size: float) -> bool:
        """Return whether the ink that is lost in a box is under a thin line, such as a stamp's rim."""
        bare, lost = self._drawn.without_text, self._lost[self._window(box)]
        if not lost.any():
            return False
        # A narrow letter is judged in a box of half an em, like an ordinary one.
        across, down = (max(size / 2 - (box[axis + 2] - box[axis]), 0) / 2 for axis in (0, 1))
        cover = np.median(bare[self._window(box)][: len(lost), : lost.shape[1]][lost], axis=0)
        paper = np.median(bare[self._window(grown(box, size, size))], axis=(0, 1))
        is_paper = (abs(bare[self._window(grown(box, across, down))] - paper) < _FAINTEST).all(axis=2)
        return bool(abs(cover - paper).max() >= _FAINTEST_ON_DARK and is_paper.mean() >= _LEAST_PAPER)

    def _window(self, box: Box) -> tuple[slice, slice]:
        left, top, right, bottom = [round(side * self._zoom) if side > 0 else 0 for side in box]
        return slice(top, bottom), slice(left, right)
