"""Checks whether a block has about as much text as its ink calls for.

No one measure of ink holds for all print: letters touch or break, and spaces vary. So text is too short or
too long only where marks, strokes and words all say so. In a script that is not alphabetic, the text does not
tell how many marks and gaps it has, so the strokes decide alone, with a wider margin.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ocrcli.pipeline.checks.readings import Reading, letters_in
from ocrcli.pipeline.checks.scripts import expected_letters, is_alphabetic, is_latin
from ocrcli.sources.ink.runs import InkRun, letters_of

_WORD = re.compile(r"\S*\w\S*")
_FEWEST_SAMPLES = 3  # blocks, for their median to be a page's scale
_SHORTEST_SAMPLE = 60  # letters. Half as many do where strokes decide alone, as the margin is wider

# Each of these has a number for marks, for strokes and for words.
_USUAL_SCALE, _USUAL_ERROR = (1, 1, 1.02), (0.08, 0.03, 0.05)  # ink over text, on a page with few samples
_SCALE_LIMITS = (0.7, 0.85, 0.98), (1.4, 1.15, 1.08)  # or a model that is as wrong in every block would pass
_MEASURED_ERROR = (0.04, 0.02, 0.02)
_SLACK = (8, 6, 1.5)  # added to the error, for short blocks

# Text over ink, beyond which even a table or mathematics is wrong.
_LEAST_TEXT, _LEAST_LATEX, _MOST_TEXT = 0.6, 0.5, 1.7
_SLACK_LETTERS = 10
_MOST_WORDS, _SLACK_WORDS = 1.5, 30
# Likewise by strokes alone, in prose that is not Latin. A right reading has 0.82 to 1.3 in 98% of 760
# rendered paragraphs, and up to 1.45 in Chinese of 11 pixels, whose strokes run together.
_LEAST_BY_STROKES, _MOST_BY_STROKES = 0.65, 1.5
_SLACK_BY_STROKES = 4  # letters


class Amount(NamedTuple):
    """How much there is of some ink or some text, by three measures."""

    marks: float
    letters: float  # by strokes
    words: float

    @classmethod
    def of_ink(cls, runs: Sequence[InkRun]) -> "Amount":
        return cls(sum(run.marks for run in runs), letters_of(runs), sum(run.words for run in runs))

    @classmethod
    def of_text(cls, text: str) -> "Amount":
        return cls(len(letters_in(text)), expected_letters(text), len(_WORD.findall(text)))


class InkScale:
    """How much ink a letter takes in one page's type, measured on that page's blocks of prose."""

    def __init__(self, inks: Mapping[Reading, Amount]) -> None:
        ratios, stroke_ratios = [], []
        for reading, ink in inks.items():
            written = Amount.of_text(reading.text)
            if _is_alphabetic_prose(reading):
                if written.letters >= _SHORTEST_SAMPLE:
                    ratios.append(np.divide(ink, written))
            elif reading.is_prose and written.letters >= _SHORTEST_SAMPLE / 2:
                # Only blocks that fit count, or a model that is as wrong in every block would pass.
                fits = _LEAST_BY_STROKES * ink.letters < written.letters < _MOST_BY_STROKES * ink.letters
                stroke_ratios += [ink.letters / written.letters] if fits else []
        self._scale, self._error = np.array(_USUAL_SCALE), np.array(_USUAL_ERROR)
        if len(ratios) >= _FEWEST_SAMPLES:
            self._scale = np.median(ratios, axis=0).clip(*_SCALE_LIMITS)
            self._error = np.array(_MEASURED_ERROR)
        self._non_alphabetic_scale = np.median(stroke_ratios) if len(stroke_ratios) >= _FEWEST_SAMPLES else 1

    def shortfall(self, reading: Reading, ink: Amount) -> float:
        """Return how many letters the text lacks for its ink, or 0 if the gap is within tolerance."""
        written, expected, tolerance = self._measure(reading, ink)
        is_short = _is_alphabetic_prose(reading) and (expected - written > tolerance).all()
        if reading.is_prose and not is_alphabetic(reading.text):
            least = _LEAST_BY_STROKES * expected[1] - _SLACK_BY_STROKES
        else:  # broken letters add strokes, so where marks can be counted they must agree
            least = _LEAST_TEXT * min(expected[:2]) - _SLACK_LETTERS
        return max(expected[1] - written.letters, 1) if is_short or written.letters < least else 0

    def excess(self, reading: Reading, ink: Amount) -> float:
        """Return how many letters the text has beyond its ink, or 0 if the gap is within tolerance."""
        written, expected, tolerance = self._measure(reading, ink)
        if has_too_many_words(reading, ink):
            return written.letters
        is_long = _is_alphabetic_prose(reading) and (written - expected > tolerance).all()
        if reading.is_prose and not is_latin(reading.text):
            most = _MOST_BY_STROKES * expected[1] + _SLACK_BY_STROKES
        else:
            most = _MOST_TEXT * max(expected[:2]) + _SLACK_LETTERS
        return max(written.letters - expected[1], 1) if is_long or written.letters > most else 0

    def is_off(self, reading: Reading, ink: Amount) -> bool:
        """Return whether the text may misfit its ink. In an alphabet, two measures of the three suffice."""
        if not is_alphabetic(reading.text):
            return bool(self.shortfall(reading, ink) or self.excess(reading, ink))
        written, expected, tolerance = self._measure(reading, ink)
        by_marks, by_strokes, by_words = np.abs(expected - written) > tolerance
        if by_strokes:
            return bool(by_marks or by_words)
        # The hairlines of Hebrew and Cyrillic break easily, which adds marks and gaps but no strokes.
        return bool(by_marks and by_words and is_latin(reading.text))

    def distance(self, reading: Reading, ink: Amount) -> float:
        """Return how many letters lie between the text and its ink, by the closest measure that holds."""
        written, expected, _ = self._measure(reading, ink)
        by_marks, by_strokes, _ = np.abs(expected - written)
        return float(min(by_marks, by_strokes) if is_alphabetic(reading.text) else by_strokes)

    def _measure(self, reading: Reading, ink: Amount) -> tuple[Amount, np.ndarray, np.ndarray]:
        """Return how much text was written, how much the ink calls for, and how far the two may differ."""
        written, expected = Amount.of_text(reading.text), ink / self._scale
        if not is_alphabetic(reading.text):
            expected[1] = ink.letters / self._non_alphabetic_scale
        return written, expected, self._error * written + _SLACK


def is_short_latex(latex: str, ink: Amount) -> bool:
    """Return whether a formula is too short for its ink. Right LaTeX has a character for each mark."""
    return len(latex) < _LEAST_LATEX * ink.marks - _SLACK_LETTERS


def has_too_many_words(reading: Reading, ink: Amount) -> bool:
    """Return whether the words outnumber the ink's, as a loop of short cells does with few letters."""
    is_spaced_out = reading.holds("formula", "code") or "\\" in reading.text
    # Where a bar joins each word into one mark, the gaps between words are not told from those within them.
    words = ink.words if is_alphabetic(reading.text) else max(ink.words, ink.marks)
    return not is_spaced_out and Amount.of_text(reading.text).words > _MOST_WORDS * words + _SLACK_WORDS


def _is_alphabetic_prose(reading: Reading) -> bool:
    return reading.is_prose and is_alphabetic(reading.text)
