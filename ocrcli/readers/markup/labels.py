"""Gives blocks the type that their place on the page is known to have, from a layout model or a label."""

import re

from ocrcli.core.document import Block
from ocrcli.core.geometry import union

_HEADINGS = ("title", "heading")
_TEXT_TYPES = (*_HEADINGS, "text", "list_item", "caption", "footnote", "header", "footer")
_SECTION_NUMBER = re.compile(r"(?:[0-9]{1,2}|[A-Z])((?:\.[0-9]{1,2})*)\.?\s")


def apply_label(blocks: list[Block], kind: str) -> list[Block]:
    """Return the blocks with the type `kind`. Tables, formulas, code and figures keep their own."""
    if kind not in _TEXT_TYPES or kind == "text":
        return blocks
    labelled: list[Block] = []
    has_own_heading = any(block.type in _HEADINGS for block in blocks)
    for block in blocks:
        is_body = block.type == "text" and kind in _HEADINGS and has_own_heading
        if block.type in _TEXT_TYPES and not is_body:
            # A heading or a list item may have been printed, and so written, on several lines.
            runs_on = kind in _HEADINGS or (kind == "list_item" and block.type != kind)
            _retype(block, kind)
            if runs_on and labelled and labelled[-1].type == kind:
                first = labelled[-1]
                first.content += f" {block.content}"
                first.bbox = union([first.bbox, block.bbox])
                continue
        labelled.append(block)
    return labelled


def _retype(block: Block, kind: str) -> None:
    marked = block.level if block.type == kind else None
    if kind == "list_item":
        block.level = marked or 1
    else:
        # "1. Method" was taken for a list item, and gets its number back.
        block.content, block.marker = f"{block.marker or ''} {block.content}".lstrip(), None
        block.level = _heading_level(block.content, marked) if kind == "heading" else None
    block.type = kind


def _heading_level(heading: str, marked: int | None) -> int:
    number = _SECTION_NUMBER.match(heading)
    return 1 + number[1].count(".") if number and number[1] else marked or 1
