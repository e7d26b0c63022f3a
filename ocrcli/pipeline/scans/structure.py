"""Finds a scan's regions and blocks from the words that the line reader read, as for a text layer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL.Image import Image

from ocrcli.core.geometry import Transform
from ocrcli.core.lines import Line, words_of
from ocrcli.core.options import LINE_READER
from ocrcli.core.words import PageWords, usual_size
from ocrcli.layout.regions import Region
from ocrcli.layout.structure import find_structure
from ocrcli.pipeline.scans.pieces import cut_lines, find_paragraphs
from ocrcli.sources.scan.lettering import measure_lettering
from ocrcli.sources.scan.rules import find_rules
from ocrcli.sources.scan.shapes import find_shapes, rules_apart_from
from ocrcli.sources.scan.typesetting import typeset

_BODY_SIZE = 10  # points. A scan does not say its size, and the layout's rules and model expect this


def find_scan_regions(image: Image, lines: Sequence[Line], is_first: bool) -> list[Region]:
    """Return the regions of an upright image, in reading order and in its pixels."""
    if not lines:
        return []
    page, to_pixels = page_words(image, lines, is_first)
    regions = [region.transformed(to_pixels, (0, 0, *image.size)) for region in find_structure(page)]
    for region in regions:
        for block in region.blocks:
            block.source, block.reader, block.runs = "model", LINE_READER, None
            for cell in block.cells or ():
                cell.runs = None
    return regions


def page_words(image: Image, lines: Sequence[Line], is_first: bool) -> tuple[PageWords, Transform]:
    """Return a scan's words and shapes as a text layer would give them, and the map back to its pixels."""
    grey = image.convert("L")
    pixels, em = np.asarray(grey), usual_size(words_of(lines))
    rules = rules_apart_from(words_of(lines), find_rules(pixels, em), pixels.shape)
    level = cut_lines([line for line in lines if line.words[0].turn == 0], rules)
    turned = [line for line in lines if line.words[0].turn != 0]
    measures = [measure_lettering(pixels, line.words) for line in level]
    measures = [m._replace(size=m.size or em) for m in measures]
    places = find_paragraphs(level, [each.size for each in measures], rules)
    paragraphs = typeset([[(level[n], measures[n]) for n in own] for own in places]) if places else []
    papers = [measures[n].paper for own in places for n in own]
    papers += [measure_lettering(pixels, line.words[:1]).paper for line in turned]
    paragraphs += [[line] for line in turned]
    numbered = [(block, line) for block, own in enumerate(paragraphs) for line in own]
    on_paper = [(w, paper) for (_, line), paper in zip(numbered, papers, strict=True) for w in line.words]
    em = usual_size(word for word, _ in on_paper)
    shapes = find_shapes(grey, on_paper, rules, em)

    to_points = Transform(a=_BODY_SIZE / em, d=_BODY_SIZE / em)
    words = [
        replace(word.transformed(to_points), block=block, line=number)
        for number, (block, line) in enumerate(numbered)
        for word in line.words
    ]
    rules, fills, drawings, images = ([*map(to_points, boxes)] for boxes in shapes)
    size = to_points((0, 0, *image.size))[2:]
    return PageWords(words, size, rules, images, drawings, is_first=is_first, fills=fills), to_points.inverse
