"""GLM-OCR's replies: Markdown for text, HTML for a table and LaTeX for a formula."""

import re

from ocrcli.core.document import Block
from ocrcli.readers.base import Reply
from ocrcli.readers.markup.prose import parse_span

# It may open with an empty thought, and may put the whole answer in a fence.
_WRAPPED = re.compile(
    r"(?:\s*<think>\s*</think>)?(?:\s*```(?:markdown|md)\n(?P<fenced>.*?)(?:```\s*)?|(?P<bare>.*))", re.DOTALL
)


def parse(reply: Reply, task: str, width: float, height: float) -> list[Block]:
    answer = _WRAPPED.fullmatch(reply.text)
    assert answer and answer.lastgroup
    return parse_span(reply, task, (0.0, 0.0, width, height), True, *answer.span(answer.lastgroup))
