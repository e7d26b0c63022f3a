"""A document as CommonMark, with pipe tables and dollar mathematics."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from urllib.parse import quote

from ocrcli.assemble.flow import flow
from ocrcli.document import Block, Document
from ocrcli.writers.escaping import comment, inline, latex, paragraph
from ocrcli.writers.tables import table_markdown

_MARKER = re.compile(r"[0-9]{1,9}[.)]")


def to_markdown(document: Document, page_markers: bool) -> str:
    parts: list[str] = []
    blocks: list[Block] = []  # since the last comment, so that a list runs on over a page break
    for page, passages in flow(document):
        is_doubted = page.status in ("suspect", "failed")
        if is_doubted or page_markers:
            doubts = f" {page.status}: {'; '.join(page.warnings)}" if is_doubted else ""
            parts += [*_written(blocks), comment(f"page {page.number}{doubts}")]
            blocks = []
        blocks += [passage.block for passage in passages]
    parts = [part for part in (*parts, *_written(blocks)) if part]
    return "\n\n".join(parts) + "\n" if parts else ""


def _written(blocks: list[Block]) -> Iterator[str]:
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
        link = f"![Figure]({quote(block.image.lstrip('/'))})" if block.image else comment("figure")
        return f"{link}\n\n{paragraph(block.content)}".rstrip()
    if not block.content.strip():
        return ""
    match block.type:
        case "title" | "heading":
            marks = "#" * min(1 + (block.level or 1) if block.type == "heading" else 1, 6)
            # Hashes at the end of a heading would be taken for closing marks.
            return marks + re.sub(r"(?<= )#+$", r"\\\g<0>", f" {inline(block.content)}")
        case "table" if block.cells:
            return table_markdown(block.cells)
        case "formula":
            # On one line: a line of its own that began with "- " would start a list.
            return f"$${latex(block.content)}$$"
        case "code":
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.content))])
            language = re.sub(r"[^\w+#.-]", "", block.language or "")
            return f"{fence}{language}\n{block.content}\n{fence}"
    return paragraph(block.content)


def list_items(items: Iterable[Block]) -> Iterator[str]:
    markers: list[str] = []  # of the latest item at each depth
    levels: list[int] = []  # its own. After a page's marker a list may begin with inner items
    for item in items:
        # A saved result may have been edited, and then its marker may be anything.
        is_number = _MARKER.fullmatch(item.marker or "")
        marker, text = (
            (is_number[0], item.content) if is_number else ("-", f"{item.marker or ''} {item.content}")
        )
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
        yield f"{lead}{indent}{marker} {box}{paragraph(text)}".rstrip()
        markers[depth:], levels[depth:] = [marker], [item.level or 1]
