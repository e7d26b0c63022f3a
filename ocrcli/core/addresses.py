"""Recognises a web or mail address that is broken over two lines."""

import re

_WEB = re.compile(r"https?:|ftp:|://|\bwww\.|\bdoi:\s?10\.|\w\.(?:com|org|net|gov|edu)/", re.IGNORECASE)
_MAIL = re.compile(r"\w@")
_NEW_ADDRESS = re.compile(r"\W?www\.|\S*https?:|[\w.+-]+@")
_ENDING = re.compile(r"(?:com|org|net|gov|edu|int|uk|eu|html?|pdf|php|aspx?)\b(?![-'\u2019])")
_PATH = re.compile(r"[\w~%-]*(?:[/._=?&#%]\w|\w/$)")  # it has a sign that prose does not put inside a word
_SURE_PATH = re.compile(r"[/.?#&=_%][\w/]|\S*(?:\w[=_%]\w|/\S+/|\.(?:html?|pdf|php|aspx?)\b)")
_LINKING_WORD = re.compile(r"(?:an?|and|are|as|at|by|for|from|has|in|is|of|on|or|the|to|was|which|with)$")


def is_broken_address(start: str, rest: str) -> bool:
    """Return whether the last word of a line and the first word of the next are one address."""
    if start.endswith(("://", "www.")) or (start.endswith(":") and rest.startswith("//")):
        return True
    is_web = bool(_WEB.search(start))
    if not (is_web or _MAIL.search(start)) or _NEW_ADDRESS.match(rest):
        return bool(re.match(r"@[\w-]+\.\w", rest)) and start[-1:].isalnum()
    if start.endswith(("@", "-", "_", "=", "&", "#", "%")):
        return rest[:1].isalnum()
    if start.endswith((".", "?")):  # which may also end the sentence
        return bool(_ENDING.match(rest) or (_PATH.match(rest) and not re.match(r"(?:[A-Z]\.)+,?$", rest)))
    if start.endswith("/"):  # which may also end the address
        is_prose = _LINKING_WORD.match(rest) or rest.rstrip(".,:").istitle() or not rest[:1].isalnum()
        return bool(_PATH.match(rest)) or not is_prose
    return start[-1].isalnum() and bool(_SURE_PATH.match(rest)) and (is_web or rest[0] == ".")
