"""Finds the words that the page does not show, and those that it shows twice in one place."""

from collections import defaultdict

import numpy as np
import pymupdf
from numpy.typing import NDArray
from PIL import Image, ImageChops

from ocrcli.document import Box
from ocrcli.geometry import scaled
from ocrcli.layer.marks import Mark, overlaps
from ocrcli.layer.words import Word
from ocrcli.layout.frames import Frame

Grey = NDArray[np.uint8]

_FAINTEST = 10  # levels of grey
_COVERS = ("fill-image", "fill-imgmask", "fill-path", "fill-shade")
_TRIAL_PIXELS = 1_500_000


def hide_inkless(words: list[Word], image: Image.Image, shown: Frame) -> None:
    """Those over a flat patch of the picture, and those in the colour of their ground."""
    painted = [word for word in words if not word.hidden]
    if not painted:
        return
    grey = np.asarray(image.convert("L"))
    across, down = image.width / shown.box[2], image.height / shown.box[3]
    for word in painted:
        box = scaled(shown.turned(word.stored), across, down)
        patch = _patch(grey, box)
        if not patch.size or patch.max() - patch.min() < _FAINTEST:
            word.hidden = True
            continue
        red, green, blue = (word.colour & 0xFFFFFF).to_bytes(3)
        tone = 0.299 * red + 0.587 * green + 0.114 * blue
        if abs(int(patch[0, 0]) - tone) < _FAINTEST:
            around = _patch(grey, box, margin=0.3 * word.size * down)
            word.hidden = all(abs(np.median(ground) - tone) < _FAINTEST / 2 for ground in (patch, around))


def hide_covered(words: list[Word], page: pymupdf.Page, marks: list[Mark]) -> None:
    """What is drawn later may be opaque or not, so the page is drawn with and without the words under it."""
    showing = [word for word in words if not word.hidden]
    if not (doubted := _under_later_marks(showing, marks)):
        return
    zoom = min(2, (_TRIAL_PIXELS / page.rect.get_area()) ** 0.5)
    change = _change_without_text(page, zoom)
    for word in doubted:
        left, top, right, bottom = word.stored
        # The edge of its box may hold some of a neighbour's ink.
        inset = -min(0.15 * word.size, (right - left) / 4, (bottom - top) / 4) * zoom
        patch = _patch(change, scaled(word.stored, zoom, zoom), inset)
        word.hidden = not patch.size or patch.max() < _FAINTEST
    _hide_overwritten([word for word in doubted if not word.hidden], showing)


def without_doubles(words: list[Word]) -> list[Word]:
    """Bold and shadows are faked by drawing the words again, a little to one side."""
    seen: defaultdict[tuple[str, int], list[Word]] = defaultdict(list)
    kept = []
    for word in words:
        if not word.hidden:
            left, top, right, _ = word.box
            reach = min(0.15 * word.size, (right - left) / 2)
            near = (other for row in (-1, 0, 1) for other in seen.get((word.text, int(top / 8) + row), ()))
            if any(abs(o.box[0] - left) < reach and abs(o.box[1] - top) < 0.15 * word.size for o in near):
                continue
            seen[word.text, int(top / 8)].append(word)
        kept.append(word)
    return kept


def _patch(grey: Grey, box: Box, margin: float = 0) -> Grey:
    rows = slice(max(int(box[1] - margin), 0), max(int(box[3] + margin) + 1, 0))
    return grey[rows, max(int(box[0] - margin), 0) : max(int(box[2] + margin) + 1, 0)]


def _under_later_marks(words: list[Word], marks: list[Mark]) -> list[Word]:
    texts = [(place, box) for place, (kind, box) in enumerate(marks) if kind.endswith("-text")]
    covers = [
        (place, box)
        for place, (kind, box) in enumerate(marks)
        if kind in _COVERS and min(box[2] - box[0], box[3] - box[1]) > 3
    ]
    if not (words and texts and covers):
        return []
    boxes = np.array([word.stored for word in words])
    text_places, text_boxes = (np.array(column) for column in zip(*texts, strict=True))
    doubted = np.zeros(len(words), bool)
    for place, cover in covers:
        under = (overlaps(boxes, cover) > 0.5) & ~doubted
        if under.any():
            for earlier in text_boxes[(text_places < place) & (overlaps(text_boxes, cover) > 0)]:
                doubted |= under & (overlaps(boxes, earlier) > 0.3)
    return [word for word, is_doubted in zip(words, doubted, strict=True) if is_doubted]


def _change_without_text(page: pymupdf.Page, zoom: float) -> Grey:
    mupdf, drawing = pymupdf.mupdf, page.get_displaylist()
    bare = mupdf.fz_new_pixmap_from_display_list_culling_text2(
        drawing.this,
        mupdf.FzMatrix(zoom, 0, 0, zoom, 0, 0),
        mupdf.fz_device_gray(),
        0,
        [mupdf.ll_fz_make_rect(*page.rect)],
    )
    whole = drawing.get_pixmap(pymupdf.Matrix(zoom, zoom), pymupdf.csGRAY, alpha=False)
    pixmaps = (whole, pymupdf.Pixmap(bare, 0))
    pictures = (Image.frombytes("L", (p.width, p.height), p.samples) for p in pixmaps)
    return np.asarray(ImageChops.difference(*pictures))


def _hide_overwritten(doubted: list[Word], showing: list[Word]) -> None:
    """Words were painted out and others put in their place, whose ink passed for theirs."""
    boxes, lines = np.array([word.stored for word in showing]), np.array([word.line for word in showing])
    for word in doubted:
        later = np.flatnonzero((lines > word.line) & (overlaps(boxes, word.stored) > 0))
        over = [showing[place] for place in later]
        rivals = [
            other.stored
            for other in over
            if other.turn == word.turn and not other.hidden and 0.5 < other.size / word.size < 2
        ]
        word.hidden = sum(overlaps(np.array([word.stored]), rival)[0] for rival in rivals) > 0.25
