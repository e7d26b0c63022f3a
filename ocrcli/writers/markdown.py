"""A document as CommonMark, with pipe tables and dollar mathematics.

The document's text is escaped, with as few backslashes as will do, so that it is never read as markup.
"""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from urllib.parse import quote

from ocrcli.core.document import Block, Cell, DocumentRecord, rows_of
from ocrcli.core.text import split_maths
from ocrcli.pipeline.assemble.passages import passages_by_page

_LIST_NUMBER = re.compile(r"[0-9]{1,9}[.)]")
_INLINE_MARKUP = re.compile(
    r"""[*`~$]
    | \\(?=[!-/:-@\[-`{-~]|$)        # a backslash that would escape what follows
    | (?<![^\W_])_ | _(?![^\W_])     # an underscore, except inside a word
    | <(?=[A-Za-z/!?]|[^\s<>]*@)     # a tag or an autolink
    | &(?=\#?\w+;)                   # an entity
    | \](?=\()                       # a link
    """,
    re.VERBOSE,
)
_BLOCK_MARKUP = re.compile(
    r"^(?:[0-9]{1,9}(?=[.)](?: |$))|(?=#+(?: |$)|>|[-+](?: |$)|-[- ]+$|\[[ xX]\]|\[.*\]:))"
)


def to_markdown(document: DocumentRecord, page_markers: bool) -> str:
    parts: list[str] = []
    blocks: list[Block] = []  # since the last comment, so that a list runs on over a page break
    for page, passages in passages_by_page(document):
        is_doubted = page.status in ("suspect", "failed")
        if is_doubted or page_markers:
            doubts = f" {page.status}: {'; '.join(page.warnings)}" if is_doubted else ""
            parts += [*_paragraphs(blocks), _comment(f"page {page.number}{doubts}")]
            blocks = []
        blocks += [passage.block for passage in passages]
    parts = [part for part in (*parts, *_paragraphs(blocks)) if part]
    return "\n\n".join(parts) + "\n" if parts else ""


def _paragraphs(blocks: list[Block]) -> Iterator[str]:
    for is_list, run in groupby(blocks, key=is_item):
        if is_list:
            yield "\n".join(list_items(run))
        else:
            yield from map(block_markdown, run)


def is_item(block: Block) -> bool:
    return block.type in ("list_item", "checkbox")


def block_markdown(block: Block) -> str:
    if is_item(block):
        return "".join(list_items([block]))
    if block.type == "figure":
        link = f"![Figure]({quote(block.image.lstrip('/'))})" if block.image else _comment("figure")
        return f"{link}\n\n{_escape_paragraph(block.content)}".rstrip()
    if not block.content.strip():
        return ""
    match block.type:
        case "title" | "heading":
            marks = "#" * min(1 + (block.level or 1) if block.type == "heading" else 1, 6)
            # Hashes at the end of a heading would be taken for closing marks.
            return marks + re.sub(r"(?<= )#+$", r"\\\g<0>", f" {_escape_inline(block.content)}")
        case "table" if block.cells:
            return table_markdown(block.cells)
        case "formula":
            # On one line: a line of its own that began with "- " would start a list.
            return f"$${_escape_latex(block.content)}$$"
        case "code":
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.content))])
            language = re.sub(r"[^\w+#.-]", "", block.language or "")
            return f"{fence}{language}\n{block.content}\n{fence}"
    return _escape_paragraph(block.content)


def list_items(items: Iterable[Block]) -> Iterator[str]:
    """Yield the Markdown of each item of one list, indented under its parent."""
    markers: list[str] = []  # of the latest item at each depth
    levels: list[int] = []  # of the same items. After a page marker, a list may begin with nested ones
    for item in items:
        # A saved result may have been edited, and then its marker may be anything.
        number = _LIST_NUMBER.fullmatch(item.marker or "")
        marker = number[0] if number else "-"
        text = item.content if number else f"{item.marker or ''} {item.content}"
        depth = sum(level < (item.level or 1) for level in levels)
        indent, lead = " " * sum(len(outer) + 1 for outer in markers[:depth]), ""
        if depth < len(markers):
            # A viewer numbers a list by itself, so printed numbers that jump must start a new one.
            before, now = markers[depth][:-1], marker[:-1]
            if before.isdecimal() and now.isdecimal() and int(now) != int(before) + 1:
                lead = f"{indent}<!-- -->\n"
        elif depth and (marker[:-1] not in ("", "1") or not item.content):
            lead = "\n"  # only a list that starts at 1, and with some text, may interrupt its parent's line
        box = "" if item.checked is None else "[x] " if item.checked else "[ ] "
        yield f"{lead}{indent}{marker} {box}{_escape_paragraph(text)}".rstrip()
        markers[depth:], levels[depth:] = [marker], [item.level or 1]


def table_markdown(cells: list[Cell]) -> str:
    """Return a pipe table, or an HTML table if any cell spans several rows or columns."""
    if any(cell.row_span > 1 or cell.column_span > 1 for cell in cells):
        return table_html(cells, lambda text: html.escape(" ".join(text.split()), quote=False))

    # A pipe table must have a head, so the first row serves whether or not it was marked as one.
    texts = [[_escape_pipe_cell(cell.text) for cell in row] for row in rows_of(cells)]
    # Cells past the width of the head would not be shown.
    texts[0] += [""] * (max(map(len, texts)) - len(texts[0]))
    texts.insert(1, ["---"] * len(texts[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in texts)


def table_html(cells: list[Cell], as_html: Callable[[str], str]) -> str:
    """Return an HTML table. Only `as_html` sees the cells' text, and it must escape it."""
    lines = [f"<tr>{''.join(_html_cell(cell, as_html) for cell in row)}</tr>\n" for row in rows_of(cells)]
    return "<table>\n<tbody>" + "".join(lines) + "</tbody></table>"


def _html_cell(cell: Cell, as_html: Callable[[str], str]) -> str:
    tag = "th" if cell.header else "td"
    spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
    attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
    return f"<{tag}{attributes}>{as_html(cell.text)}</{tag}>"


def _escape_inline(text: str) -> str:
    """Escape text for one line of Markdown. Inline mathematics stays mathematics."""
    return "".join(_escaped_pieces(text))


def _escape_pipe_cell(text: str) -> str:
    r"""Escape text for a pipe table. There `\|` means a bar, so LaTeX's double bar needs its other name."""
    pieces = _escaped_pieces(text)
    pieces[1::2] = [maths.replace(r"\|", r"\Vert{}") for maths in pieces[1::2]]
    return "".join(pieces).replace("|", r"\|")


def _escaped_pieces(text: str) -> list[str]:
    """Return the escaped text, at even indices, and the mathematics between, at odd ones."""
    pieces = split_maths(text)
    pieces[::2] = [_INLINE_MARKUP.sub(r"\\\g<0>", words) for words in pieces[::2]]
    pieces[1::2] = [f"${_escape_latex(maths)}$" for maths in pieces[1::2]]
    return pieces


def _escape_paragraph(text: str) -> str:
    """Escape text that begins a block, where it could also be read as a heading, a quotation or a list."""
    return _BLOCK_MARKUP.sub(r"\g<0>\\", _escape_inline(text))


def _escape_latex(source: str) -> str:
    """Break up tags and links with spaces, which LaTeX ignores. Some viewers read a formula as Markdown."""
    return re.sub(r"<(?=[^\s=])|\](?=\()|\$(?=\$)", r"\g<0> ", " ".join(source.split()))


def _comment(text: str) -> str:
    return f"<!-- {' '.join(text.split()).replace('>', '&gt;')} -->"
