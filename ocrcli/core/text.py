"""Rules about plain text: its direction, its inline mathematics, and the hyphen at a line's end."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, reduce

# Chinese and Japanese break a line anywhere, with no space.
UNSPACED = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"

# Dollars enclose mathematics as they do in Pandoc, so that "$5 to $10" stays money. With a LaTeX sign
# between them they may also be padded with spaces, or stand against a letter, as in H$_{2}$O.
_LATEX_SIGN = r"(?=[^$]*[\\^{])"
_MATHS = re.compile(
    rf"""(?<![\\$])\$(?![^$]*__)(
      {_LATEX_SIGN}(?:[^\s$](?:[^$]*[^\s$])?|[ ][^$]+[ ])(?<!\\)(?=\$(?![0-9$]))
    | (?<!\w\$)(?![^$]*(?:[*`]|[A-Za-z]{{3}}[ ][A-Za-z]{{2}}))[^\s$](?:[^$]*[^\s$])?(?<!\\)(?=\$(?![\w$]))
    )\$""",
    re.VERBOSE,
)

_LETTER = r"[^\W\d_]"
_LONGEST_WORD = 60  # characters, so that a long paragraph is not searched from its start
_BROKEN_INSIDE_A_LINE = re.compile(rf"(?<!{_LETTER})({_LETTER}{{2,}})[-\xad] ({_LETTER}{{2,}})")
# As in "pre- and post-war" and "Ein- und Ausgang".
_CONJUNCTION = re.compile("and|n?or|to|as|but|vs|versus|und|oder|bis|sowie|als|et|ou|en|of|og|och")
_KEEPS_ITS_HYPHEN = re.compile("well|self|ill|half|cross|high|low|long|short|full|so")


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

    @cached_property
    def counts(self) -> Counter[str]:
        pattern = re.compile(f"{_LETTER}+(?:-{_LETTER}+)*")
        return Counter(word for text in self._texts for word in pattern.findall(text.casefold()))


def join_lines(lines: Iterable[str]) -> str:
    """Return printed lines as one, with the words that were broken at their ends made whole."""
    text = reduce(join_two, filter(None, lines), "")
    return re.sub("\xad$", "-", text).replace("\xad", "")


def join_two(first: str, second: str, spellings: Spellings | None = None) -> str:
    """Join two texts that a line's end parted. The result always ends with `second`, unchanged."""
    start = first.endswith(("-", "\xad")) and re.search(f"({_LETTER}+).$", first[-_LONGEST_WORD:])
    if start and (rest := re.match(f"{_LETTER}+", second)):
        return first[:-1] + _between_halves(start[1], rest[0], spellings, at_line_end=True) + second
    is_address = first.endswith(("/", "_")) and "://" in first.rpartition(" ")[2]
    is_unspaced = re.fullmatch(2 * UNSPACED, first[-1:] + second[:1])
    is_dashed = re.fullmatch(r"[\w)][-\u2013\u2014]\w", first[-2:] + second[:1])
    return first + second if is_address or is_unspaced or is_dashed or not first else f"{first} {second}"


def rejoin_broken_words(text: str, spellings: Spellings) -> str:
    """Make whole the words in a text whose lines were joined with spaces, as in a model's "exam- ple"."""

    def rejoined(broken: re.Match[str]) -> str:
        start, rest = broken.groups()
        between = _between_halves(start, rest, spellings, at_line_end=False)
        return start + between + rest if rest.islower() else broken[0]

    if not _BROKEN_INSIDE_A_LINE.search(text):
        return text
    parts = enumerate(split_maths(text))
    return "".join(f"${part}$" if n % 2 else _BROKEN_INSIDE_A_LINE.sub(rejoined, part) for n, part in parts)


def _between_halves(start: str, rest: str, spellings: Spellings | None, at_line_end: bool) -> str:
    """Return what belongs between the halves on either side of a hyphen: "", "-" or "- "."""
    if spellings is None:
        return "" if "a" <= rest[0] <= "z" else "-"
    counts, has_capital = spellings.counts, not rest.islower()
    start, rest = start.casefold(), rest.casefold()
    whole, hyphenated = counts[start + rest], counts[f"{start}-{rest}"]
    if whole or hyphenated:
        return "" if whole >= hyphenated else "-"
    are_words = [counts[start] > 1, counts[rest] > 1]  # each half was counted once, where it stands
    # Inside a line, the hyphen may be a dash.
    if _CONJUNCTION.fullmatch(rest) or (any(are_words) and not at_line_end):
        return "- "
    return "-" if has_capital or all(are_words) or _KEEPS_ITS_HYPHEN.fullmatch(start) else ""
