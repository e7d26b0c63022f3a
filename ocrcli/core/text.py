"""Rules about plain text: its direction, its inline mathematics, and the hyphen at a line's end."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, reduce
from itertools import islice, pairwise

from ocrcli.core.addresses import is_broken_address
from ocrcli.core.compounds import may_be_compound, may_begin_compound
from ocrcli.core.word_list import is_english

# Chinese and Japanese break a line anywhere, with no space.
UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"

# Dollars enclose mathematics as they do in Pandoc, so that "$5 to $10" stays money. With a LaTeX sign
# between them they may also be padded with spaces, or stand against a letter, as in H$_{2}$O.
# A dollar that opens a script, such as a footnote's mark, closes nothing.
_LATEX_SIGN = r"(?=[^$]*[\\^{])"
_MATHS = re.compile(
    rf"""(?<!\\)\$(
      [\^_]\{{[^$]*\}}(?=\$)
    | (?<!\$\$)(?![^$]*__|[),/])(?:
        {_LATEX_SIGN}(?:[^\s$](?:[^$]*[^\s$])?|[ ][^$]+[ ])(?<!\\)(?=\$(?![0-9$]|[\^_]\{{))
      | (?<!\w\$)(?![^$]*(?:[*`]|[A-Za-z]{{3}}[ ][A-Za-z]{{2}}))
        [^\s$](?:[^$]*[^\s$])?(?<!\\)(?=\$(?![\w$]|\^\{{))
    ))\$""",
    re.VERBOSE,
)

# This follows a hyphen that ended a line, until the whole document can say whether the hyphen is real.
LINE_END = "\u200b"
SOFT_HYPHEN = "\xad"
_HYPHENS = ("-", "\u2010", SOFT_HYPHEN)
_HYPHEN = f"[{''.join(_HYPHENS)}]"
_LETTER = r"[^\W\d_]"
_CONTEXT = 20  # characters after a broken word, in which the next compound would have its hyphen
_HALF = f"(?<!{_LETTER})({_LETTER}+)"
_BROKEN_AT_THE_END = re.compile(f"{_HALF}({_HYPHEN})$")
_BROKEN = re.compile(f"{_HALF}({_HYPHEN}){LINE_END}(?=({_LETTER}+)(.{{0,{_CONTEXT}}}))")
_BROKEN_INSIDE_A_LINE = re.compile(
    f"{_HALF}(?<={_LETTER}{{2}})({_HYPHEN}) (?=({_LETTER}{{2,}})(.{{0,{_CONTEXT}}}))"
)
_UNUSED_SOFT_HYPHEN = re.compile(f"{SOFT_HYPHEN}(?!{LINE_END})")
_WORD = re.compile(f"{_LETTER}+(?:{_HYPHEN}[{LINE_END} ]?{_LETTER}+)*")
_REST = re.compile(f"({_LETTER}+)(.{{0,{_CONTEXT}}})")
_DASHED = re.compile(r"[\w)][-\u2010\u2013\u2014]\w|[\w.,)\u201d\u2019]\u2014[\w\u201c\u2018(]")
_BEFORE_AN_ALTERNATIVE = re.compile(r"\W?[\w-]+/")  # as in "and/or"
_LONGEST_WORD = 300  # characters, so that a long paragraph is not searched from its start

# As in "pre- and post-war" and "Ein- und Ausgang". The English ones are also syllables, in any language.
_ENGLISH_CONJUNCTION = re.compile("and|n?or|to|as|but|vs|versus")
_OTHER_CONJUNCTION = re.compile("und|oder|bis|sowie|bzw|et|ou|og|och")
_SAMPLE = 200  # different words, which tell a document's language
_LEAST_ENGLISH = 0.6  # of those. French shares up to half of its words with English
# Of the hyphens at the ends of lines, those that plainly break one word. Where the typesetter hyphenates,
# more than half do. Fewer were typed by hand, as in a table's narrow heads.
_LEAST_BROKEN = 0.25


def right_to_left_share(text: str) -> float:
    """Return the share that runs from right to left, among the characters that have a direction."""
    kinds = [unicodedata.bidirectional(character) for character in text]
    count = kinds.count("R") + kinds.count("AL")
    return count / (count + kinds.count("L") or 1)


def split_maths(text: str) -> list[str]:
    """Split a text so that the even places hold plain text and the odd ones the LaTeX between dollars."""
    return _MATHS.split(" ".join(text.split()))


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
        if not self._is_word(start + rest) and self._is_suspended(start, rest, after):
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
        return not is_known and any(
            self._counts[_stem(half)] or self._is_long_word(half) for half in (start, rest)
        )

    def _is_word(self, word: str) -> bool:
        return self._counts[_stem(word)] > 0 or (self._is_english and is_english(word))

    def _is_long_word(self, word: str) -> bool:
        return len(word) > 3 and self._is_word(word)

    def _is_written_apart(self, start: str, rest: str) -> bool:
        return self._counts[f"{start}-{_stem(rest)}"] > self._counts[_stem(start + rest)]

    def _is_suspended(self, start: str, rest: str, after: str) -> bool:
        if not after.startswith(" "):
            return False
        if not self._is_english:
            return bool(_OTHER_CONJUNCTION.fullmatch(rest))
        has_partner = rest == "and" or bool(re.search(_HYPHEN, after))  # "Chat-to" is a name
        return bool(_ENGLISH_CONJUNCTION.fullmatch(rest)) and has_partner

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
            parts = re.split(_HYPHEN, compound)
            for word in (*parts, *map("-".join, pairwise(parts))):
                counts[_stem(word)] += count
        return counts

    @cached_property
    def _is_english(self) -> bool:
        sample = [*islice((word for word in self._words if len(word) > 3 and word.isalpha()), _SAMPLE)]
        return sum(map(is_english, sample)) >= _LEAST_ENGLISH * len(sample)

    @cached_property
    def _hyphenates(self) -> bool:
        """Whether words are broken at the ends of lines. With no such lines to go by, they may be."""
        verdicts = [
            hyphen == SOFT_HYPHEN
            or (len(start) > 1 and self._is_word(start + rest) and not may_be_compound(start, rest))
            for start, hyphen, rest, _ in _BROKEN.findall(self._text)
        ]
        return sum(verdicts) >= _LEAST_BROKEN * len(verdicts)


def _stem(word: str) -> str:
    return word.removesuffix("s")


def join_lines(lines: Iterable[str]) -> str:
    """Return printed lines as one. A word that is broken at a hyphen is left for `settle_line_ends`."""
    text = reduce(join_two, filter(None, lines), "")
    return _UNUSED_SOFT_HYPHEN.sub("", f"{text[:-1]}-" if text.endswith(SOFT_HYPHEN) else text)


def join_two(first: str, second: str, spellings: Spellings | None = None) -> str:
    """Join two texts that a line's end parted. The result always ends with `second`, unchanged.

    Without `spellings`, a hyphen between letters is marked with LINE_END.
    """
    if not first:
        return second
    last, following = first[-_LONGEST_WORD:].rpartition(" ")[2], second.partition(" ")[0]
    if is_broken_address(last, following) or _BEFORE_AN_ALTERNATIVE.fullmatch(last):
        return first + second
    if (
        last.endswith(_HYPHENS)
        and (start := _BROKEN_AT_THE_END.search(last))
        and (rest := _REST.match(second))
    ):
        if spellings is None:
            return first + LINE_END + second
        return first[:-1] + spellings.between(start[1], start[2], rest[1], rest[2]) + second
    if last.endswith(SOFT_HYPHEN):  # beside a figure or a sign, it can only be a real one
        first = f"{first[:-1]}-"
    is_unspaced = re.fullmatch(2 * UNSPACED, first[-1] + second[:1])
    is_suspended = first.endswith(_HYPHENS) and _ENGLISH_CONJUNCTION.fullmatch(following)  # "2- or 3-year"
    is_dashed = _DASHED.fullmatch(first[-2:] + second[:1]) and not is_suspended
    return first + second if is_unspaced or is_dashed else f"{first} {second}"


def settle_line_ends(text: str, spellings: Spellings) -> str:
    """Keep or drop each hyphen that `join_lines` marked."""
    if LINE_END not in text:
        return text
    text = _BROKEN.sub(lambda at: at[1] + spellings.between(*at.groups()), text)
    return text.replace(SOFT_HYPHEN + LINE_END, "").replace(
        LINE_END, ""
    )  # where a half has since been replaced


def rejoin_broken_words(text: str, spellings: Spellings) -> str:
    """Make whole the words in a text whose lines were joined with spaces, as in a model's "exam- ple"."""

    def rejoined(broken: re.Match[str]) -> str:
        start, hyphen, rest, after = broken.groups()
        is_sure = rest.islower() and not spellings.may_be_dash(start.lower(), rest)
        return start + spellings.between(start, hyphen, rest, after) if is_sure else broken[0]

    if not _BROKEN_INSIDE_A_LINE.search(text):
        return text
    parts = enumerate(split_maths(text))
    return "".join(f"${part}$" if n % 2 else _BROKEN_INSIDE_A_LINE.sub(rejoined, part) for n, part in parts)
