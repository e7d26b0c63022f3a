"""Whether a value stands in the document's text, and what its figures mean there."""

import re
import unicodedata
from decimal import Decimal

from ocrcli.assemble.flow import flow
from ocrcli.checks.margins import FURNITURE
from ocrcli.document import Document
from ocrcli.extraction.amounts import FIGURES, MINUS, SIGN, amount, unsigned

# Of the scripts that put spaces between words.
_LETTER = r"[^\W\d_\u0e00-\U0010ffff]"


class Evidence:
    def __init__(self, document: Document) -> None:
        texts = [passage.block.content for _, passages in flow(document) for passage in passages]
        texts += [b.content for page in document.pages for b in page.blocks if b.type in FURNITURE]
        self._text = _plain("\n".join(texts))
        commas, points = (
            len(re.findall(rf"\d{sign}\d\d(?![\d]|[.,]\d)", self._text)) for sign in (",", r"\.")
        )
        self._decimal_sign = "," if commas > points else "." if points else None
        sign = self._decimal_sign or "."
        self._numbers = {
            unsigned(found, sign)
            for found in re.findall(FIGURES, self._text) + re.findall("[0-9]+(?:[.,][0-9]+)*", self._text)
        }
        negative = rf"(?:(?<!\w){MINUS} ?|\(){SIGN}?({FIGURES})|({FIGURES}) ?{MINUS}(?!\w)"
        negatives = (unsigned(before or after, sign) for before, after in re.findall(negative, self._text))
        self._numbers |= {-number for number in negatives if number}

    def has(self, value: str | float) -> bool:
        """Spaces and case aside, and not as part of a longer word or number."""
        if not isinstance(value, str):
            return Decimal(str(value)) in self._numbers
        if not (words := _plain(value).split()):
            return True
        first, last = words[0][0], words[-1][-1]
        before = r"(?<!\d)(?<!\d[.,])" if first.isdigit() else f"(?<!{_LETTER})" * first.isalpha()
        after = r"(?![.,]?\d)" * last.isdigit()
        # A figure may touch its unit, but a code with a letter more is another code.
        after += f"(?!{_LETTER})" * (last.isalnum() and bool(re.search(_LETTER, "".join(words))))
        # "12 5" is not 125, unless the value has that space too.
        spelt = r"\s*".join(re.escape(piece) for word in words for piece in re.findall(r"\d+|\D", word))
        return re.search(before + spelt + after, self._text) is not None

    def number(self, text: str) -> Decimal | None:
        return amount(text, self._decimal_sign or ".")

    def is_ambiguous(self, text: str) -> bool:
        return self._decimal_sign is None and amount(text, ".") != amount(text, ",")


def _plain(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text).casefold().replace("\t", "\n"))
