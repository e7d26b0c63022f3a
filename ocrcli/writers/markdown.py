"""A document as CommonMark, with pipe tables and dollar mathematics."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from urllib.parse import quote

from ocrcli.checks.margins import FURNITURE
from ocrcli.document import Block, Document, Page
from ocrcli.writers.escaping import comment, inline, latex, paragraph
from ocrcli.writers.tables import table_markdown


def to_markdown(document: Document) -> str:
    parts = [part for page in document.pages for part in _page(page) if part]
    return "\n\n".join(parts) + "\n" if parts else ""


def _page(page: Page) -> Iterator[str]:
    if page.status in ("suspect", "failed"):
        yield comment(f"page {page.number} {page.status}: {'; '.join(page.warnings)}")
    body = (block for block in page.blocks if block.type not in FURNITURE)
    for is_list, blocks in groupby(body, key=lambda block: block.type in ("list_item", "checkbox")):
        if is_list:
            yield "\n".join(_list_lines(blocks))
        else:
            yield from map(_block, blocks)


def _block(block: Block) -> str:
    if block.type == "figure":
        link = f"![Figure]({quote(block.image)})" if block.image else comment("figure")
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


def _list_lines(items: Iterable[Block]) -> Iterator[str]:
    markers: list[str] = []  # of the latest item at each depth
    for item in items:
        marker = item.marker or "-"
        depth = min((item.level or 1) - 1, len(markers))
        indent = " " * sum(len(outer) + 1 for outer in markers[:depth])
        if depth < len(markers):
            # A viewer numbers a list by itself, so printed numbers that jump must start a new one.
            before, now = markers[depth][:-1], marker[:-1]
            if before.isdecimal() and now.isdecimal() and int(now) != int(before) + 1:
                yield f"{indent}<!-- -->"
        elif depth and (marker[:-1] not in ("", "1") or not item.content):
            yield ""  # only a list that starts at 1, and with some text, may interrupt its parent's line
        box = "" if item.checked is None else "[x] " if item.checked else "[ ] "
        yield f"{indent}{marker} {box}{paragraph(item.content)}".rstrip()
        markers[depth:] = [marker]
