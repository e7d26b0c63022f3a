"""Removes the differences between two texts that are not reading errors, such as markup and line breaks."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ocrcli.evaluation.formulas import formula_tokens, split_formulas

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
# An indented paragraph is far commoner in a transcript than indented code.
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")
# Other tags are text on the page, as in a book about XML.
_STYLE_TAG = re.compile(
    r"<!--.*?-->|</?(?:[abisu]|del|em|strong|su[bp]|span|code|font)(?:\s[^<>]*)?>", re.I | re.S
)
_BREAK_TAG = re.compile(
    r"</?(?:t(?:able|head|body|foot|[rdh])|caption|col(?:group)?|div|p|[bh]r|center|img|h[1-6]|[ou]l|li"
    r"|fig(?:ure|caption)|html|body)(?:\s[^<>]*|/)?>",
    re.IGNORECASE,
)
_LONE_SCRIPT = re.compile(r"[_^]\{([^{}\\]*)\}")


def normalise_phrase(markdown: str) -> str:
    """Return a check's phrase, or the page that it searches, without emphasis, escapes or fancy quotes."""
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _ESCAPE.sub(r"\1", markdown))
    text = _EMPHASIS.sub(r"\2", re.sub(r"</?(?:[bi]|su[bp])>", "", re.sub(r"<br ?/?>", " ", text)))
    return " ".join(unicodedata.normalize("NFC", text).translate(_PUNCTUATION).split())


def comparable(truth: str, reading: str) -> tuple[str, str]:
    """Return both plain texts normalised, each on one line."""
    truth, reading = _normalised_lines(truth), _normalised_lines(reading)
    return _joined_lines(truth, reading), _joined_lines(reading, truth)


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def _normalised_lines(text: str) -> str:
    text = re.sub("\u00ad(?= *\n)", "-", "\n".join(text.splitlines()))
    text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return re.sub(r"-{2,}", "-", _RULE.sub("", _BULLET.sub(" ", text)))


def _joined_lines(text: str, other: str) -> str:
    """Return the text on one line.

    A hyphen at a line's end may belong to the word, and a dash at its start may be a bullet. A transcript
    cannot say which, so each is settled by what the `other` text has.
    """
    hyphenated = {(head, tail): f"-{gap}" for head, gap, tail in re.findall(r"\b(\w+)-( ?)(?=(\w+))", other)}
    marked = set(re.findall(r"(?<!\S)([-*+])\s+(?=(\S+))", other))

    def joined(found: re.Match[str]) -> str:
        usual = "" if (found[1][-1] + found[2][0]).isalpha() else "-"
        return found[1] + hyphenated.get((found[1], found[2]), usual)

    text = _LINE_START_MARK.sub(lambda found: found[0] if found.groups() in marked else "", text)
    text = " ".join(_LINE_END_HYPHEN.sub(joined, text).split())
    return _BREAK_IN_UNSPACED.sub("", re.sub(r" ?\.(?: ?\.){2,} ?", "... ", text)).strip()


def markdown_text(markdown: str) -> str:
    """Return the text that a reader of the Markdown would see, with its line breaks and list numbers."""
    pieces = split_formulas(markdown)
    pieces[1::2] = map(_formula_text, pieces[1::2])
    return "".join(_visible_texts(_PARSER.parse("".join(pieces))))


def _formula_text(latex: str) -> str:
    text = "".join(formula_tokens(latex))
    # A footnote's mark, or the 2 of H2O, which a transcript gives as plain text or inside <sup>.
    if script := _LONE_SCRIPT.fullmatch(text):
        text = script[1]
    # As entities, which mean the same in Markdown and in HTML, and are markup in neither.
    return "".join(char if char.isalpha() else f"&#{ord(char)};" for char in text)


def _visible_texts(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        match token.type:
            case "inline":
                yield from _visible_texts(token.children or ())
            case "text" | "code_inline" | "fence":
                yield token.content
            case "html_block" | "html_inline":
                yield html.unescape(_BREAK_TAG.sub("\t", _STYLE_TAG.sub("", token.content)))
            case "list_item_open" if token.info:
                yield f"{token.info}{token.markup} "
            case "td_close" | "th_close":
                yield "\t"
            case "softbreak" | "hardbreak" | "paragraph_close" | "heading_close":
                yield "\n"
