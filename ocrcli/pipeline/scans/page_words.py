"""Gives a scan's words, and what its picture shows around them, the form that a text layer's have."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np
from PIL.Image import Image

from ocrcli.core.geometry import Box, Transform
from ocrcli.core.lines import Line, words_of
from ocrcli.core.words import PageWords, usual_size
from ocrcli.pipeline.scans.pieces import find_paragraphs, recut_lines
from ocrcli.sources.scan.lettering import Lettering, measure_lettering, shades_in
from ocrcli.sources.scan.raised import with_raised_numbers
from ocrcli.sources.scan.rules import find_rules
from ocrcli.sources.scan.shapes import find_shapes, rules_apart_from, word_mask
from ocrcli.sources.scan.signs import with_signs
from ocrcli.sources.scan.typesetting import typeset

_BODY_SIZE = 10  # points. A scan does not say its size, and the layout's rules and model expect this


def page_words(image: Image, lines: Sequence[Line], is_first: bool) -> tuple[PageWords, Transform]:
    """Return an upright image's words and shapes in points, and the map back to its pixels."""
    grey = image.convert("L")
    pixels, read = np.asarray(grey), words_of(lines)
    is_word = word_mask(read, pixels.shape)
    rules = rules_apart_from(is_word, find_rules(pixels, usual_size(read)))
    paragraphs = _level_paragraphs(
        pixels, [line for line in lines if line.words[0].turn == 0], rules, is_word
    )
    paragraphs += [[(line, shades_in(pixels, line.box)[0])] for line in lines if line.words[0].turn != 0]
    on_paper = [(word, paper) for own in paragraphs for line, paper in own for word in line.words]
    em = usual_size(word for word, _ in on_paper)

    to_points = Transform(a=_BODY_SIZE / em, d=_BODY_SIZE / em)
    numbered = [(block, line) for block, own in enumerate(paragraphs) for line, _ in own]
    words = [
        replace(word.transformed(to_points), block=block, line=number)
        for number, (block, line) in enumerate(numbered)
        for word in line.words
    ]
    shapes = find_shapes(grey, on_paper, rules, em)
    rules, fills, drawings, images = [[to_points(box) for box in own] for own in shapes]
    size = to_points((0, 0, *image.size))[2:]
    page = PageWords(words, size, rules, images, drawings, is_first=is_first, fills=fills)
    return page, to_points.inverse


def _level_paragraphs(
    pixels: np.ndarray, lines: list[Line], rules: list[Box], is_word: np.ndarray
) -> list[list[tuple[Line, float]]]:
    """Return the paragraphs in reading order. Each line has the grey level of the paper under it."""
    if not lines:
        return []
    lines = recut_lines(lines, rules)
    measured = _with_sizes([(line, measure_lettering(pixels, line.words)) for line in lines])
    places = find_paragraphs(measured, rules)
    paragraphs = [[measured[place] for place in own] for own in places]
    return [
        [
            (
                with_raised_numbers(pixels, with_signs(pixels, line, lettering, is_word), lettering),
                lettering.paper,
            )
            for line, (_, lettering) in zip(own, paragraph, strict=True)
        ]
        for own, paragraph in zip(typeset(paragraphs), paragraphs, strict=True)
    ]


def _with_sizes(measured: list[tuple[Line, Lettering]]) -> list[tuple[Line, Lettering]]:
    """Give a line that could not be measured the line reader's size, corrected as the other lines' were."""
    factor = median([own.size / line.size for line, own in measured if own.size] or [1])
    return [(line, own._replace(size=own.size or factor * line.size)) for line, own in measured]
