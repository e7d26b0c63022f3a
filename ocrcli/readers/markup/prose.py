"""Running text as the large models write it: a paragraph a line, with formulas, tables and code between."""

import re
from collections.abc import Iterator
from itertools import groupby

from ocrcli.core.document import Block, Cell, table_text
from ocrcli.core.geometry import Box
from ocrcli.readers.base import Reply
from ocrcli.readers.markup import html_tables
from ocrcli.readers.markup.inline import plain_line
from ocrcli.readers.markup.latex import display_formula
from ocrcli.readers.markup.lists import split_markers
from ocrcli.readers.markup.tables import PIPE_RULE, parse_pipes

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
    | ^(?P<pipes>.*\|.*\n{PIPE_RULE}$(?:\n.*\|.*)*)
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
_NESTED_INDENT = 2  # spaces: the least by which Markdown nests a list item
_FENCE = re.compile(r"^ *```", re.MULTILINE)
# A program may have "\(" in a regular expression. So it takes a command or a script to show mathematics.
_MATHS_IN_CODE = re.compile(r"\\\((?:(?!\\\)).)*(?:\\[A-Za-z]{2}|[_^]\{).*\\\)")
_FORMULA_WRAPPING = re.compile(r"(?s)\A\\\(((?:(?!\\\)).)*)\\\)\Z|\A\$\$")


def parse_span(reply: Reply, kind: str, box: Box, markdown: bool, start: int, end: int) -> list[Block]:
    """Return the blocks in a span of the reply. Without `markdown`, `#`, `**` and fences are the page's own.

    A span whose `kind` is "formula" or "code" is one such block, unless the model has delimited it itself.
    """
    source = reply.text[start:end]
    if kind == "formula":
        if any(not found["html"] for found in _PLAIN.finditer(source)):
            return _parse_prose(reply, box, False, start, end)
        content = display_formula(_FORMULA_WRAPPING.sub(r"\1", source.strip()).strip())
    elif kind == "code" and not _FENCE.search(source):
        content = source.strip("\n").rstrip()
        if _MATHS_IN_CODE.search(content):  # pseudo-code, which keeps its indents
            content = re.sub(r"\S.*", lambda line: plain_line(line[0], markdown=False), content)
    else:
        return _parse_prose(reply, box, markdown or kind == "code", start, end)
    confidence = reply.confidence(start, end)
    return [Block(type=kind, bbox=box, content=content, confidence=confidence)] if content else []


def _parse_prose(reply: Reply, box: Box, markdown: bool, start: int, end: int) -> list[Block]:
    text = reply.text[:end]
    blocks: list[Block] = []
    position = start
    while found := (_MARKDOWN if markdown else _PLAIN).search(text, position):
        blocks += _lines(reply, box, markdown, position, found.start())
        position = found.end()
        if found["html"]:
            cells, position = html_tables.read_table(text, found.start(), end)
            block = table_block(cells, box)
        elif markdown and found["pipes"]:
            block = table_block(parse_pipes(found["pipes"], markdown), box)
        elif markdown and found["fence"]:
            code = found["code"].strip("\n").rstrip()
            block = Block(type="code", bbox=box, content=code, language=found["language"].lower() or None)
        else:
            latex = found["brackets"] or found["dollars"] or found["unclosed"] or ""
            block = Block(type="formula", bbox=box, content=display_formula(latex.strip()))
        block.confidence = reply.confidence(found.start(), position)
        blocks.append(block)
    blocks += _lines(reply, box, markdown, position, end)
    for is_list, items in groupby(blocks, key=lambda block: block.type == "list_item"):
        if is_list:
            _split_list(list(items))
    return blocks


def table_block(cells: list[Cell], box: Box, confidence: float | None = None) -> Block:
    return Block(type="table", bbox=box, content=table_text(cells), cells=cells, confidence=confidence)


def _lines(reply: Reply, box: Box, markdown: bool, start: int, end: int) -> Iterator[Block]:
    for line in _LINE.finditer(reply.text, start, end):
        text = (_CENTRED.sub("", line[0]) if markdown else line[0]).strip()
        block = Block(type="text", bbox=box, content="", confidence=reply.confidence(*line.span()))
        if markdown and (heading := _HEADING.match(text)):
            marks, text = len(heading[1]), text[heading.end() :]
            block.type, block.level = ("title", None) if marks == 1 else ("heading", marks - 1)
        elif item := _ITEM.match(text):
            indent = len(line[0]) - len(line[0].lstrip(" "))
            block.type, block.level = "list_item", 1 + (indent >= _NESTED_INDENT)
            text = f"• {text[item.end('dash') :]}" if item["dash"] else text
        block.content = plain_line(text, markdown)
        if block.content:
            yield block


def _split_list(items: list[Block]) -> None:
    """Take the markers off a list's items. An item whose star is no bullet becomes plain text."""
    split_markers(items, ordered=False)
    for item in items:
        if item.marker is None and item.content.startswith("* "):
            item.type, item.level = "text", None
