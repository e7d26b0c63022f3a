"""The type that some words are mostly set in, which tells headings from the body and from each other."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ocrcli.core.words import Word

STEP = 1.08  # between two sizes of type that differ to the eye: one point at ordinary sizes
TITLE_SIZE = 1.25  # times the body's type, at the least
_FEWEST_CAPITALS = 5  # fewer may be an abbreviation


class Typeface(NamedTuple):
    """Words with no font all have the default one, since a size that is guessed from ink varies too much."""

    size: float = 0.0  # to the half point, since justified lines may be stretched a little
    font: str = ""
    bold: bool = False
    italic: bool = False
    capitals: bool = False

    def is_larger_than(self, other: "Typeface", times: float = STEP) -> bool:
        return self.size > times * other.size

    def is_stronger_than(self, other: "Typeface") -> bool:
        """Return whether it is larger, or else bolder and not smaller."""
        is_bolder = self.bold and not other.bold
        return self.is_larger_than(other) or (is_bolder and not other.is_larger_than(self))


def typeface_of(words: Iterable[Word]) -> Typeface:
    """Return the type that has most of the characters."""
    counts: Counter[tuple[float, str, bool, bool]] = Counter()
    texts = []
    for word in words:
        if word.font:
            counts[round(2 * word.size) / 2, word.font, word.style.bold, word.style.italic] += len(word.text)
            texts.append(word.text)
    if not counts:
        return Typeface()
    size, font, bold, italic = counts.most_common(1)[0][0]
    text = "".join(texts)
    capitals = text.isupper() and sum(map(str.isupper, text)) >= _FEWEST_CAPITALS
    return Typeface(size, font.rpartition("+")[2], bold, italic, capitals)  # less the name of its subset
