"""Finds a passage that a model wrote more often than it is printed, though its reply came to an end.

A page may well repeat itself, so a repeat counts only where it has no ink of its own.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from rapidfuzz import fuzz

from ocrcli.core.geometry import share_inside
from ocrcli.pipeline.checks.amount import Amount
from ocrcli.pipeline.checks.readings import Reading, letters_in
from ocrcli.pipeline.checks.scripts import is_latin

_SAME_PLACE = 0.7  # of the smaller of two boxes, that lies in the other
_SAME_TEXT = 85  # rapidfuzz's score, out of 100, for two readings of the same words
_SHORTEST_PASSAGE = 4  # words. Fewer recur by chance
# Text over ink, and letters to spare, beyond which a text that repeats itself is too long.
_MOST_TEXT, _SLACK_LETTERS = 1.2, 4


def without_copies(readings: Sequence[Reading]) -> list[Reading]:
    """Drop each of a model's readings that says what an earlier one said, and in the same place."""
    kept: list[Reading] = []
    texts, follows_copy = {reading: reading.text for reading in readings}, False

    def is_copy(reading: Reading, earlier: Reading) -> bool:
        # Only within a doubled passage may a copy be spelt otherwise. Elsewhere it is a list's next line.
        if not fuzz.ratio(texts[reading], texts[earlier], score_cutoff=_SAME_TEXT if follows_copy else 100):
            return False
        a, b = reading.box, earlier.box
        return max(share_inside(a, b), share_inside(b, a)) > _SAME_PLACE

    for reading in readings:
        may_be_copy = reading.is_from_model and bool(letters_in(texts[reading]))
        follows_copy = may_be_copy and any(is_copy(reading, earlier) for earlier in kept)
        kept += [] if follows_copy else [reading]
    return kept


def repeated_letters(readings: Sequence[Reading]) -> Counter[Reading]:
    """Return how many of each model reading's letters are in a passage that the page has had before."""
    words = [(r, word) for r in readings if r.is_from_model for word in r.text.split() if letters_in(word)]
    seen, repeated = set(), set[int]()
    for start in range(len(words) - _SHORTEST_PASSAGE + 1):
        places = range(start, start + _SHORTEST_PASSAGE)
        if (passage := tuple(words[place][1] for place in places)) in seen:
            repeated.update(places)
        seen.add(passage)
    counts = Counter[Reading]()
    for reading, word in map(words.__getitem__, repeated):
        counts[reading] += len(letters_in(word))
    return counts


def doubled_letters(reading: Reading, repeated: int, ink: Amount, ink_lines: int) -> float:
    """Return how many letters a reading has beyond its ink, if its `repeated` letters account for them."""
    if not is_latin(reading.text):  # the ink of other scripts is measured less exactly
        return 0
    lines = [*filter(None, map(letters_in, reading.text.splitlines()))]
    copies = [line for before, line in pairwise(lines) if line == before]
    # A line of the text takes a printed line or more, which shows one copy too many where letters cannot.
    if copies and len(lines) > ink_lines:
        return sum(map(len, copies[: len(lines) - ink_lines]))
    written, printed = len(letters_in(reading.text)), max(ink.marks, ink.letters)
    is_long = written > _MOST_TEXT * printed + _SLACK_LETTERS
    return written - printed if is_long and repeated > (written - printed) / 2 else 0
