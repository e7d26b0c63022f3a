"""A document as CommonMark, with pipe tables and dollar mathematics. Its text is never read as markup."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from urllib.parse import quote

from ocrcli.core.document import Block, Cell, DocumentRecord, Run, rows_of
from ocrcli.core.runs import joined_runs
from ocrcli.pipeline.assemble.passages import passages_by_page
from ocrcli.writers.doubts import doubts_in_brief
from ocrcli.writers.inline.html import inline_html
from ocrcli.writers.inline.markdown import escape_latex, inline_markdown
from ocrcli.writers.inline.plain import plain_block
from ocrcli.writers.inline.tree import inline_tree

_LIST_NUMBER = re.compile(r"[0-9]{1,9}[.)]")
_BLOCK_MARKUP = re.compile(
    r"^(?:[0-9]{1,9}(?=[.)](?: |$))|(?=#+(?: |$)|>|[-+](?: |$)|-[- ]+$|\[[ xX]\](?!\()|\[(?:\\.|[^]\\])*\]:))"
)


def to_markdown(document: DocumentRecord, page_markers: bool) -> str:
    parts: list[str] = []
    blocks: list[Block] = []  # since the last comment, so that a list runs on over a page break
    for page, passages in passages_by_page(document):
        is_doubted = page.status in ("suspect", "failed")
        if is_doubted or page_markers:
            doubts = f" {page.status}: {doubts_in_brief(page)}" if is_doubted else ""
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
        return f"{link}\n\n{_paragraph(block.content, block.runs)}".rstrip()
    if not block.content.strip():
        return ""
    match block.type:
        case "title" | "heading":
            marks = "#" * min(1 + (block.level or 1) if block.type == "heading" else 1, 6)
            text = inline_markdown(inline_tree(block.content, block.runs, is_head=True))
            # Hashes at the end of a heading would be taken for closing marks.
            return marks + re.sub(r"(?<= )#+$", r"\\\g<0>", f" {text}")
        case "table" if block.cells:
            return table_markdown(block.cells)
        case "formula":
            # On one line: a line of its own that began with "- " would start a list.
            return f"$${escape_latex(block.content)}$$"
        case "code":
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.content))])
            language = re.sub(r"[^\w+#.-]", "", block.language or "")
            return f"{fence}{language}\n{plain_block(block)}\n{fence}"
    return _paragraph(block.content, block.runs)


def list_items(items: Iterable[Block]) -> Iterator[str]:
    """Yield the Markdown of each item of one list, indented under its parent."""
    markers: list[str] = []  # of the latest item at each depth
    levels: list[int] = []  # of the same items. After a page marker, a list may begin with nested ones
    for item in items:
        # A saved result may have been edited, and then its marker may be anything.
        number = _LIST_NUMBER.fullmatch(item.marker or "")
        marker = number[0] if number else "-"
        text = item.content if number else f"{item.marker or ''} {item.content}"
        runs = item.runs if number or not item.marker else joined_runs([(item.marker, None), ("", item.runs)])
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
        yield f"{lead}{indent}{marker} {box}{_paragraph(text, runs)}".rstrip()
        markers[depth:], levels[depth:] = [marker], [item.level or 1]


def table_markdown(cells: list[Cell]) -> str:
    """Return a pipe table, or an HTML table if any cell spans several rows or columns."""
    if any(cell.row_span > 1 or cell.column_span > 1 for cell in cells):
        return table_html(cells, _html_maths)

    # A pipe table must have a head, so the first row serves whether or not it was marked as one.
    texts = [
        [inline_markdown(inline_tree(c.text, c.runs, is_head=c.row == 0), in_pipe_table=True) for c in row]
        for row in rows_of(cells)
    ]
    # Cells past the width of the head would not be shown.
    texts[0] += [""] * (max(map(len, texts)) - len(texts[0]))
    texts.insert(1, ["---"] * len(texts[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in texts)


def table_html(cells: list[Cell], maths: Callable[[str], str]) -> str:
    """Return an HTML table. `maths` is given each formula's LaTeX, and must escape it."""
    lines = [f"<tr>{''.join(_html_cell(cell, maths) for cell in row)}</tr>\n" for row in rows_of(cells)]
    return "<table>\n<tbody>" + "".join(lines) + "</tbody></table>"


def _html_cell(cell: Cell, maths: Callable[[str], str]) -> str:
    tag = "th" if cell.header else "td"
    spans = {"rowspan": cell.row_span, "colspan": cell.column_span}
    attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
    return f"<{tag}{attributes}>{inline_html(inline_tree(cell.text, cell.runs, cell.header), maths)}</{tag}>"


def _html_maths(latex: str) -> str:
    return html.escape(f"${latex}$", quote=False)


def _paragraph(text: str, runs: list[Run] | None) -> str:
    """Return text that begins a block, where it could also be read as a heading, a quotation or a list."""
    return _BLOCK_MARKUP.sub(r"\g<0>\\", inline_markdown(inline_tree(text, runs)))


def _comment(text: str) -> str:
    return f"<!-- {' '.join(text.split()).replace('>', '&gt;')} -->"
