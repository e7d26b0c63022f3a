"""Words that were broken at the end of a line. The document's other words say which hyphens are real."""

import re
from collections import Counter
from functools import cached_property

from ocrcli.document import Page
from ocrcli.letters import UNSPACED
from ocrcli.writers.escaping import split_maths

PROSE = ("text", "list_item", "caption", "footnote")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"(?<![^\W\d_])([^\W\d_]{2,})[-\xad] ([^\W\d_]{2,})")
# "Pre- and post-war", "Ein- und Ausgang".
_BETWEEN_HALVES = re.compile("and|n?or|to|as|but|vs|versus|und|oder|bis|sowie|als|et|ou|en|of|og|och")
_KEEPS_ITS_HYPHEN = re.compile("well|self|ill|half|cross|high|low|long|short|full|so")


class Words:
    def __init__(self, pages: list[Page]) -> None:
        self._pages = pages

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(
            word for page in self._pages for b in page.blocks for word in _WORD.findall(b.content.casefold())
        )

    def between(self, start: str, rest: str, is_line_end: bool) -> str:
        """What belongs between the halves on either side of a hyphen. Inside a line it may be a dash."""
        start, rest, is_capital = start.casefold(), rest.casefold(), not rest.islower()
        whole, hyphened = self._counts[start + rest], self._counts[f"{start}-{rest}"]
        if whole or hyphened:
            return "" if whole >= hyphened else "-"
        # Each half has been counted once, where it stands.
        are_words = [self._counts[start] > 1, self._counts[rest] > 1]
        if _BETWEEN_HALVES.fullmatch(rest) or (any(are_words) and not is_line_end):
            return "- "
        return "-" if is_capital or all(are_words) or _KEEPS_ITS_HYPHEN.fullmatch(start) else ""

    def joined(self, first: str, second: str) -> str:
        """The two parts of a paragraph. The second always ends the result unchanged."""
        start, rest = re.search(r"([^\W\d_]+)[-\xad]$", first[-60:]), re.match(r"[^\W\d_]+", second)
        if start and rest:
            return first[:-1] + self.between(start[1], rest[0], is_line_end=True) + second
        touches = re.fullmatch(2 * UNSPACED, first[-1:] + second[:1]) or re.search(
            r"\S[-\u2013\u2014]$", first[-2:]
        )
        return first + second if touches else f"{first} {second}"


def mend_hyphens(pages: list[Page]) -> None:
    """Where a model wrote "exam- ple". A text layer's lines are joined as they are read."""
    words = Words(pages)

    def mended(broken: re.Match[str]) -> str:
        start, rest = broken.groups()
        return start + words.between(start, rest, is_line_end=False) + rest if rest.islower() else broken[0]

    for block in (block for page in pages for block in page.blocks):
        if block.source == "model" and block.type in PROSE and _BROKEN.search(block.content):
            parts = split_maths(block.content)
            block.content = "".join(
                f"${p}$" if n % 2 else _BROKEN.sub(mended, p) for n, p in enumerate(parts)
            )
