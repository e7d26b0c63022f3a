"""Says whether the large letter that opens a paragraph is part of the word beside it."""

import re

from ocrcli.core.word_list import is_english

DROP_CAPITAL = re.compile("[\"'\u2018\u201c\u201e\xab\xbf\xa1]?.")  # it may bring its quotation mark
_OFTENER_AFTER_A = ("long", "new")  # as the first words of a text, than "along" and "anew"


def begins_word(capital: str, text: str) -> bool:
    """Return whether a drop capital is the first letter of the text beside it, and not a word by itself."""
    if not (rest := re.match(r"[^\W\d_]+", text)):
        return text[0] in "'\u2019.,-"
    if len(rest[0]) > 1 and rest[0].istitle():
        return False
    if capital not in "AIQ" or not is_english(rest[0]):
        return True
    return is_english(capital + rest[0]) and rest[0].lower() not in _OFTENER_AFTER_A
