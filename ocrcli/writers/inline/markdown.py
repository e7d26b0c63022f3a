"""Inline text as CommonMark, with as few backslashes as will keep it from being read as markup."""

import re
import string
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ocrcli.writers.inline.html import TAGS
from ocrcli.writers.inline.tree import Marked, Node, Piece

_MARKUP = re.compile(
    r"""[*`~$]
    | \\(?=[!-/:-@\[-`{-~]|$)        # a backslash that would escape what follows
    | (?<![^\W_])_ | _(?![^\W_])     # an underscore, except inside a word
    | <(?=[A-Za-z/!?]|[^\s<>]*@)     # a tag or an autolink
    | &(?=\#?\w+;)                   # an entity
    | \](?=\()                       # a link
    """,
    re.VERBOSE,
)
# What may become markup with the mark that follows it: a mail address's start, and a picture's.
_MARKUP_BEFORE_A_MARK = re.compile(rf"{_MARKUP.pattern} | <(?=[^\s<>]*$) | !$", re.VERBOSE)
_MARKUP_IN_A_LINK = re.compile(rf"{_MARKUP_BEFORE_A_MARK.pattern} | [\[\]]", re.VERBOSE)
_DELIMITERS = {"bold": ("**", "__"), "italic": ("*", "_"), "struck": ("~~",)}
# A viewer that lacks mathematics could pair these with a delimiter of ours, or part two of ours.
_DELIMITER_IN_MATHS = re.compile(r"[*~`]|(?<![^\W_])_")
_MARK = "<"  # stands for the first or last character of any mark. All are punctuation


class _Context(NamedTuple):
    maths: str  # all of the line's LaTeX
    in_pipe_table: bool
    outer: str = ""  # the delimiter, or else the bracket, that is directly around the nodes
    in_link: bool = False


def inline_markdown(nodes: list[Node], in_pipe_table: bool = False) -> str:
    """Return one line of Markdown. Where CommonMark would not see a delimiter, an HTML tag stands for it."""
    maths = " ".join(piece.text for piece in _leaves(nodes) if piece.kind == "maths")
    text = _markdown(nodes, _Context(maths, in_pipe_table))
    return text.replace("|", r"\|") if in_pipe_table else text


def escape_latex(source: str) -> str:
    """Break up tags and links with spaces, which LaTeX ignores. Some viewers read a formula as Markdown."""
    return re.sub(r"<(?=[^\s=])|\](?=\()|\$(?=\$)", r"\g<0> ", " ".join(source.split()))


def _leaves(nodes: list[Node]) -> Iterator[Piece]:
    for node in nodes:
        yield from _leaves(node.children) if isinstance(node, Marked) else [node]


def _markdown(nodes: list[Node], context: _Context) -> str:
    written: list[str] = []
    nodes = _merged(nodes)
    edge = context.outer[:1] or " "
    for place, node in enumerate(nodes, 1):
        is_last = place == len(nodes)
        if isinstance(node, Piece):
            written.append(_piece(node, context, ends_line=is_last and not context.outer))
        elif node.mark == "link":
            written.append(_link(node, context))
        else:
            before = written[-1][-1] if written else edge
            written.append(_emphasis(node, context, before, edge if is_last else _edge(nodes[place], 0)))
    return "".join(written)


def _merged(nodes: list[Node]) -> list[Node]:
    """Join the neighbouring pieces of text, or of code, that only their styles kept apart."""
    merged: list[Node] = []
    for kind, group in groupby(nodes, key=lambda node: isinstance(node, Piece) and node.kind):
        if kind == "text" or kind == "code":
            merged.append(Piece("".join(piece.text for piece in _leaves([*group])), kind))
        else:
            merged += group
    return merged


def _edge(node: Node, end: int) -> str:
    return node.text[end] if isinstance(node, Piece) and node.kind == "text" else _MARK


def _piece(piece: Piece, context: _Context, ends_line: bool) -> str:
    text = piece.text
    if piece.kind == "maths":
        latex = escape_latex(text)
        if context.in_link:
            latex = latex.replace("[", r"\lbrack{}").replace("]", r"\rbrack{}")
        # In a pipe table `\|` means a bar, so LaTeX's double bar needs its other name.
        return "${}$".format(latex.replace(r"\|", r"\Vert{}") if context.in_pipe_table else latex)
    # A backtick in a formula would end the span, and "]:" would make a link at a line's start a definition.
    if piece.kind == "code" and "`" not in context.maths and not (context.in_link and "]:" in text):
        fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
        padding = " " * (len(fence) > 1)
        return f"{fence}{padding}{text}{padding}{fence}"
    markup = _MARKUP_IN_A_LINK if context.in_link else _MARKUP if ends_line else _MARKUP_BEFORE_A_MARK
    text = markup.sub(r"\\\g<0>", text)
    return text if piece.kind == "text" else f"<{piece.kind}>{text}</{piece.kind}>"


def _link(node: Marked, context: _Context) -> str:
    shown = [child[:2] for child in _merged(node.children)]
    # A viewer would decode a percent sign in what it shows.
    if shown in ([(node.target, "text")], [(node.target, "code")]) and "%" not in node.target:
        return f"<{node.target}>"
    text = _markdown(node.children, context._replace(outer="[", in_link=True))
    return "[{}]({})".format(text, re.sub(r"&(?=#?\w+;)", r"\\&", node.target))


def _emphasis(node: Marked, context: _Context, before: str, after: str) -> str:
    """Return bold, italic or struck text, given the characters that stand before and after it."""
    sides = [(before, _edge(node.children[0], 0)), (after, _edge(node.children[-1], -1))]
    stands_free = all(_is_boundary(outer) for outer, _ in sides)
    is_seen = all(_is_boundary(outer) or inner.isalnum() for outer, inner in sides)
    for delimiter in _DELIMITERS[node.mark] if is_seen else ():
        sign = delimiter[0]
        # An underscore works only outside a word, and any formula's would pair with it.
        fits = sign != "_" or (stands_free and "_" not in context.maths)
        if fits and sign not in (before, after) and not _DELIMITER_IN_MATHS.search(context.maths):
            return f"{delimiter}{_markdown(node.children, context._replace(outer=delimiter))}{delimiter}"
    tag = TAGS[node.mark]
    return f"<{tag}>{_markdown(node.children, context._replace(outer=_MARK))}</{tag}>"


def _is_boundary(character: str) -> bool:
    """Return whether every version of CommonMark takes the character for a space or for punctuation."""
    return character in f" {string.punctuation}" or unicodedata.category(character)[0] == "P"
