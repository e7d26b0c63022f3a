"""GLM-OCR's replies: Markdown for text, HTML for a table and LaTeX for a formula."""

import re

from ocrcli.document import Block
from ocrcli.markup.prose import parse_formula, parse_prose
from ocrcli.readers.base import Reply

# It may open with an empty thought, and may put the whole answer in a fence.
_WRAPPED = re.compile(
    r"(?:\s*<think>\s*</think>)?(?:\s*```(?:markdown|md)\n(?P<fenced>.*?)(?:```\s*)?|(?P<bare>.*))", re.DOTALL
)


def parse(reply: Reply, task: str, width: float, height: float) -> list[Block]:
    box = (0.0, 0.0, width, height)
    answer = _WRAPPED.fullmatch(reply.text)
    assert answer and answer.lastgroup
    start, end = answer.span(answer.lastgroup)
    if task == "formula":
        return parse_formula(reply, box, start, end)
    return parse_prose(reply, box, True, start, end)
