"""Decides between two readings of one word, from what each model saw and from the word list."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from ocrcli.core.text import UNSPACED
from ocrcli.core.word_list import is_english
from ocrcli.pipeline.cross_check.tokens import (
    LOOKALIKES,
    Printed,
    Written,
    by_line,
    key_of,
    letters,
    printed_text,
    written_text,
)
from ocrcli.readers.lines.lattice import BLANK, Step, best_characters, log_chance

# The VLM's probability for a word that it wrote, if that is known.
Sureness = Callable[[str], float | None]

# Evidence is counted in natural logarithms of odds, for the printed word and against the written one.
_MOST_FROM_LINES = 9.0  # however ill the VLM's word fits the print
_MOST_AGAINST_A_MARK = 4.0  # at a word's edge, where the line reader drops raised and faint ones
_FIRST_CHOICE = 1.0  # for being the line reader's own word, however unsure of it that is
_MOST_FROM_VLM = 5.0  # however sure it was. It is as sure of many a word that it merely expects
_UNKNOWN_SURENESS = 0.9  # as from a server that gives no probabilities
_LOOKS_RIGHT = 3.0  # for a word of the word list, and for "1680" against "168o"
PLAUSIBLE = 0.5  # a model's own chance for its word
_IMPOSSIBLE = -1000.0  # for a text that is too long for its steps
_SETTLED, _SETTLED_NUMBER = 1.5, 2.5
_SHORTEST_WORD = 3  # letters. The word list has most shorter strings

_DASHES = str.maketrans("\u2010\u2011\u2012\u2013\u2014\u2212", "------")
_SEPARATOR = re.compile(r"(?<=\d)[.,:/-](?=\d)")
_NUMBER = re.compile(r"(?<![^\W\d])\d|\d\d")  # and not one digit amid a word's letters
_DIGIT_BY_LETTER = re.compile(r"(?<=\d)(?=[^\W\d])|(?<=[^\W\d])(?=\d)")
_MINUS = re.compile(r"(?:^|[\s(:=$£¥€])-[$£¥€]?\.?\d")
# What stands around a word is left as the VLM wrote it, but for a number's sign or point.
_CORE = re.compile(r"(?:[-\u2013\u2212]?[$£¥€]?\.?(?=\d))?[^\W_](?:.*[^\W_])?%?|[$%£¥€]", re.DOTALL)


class Verdict(NamedTuple):
    printed: str  # without the punctuation around it
    written: str  # likewise
    is_printed: bool  # that one is the likelier
    is_settled: bool
    is_number: bool


def agree(printed: Sequence[Printed], written: Sequence[Written]) -> bool:
    """Return whether two readings differ in style at most."""
    ours, theirs = letters(printed), letters(written)
    if ours != theirs:  # the rest of a broken word may be far off, as in the next column
        return theirs.startswith(ours) and printed[-1].is_broken
    if ours.isalpha() or (a := _plain(printed_text(printed))) == (b := _plain(written_text(written))):
        return True
    before_a = _plain(printed[0].text[: printed[0].start])
    before_b = _plain(written[0].passage.text[: written[0].start])
    lacks_minus = any(
        _MINUS.search(one) and "-" not in before.rstrip()[-1:] + other
        for one, before, other in ((a, before_b, b), (b, before_a, a))
    )
    # A space may stand for a separator of thousands, and for one that is too faint to read.
    return not lacks_minus and (_digits(a) == _digits(b) or _SEPARATOR.sub(" ", b) == a)


def weigh(printed: Sequence[Printed], written: Sequence[Written], sureness: Sureness) -> Verdict:
    """Return the evidence on two readings that do not `agree`."""
    ours, theirs = core(printed_text(printed)), core(written_text(written))
    has_digits = any(map(str.isdigit, ours + theirs))
    own, margin = _chances(printed, ours, theirs, _number_key if has_digits else key_of)
    vlm = sureness(theirs) or _UNKNOWN_SURENESS
    # Where the line reader doubts its own word, it may be reading what it cannot, such as handwriting.
    odds = min(margin, _most_from_lines(key_of(ours), key_of(theirs)), max(_log_odds(own), 0) + _FIRST_CHOICE)
    odds += _LOOKS_RIGHT * _looks_better(ours, theirs) - min(_log_odds(vlm), _MOST_FROM_VLM)
    is_number = bool(_NUMBER.search(ours) or _NUMBER.search(theirs))
    # In handwriting both are unsure, and the line reader is the more so.
    is_printed = odds > 0 and own >= min(vlm, PLAUSIBLE)
    # Both may be wrong.
    is_plausible = own >= PLAUSIBLE if is_printed else vlm >= PLAUSIBLE or _is_listed(theirs)
    is_settled = is_plausible and (odds if is_printed else -odds) >= (
        _SETTLED_NUMBER if is_number else _SETTLED
    )
    return Verdict(ours, theirs, is_printed, is_settled, is_number)


def core(text: str) -> str:
    found = _CORE.search(text)
    return found[0] if found else text


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_DASHES)


def _digits(text: str) -> list[str]:
    """Return a text's numbers with the signs inside them, and with any point that they begin with."""
    return re.findall(r"(?:(?<![\w.])\.)?\d+(?:[.,:/-]\d+)*", "".join(text.split()))


def _number_key(character: str) -> str:
    return key_of(character) or "".join(sign for sign in _plain(character) if sign in ".,:/-")


def _chances(
    printed: Sequence[Printed], ours: str, theirs: str, fold: Callable[[str], str]
) -> tuple[float, float]:
    """Return the line reader's chance for its own text, and the logarithm of its odds against the other."""
    spans = [(own[0].line, own[0].index, own[-1].index + 1) for own in by_line(printed)]
    words = [word for line, first, end in spans for word in line.words[first:end]]
    whole, ours, theirs = (
        "".join(map(fold, printed[0].line.as_steps_run(text)))
        for text in (" ".join(word.text for word in words), ours, theirs)
    )
    # A line with no spaces is one word, of which these tokens are a part.
    other = whole.replace(ours, theirs, 1) if ours in whole else theirs
    scores = [
        _scores([_folded(step, fold) for steps in look for step in steps], whole, other)
        for look in zip(*(line.views(first, end) for line, first, end in spans), strict=False)
    ]
    own, alternative = map(fmean, zip(*scores, strict=True))
    is_part = re.search(UNSPACED, whole)
    return math.exp(own) if is_part else math.prod(word.confidence or 0 for word in words), own - alternative


def _scores(steps: Sequence[Step], *texts: str) -> list[float]:
    """Return each text's `log_chance` where they differ. Its time grows with the square of the length."""
    seen = best_characters(steps)
    best = "".join(character.text for character in seen)
    first = max(min(Prefix.similarity(best, text) for text in texts) - 1, 0)
    last = max(min(Postfix.similarity(best[first + 1 :], text[first + 1 :]) for text in texts) - 1, 0)
    steps = steps[seen[first - 1].end if first else 0 : seen[-last].first if last else None]
    return [max(log_chance(steps, text[first : len(text) - last]), _IMPOSSIBLE) for text in texts]


def _folded(step: Step, fold: Callable[[str], str]) -> Step:
    """Return a step in which the characters that differ only in style are one."""
    folded: defaultdict[str, float] = defaultdict(float)
    for character, chance in step.items():
        folded[fold(character)[:1] or BLANK] += chance
    return folded


def _log_odds(chance: float) -> float:
    return math.log(max(chance, 1e-6) / max(1 - chance, 1e-6))


def _most_from_lines(ours: str, theirs: str) -> float:
    """Return the most that the line reader counts for. It is sure of the faults that it makes most often."""
    if ours != theirs and ours.translate(LOOKALIKES) == theirs.translate(LOOKALIKES):
        return _FIRST_CHOICE
    is_cut_short = ours != theirs and (theirs.startswith(ours) or theirs.endswith(ours))
    return _MOST_AGAINST_A_MARK if is_cut_short else _MOST_FROM_LINES


def _looks_better(ours: str, theirs: str) -> int:
    """Return 1 if the first text is the likelier whatever the print is, -1 if the second is, or else 0."""
    if key_of(ours).translate(LOOKALIKES) == key_of(theirs).translate(LOOKALIKES):
        mixes = len(_DIGIT_BY_LETTER.findall(theirs)) - len(_DIGIT_BY_LETTER.findall(ours))
        if mixes:
            return 1 if mixes > 0 else -1
    return _is_listed(ours) - _is_listed(theirs)


def _is_listed(text: str) -> bool:
    words = re.split(r"[\s'\u2019-]+", text.rstrip("0123456789"))  # a note's number may follow a word
    return max(map(len, words)) >= _SHORTEST_WORD and all(map(is_english, words))
