"""Chooses among the spellings that the recogniser hesitated between, by what else the page says."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ocrcli.core.text import UNSPACED
from ocrcli.core.word_list import is_english
from ocrcli.core.words import GAP, Word
from ocrcli.readers.lines.words import SURE, ReadLine

_LONGEST_WORD = 30  # characters. A longer one is a sentence without spaces, and has too many spellings
_LETTERS = re.compile(r"[^\W\d_]+")
_SUBSTANCE = re.compile(r"[^\W_]|(?<=\d)[.,](?=\d)|[-$%€£¥]")
_SHORTEST_LISTED = 3  # letters. Almost any two are in the word list
_LEAST_ENGLISH = 0.6  # of a page's sure words
# How many times likelier a spelling is for each of these. Each can only tip a close call.
_KNOWN_WORD = 20  # it is English, or stands elsewhere on the page
_LOOKALIKE = 1 / 20  # a letter among digits that looks like one, or such a digit among letters
_STRANGE_LETTER = 1 / 20  # one outside ASCII, on a page that surely has none
_LOOKALIKES = re.compile(r"[0-9][.,]?[OolI](?![a-z])|(?<![a-zA-Z])[OolI][.,]?[0-9]|[a-zA-Z][01][a-zA-Z]")


def with_likeliest_spellings(lines: Sequence[ReadLine]) -> list[ReadLine]:
    """Return the lines with each unsure word in its likeliest spelling, and with that one's confidence."""
    page = _Vocabulary([word for line in lines for word in line.words])
    return [
        replace(line, words=[_respelt(line, place, page) for place in range(len(line.words))])
        for line in lines
    ]


def substance(text: str) -> str:
    """Return a word's letters and numbers. A doubt about its case or a stop after it is not worth a flag."""
    return "".join(_SUBSTANCE.findall(text.casefold()))


class _Vocabulary:
    """What a page's sure words say about its unsure ones."""

    def __init__(self, words: list[Word]) -> None:
        sure = " ".join(word.text for word in words if (word.confidence or 0) >= SURE)
        self._words = Counter(
            word for word in _LETTERS.findall(sure.lower()) if len(word) >= _SHORTEST_LISTED
        )
        self._is_ascii = "".join(self._words).isascii() and not re.search(UNSPACED, sure)
        english = sum(count for word, count in self._words.items() if is_english(word))
        self._is_english = english > _LEAST_ENGLISH * self._words.total()

    def weight(self, text: str) -> float:
        long = [word for word in _LETTERS.findall(text) if len(word) >= _SHORTEST_LISTED]
        is_known = bool(long) and all(map(self._knows, long))
        is_strange = self._is_ascii and any(c.isalpha() and not c.isascii() for c in text)
        lookalikes = len(_LOOKALIKES.findall(text))
        return _KNOWN_WORD**is_known * _STRANGE_LETTER**is_strange * _LOOKALIKE**lookalikes

    def _knows(self, word: str) -> bool:
        is_evenly_cased = word[1:].islower() or word.isupper()
        return is_evenly_cased and (word.lower() in self._words or (self._is_english and is_english(word)))


def _respelt(line: ReadLine, place: int, page: _Vocabulary) -> Word:
    word = line.words[place]
    if (word.confidence or 0) >= SURE or len(word.text) > _LONGEST_WORD or word.text == GAP:
        return word
    chances = {t: math.exp(line.log_chance(t, place, place + 1)) for t in sorted(line.spellings(place))}
    weighed = {text: chance * page.weight(text) for text, chance in chances.items()}
    best = max(weighed, key=weighed.__getitem__)
    total = sum(weighed.values()) + max(1 - sum(chances.values()), 0)
    alike = (chance for text, chance in weighed.items() if substance(text) == substance(best))
    return replace(word, text=best, confidence=sum(alike) / total if total else 0)
