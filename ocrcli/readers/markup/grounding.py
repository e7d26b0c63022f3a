"""DeepSeek-OCR's replies: Markdown, with `<|ref|>label<|/ref|><|det|>[[box], ...]<|/det|>` above each block.

A page can make the model write anything, so nothing in a reply is evaluated: boxes are read as digits.
"""

import re

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, area, around_points, union
from ocrcli.readers.base import Reply
from ocrcli.readers.markup.labels import apply_label
from ocrcli.readers.markup.prose import parse_span

# Any part may be missing, as where the reply was cut off.
_HEADER = re.compile(
    r"""(?=<\|/?(?:ref|det)\|>)
    (?:<\|ref\|>(?P<label>(?:(?!<\|).)*))? (?:<\|/ref\|>)?
    (?:<\|det\|>(?P<boxes>[-\[\], 0-9]*))? (?:<\|/det\|>)?""",
    re.VERBOSE,
)
_BOX = re.compile(r"\[\s*" + r"\s*,\s*".join([r"(-?[0-9]{1,6})"] * 4) + r"\s*\]")
_SCALE = 999  # a position runs from 0 to this across the original image, not the padded square
_TYPES = {
    "text": "text",
    "title": "title",
    "sub_title": "heading",
    "image": "figure",
    "figure": "figure",
    "image_caption": "caption",
    "figure_caption": "caption",
    "figure_title": "caption",
    "table": "table",
    "table_caption": "caption",
    "table_footnote": "footnote",
    "footnote": "footnote",
    "equation": "formula",
    "header": "header",
    "footer": "footer",
}


def parse(reply: Reply, task: str, width: float, height: float) -> list[Block]:
    text, page = reply.text, (0.0, 0.0, width, height)
    headers = list(_HEADER.finditer(text))
    ends = [*(header.start() for header in headers), len(text)]
    blocks = parse_span(reply, "text", page, True, 0, ends[0])
    empty_tables: list[Block] = []  # tables whose HTML may yet come, under their caption's header
    for header, end in zip(headers, ends[1:], strict=True):
        label = (header["label"] or "").strip()
        kind, boxes = _TYPES.get(label, "text"), _boxes(header["boxes"] or "", width, height)
        box = union(boxes) if boxes else page
        found = parse_span(reply, kind, box, True, header.end(), end)
        if _holds_words(header, is_alone=not found):
            found.insert(0, Block(type="text", bbox=box, content=label))
        if kind == "figure":
            blocks += [Block(type="figure", bbox=part, content="") for part in boxes or [page]]
        elif not found and boxes:
            blocks.append(Block(type=kind, bbox=box, content=""))
            empty_tables += blocks[-1:] if kind == "table" else []
        for block in apply_label(found, kind):
            if block.type == "table" and kind != "table" and empty_tables:
                table = empty_tables.pop()
                table.content, table.cells, table.confidence = block.content, block.cells, block.confidence
            else:
                blocks.append(block)
    return blocks


def _holds_words(header: re.Match[str], is_alone: bool) -> bool:
    """Return whether the model put some of the page's text where a label should be."""
    label = (header["label"] or "").strip()
    if any(known.startswith(label) for known in _TYPES):
        return False
    return not re.fullmatch("[a-z_]+", label) or (is_alone and not header["boxes"])


def _boxes(source: str, width: float, height: float) -> list[Box]:
    """Return a header's boxes, leaving out those with no area."""
    boxes = (around_points(numbers, _SCALE, width, height) for numbers in _BOX.findall(source))
    return [box for box in boxes if area(box)]
