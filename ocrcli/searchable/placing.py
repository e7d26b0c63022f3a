"""Where each word of a page that was read belongs on the page as a viewer shows it."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from ocrcli.document import Block, Box, Page
from ocrcli.geometry import grown, scaled
from ocrcli.ink.marks import Marks, find_marks
from ocrcli.ink.pose import Pose, rotated
from ocrcli.layer.marks import overlaps
from ocrcli.searchable.columns import in_column_sizes
from ocrcli.searchable.fitting import FittedWord, fit
from ocrcli.searchable.lines import centres, inside, share_out
from ocrcli.searchable.old_text import OldText
from ocrcli.sources.base import Picture

# A block with this much of its ink under true text needs nothing. The rest is bullets, bars and brackets.
_COVERED = 0.9
_DOUBLED = 0.35  # of a word's box


def place_words(page: Page, picture: Picture, old: OldText) -> list[list[FittedWord]]:
    """Block by block, without those that the page already has. Boxes are in the picture's pixels."""
    blocks: defaultdict[Box, list[Block]] = defaultdict(list)
    figures = {block.bbox for block in page.blocks if block.type == "figure"}
    for block in page.blocks:
        # The values read off a chart are estimates, and are not printed on it.
        if block.content.strip() and not (block.type == "table" and block.bbox in figures):
            blocks[block.bbox].append(block)
    if not blocks or (not old.false and all(block.source == "text-layer" for block in page.blocks)):
        return []
    sheet = _Sheet(page, picture)
    boxes = [sheet.block_box(box) for box in blocks]
    placed = []
    for own, box, marks in zip(blocks.values(), boxes, share_out(sheet.marks, boxes), strict=True):
        ink = sheet.in_picture(centres(marks))
        is_mended = own[0].type != "formula" and _under(ink, old.false).any()
        is_settled = all(block.source == "text-layer" for block in own)
        if is_mended or not (is_settled or _under(ink, old.true).sum() > _COVERED * len(ink)):
            words = fit(own, marks, box)
            placed.append([*compress(words, are_clear([*map(sheet.shown, words)], old.true))])
    return [[*map(sheet.shown, words)] for words in in_column_sizes([*filter(None, placed)])]


def are_clear(words: list[FittedWord], taken: list[Box]) -> np.ndarray:
    """Whether each lies off these boxes."""
    boxes = np.array([word.box for word in words]).reshape(-1, 4)
    return sum((overlaps(boxes, box) for box in taken), np.zeros(len(words))) < _DOUBLED


def _under(points: np.ndarray, boxes: list[Box]) -> np.ndarray:
    return np.any([np.zeros(len(points), bool), *(inside(points, box) for box in boxes)], axis=0)


class _Sheet:
    """The page's marks, upright and level as the model saw them."""

    def __init__(self, page: Page, picture: Picture) -> None:
        self._page, self._pose = page, Pose(page.rotation, page.skew or 0)
        image = self._pose.applied(picture.image)
        marks = find_marks(image)
        self.marks: Marks = replace(marks, zoom=1)
        self._zoom, self._size, self._picture_size = marks.zoom, image.size, picture.image.size

    def block_box(self, box: Box) -> Box:
        """The page has the outline of a box that leaned by the skew, which is larger than the box."""
        upright = self._pose.upright(*self._picture_size)
        box = scaled(box, upright[0] / self._page.width, upright[1] / self._page.height)
        width, height = box[2] - box[0], box[3] - box[1]
        lean = math.radians(abs(self._pose.skew))
        sides = np.linalg.solve(np.abs(_rotation(lean)), [width, height])
        # One that was cut off at the page's edge is not such an outline.
        is_whole = min(box[:2]) > 1 and box[2] < upright[0] - 1 and box[3] < upright[1] - 1
        level = rotated(box, self._pose.skew, upright, self._size)
        if is_whole and sides.min() > 0:
            level = grown(level, (sides[0] - level[2] + level[0]) / 2, (sides[1] - level[3] + level[1]) / 2)
        return scaled(level, self._zoom, self._zoom)

    def in_picture(self, points: np.ndarray) -> np.ndarray:
        back = _rotation(-math.radians(self._pose.turn + self._pose.skew))
        return (points / self._zoom - np.array(self._size) / 2) @ back.T + np.array(self._picture_size) / 2

    def shown(self, word: FittedWord) -> FittedWord:
        """On a skewed page it stays level, because pdftotext breaks a slanting word into its letters."""
        corners = np.reshape(word.box, (2, 2))
        x, y = self.in_picture(corners.mean(axis=0)).tolist()
        width, height = self._pose.upright(*((corners[1] - corners[0]) / self._zoom).tolist())
        box = grown((x, y, x, y), width / 2, height / 2)
        return FittedWord(word.text, box, (word.turn + self._pose.turn) % 360, word.space / self._zoom)


def _rotation(radians: float) -> np.ndarray:
    return np.array([[math.cos(radians), -math.sin(radians)], [math.sin(radians), math.cos(radians)]])
