"""Running text as the large models write it: a paragraph a line, with formulas, tables and code between."""

import re
from collections.abc import Iterator
from itertools import groupby

from ocrcli.document import Block, Box, Cell
from ocrcli.markup import html_tables, otsl, pipe_tables
from ocrcli.markup.inline import plain_line
from ocrcli.markup.latex import display_formula
from ocrcli.markup.lists import split_markers
from ocrcli.readers.base import Reply

# Not "\[3\]", which is a citation with its brackets escaped.
_FORMULA = r"""
      (?<!\\)\\\[(?![0-9][0-9,-]*\\\])(?P<brackets>(?s:.*?))\\\]
    | (?:^[ ]*\$\$ | \$\$(?=[^$\n]*[\\^_=]))(?!\$)(?P<dollars>(?:\\(?s:.)|[^$\\]|\$(?!\$))+)\$\$(?!\$)
    | ^[ ]*(?:\\\[(?![0-9][0-9,-]*\\\])|\$\$(?=\n))(?P<unclosed>(?s:.*?))(?=\n\n|\Z)
"""
_PLAIN = re.compile(rf"{_FORMULA} | (?P<html>{html_tables.START.pattern})", re.VERBOSE | re.MULTILINE)
_MARKDOWN = re.compile(
    rf"""^[ ]*(?P<fence>```+)(?P<language>[\w+\#.-]*)[ ]*(?:\n|\Z)
      (?P<code>(?s:.*?))(?:^[ ]*(?P=fence)[ ]*$|\Z)
    | ^(?P<pipes>.*\|.*\n{pipe_tables.RULE}$(?:\n.*\|.*)*)
    | {_PLAIN.pattern}
    """,
    re.VERBOSE | re.MULTILINE,
)
_LINE = re.compile(r".+")
_CENTRED = re.compile(r'^\s*(?:<center>|<div align="center">)|(?:</center>|^\s*</div>)\s*$')
# Not "# of items", which is on the page.
_HEADING = re.compile(r"(\#{2,6}|\#(?!\ [a-z]))\ +(?=\S)")
# "3.14" has no space, and "- 5" may be a minus. A star stays unless a whole list has it.
_ITEM = re.compile(r"[0-9]{1,3}[.)]\s+\S|[·•▪◦‣∙]\s*\S|\*\s+\S|(?P<dash>-\s+)[^\s0-9]")


def parse_prose(
    reply: Reply, box: Box, markdown: bool, start: int = 0, end: int | None = None
) -> list[Block]:
    """Blocks for a stretch of the reply. Without `markdown`, `#`, `**` and fences are the page's own."""
    text = reply.text[:end]
    blocks: list[Block] = []
    position = start
    while found := (_MARKDOWN if markdown else _PLAIN).search(text, position):
        blocks += _lines(reply, box, markdown, position, found.start())
        position = found.end()
        if found["html"]:
            cells, position = html_tables.read_table(text, found.start(), len(text))
            block = table_block(cells, box)
        elif markdown and found["pipes"]:
            block = table_block(pipe_tables.read_rows(found["pipes"], markdown), box)
        elif markdown and found["fence"]:
            code = found["code"].strip("\n").rstrip()
            block = Block(type="code", bbox=box, content=code, language=found["language"].lower() or None)
        else:
            latex = found["brackets"] or found["dollars"] or found["unclosed"] or ""
            block = Block(type="formula", bbox=box, content=display_formula(latex.strip()))
        block.confidence = reply.confidence(found.start(), position)
        blocks.append(block)
    blocks += _lines(reply, box, markdown, position, len(text))
    for is_list, items in groupby(blocks, key=lambda block: block.type == "list_item"):
        if is_list:
            _split_list(list(items))
    return blocks


def parse_formula(reply: Reply, box: Box, start: int = 0, end: int | None = None) -> list[Block]:
    """For a stretch that is known to be a formula, with delimiters or without."""
    source = reply.text[start:end]
    if any(not found["html"] for found in _PLAIN.finditer(source)):
        return parse_prose(reply, box, False, start, end)
    latex = display_formula(re.sub(r"(?s)\A\\\(((?:(?!\\\)).)*)\\\)\Z|\A\$\$", r"\1", source.strip()).strip())
    confidence = reply.confidence(start, start + len(source))
    return [Block(type="formula", bbox=box, content=latex, confidence=confidence)] if latex else []


def table_block(cells: list[Cell], box: Box, confidence: float | None = None) -> Block:
    return Block(type="table", bbox=box, content=otsl.plain_text(cells), cells=cells, confidence=confidence)


def _lines(reply: Reply, box: Box, markdown: bool, start: int, end: int) -> Iterator[Block]:
    for line in _LINE.finditer(reply.text, start, end):
        text = (_CENTRED.sub("", line[0]) if markdown else line[0]).strip()
        block = Block(type="text", bbox=box, content="", confidence=reply.confidence(*line.span()))
        if markdown and (heading := _HEADING.match(text)):
            marks, text = len(heading[1]), text[heading.end() :]
            block.type, block.level = ("title", None) if marks == 1 else ("heading", marks - 1)
        elif item := _ITEM.match(text):
            indent = len(line[0]) - len(line[0].lstrip(" "))
            block.type, block.level = "list_item", 1 + (indent >= 2)
            text = f"• {text[item.end('dash') :]}" if item["dash"] else text
        block.content = plain_line(text, markdown)
        if block.content:
            yield block


def _split_list(items: list[Block]) -> None:
    split_markers(items, ordered=False)
    for item in items:
        if item.marker is None and item.content.startswith("* "):
            item.type, item.level = "text", None
