"""Markdown to the text that a reader of it would see."""

import html
import re
from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ocrcli.evaluation.formulas import formula_tokens, split_formulas

# An indented paragraph is far commoner in a transcript than indented code.
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("code")
# Other tags are words on the page, as in a book about XML.
_STYLE_TAG = re.compile(
    r"<!--.*?-->|</?(?:[abisu]|em|strong|su[bp]|span|code|font)(?:\s[^<>]*)?>", re.I | re.S
)
_BREAK_TAG = re.compile(
    r"</?(?:t(?:able|head|body|foot|[rdh])|caption|col(?:group)?|div|p|[bh]r|center|img|h[1-6]|[ou]l|li"
    r"|fig(?:ure|caption)|html|body)(?:\s[^<>]*|/)?>",
    re.IGNORECASE,
)
_LONE_SCRIPT = re.compile(r"[_^]\{([^{}\\]*)\}")


def plain_text(markdown: str) -> str:
    """Line breaks stay, and so do the numbers of list items."""
    pieces = split_formulas(markdown)
    pieces[1::2] = map(_formula, pieces[1::2])
    return "".join(_texts(_PARSER.parse("".join(pieces))))


def _formula(latex: str) -> str:
    text = "".join(formula_tokens(latex))
    # A footnote's mark, or the 2 of H2O, which a transcript gives as plain text or inside <sup>.
    if script := _LONE_SCRIPT.fullmatch(text):
        text = script[1]
    # As entities, which mean the same in Markdown and in HTML, and are markup in neither.
    return "".join(char if char.isalpha() else f"&#{ord(char)};" for char in text)


def _texts(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        match token.type:
            case "inline":
                yield from _texts(token.children or ())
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
