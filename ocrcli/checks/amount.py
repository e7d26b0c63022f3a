"""Whether a block's text is about as much as its ink.

No one measure of ink holds for all print: letters touch or break, and spaces vary. So text is too short or
too long only where marks, strokes and words all say so.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ocrcli.checks.claims import Claim, letters_in
from ocrcli.checks.scripts import is_alphabetic
from ocrcli.ink.runs import Run, letters_of

_WORD = re.compile(r"\S*\w\S*")
_LETTERS_TO_GAUGE_BY = 60
_CLAIMS_TO_GAUGE_BY = 3


class Amount(NamedTuple):
    marks: float
    letters: float  # by strokes
    words: float

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Amount":
        return cls(sum(run.marks for run in runs), letters_of(runs), sum(run.words for run in runs))


class Gauge:
    """How much ink a letter has in one page's type, by its usual block."""

    def __init__(self, samples: Sequence[tuple[Claim, Amount]]) -> None:
        ratios = [
            np.divide(ink, written)
            for claim, ink in samples
            if _is_plain(claim) and (written := _written(claim)).letters >= _LETTERS_TO_GAUGE_BY
        ]
        self._ratio, self._error = np.array((1, 1, 1.02)), np.array((0.08, 0.03, 0.05))
        if len(ratios) >= _CLAIMS_TO_GAUGE_BY:
            # Within limits, or a model that was as wrong in every block would pass.
            self._ratio = np.median(ratios, axis=0).clip((0.7, 0.85, 0.98), (1.4, 1.15, 1.08))
            self._error = np.array((0.04, 0.02, 0.02))

    def shortfall(self, claim: Claim, ink: Amount) -> float:
        """In letters, or 0 if it is within the error of the measure."""
        written, expected = _written(claim), ink / self._ratio
        # A Chinese character has the strokes of several letters.
        letters = written.letters if is_alphabetic(claim.text) else 4 * written.letters
        is_short = _is_plain(claim) and (expected - written > self._slack(written)).all()
        return max(expected[1] - letters, 1) if is_short or letters < 0.6 * min(expected[:2]) - 10 else 0

    def excess(self, claim: Claim, ink: Amount) -> float:
        written, expected = _written(claim), ink / self._ratio
        is_long = _is_plain(claim) and (written - expected > self._slack(written)).all()
        is_far_too_long = written.letters > 1.7 * max(expected[:2]) + 10
        if has_too_many_words(claim, ink):
            return written.letters
        return max(written.letters - expected[1], 1) if is_long or is_far_too_long else 0

    def is_off(self, claim: Claim, ink: Amount) -> bool:
        """By two measures of the three, which is no fault in itself."""
        written = _written(claim)
        return int((np.abs(ink / self._ratio - written) > self._slack(written)).sum()) >= 2

    def distance(self, claim: Claim, ink: Amount) -> float:
        """In letters, by the closer of the two measures."""
        return float(np.abs(ink / self._ratio - _written(claim))[:2].min())

    def _slack(self, written: Amount) -> np.ndarray:
        return self._error * written + (8, 6, 1.5)


def has_too_many_words(claim: Claim, ink: Amount) -> bool:
    """As a table of the same short cell over and over has, though its letters may be few enough."""
    is_spaced_out = claim.holds("formula", "code") or "\\" in claim.text
    return not is_spaced_out and _written(claim).words > 1.5 * ink.words + 30


def _written(claim: Claim) -> Amount:
    letters = len(letters_in(claim.text))
    return Amount(letters, letters, len(_WORD.findall(claim.text)))


def _is_plain(claim: Claim) -> bool:
    """Symbols are ink and no letters, and a table's rules break its lines up."""
    return is_alphabetic(claim.text) and not claim.holds("table", "code", "formula") and "$" not in claim.text
