"""Looks for extracted values in the document's text, and parses amounts such as "$1,234.50" and "(12)"."""

import re
import unicodedata
from decimal import Decimal

from ocrcli.converter import Document
from ocrcli.core.document import MARGIN_TYPES
from ocrcli.pipeline.assemble.passages import passages_by_page
from ocrcli.writers.inline.plain import plain_block

_LETTER = r"[^\W\d_\u0e00-\U0010ffff]"  # of a script that puts spaces between words
_DIGITS = r"[0-9]{1,3}(?: [0-9]{3})+(?:[.,][0-9]+)?|[0-9]+(?:[.,'\u2019][0-9]+)*"
_MINUS = r"[-\u2212\u2013]"
_CURRENCY = r"[$\xa2-\xa5\u20a0-\u20c0]"
# "5k" and "2 lakh" are not what their digits say.
_UNIT = rf"{_CURRENCY}|%|(?!(?:k|m|mm|mn|b|bn|tn|cr|mrd|mi[lo]|la(?:kh|c))\b|[万亿千²³])[^\W\d]{{1,4}}\.?"
_AMOUNT = re.compile(
    rf"""(?P<open>\()? (?P<first>{_MINUS}[ ]?)?
    (?: [a-z]{{0,2}}{_CURRENCY}[ ]? | [a-z]{{2,3}}\.?[ ] )?
    (?P<second>{_MINUS})? \+? (?P<digits>{_DIGITS.replace(" ", "[ ]")}) (?P<last>[ ]?{_MINUS})?
    (?: [ ]?(?:{_UNIT}) )? (?(open)\))""",
    re.VERBOSE,
)


class PageText:
    """A document's text and the numbers in it. Its prices show whether it has a decimal point or comma."""

    def __init__(self, document: Document) -> None:
        blocks = [passage.block for _, passages in passages_by_page(document) for passage in passages]
        blocks += [b for page in document.pages for b in page.blocks if b.type in MARGIN_TYPES]
        # A value that is struck out is no longer the document's.
        self._text = _normalised("\n".join(plain_block(block, lambda _: "") for block in blocks))
        commas, points = (len(re.findall(rf"\d[{sign}]\d\d(?![.,]?\d)", self._text)) for sign in ",.")
        self._decimal_sign = "," if commas > points else "." if points else None
        sign = self._decimal_sign or "."
        # "12 500" may be one number or two.
        printed = re.findall(_DIGITS, self._text) + re.findall("[0-9]+(?:[.,][0-9]+)*", self._text)
        self._numbers = {_unsigned(digits, sign) for digits in printed}
        negative = rf"(?:(?<!\w){_MINUS} ?|\(){_CURRENCY}?({_DIGITS})|({_DIGITS}) ?{_MINUS}(?!\w)"
        negatives = (_unsigned(before or after, sign) for before, after in re.findall(negative, self._text))
        self._numbers |= {-number for number in negatives if number}

    def has(self, value: str | float) -> bool:
        """Return whether the value is in the text, ignoring spaces and case, and not inside a longer one."""
        if not isinstance(value, str):
            return Decimal(str(value)) in self._numbers
        if not (words := _normalised(value).split()):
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
        return _amount(text, self._decimal_sign or ".")

    def is_ambiguous(self, text: str) -> bool:
        return self._decimal_sign is None and _amount(text, ".") != _amount(text, ",")


def _normalised(text: str) -> str:
    return re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFKC", text).casefold().replace("\t", "\n"))


def _amount(text: str, decimal_sign: str) -> Decimal | None:
    if not (found := _AMOUNT.fullmatch(" ".join(text.casefold().split()))):
        return None
    size = _unsigned(found["digits"], decimal_sign)
    return -size if size and any(found.group("open", "first", "second", "last")) else size


def _unsigned(digits: str, decimal_sign: str) -> Decimal | None:
    """Return the number that the digits spell. `decimal_sign` settles "1,234", which could be either."""
    digits = re.sub("[ '\u2019]", "", digits)
    *groups, last = re.split("[.,]", digits)
    signs = re.findall("[.,]", digits)
    if not signs:
        return Decimal(last)
    could_group = len(last) == 3 and len(set(signs)) == 1 and len(groups[0]) <= 3 and int(groups[0]) > 0
    is_grouped = could_group and (len(signs) > 1 or signs[0] != decimal_sign)
    if any(len(group) not in (2, 3) for group in groups[1:]) or (not is_grouped and signs[-1] in signs[:-1]):
        return None  # a date or a version
    return Decimal("".join(groups) + ("" if is_grouped else ".") + last)
