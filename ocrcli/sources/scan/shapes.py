"""Finds what a scan shows apart from its words: rules, shaded rectangles, drawings and pictures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy
from PIL import Image

from ocrcli.core.geometry import Box, grown, scaled
from ocrcli.core.words import Word

# In ems.
_CELL = 0.15  # the page is looked at in squares of this size
_AROUND_WORDS = 0.12  # accents, brackets and blur reach this far beyond a word's box
_SMALLEST_SHAPE = 0.7  # on its short side. Dirt, dots and dashes are smaller
_SMALLEST_PICTURE = 2.5  # likewise. A smaller shape is an icon, or a letter that was not read
_SMALLEST_GRAPH = 6  # likewise. A signature is lower
# In grey levels.
_FAINTEST_EDGE, _PLAIN_EDGE = 8, 40  # between neighbouring cells: of pale shading, and of a drawn stroke
_GRAIN = 3  # times the usual difference between cells. Less is the grain of the paper

_RECTANGULAR = 0.85  # of its box, that shading fills
_LEAST_DRAWN = 0.2  # of a picture's box. A signature, a ring round a total or a frame fills less
_MOST_WRITTEN = 0.03  # of a graph's box. A table or a frame has more words in it
_LEAST_DETAIL = 0.4  # of a picture that reaches the edge. A shadow, or what is beyond the paper, has less
_MOST_STEMS = 3  # that stand in line by chance. A rule that touches the words beside it passes more
_RIM = 2  # cells on each side of a rule or of shading's edge, which it darkens
# Of a level rule and of an upright one. With more, it is the strokes of letters. A word's box may be too low.
_MOST_IN_WORDS, _MOST_IN_A_WORD = 0.7, 0.4

_Place = tuple[slice, slice]  # rows and columns


class Shapes(NamedTuple):
    """Boxes in pixels, of the kinds that `PageWords` has."""

    rules: list[Box]
    fills: list[Box]
    drawings: list[Box]
    images: list[Box]


def word_mask(words: Iterable[Word], shape: tuple[int, ...]) -> np.ndarray:
    """Return which pixels of an image are in these words, down to the baseline and so above any underline."""
    is_word = np.zeros(shape, bool)
    for word in words:
        is_word[_cells((*word.box[:3], word.baseline if word.turn == 0 else word.box[3]), 1)] = True
    return is_word


def rules_apart_from(is_word: np.ndarray, rules: list[Box]) -> list[Box]:
    """Return the rules that are not the strokes of letters, given the `word_mask`."""

    def is_stroke(rule: Box) -> bool:
        inside = is_word[_cells(rule, 1)].ravel()
        if rule[0] < rule[2]:
            return bool(inside.mean() > _MOST_IN_WORDS)
        stems = np.count_nonzero(np.diff(inside, prepend=False, append=False)) // 2
        return bool(stems <= _MOST_STEMS and inside.mean() > _MOST_IN_A_WORD)

    return [rule for rule in rules if not is_stroke(rule)]


def find_shapes(
    grey: Image.Image, words: Sequence[tuple[Word, float]], rules: list[Box], em: float
) -> Shapes:
    """Return a page's shapes, given its rules, and each word with the grey level of the paper under it."""
    cell = max(round(_CELL * em), 1)
    shades, em = np.array(grey.reduce(cell)), em / cell
    is_word = np.zeros(shades.shape, bool)
    for word, paper in words:
        place = _cells(grown(word.box, _AROUND_WORDS * word.size, _AROUND_WORDS * word.size), cell)
        shades[place], is_word[place] = paper, True
    contrast = _spread(shades, np.maximum) - _spread(shades, np.minimum)
    faintest = max(_FAINTEST_EDGE, _GRAIN * float(np.median(contrast[::3, ::3])))
    fills, is_tinted = _even_areas(shades, contrast < faintest, faintest, em)

    is_drawn = ((contrast > _PLAIN_EDGE) | is_tinted) & ~is_word
    for box in fills:
        is_drawn[_cells(grown(box, _RIM, _RIM), 1)] &= False
    is_ruled = np.zeros(shades.shape, bool)
    for rule in rules:
        is_ruled[_cells(grown(rule, _RIM * cell, _RIM * cell), cell)] = True
    is_drawn &= ~is_ruled

    drawings, images = [], []
    for place, side in _patches(is_drawn, contrast > faintest, em):
        if (contrast[place] > _PLAIN_EDGE).sum() < side * em * _RIM:  # it has no outline, and is a stain
            continue
        drawings.append(place)
        if side > _SMALLEST_PICTURE and is_drawn[place].mean() > _LEAST_DRAWN:
            images.append(place)
    # A graph or a line drawing has little ink, and its axes and its grid cut that in pieces.
    for box in (box for box in fills if not is_word[_cells(box, 1)].any()):  # as its bars are
        is_drawn[_cells(grown(box, _RIM, _RIM), 1)] = True
    for place, side in _patches(is_drawn | is_ruled, contrast > faintest, em):
        is_sparse = side > _SMALLEST_GRAPH and is_word[place].mean() < _MOST_WRITTEN
        if is_sparse and is_drawn[place].sum() > side * em * _RIM:  # as much as one line across it
            images.append(place)

    def boxes(places: list[_Place]) -> list[Box]:
        return [scaled((x.start, y.start, x.stop, y.stop), cell, cell) for y, x in places]

    fills = [scaled(box, cell, cell) for box in fills]
    return Shapes(
        rules, fills, [*boxes(drawings), *fills, *(grown(rule, 1, 1) for rule in rules)], boxes(images)
    )


def _patches(is_drawn: np.ndarray, is_uneven: np.ndarray, em: float) -> Iterator[tuple[_Place, float]]:
    """Yield the place of each connected patch that is no speck or shadow, and its short side in ems."""
    height, width = is_drawn.shape
    for rows, columns in scipy.ndimage.find_objects(scipy.ndimage.label(is_drawn, np.ones((3, 3)))[0]):
        side = min(rows.stop - rows.start, columns.stop - columns.start) / em
        is_at_edge = 0 in (rows.start, columns.start) or rows.stop == height or columns.stop == width
        if side > _SMALLEST_SHAPE and not (is_at_edge and is_uneven[rows, columns].mean() < _LEAST_DETAIL):
            yield (rows, columns), side


def _even_areas(
    shades: np.ndarray, is_even: np.ndarray, faintest: float, em: float
) -> tuple[list[Box], np.ndarray]:
    """Return the shaded rectangles, and which cells are in other areas that are not the paper's shade."""
    labels, count = scipy.ndimage.label(is_even)
    areas = np.bincount(labels.ravel(), minlength=count + 1).clip(1)
    means = np.bincount(labels.ravel(), shades.ravel(), count + 1) / areas
    is_tinted = np.abs(means - np.median(shades[::3, ::3])) > faintest
    is_tinted[0] = is_tinted[areas[1:].argmax() + 1 if count else 0] = False  # the edges, and the paper
    fills: list[Box] = []
    places = scipy.ndimage.find_objects(labels)
    for label in np.flatnonzero(is_tinted & (areas > em)).tolist():
        rows, columns = places[label - 1]
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if areas[label] > _RECTANGULAR * height * width and min(height, width) + _RIM > _SMALLEST_SHAPE * em:
            fills.append(grown((columns.start, rows.start, columns.stop, rows.stop), 1.5, 1.5))
            is_tinted[label] = False
    return fills, is_tinted[labels]


def _spread(values: np.ndarray, pick: np.ufunc) -> np.ndarray:
    """Return the value that `pick` chooses among each cell and its eight neighbours."""
    values = np.pad(values, 1, "edge")
    values = pick(pick(values[:-2], values[2:]), values[1:-1])
    return pick(pick(values[:, :-2], values[:, 2:]), values[:, 1:-1])


def _cells(box: Box, cell: int) -> _Place:
    """Return the rows and the columns of the cells that a box reaches."""
    left, top, right, bottom = (max(int(side / cell), 0) for side in box)
    return slice(top, bottom + 1), slice(left, right + 1)
