"""Recognises a web address, a mail address or a file's path that is broken over two lines."""

import re

from ocrcli.core.word_list import is_english

_WEB = re.compile(r"https?:|ftp:|://|\bwww\.|\bdoi:\s?10\.|\w\.(?:com|org|net|gov|edu)/", re.IGNORECASE)
_MAIL = re.compile(r"[^\\@]*\w@[\w.-]*")
_NEW_ADDRESS = re.compile(r"\W?www\.|\S*https?:|[\w.+-]+@")
_ENDING = re.compile(r"(?:com|org|net|gov|edu|int|uk|eu|html?|pdf|php|aspx?)\b(?![-'\u2019])")
_PATH = re.compile(r"[\w~%-]*(?:[/._=?&#%]\w|\w/$)")  # it has a sign that prose does not put inside a word
_SURE_PATH = re.compile(r"[/.?#&=_%][\w/]|\S*(?:\w[=_%]\w|/\S+/|\.(?:html?|pdf|php|aspx?)\b)")
_FOLDER = re.compile(r"\W?(?:/[\w.-]+)+/")
_LONGEST_LINKING_WORD = 4  # letters, in a language that has no word list


def is_broken_address(start: str, following: str) -> bool:
    """Return whether the last word of a line and the first word of the `following` text are one address."""
    rest, has_more, _ = following.partition(" ")
    if start.endswith(("://", "www.")) or (start.endswith(":") and rest.startswith("//")):
        return True
    if _FOLDER.fullmatch(start):
        return rest[:1].isalnum() and bool(_PATH.match(rest))
    is_web = bool(_WEB.search(start))
    if not (is_web or _MAIL.fullmatch(start)) or _NEW_ADDRESS.match(rest):
        return bool(re.match(r"@[\w-]+\.\w", rest)) and start[-1:].isalnum()
    if start.endswith(("@", "-", "_", "=", "&", "#", "%")):
        return rest[:1].isalnum()
    if start.endswith((".", "?")):  # which may also end the sentence
        return bool(_ENDING.match(rest) or (_PATH.match(rest) and not re.match(r"(?:[A-Z]\.)+,?$", rest)))
    if start.endswith("/"):  # which may also end the address
        is_word = rest.isalpha() and (len(rest) <= _LONGEST_LINKING_WORD or is_english(rest))
        is_prose = (is_word and has_more) or rest.rstrip(".,:").istitle() or not rest[:1].isalnum()
        return bool(_PATH.match(rest)) or not is_prose
    return start[-1].isalnum() and bool(_SURE_PATH.match(rest)) and (is_web or rest[0] == ".")
