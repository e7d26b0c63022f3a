"""Rules about plain text: its direction, its inline mathematics, and how its lines are joined."""

import re
import unicodedata
from collections.abc import Iterable
from functools import reduce

from ocrcli.core.addresses import is_broken_address
from ocrcli.core.spellings import (
    BROKEN_WORD,
    FIRST_HALF,
    HYPHENS,
    LINE_END,
    SECOND_HALF,
    SHORT_CONJUNCTION,
    SOFT_HYPHEN,
    Spellings,
)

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

_ENDS_BROKEN, _BEGINS_WORD = re.compile(f"{FIRST_HALF}$"), re.compile(SECOND_HALF)
_BROKEN_INSIDE_A_LINE = re.compile(f"{FIRST_HALF} (?={SECOND_HALF})")
_UNUSED_SOFT_HYPHEN = re.compile(f"{SOFT_HYPHEN}(?!{LINE_END})")
_DASHED = re.compile(r"[\w)][-\u2010\u2013\u2014]\w|[\w.,)\u201d\u2019]\u2014[\w\u201c\u2018(]")
_BEFORE_AN_ALTERNATIVE = re.compile(r"\W?[\w-]+/")  # as in "and/or"
_LONGEST_WORD = 300  # characters, so that a long paragraph is not searched from its start


def right_to_left_share(text: str) -> float:
    """Return the share that runs from right to left, among the characters that have a direction."""
    kinds = [unicodedata.bidirectional(character) for character in text]
    count = kinds.count("R") + kinds.count("AL")
    return count / (count + kinds.count("L") or 1)


def split_maths(text: str) -> list[str]:
    """Split a text so that the even places hold plain text and the odd ones the LaTeX between dollars."""
    return _MATHS.split(" ".join(text.split()))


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
    if is_broken_address(last, second) or _BEFORE_AN_ALTERNATIVE.fullmatch(last):
        return first + second
    has_hyphen = last.endswith(HYPHENS)
    if has_hyphen and (start := _ENDS_BROKEN.search(last)) and (rest := _BEGINS_WORD.match(second)):
        if spellings is None:
            return first + LINE_END + second
        return first[:-1] + spellings.between(*start.groups(), *rest.groups()) + second
    if last.endswith(SOFT_HYPHEN):  # beside a figure or a sign, it can only be a real one
        first = f"{first[:-1]}-"
    is_unspaced = re.fullmatch(2 * UNSPACED, first[-1] + second[:1])
    # As in "2- or 3-year".
    is_suspended = has_hyphen and (following == "and" or SHORT_CONJUNCTION.fullmatch(following))
    is_dashed = _DASHED.fullmatch(first[-2:] + second[:1]) and not is_suspended
    return first + second if is_unspaced or is_dashed else f"{first} {second}"


def settle_line_ends(text: str, spellings: Spellings) -> str:
    """Keep or drop each hyphen that `join_lines` marked."""
    if LINE_END not in text:
        return text
    text = BROKEN_WORD.sub(lambda broken: broken[1] + spellings.between(*broken.groups()), text)
    # A mark is left where a model's reading has since replaced one of the halves.
    return text.replace(SOFT_HYPHEN + LINE_END, "").replace(LINE_END, "")


def rejoin_broken_words(text: str, spellings: Spellings) -> str:
    """Make whole the words in a text whose lines were joined with spaces, as in a model's "exam- ple"."""

    def rejoined(broken: re.Match[str]) -> str:
        start, hyphen, rest, after = broken.groups()
        is_sure = (
            min(len(start), len(rest)) > 1
            and rest.islower()
            and not spellings.may_be_dash(start.lower(), rest)
        )
        return start + spellings.between(start, hyphen, rest, after) if is_sure else broken[0]

    if not _BROKEN_INSIDE_A_LINE.search(text):
        return text
    parts = enumerate(split_maths(text))
    return "".join(f"${part}$" if n % 2 else _BROKEN_INSIDE_A_LINE.sub(rejoined, part) for n, part in parts)
