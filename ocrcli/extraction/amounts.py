"""Amounts as they are printed: "$1,234.50", "1.234,50 EUR", "(12)"."""

import re
from decimal import Decimal

FIGURES = r"[0-9]{1,3}(?: [0-9]{3})+(?:[.,][0-9]+)?|[0-9]+(?:[.,'\u2019][0-9]+)*"
MINUS = r"[-\u2212\u2013]"
SIGN = r"[$\xa2-\xa5\u20a0-\u20c0]"  # of a currency
# "5k" and "2 lakh" are not what their digits say.
_UNIT = rf"{SIGN}|%|(?!(?:k|m|mm|mn|b|bn|tn|cr|mrd|mi[lo]|la(?:kh|c))\b|[万亿千²³])[^\W\d]{{1,4}}\.?"
_AMOUNT = re.compile(
    rf"""(?P<open>\()? (?P<first>{MINUS}[ ]?)?
    (?: [a-z]{{0,2}}{SIGN}[ ]? | [a-z]{{2,3}}\.?[ ] )?
    (?P<second>{MINUS})? \+? (?P<figures>{FIGURES.replace(" ", "[ ]")}) (?P<last>[ ]?{MINUS})?
    (?: [ ]?(?:{_UNIT}) )? (?(open)\))""",
    re.VERBOSE,
)


def amount(text: str, decimal_sign: str) -> Decimal | None:
    if not (found := _AMOUNT.fullmatch(" ".join(text.casefold().split()))):
        return None
    size = unsigned(found["figures"], decimal_sign)
    return -size if size and any(found.group("open", "first", "second", "last")) else size


def unsigned(figures: str, decimal_sign: str) -> Decimal | None:
    """`decimal_sign` settles "1,234" and "1.234", which alone could be either."""
    figures = re.sub("[ '\u2019]", "", figures)
    *groups, last = re.split("[.,]", figures)
    signs = re.findall("[.,]", figures)
    if not signs:
        return Decimal(last)
    could_group = len(last) == 3 and len(set(signs)) == 1 and len(groups[0]) <= 3 and int(groups[0]) > 0
    is_grouped = could_group and (len(signs) > 1 or signs[0] != decimal_sign)
    if any(len(group) not in (2, 3) for group in groups[1:]) or (not is_grouped and signs[-1] in signs[:-1]):
        return None  # a date or a version
    return Decimal("".join(groups) + ("" if is_grouped else ".") + last)
