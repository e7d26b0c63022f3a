"""Puts a placeholder where text was blacked out or painted over, so that the gap in its sentence shows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np
from PIL import Image

from ocrcli.core.document import REDACTED
from ocrcli.core.geometry import Box, Transform, area, grown, overlaps, whole_pixels
from ocrcli.core.words import LEVELLING, box_of, by_line
from ocrcli.sources.pdf.words import MID_HEIGHT, PdfWord

# Levels of grey, of 255.
_DARKEST_PAPER = 128  # on a darker page, a black box is only background
_LIGHTEST_BAR = 40  # the black of a printer's ink is drawn as 33
_SAME_TONE = 16  # a smaller difference does not show as a patch
# A bar in a line of text, in ems of that text.
_BAR_HEIGHTS = (0.6, 2.0)  # a rule is thinner, and a panel is taller
_NARROWEST_BAR = 1.5  # a legend's swatch and a bullet are narrower
_WIDEST_GAP = 0.8  # to the word beside it: a generous space

_BAR_RIM = 0.25  # of a box's short side. It is not examined, as a bar may be a tight fit
_SOLID = 0.98  # the share of a bar that must be black
_WORDS_OF_PROSE = 3  # on one line. A chart's label has fewer
_MOST_OVERWRITTEN = 0.25  # of a hidden word's box. With more text over it, it was corrected


def with_redactions(
    words: list[PdfWord], drawings: list[Box], image: Image.Image, to_pixels: Transform
) -> list[PdfWord]:
    """Return the words with a placeholder for each redaction. `image` is the page as a viewer shows it."""
    visible = [word for word in words if not word.hidden]
    if not visible:
        return words
    page = _ShownPage(image, to_pixels, visible)
    words = [word for line in by_line(words) for word in _with_covered_text(line, page)]
    return _with_bars(words, drawings, page)


class _ShownPage:
    """A page's picture and its visible words, looked up by boxes on the stored page."""

    def __init__(self, image: Image.Image, to_pixels: Transform, visible: list[PdfWord]) -> None:
        self._image, self._to_pixels = image, to_pixels
        self.visible = visible
        self._lines = {word.line: word for word in visible}
        self.boxes = np.array([word.box for word in visible])

    @cached_property
    def _is_light(self) -> bool:
        return _quantile(self._image.convert("L"), 0.5) > _DARKEST_PAPER

    def neighbour(self, word: PdfWord) -> PdfWord | None:
        """Return a visible word of its line, or of the line before if its line is hidden in a paragraph."""
        before, after = (self._lines.get(word.line + step) for step in (-1, 1))
        is_amid = before and after and before.block == word.block == after.block
        return self._lines.get(word.line) or (before if is_amid else None)

    def median_grey(self, box: Box) -> float:
        return _quantile(self._patch(box).convert("L"), 0.5)

    def is_black(self, box: Box) -> bool:
        """Return whether the box is solid black, on a light page."""
        rim = _BAR_RIM * min(box[2] - box[0], box[3] - box[1])
        return _quantile(self._patch(grown(box, -rim, -rim)), _SOLID) < _LIGHTEST_BAR and self._is_light

    def is_overwritten(self, word: PdfWord) -> bool:
        """Return whether text of its direction, and of half to twice its size, stands in a word's place."""
        shares = overlaps(self.boxes, word.box)
        written = sum(
            shares[index] * area(other.box)
            for index in np.flatnonzero(shares)
            if (other := self.visible[index]).turn == word.turn and 0.5 < other.size / word.size < 2
        )
        return bool(written > _MOST_OVERWRITTEN * area(word.box))

    def is_in_prose(self, word: PdfWord) -> bool:
        """Return whether a word is in a sentence or a form, unlike a chart's label or a table's head."""
        beside = sum(
            w.turn == word.turn and w.block == word.block and w.baseline == word.baseline
            for w in self.visible
        )
        is_on_paper = self.median_grey(word.box) > _DARKEST_PAPER
        return is_on_paper and (beside >= _WORDS_OF_PROSE or word.text.endswith(":"))

    def _patch(self, box: Box) -> Image.Image:
        return self._image.crop(whole_pixels(self._to_pixels(box), *self._image.size))


def _quantile(patch: Image.Image, share: float) -> int:
    """Return the level that this share of the patch's values, in all its channels, do not exceed."""
    counts = np.reshape(patch.histogram(), (-1, 256)).sum(axis=0).cumsum()
    return int(np.searchsorted(counts, share * counts[-1]))


def _with_covered_text(line: list[PdfWord], page: _ShownPage) -> Iterator[PdfWord]:
    """Yield the line's words, and a placeholder before each stretch that is under a bar or a patch."""
    neighbour = page.neighbour(line[0])

    def is_covered(word: PdfWord) -> bool:
        if not word.hidden or word.turn is None:
            return False
        if page.is_black(word.box):
            return True
        if not (neighbour and word.painted and any(map(str.isalnum, word.text))):
            return False
        # Text in the colour of the paper around it was never on show, so it leaves no gap.
        red, green, blue = (word.colour & 0xFFFFFF).to_bytes(3)
        tones = (0.299 * red + 0.587 * green + 0.114 * blue, page.median_grey(neighbour.box))
        background = page.median_grey(word.box)
        is_patched = any(abs(background - tone) > _SAME_TONE for tone in tones)
        # Text on a black bar gives the reason for the redaction. Text on a white patch is a correction.
        return is_patched and (background < _LIGHTEST_BAR or not page.is_overwritten(word))

    for are_covered, group in groupby(line, key=is_covered):
        stretch = [*group]
        if are_covered:
            yield _placeholder(stretch[0], box_of(stretch))
        yield from stretch


def _with_bars(words: list[PdfWord], drawings: list[Box], page: _ShownPage) -> list[PdfWord]:
    """Return the words with a placeholder for each black bar beside one, whose text was deleted."""
    taken = [word.box for word in words if word.text == REDACTED]
    sizes = np.array([word.size for word in page.visible])
    for bar in drawings:
        short, long = sorted((bar[2] - bar[0], bar[3] - bar[1]))
        if short < _BAR_HEIGHTS[0] * sizes.min() or short > _BAR_HEIGHTS[1] * sizes.max():
            continue
        if long < _NARROWEST_BAR * sizes.min() or not page.is_black(bar):
            continue
        if overlaps(np.array(taken).reshape(-1, 4), bar).any():
            continue
        near = np.flatnonzero(overlaps(page.boxes, grown(bar, 2 * short, 2 * short)))
        for word in (page.visible[index] for index in near):
            if word.turn is not None and page.is_in_prose(word) and (found := _beside(word, bar)):
                placeholder, is_after = found
                words.insert(words.index(word) + is_after, placeholder)
                taken.append(bar)
                break
    return words


def _beside(word: PdfWord, bar: Box) -> tuple[PdfWord, bool] | None:
    """Return the placeholder for a bar that is in line with the word, and whether it follows the word."""
    left, top, right, bottom = LEVELLING[word.turn](bar)
    start, word_top, end, word_bottom = word.level_box
    is_after = left + right > start + end
    gap = (left - end if is_after else start - right) / word.size
    is_in_line = top < word.baseline - MID_HEIGHT * word.size < bottom
    is_bar = _BAR_HEIGHTS[0] < (bottom - top) / word.size < _BAR_HEIGHTS[1]
    if not (is_in_line and is_bar and right - left > _NARROWEST_BAR * word.size and abs(gap) < _WIDEST_GAP):
        return None
    placeholder = _placeholder(word, LEVELLING[word.turn].inverse((left, word_top, right, word_bottom)))
    if is_after:
        placeholder.spaced = True
    else:
        word.spaced = True
    return placeholder, is_after


def _placeholder(like: PdfWord, box: Box) -> PdfWord:
    return replace(like, text=REDACTED, box=box, glyphs=[], hidden=False, bad_encoding=None)
