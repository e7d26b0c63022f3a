"""Gives a scan's words a steady size, baseline and weight, such as a text layer's have."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from ocrcli.core.lines import Line
from ocrcli.core.words import ASCENT, DESCENT, PLAIN, Style
from ocrcli.sources.scan.lettering import Lettering, weighted_median

FONT = "scanned"  # the name of every measured word's font. Fonts are not told apart
_BOLD = Style(bold=True)
_SAME_SIZE = 0.06  # of a size, by which two measures of it may differ
_SAME_IN_A_PARAGRAPH = 0.12  # likewise for a line that has others around it
_PIXEL_ERROR = 1.0  # in a size, which counts for more than that where the type is small
_BOLDER = 1.2  # times the usual thickness of strokes. Bold type has about 1.5, which blur lessens
_STROKE_GROWTH = 0.8  # power of the size. Blur thickens small type, and large type is cut finer
_SMALL_TYPE = 0.85  # of the usual size. Strokes are seldom any finer in smaller type, or in small capitals
_LEAST_RUN = 1.0  # of evidence, for a line to have a bold beginning: a few letters that are plainly so
_LEAST_LINE = (
    0.25  # likewise for it to be bold throughout, which keeps a short figure from being so by chance
)
_FEWEST_TYPED = 3  # lengths of word in a paragraph, to show that its pitch is fixed
_PITCH_ERROR = 0.15  # pitches, by which a letter's width varies. In proportional type it is twice that
_TYPED_WORDS = 0.75  # the share that must fit the pitch. Others were misread, or end in a narrow stop
_SIDE_ROOM = 0.2  # pitches that the ink of a typed word leaves at its ends


def typeset(paragraphs: Sequence[Sequence[tuple[Line, Lettering]]]) -> list[list[Line]]:
    """Return each paragraph's lines, with the type that was measured on them made the same where it is."""
    measured = [pair for paragraph in paragraphs for pair in paragraph]
    lengths = [_length(line) for line, _ in measured]
    sizes = _common_sizes([size for paragraph in paragraphs for size in _paragraph_sizes(paragraph)], lengths)
    least = _SMALL_TYPE * weighted_median(sizes, lengths)
    weights = [
        [stroke / max(size, least) ** _STROKE_GROWTH for stroke in lettering.strokes]
        for (_, lettering), size in zip(measured, sizes, strict=True)
    ]
    words = [word for line, _ in measured for word in line.words]
    usual = weighted_median([w for line in weights for w in line], [len(word.text) for word in words]) or 1
    types = zip(sizes, weights, strict=True)
    found = []
    for paragraph in paragraphs:
        is_typed, lines = _has_fixed_pitch([line for line, _ in paragraph]), []
        for (line, lettering), (size, own) in zip(paragraph, types, strict=False):
            bold = _count_bold(line, [weight / usual for weight in own])
            top, bottom = lettering.baseline - ASCENT * size, lettering.baseline + DESCENT * size
            words = [
                replace(
                    word,
                    box=(word.box[0], top, word.box[2], bottom),
                    size=size,
                    baseline=lettering.baseline,
                    font=FONT,
                    fixed_pitch=is_typed,
                    style=_BOLD if place < bold else PLAIN,
                )
                for place, word in enumerate(line.words)
            ]
            lines.append(Line(words))
        found.append(lines)
    return found


def _length(line: Line) -> int:
    return sum(len(word.text) for word in line.words)


def _paragraph_sizes(paragraph: Sequence[tuple[Line, Lettering]]) -> list[float]:
    sizes = [lettering.size for _, lettering in paragraph]
    usual = weighted_median(sizes, [_length(line) for line, _ in paragraph])
    return [
        own.size if own.is_sure and abs(own.size - usual) > _SAME_IN_A_PARAGRAPH * usual else usual
        for _, own in paragraph
    ]


def _common_sizes(sizes: list[float], lengths: list[int]) -> list[float]:
    """Return the sizes, with those that differ only by error made the one that has the most characters."""
    left, common = np.array(sizes), np.zeros(len(sizes))
    while (open_places := np.flatnonzero(common == 0)).size:
        own, counts = left[open_places].tolist(), [lengths[place] for place in open_places]
        usual = weighted_median(own, counts)
        common[(common == 0) & (np.abs(left - usual) <= max(_SAME_SIZE * usual, _PIXEL_ERROR))] = usual
    return common.tolist()


def _count_bold(line: Line, weights: list[float]) -> int:
    """Return how many of a line's first words are bold. One word's measure is too rough to stand alone."""
    pairs = zip(line.words, weights, strict=True)
    evidence = [0, *accumulate(sum(map(str.isalnum, w.text)) * (weight - _BOLDER) for w, weight in pairs)]
    best = max(evidence)
    if best - max(evidence[-1], 0) > _LEAST_RUN:
        return evidence.index(best)
    return len(weights) if evidence[-1] > _LEAST_LINE else 0


def _has_fixed_pitch(lines: list[Line]) -> bool:
    words = [word for line in lines for word in line.words if word.text.isascii()]
    counts = np.array([len(word.text) - _SIDE_ROOM for word in words])
    if len({*counts}) < _FEWEST_TYPED:
        return False
    pitches = np.array([word.box[2] - word.box[0] for word in words]) / counts
    errors = np.abs(pitches / weighted_median(pitches.tolist(), counts.tolist()) - 1) * np.sqrt(counts)
    return bool(np.quantile(errors, _TYPED_WORDS) < _PITCH_ERROR)
