"""An English word list. It is read when it is first needed, which takes about 30 ms and 3 MB."""

import gzip
import re
from bisect import bisect_left
from functools import cache, lru_cache
from importlib.resources import files

# The list is American. Each of these makes a British spelling American.
_BRITISH = [
    (re.compile(british), american)
    for british, american in {
        r"(?<=..)our": "or",
        r"(?<=..[iy])s(?=[aei])": "z",
        r"(?<=[bt])re(?=s?$)": "er",
        r"(?<=[ae])ll(?=[eio])": "l",
        r"(?<=en)c(?=e)": "s",
        r"(?<=...)[ao]e(?=..)": "e",
        r"(?<=gram)me|(?<=log)ue": "",
    }.items()
]


@lru_cache(maxsize=4096)
def is_english(word: str) -> bool:
    """Return whether a word is English, in any case and in American or British spelling."""
    if not (word.isascii() and word.isalpha()):
        return False
    word = word.lower()
    respelt = (british.sub(american, word) for british, american in _BRITISH)
    return _is_listed(word) or any(other != word and _is_listed(other) for other in respelt)


def _is_listed(word: str) -> bool:
    """Search the list as it is stored. To parse it would take ten times the time and the memory."""
    entries, wanted = _entries(), word.encode()

    def word_at(offset: int) -> bytes:
        start = entries.rfind(b'\n"', 0, offset + 2) + 2
        return entries[start : entries.find(b'"', start)]

    return word_at(bisect_left(range(len(entries)), wanted, lo=2, key=word_at)) == wanted


@cache
def _entries() -> bytes:
    """Return a JSON object that has a line for each word, in alphabetical order."""
    return gzip.decompress((files("spellchecker") / "resources" / "en.json.gz").read_bytes())
