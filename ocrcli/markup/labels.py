"""Gives blocks the type that their place on the page is known to have, from a layout model or a label."""

import re

from ocrcli.document import Block
from ocrcli.geometry import union

_WORDS = ("title", "heading", "text", "list_item", "caption", "footnote", "header", "footer")
_SECTION_NUMBER = re.compile(r"(?:[0-9]{1,2}|[A-Z])((?:\.[0-9]{1,2})*)\.?\s")


def apply_label(blocks: list[Block], kind: str) -> list[Block]:
    """Tables, formulas, code and figures stay what they are, and so does all within plain text."""
    if kind not in _WORDS or kind == "text":
        return blocks
    labelled: list[Block] = []
    for block in blocks:
        if block.type in _WORDS and kind == "list_item":
            block.type, block.level = kind, block.level if block.type == kind else 1
        elif block.type in _WORDS:
            # "1. Method" was taken for a list item, and gets its number back.
            content = f"{block.marker} {block.content}" if block.marker else block.content
            level = (
                _depth(content, block.level if block.type == kind else None) if kind == "heading" else None
            )
            block.type, block.content, block.marker, block.level = kind, content, None, level
            if kind in ("title", "heading") and labelled and labelled[-1].type == kind:
                first = labelled[-1]  # of a heading that was printed on several lines
                first.content, first.bbox = f"{first.content} {content}", union([first.bbox, block.bbox])
                continue
        labelled.append(block)
    return labelled


def _depth(heading: str, marked: int | None) -> int:
    number = _SECTION_NUMBER.match(heading)
    return 1 + number[1].count(".") if number and number[1] else marked or 1
