"""Finds where each word of a page that was read belongs on the page as a viewer shows it."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from ocrcli.core.document import Block, Page
from ocrcli.core.geometry import Box, Transform, grown, overlaps, turned_size
from ocrcli.core.words import Word
from ocrcli.sources.base import Picture
from ocrcli.sources.ink.boxes import centres, inside
from ocrcli.sources.ink.marks import Marks, find_marks
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.writers.searchable.columns import in_column_sizes
from ocrcli.writers.searchable.fitting import fit_to_marks, fit_to_words
from ocrcli.writers.searchable.lines import share_out
from ocrcli.writers.searchable.old_text import OldText
from ocrcli.writers.searchable.printed import PrintedWords

_COVERED = 0.9  # of a block's marks. With more under true text, the rest are bullets, bars and brackets
_DOUBLED = 0.35  # of a word's box. With more over the page's own words, it is one of them


def place_words(page: Page, picture: Picture, old: OldText) -> list[list[Word]]:
    """Return each block's words in the picture's pixels, without those that the page already has."""
    blocks: defaultdict[Box, list[Block]] = defaultdict(list)
    figures = {block.bbox for block in page.blocks if block.type == "figure"}
    for block in page.blocks:
        # The values read off a chart are estimates, and are not printed on it.
        if block.content.strip() and not (block.type == "table" and block.bbox in figures):
            blocks[block.bbox].append(block)
    if not blocks or (not old.badly_encoded and all(map(_is_layers, page.blocks))):
        return []

    corrected = {block.bbox for block in page.blocks if block.corrected}
    own_texts = set(old.texts)

    # Words are fitted on the page as it was read, upright and level.
    skew, upright = page.skew or 0, turned_size(picture.image.size, page.rotation)
    to_level = Transform.rotation(skew, upright, upright)
    to_picture = Transform.rotation(page.rotation, picture.image.size).then(to_level).inverse
    from_page = Transform.scaling((page.width, page.height), upright).then(to_level)
    printed = PrintedWords(page.lines or [], from_page)

    @cache  # most pages that the line reader read never need it
    def ink() -> tuple[Transform, dict[Box, tuple[Marks, Box]]]:
        """Return the map from the ink's mask to the level page, and each block's marks and box in that."""
        level = Orientation(page.rotation, skew).applied(picture.image)
        marks = find_marks(level)
        to_mask = Transform.rotation(0, upright, level.size).then(Transform(a=marks.zoom, d=marks.zoom))
        boxes = [_level_box(box, page, from_page.then(to_mask)) for box in blocks]
        shares = zip(share_out(replace(marks, zoom=1), boxes), boxes, strict=True)
        return to_mask.inverse, dict(zip(blocks, shares, strict=True))

    def on_picture(words: list[Word]) -> list[Word]:
        return [word.transformed(_against_skew(word.box, skew).then(to_picture)) for word in words]

    def lacks_text(box: Box) -> bool:
        is_from_layer = all(map(_is_layers, blocks[box]))
        if box in corrected or not (old.well_encoded or old.badly_encoded):
            return not is_from_layer
        from_mask, shares = ink()
        mask_to_picture, (marks, _) = from_mask.then(to_picture), shares[box]
        points = centres(np.reshape([mask_to_picture(mark) for mark in marks.boxes], (-1, 4)))
        is_misspelt = blocks[box][0].type != "formula" and inside(points, old.badly_encoded).any()
        has_text = is_from_layer or inside(points, old.well_encoded).sum() > _COVERED * len(points)
        return bool(is_misspelt or not has_text)

    placed = []
    for box in filter(lacks_text, blocks):
        if (words := fit_to_words(blocks[box], *printed.within(box))) is None:
            from_mask, shares = ink()
            words = [word.transformed(from_mask) for word in fit_to_marks(blocks[box], *shares[box])]
        # The page's visible words cannot be changed, so a correction of one is laid over it.
        are_new = np.array([box in corrected and word.text not in own_texts for word in words], bool)
        placed.append([*compress(words, are_clear(on_picture(words), old.well_encoded) | are_new)])
    return [*map(on_picture, in_column_sizes([*filter(None, placed)]))]


def _is_layers(block: Block) -> bool:
    """Return whether a block's words are those of the page's text layer."""
    return block.source == "text-layer" and not block.corrected


def are_clear(words: list[Word], taken: list[Box]) -> np.ndarray:
    """Return whether each word lies off these boxes."""
    boxes = np.array([word.box for word in words]).reshape(-1, 4)
    return sum((overlaps(boxes, box) for box in taken), np.zeros(len(words))) < _DOUBLED


def _level_box(box: Box, page: Page, to_level: Transform) -> Box:
    """Return a block's box on the level page. A result has the larger outline of the box as it leaned."""
    level, lean = to_level(box), np.abs(np.reshape(to_level.inverse[:4], (2, 2))).T
    width, height = np.linalg.solve(lean, [box[2] - box[0], box[3] - box[1]])
    # One that was cut off at the page's edge is not such an outline.
    if min(*box[:2], page.width - box[2], page.height - box[3]) > 1 and min(width, height) > 0:
        return grown(level, (width - level[2] + level[0]) / 2, (height - level[3] + level[1]) / 2)
    return level


def _against_skew(box: Box, skew: float) -> Transform:
    """Return the turn about a word's centre that keeps it level. pdftotext breaks up a word that slants."""
    around = (box[0] + box[2], box[1] + box[3])
    return Transform.rotation(skew, around, around)
