"""One cell's text as a number: its sign, digits and unit, and the cell format that shows it as printed."""

import re
from decimal import Decimal
from typing import NamedTuple

_MOST_DIGITS = 15  # a spreadsheet keeps no more, and turns the rest to zeros
_LONGEST_UNGROUPED = 9  # digits. A longer string of them is a phone number, an account or the like
_MINUS = "-\u2212\u2013\u2010\u2011\u2012"
_CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[¢-¥\u20a0-\u20c0\uffe5]|Rs\.?|kr\.?|zł|Kč|円|元"
    r"|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR|HKD|SGD)"
)
_RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_NOTE_MARK = rf"[*\u2217†‡§¶{_RAISED_DIGITS}⁽⁾\u02b0-\u02b8\u02e1-\u02e3\u1d43-\u1dbbⁱⁿ]"
_NUMBER = re.compile(
    rf"""(?P<before>(?:(?:[{_MINUS}+(]|{_CURRENCY})[ ]?){{0,3}})
    (?P<digits>[.,]?[0-9](?:[0-9.,'\u2019 ]{{0,30}}[0-9])?)
    (?P<after>(?:[ ]?(?:[%)]|{_CURRENCY})){{0,2}})
    (?P<mark>[ ]?{_NOTE_MARK}(?:,?{_NOTE_MARK}){{0,5}})?""",
    re.VERBOSE,
)
_SIGN = re.compile(rf"[{_MINUS}+(]")
# By the decimal separator. Digits are grouped in threes, or as in India: 12,34,567.
_WHOLE_PART = {
    ".": re.compile(r"\d*|[1-9]\d{0,2}([, '\u2019])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}"),
    ",": re.compile(r"\d+|[1-9]\d{0,2}([. '\u2019])\d{3}(?:\1\d{3})*"),
}


class Number(NamedTuple):
    value: Decimal
    format: str  # a spreadsheet's code, such as #,##0.00


class PrintedNumber(NamedTuple):
    before: str  # a sign, a bracket or a currency
    digits: str  # with their separators
    after: str
    mark: str  # of a note

    @classmethod
    def parse(cls, text: str) -> "PrintedNumber | None":
        """Return the parts of a text that is one number, with either a point or a comma for its decimals."""
        if not (match := _NUMBER.fullmatch(text)):
            return None
        number = cls(*match.groups(""))
        is_balanced = number.before.count("(") == number.after.count(")")
        is_power = len(number.digits) <= 2 and not number.after and number.mark.strip("⁽⁾").isdigit()
        is_one = is_balanced and len(_SIGN.findall(number.before)) <= 1 and number.after.count("%") <= 1
        return number if is_one and not is_power and number.decimal_separators else None

    @property
    def decimal_separators(self) -> set[str]:
        """Those with which the digits make a number. 1,234 has both."""
        return {separator for separator in _WHOLE_PART if self._split(separator)}

    @property
    def is_bracketed(self) -> bool:
        return "(" in self.before

    @property
    def has_minus(self) -> bool:
        return any(sign in self.before for sign in _MINUS)

    @property
    def is_bare(self) -> bool:
        return not (self.before or self.after)

    def read(self, decimal_separator: str) -> Number | None:
        if not (parts := self._split(decimal_separator)):
            return None
        whole, fraction = parts
        value = Decimal(f"0{re.sub('[^0-9]', '', whole)}.{fraction}").scaleb(-2 * ("%" in self.after))
        digits = ("0" if whole.isdecimal() else "#,##0" if whole else "") + f".{'0' * len(fraction)}".rstrip(
            "."
        )
        printed = _literal(self.before) + digits + _literal(self.after + self.mark)
        if not (self.is_bracketed or self.has_minus):
            return Number(value, printed)
        # The second part of a format is for negative values, and the third for zero.
        before, after = _SIGN.sub("", self.before).lstrip(), self.after.replace(")", "")
        positive = _literal(before) + digits + _literal(after + self.mark)
        return Number(-value, f"{positive};{printed}" + f";{printed}" * (not value))

    def _split(self, decimal_separator: str) -> tuple[str, str] | None:
        """Return the digits before and after the separator, if they make a number that can be kept whole."""
        whole, separator, fraction = self.digits.partition(decimal_separator)
        is_number = _WHOLE_PART[decimal_separator].fullmatch(whole) and (
            fraction.isdecimal() or not separator
        )
        is_long_code = self.digits.isdecimal() and len(whole) > _LONGEST_UNGROUPED
        is_too_exact = len(re.sub("[^0-9]", "", self.digits).lstrip("0")) > _MOST_DIGITS
        has_leading_zero = re.match(r"0\d", whole)
        return (
            (whole, fraction)
            if is_number and not (is_long_code or is_too_exact or has_leading_zero)
            else None
        )


def _literal(text: str) -> str:
    """Return the part of a format that shows this text. Only a bare percent sign multiplies by 100."""
    return "%".join(f'"{part}"' if part else "" for part in text.split("%"))
