"""Reads a PDF page's text layer: its words, with the hidden ones apart, and its rules and images."""

from bisect import bisect
from collections import Counter
from functools import partial
from itertools import pairwise
from operator import itemgetter

import pymupdf
from PIL import Image

from ocrcli.core.geometry import Box, Transform, turned_size
from ocrcli.core.words import PageWords
from ocrcli.sources.base import TextLayer
from ocrcli.sources.pdf.adapter.drawing import Drawing
from ocrcli.sources.pdf.detection import detect_regions
from ocrcli.sources.pdf.drawn_marks import with_drawn_marks
from ocrcli.sources.pdf.encoding import mark_bad_encoding
from ocrcli.sources.pdf.forms import with_fields
from ocrcli.sources.pdf.outlines import with_drawn_maths
from ocrcli.sources.pdf.redactions import with_redactions
from ocrcli.sources.pdf.rotation import stored_to_pixels, unrotated
from ocrcli.sources.pdf.rules import find_fills, find_rules
from ocrcli.sources.pdf.soft_hyphens import harden_hyphens
from ocrcli.sources.pdf.styles import mark_styles
from ocrcli.sources.pdf.visibility import mark_hidden, without_doubles
from ocrcli.sources.pdf.words import PdfWord, read_words

# In points.
_HAIRLINE = 1.5  # an underscore is thinner than this, and ends this near to the words beside it
_LONGEST_UNDERSCORE = 12  # a longer rule is a blank to fill in
_UNDERSCORE_DROP = 1.2  # how far from the baseline it may lie
_SAME_BASELINE = 0.1  # allows for rounding


def checked_words(page: pymupdf.Page, drawn: Drawing | None = None) -> list[PdfWord]:
    """Return the stored page's words, with `hidden` and `bad_encoding` set."""
    with unrotated(page) as rotation:
        words = without_doubles(mark_hidden(read_words(page), page, None if rotation else drawn))
    visible = [word for word in words if not word.hidden]
    mark_bad_encoding(visible)
    harden_hyphens(visible)
    return words


def read_layer(page: pymupdf.Page, image: Image.Image, drawn: Drawing | None = None) -> TextLayer:
    """Return the page's words, turned so that most are level. `image` is the page as a viewer shows it."""
    words, to_pixels = checked_words(page, drawn), stored_to_pixels(page, image.size)
    with unrotated(page) as rotation:
        size = (page.rect.width, page.rect.height)
        operations = page.get_bboxlog() if any(not word.hidden for word in words) else []
        drawings = [box for kind, box in operations if "text" not in kind]
        paths = page.get_cdrawings() if drawings else []
        _add_underscores(words, drawings)
        mark_styles(words, page, paths)
        words = with_drawn_maths(words, paths)
        turn = _commonest_turn(words, default=rotation)
        words = with_fields(with_redactions(words, drawings, image, to_pixels), page, turn)
    images = [box for kind, box in operations if kind in ("fill-image", "fill-imgmask")]
    words = with_drawn_marks(words, paths, images, turn)
    for word in words:
        word.font = word.font if word.glyphs else ""  # a sign that we put in has no style
    upright = Transform.rotation(turn, size)
    found = PageWords(
        [word.transformed(upright) for word in words if not word.hidden],
        turned_size(size, turn),
        [upright(rule) for rule in find_rules(paths)],
        [upright(box) for box in images],
        [upright(box) for box in drawings],
        [word.transformed(upright) for word in words if word.hidden],
        is_first=page.number == 0,
        fills=[upright(box) for box in find_fills(paths)],
    )
    return TextLayer(found, upright.inverse.then(to_pixels), partial(detect_regions, page, turn, found))


def _commonest_turn(words: list[PdfWord], default: int) -> int:
    turns: Counter[int | None] = Counter({default: 0})
    for word in words:
        if not word.hidden and not word.bad_encoding:
            # Vertical Chinese or Japanese is upright, whichever way its Latin words lie.
            turns[default if word.turn is None and not word.text.isascii() else word.turn] += len(word.text)
    return next(turn for turn, _ in turns.most_common() if turn is not None)


def _add_underscores(words: list[PdfWord], drawings: list[Box]) -> None:
    """Join words that have a short rule between them, which is how TeX draws an underscore."""
    rules = [box for box in drawings if box[3] - box[1] < _HAIRLINE < box[2] - box[0] < _LONGEST_UNDERSCORE]
    if not rules:
        return
    rules.sort(key=itemgetter(1))
    tops = [rule[1] for rule in rules]
    for before, word in pairwise(words):
        if word.turn == 0 and abs(word.baseline - before.baseline) < _SAME_BASELINE and not word.hidden:
            first, last = (bisect(tops, word.baseline + way * _UNDERSCORE_DROP) for way in (-1, 1))
            if any(
                abs(left - before.box[2]) < _HAIRLINE and abs(right - word.box[0]) < _HAIRLINE
                for left, _, right, _ in rules[first:last]
            ):
                before.text, word.spaced = f"{before.text}_", False
