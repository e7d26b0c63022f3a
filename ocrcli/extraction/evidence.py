"""Whether a value stands in the document's text, and what its figures mean there."""

import re
import unicodedata
from decimal import Decimal

from ocrcli.assemble.flow import flow
from ocrcli.checks.margins import FURNITURE
from ocrcli.document import Document

_FIGURES = r"\d+(?:[.,'\u2019]\d+)*"
_SPACED_FIGURES = r"\d{1,3}(?: \d{3})+(?:[.,]\d+)?"
_MINUS = "-\u2212\u2013"
_AMOUNT = re.compile(rf"(?P<before>\D{{0,6}}?)(?P<figures>{_SPACED_FIGURES}|{_FIGURES})(?P<after>\D{{0,6}})")


class Evidence:
    def __init__(self, document: Document) -> None:
        texts = [passage.block.content for _, passages in flow(document) for passage in passages]
        texts += [b.content for page in document.pages for b in page.blocks if b.type in FURNITURE]
        self._text = _plain("\n".join(texts))
        commas, points = (
            len(re.findall(rf"\d{sign}\d\d(?![\d]|[.,]\d)", self._text)) for sign in (",", r"\.")
        )
        self._decimal_sign = "," if commas > points else "."
        figures = re.findall(_FIGURES, self._text) + re.findall(_SPACED_FIGURES, self._text)
        self._numbers = {self._unsigned(found) for found in figures}

    def has(self, value: str | float) -> bool:
        """Spaces and case aside, and not as part of a longer word or number."""
        if not isinstance(value, str):
            return abs(Decimal(str(value))) in self._numbers
        characters = _plain(value).replace(" ", "").replace("\n", "")
        if not characters:
            return True
        before = r"(?<!\d)(?<!\d[.,])" if characters[0].isdigit() else "(?<![a-z])" * characters[0].isalpha()
        after = r"(?![.,]?\d)" if characters[-1].isdigit() else "(?![a-z])" * characters[-1].isalpha()
        # "12 5" is not 125, unless the value has that space too.
        words = [r"\s*".join(map(re.escape, re.findall(r"\d+|\D", word))) for word in _plain(value).split()]
        return re.search(before + r"\s*".join(words) + after, self._text) is not None

    def number(self, text: str) -> Decimal | None:
        """Of an amount as printed: "$1,234.50", "1.234,50 EUR", "(12)"."""
        amount = _AMOUNT.fullmatch(_plain(text).strip())
        # "5k", "2 million" and ".5" are not what their digits say.
        if (
            not amount
            or re.fullmatch(r" ?(k|m|mn|bn?|mi[lo]\w*\.?|万|亿)", amount["after"])
            or re.search(r"(?<![a-z])[.,]$", amount["before"])
        ):
            return None
        size = self._unsigned(amount["figures"])
        signs = amount["before"] + amount["after"]
        is_negative = (
            any(sign in amount["before"] for sign in _MINUS)
            or amount["after"] == "-"
            or {"(", ")"} <= set(signs)
        )
        return size and (-size if is_negative else size)

    def _unsigned(self, figures: str) -> Decimal | None:
        figures = re.sub("[ '\u2019]", "", figures)
        *groups, last = re.split("[.,]", figures)
        signs = re.findall("[.,]", figures)
        if not signs:
            return Decimal(last)
        # Only "1,234" and "1.234" could be either, and there the document's other figures decide.
        could_group = len(last) == 3 and len(set(signs)) == 1 and len(groups[0]) <= 3 and int(groups[0]) > 0
        is_grouped = could_group and (len(signs) > 1 or signs[0] != self._decimal_sign)
        if any(len(group) not in (2, 3) for group in groups[1:]) or (
            not is_grouped and signs[-1] in signs[:-1]
        ):
            return None  # a date or a version
        return Decimal("".join(groups) + ("" if is_grouped else ".") + last)


def _plain(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text).casefold().replace("\t", "\n"))
