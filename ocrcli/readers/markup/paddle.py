"""PaddleOCR-VL's replies. Each task has its own form, and text is plain, not Markdown."""

import re

from ocrcli.core.document import Block
from ocrcli.core.geometry import around_points
from ocrcli.readers.base import Reply
from ocrcli.readers.markup.inline import plain_line
from ocrcli.readers.markup.prose import parse_span, table_block
from ocrcli.readers.markup.tables import OTSL_TAG, parse_otsl, parse_pipes

_LOC = re.compile(r"<\|LOC_([0-9]{1,4})\|>")
_FRAMING = re.compile(r"<\|(?:TEXT_START|TEXT_END|LOC_BEGIN|LOC_END|LOC_SEP)\|>")
_SPOTTED = re.compile(rf"(?P<text>(?s:.*?))(?:(?P<locs>(?:{_LOC.pattern}(?:{_FRAMING.pattern})*)+)|\Z)")
_SCALE = 1000  # a position is in thousandths of the image's side
_CORNER_NUMBERS = 8  # an x and a y for each corner of a line

# In a table's cell it writes a line break as a backslash and an n. These are what else begins that way.
_CELL_BREAK = re.compile(
    r"""(?P<maths>\\\(.*?\\\) | \\\[.*?\\\])
    | \\(?:nu|neq|neg|nabla|notin|nleq|ngeq|nmid|nexists)(?![A-Za-z])  # LaTeX without those delimiters
    | \b[A-Z]:\\(?!n)\S+                                               # a Windows path
    | ^(?:\\r)?\\n$ | '\\n' | "\\n"                                    # the escape itself, as printed
    | (?P<line_break>\\n)
    """,
    re.VERBOSE,
)
# Not the start of a command, nor an n after the two backslashes that end a row.
_BREAK_IN_MATHS = re.compile(r"(?<!\\)\\n(?![A-Za-z])")


def parse(reply: Reply, task: str, width: float, height: float) -> list[Block]:
    text, box = reply.text, (0.0, 0.0, width, height)
    if task == "spotting":
        return _spotted(reply, width, height)
    if task == "table" and OTSL_TAG.search(text):
        cells = parse_otsl(text)
        for cell in cells:
            cell.text = plain_line(_CELL_BREAK.sub(_break_to_space, cell.text), markdown=False)
    elif task == "chart" and "|" in text:
        cells = parse_pipes(text, markdown=False)
    else:
        return parse_span(reply, task, box, False, 0, len(text))
    return [table_block(cells, box, reply.confidence(0, len(text)))]


def _break_to_space(found: re.Match[str]) -> str:
    if found["maths"]:
        return _BREAK_IN_MATHS.sub(" ", found[0])
    return " " if found["line_break"] else found[0]


def _spotted(reply: Reply, width: float, height: float) -> list[Block]:
    """Return a block for each line, which the model writes as its text and then its four corners."""
    blocks, whole = [], (0.0, 0.0, width, height)
    for line in _SPOTTED.finditer(reply.text):
        if content := plain_line(_FRAMING.sub("", line["text"]), markdown=False):
            locs = _LOC.findall(line["locs"] or "")
            box = around_points(locs, _SCALE, width, height) if len(locs) >= _CORNER_NUMBERS else whole
            confidence = reply.confidence(*line.span("text"))
            blocks.append(Block(type="text", bbox=box, content=content, confidence=confidence))
    return blocks
