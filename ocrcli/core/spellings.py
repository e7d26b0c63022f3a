"""Decides whether a hyphen at a line's end is real, from how the document writes its words."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice, pairwise
from math import ceil

from ocrcli.core.compounds import may_be_compound, may_begin_compound
from ocrcli.core.word_list import is_english

# This follows a hyphen that ended a line, until the whole document can say whether the hyphen is real.
LINE_END = "\u200b"
SOFT_HYPHEN = "\xad"
HYPHENS = ("-", "\u2010", SOFT_HYPHEN)

_HYPHEN = f"[{''.join(HYPHENS)}]"
_LETTER = r"[^\W\d_]"
# The groups of these two patterns are the arguments of `Spellings.between`.
FIRST_HALF = f"(?<!{_LETTER})({_LETTER}+)({_HYPHEN})"
SECOND_HALF = f"({_LETTER}+)(.{{0,20}})"  # with room for the hyphen of the next compound
BROKEN_WORD = re.compile(f"{FIRST_HALF}{LINE_END}(?={SECOND_HALF})")
_WORD = re.compile(f"{_LETTER}+(?:{_HYPHEN}[{LINE_END} ]?{_LETTER}+)*")

# As in "pre- and post-war" and "Ein- und Ausgang".
_CONJUNCTION = re.compile("and|und|oder|bis|sowie|bzw|et|ou|og|och")
SHORT_CONJUNCTION = re.compile("n?or|to|as|but|vs")  # these also end many names and foreign words

_SAMPLE = 200  # of the commonest words, which tell a document's language
_LEAST_ENGLISH = 0.6  # of those. French shares up to half of its words with English
# Of the hyphens at the ends of lines, those that plainly break one word. Where the typesetter hyphenates,
# more than half do. Fewer were typed by hand, as in a table's narrow heads.
_LEAST_BROKEN = 0.25


class Spellings:
    """How a document writes its words, which tells a real hyphen from one that only ends a line."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = texts  # not read until a hyphen is in question

    def between(self, start: str, hyphen: str, rest: str, after: str) -> str:
        """Return what belongs between the halves at a line's end: nothing, the hyphen, or that and a space.

        `after` is the text that follows the second half.
        """
        # Not so "Saint-Malo", "DNA-binding", "X-ray", or a script that has no case.
        looks_whole = len(start) > 1 and (rest[0].isupper() if start.isupper() else rest[0].islower())
        is_name, is_in_capitals, start, rest = rest.istitle(), start.isupper(), start.lower(), rest.lower()
        if self._is_written_apart(start, rest):
            return hyphen.replace(SOFT_HYPHEN, "-")
        if hyphen == SOFT_HYPHEN:
            return "-" if is_name and not self._is_word(start + rest) else ""
        if not self._is_word(start + rest) and self._is_suspended(rest, after):
            return f"{hyphen} "
        # "Re-sign" and "re-cover" are not "resign" and "recover", in whichever document they stand.
        is_again = start == "re" and self._is_english and may_be_compound(start, rest)
        if self._counts[_stem(start + rest)] and len(start) > 1 and (self._hyphenates or not is_again):
            return ""
        if not looks_whole:
            return hyphen
        if self._is_english and may_be_compound(start, rest):
            return "" if self._hyphenates and self._is_word(start + rest) else hyphen
        if self._is_word(start + rest):
            return ""
        if self._is_english:
            is_in_doubt = may_begin_compound(start) or is_english(rest)
        else:  # there is no list to ask. Russian has many compounds, and German and French break many words
            is_in_doubt = not (start[-1].isascii() or rest[0].isascii())
        return hyphen if is_in_capitals or (is_in_doubt and not self._hyphenates) else ""

    def may_be_dash(self, start: str, rest: str) -> bool:
        """Return whether a hyphen with a space after it, inside a line, may stand between two words."""
        is_known = self._is_word(start + rest) or self._is_written_apart(start, rest)
        has_a_word = any(
            self._counts[_stem(half)] or (_is_long(half) and self._is_word(half)) for half in (start, rest)
        )
        return has_a_word and not is_known

    def _is_word(self, word: str) -> bool:
        return self._counts[_stem(word)] > 0 or (self._is_english and is_english(word))

    def _is_written_apart(self, start: str, rest: str) -> bool:
        return self._counts[f"{start}-{_stem(rest)}"] > self._counts[_stem(start + rest)]

    def _is_suspended(self, rest: str, after: str) -> bool:
        """Return whether a hyphen waits for the second half of the next compound."""
        has_partner = SHORT_CONJUNCTION.fullmatch(rest) and re.search(_HYPHEN, after) and self._is_english
        return after.startswith(" ") and bool(_CONJUNCTION.fullmatch(rest) or has_partner)

    @cached_property
    def _text(self) -> str:
        return "\n".join(self._texts).lower()

    @cached_property
    def _words(self) -> Counter[str]:
        """The words and compounds, but for those that are broken."""
        found = Counter(_WORD.findall(self._text))
        return Counter({word: n for word, n in found.items() if LINE_END not in word and " " not in word})

    @cached_property
    def _counts(self) -> Counter[str]:
        """How often each word is written, and each pair of words with a hyphen between them."""
        counts: Counter[str] = Counter()
        for compound, count in self._words.items():
            parts = [compound] if compound.isalpha() else re.split(_HYPHEN, compound)
            for word in (*parts, *map("-".join, pairwise(parts))):
                counts[_stem(word)] += count
        return counts

    @cached_property
    def _is_english(self) -> bool:
        sample = [word for word, _ in self._words.most_common(_SAMPLE) if _is_long(word) and word.isalpha()]
        needed = ceil(_LEAST_ENGLISH * len(sample))
        return len([*islice(filter(is_english, sample), needed)]) == needed

    @cached_property
    def _hyphenates(self) -> bool:
        """Whether words are broken at the ends of lines. With no such lines to go by, they may be."""
        verdicts = [
            hyphen == SOFT_HYPHEN
            or (len(start) > 1 and self._is_word(start + rest) and not may_be_compound(start, rest))
            for start, hyphen, rest, _ in BROKEN_WORD.findall(self._text)
        ]
        return sum(verdicts) >= _LEAST_BROKEN * len(verdicts)


def _is_long(word: str) -> bool:
    """Return False for a word so short that the English list may have it by chance."""
    return len(word) > 3


def _stem(word: str) -> str:
    return word.removesuffix("s")
