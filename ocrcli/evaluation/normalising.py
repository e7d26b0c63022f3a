"""Takes out the differences between two texts that are not errors of reading."""

import html
import re
import unicodedata

_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff", "")
    | {"\N{MICRO SIGN}": "\N{GREEK SMALL LETTER MU}"}
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&#?\w+;")
_EMPHASIS = re.compile(r"(\*{1,3}|(?<!\w)_{1,3})(?=[^\s*_])(.+?)(?<=[^\s*_])\1(?!(?<=_)\w)")

# Chinese and Japanese put no spaces between words, so a line break there is not one.
_UNSPACED = "\u3001-\u30ff\u3400-\u9fff"
_BREAK_IN_UNSPACED = re.compile(rf"(?<=[{_UNSPACED}])\s+|(?<!\s)\s+(?=[{_UNSPACED}])")
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_BULLET = re.compile(r"[•▪◦‣●■☐☑☒]|^[ \t]*(?:·|\[[ xX]\](?= ))", re.MULTILINE)
_RULE = re.compile(r"^[ \t]*[-=_*][-=_* \t]{2,}$", re.MULTILINE)
_LINE_END_HYPHEN = re.compile(r"\b(\w+)- *\n\s*(?=(\w+))")
_LINE_START_MARK = re.compile(r"^[ \t]*([-*+]) +(?=(\S+))", re.MULTILINE)


def phrase(markdown: str) -> str:
    """For a check, and for the page that it searches."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _ESCAPE.sub(r"\1", markdown))
    text = _EMPHASIS.sub(r"\2", re.sub(r"</?[bi]>", "", re.sub(r"<br ?/?>", " ", text)))
    return " ".join(unicodedata.normalize("NFC", text).translate(_PUNCTUATION).split())


def comparable(truth: str, reading: str) -> tuple[str, str]:
    """Two plain texts, each on one line."""
    truth, reading = _lines(truth), _lines(reading)
    return _flowed(truth, reading), _flowed(reading, truth)


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def _lines(text: str) -> str:
    text = re.sub("\u00ad(?= *\n)", "-", "\n".join(text.splitlines()))
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return re.sub(r"-{2,}", "-", _RULE.sub("", _BULLET.sub(" ", text)))


def _flowed(text: str, other: str) -> str:
    """A hyphen at a line's end may belong to the word, and a dash at its start may be a bullet.

    A transcript cannot say which, so each is settled by what the other text has.
    """
    hyphenated = {(head, tail): f"-{gap}" for head, gap, tail in re.findall(r"\b(\w+)-( ?)(?=(\w+))", other)}
    marked = set(re.findall(r"(?<!\S)([-*+])\s+(?=(\S+))", other))

    def mend(found: re.Match[str]) -> str:
        usual = "" if (found[1][-1] + found[2][0]).isalpha() else "-"
        return found[1] + hyphenated.get((found[1], found[2]), usual)

    text = _LINE_START_MARK.sub(lambda found: found[0] if found.groups() in marked else "", text)
    text = " ".join(_LINE_END_HYPHEN.sub(mend, text).split())
    return _BREAK_IN_UNSPACED.sub("", re.sub(r" ?\.(?: ?\.){2,} ?", "... ", text)).strip()
