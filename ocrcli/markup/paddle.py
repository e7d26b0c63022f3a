"""PaddleOCR-VL's replies. Each task has its own form, and text is plain, not Markdown."""

import re

from ocrcli.document import Block, Box
from ocrcli.geometry import around_points
from ocrcli.markup import otsl, pipe_tables
from ocrcli.markup.inline import plain_line
from ocrcli.markup.prose import parse_formula, parse_prose, table_block
from ocrcli.readers.base import Reply

_LOC = re.compile(r"<\|LOC_([0-9]{1,4})\|>")
_FRAMING = re.compile(r"<\|(?:TEXT_START|TEXT_END|LOC_BEGIN|LOC_END|LOC_SEP)\|>")
_SPOTTED = re.compile(rf"(?P<text>(?s:.*?))(?:(?P<locs>(?:{_LOC.pattern}(?:{_FRAMING.pattern})*)+)|\Z)")
_SCALE = 1000


def parse(reply: Reply, task: str, width: float, height: float) -> list[Block]:
    text, box = reply.text, (0.0, 0.0, width, height)
    if task == "spotting":
        return _spotted(reply, width, height)
    if task == "formula":
        return parse_formula(reply, box)
    if task == "table" and otsl.TAG.search(text):
        cells = otsl.parse_cells(text)
        for cell in cells:
            cell.text = plain_line(cell.text, markdown=False)
    elif task == "chart" and "|" in text:
        cells = pipe_tables.read_rows(text, markdown=False)
    else:
        return parse_prose(reply, box, markdown=False)
    return [table_block(cells, box, reply.confidence(0, len(text)))]


def _spotted(reply: Reply, width: float, height: float) -> list[Block]:
    """A line's text, and then its four corners."""
    return [
        Block(
            type="text",
            bbox=_around(_LOC.findall(line["locs"] or ""), width, height),
            content=content,
            confidence=reply.confidence(*line.span("text")),
        )
        for line in _SPOTTED.finditer(reply.text)
        if (content := plain_line(_FRAMING.sub("", line["text"]), markdown=False))
    ]


def _around(locs: list[str], width: float, height: float) -> Box:
    if len(locs) < 8:
        return (0.0, 0.0, width, height)
    return around_points(locs, _SCALE, width, height)
