"""Gives blocks the type that their place on the page is known to have, from a layout model or a label."""

import re

from ocrcli.document import Block
from ocrcli.geometry import union

_HEADINGS = ("title", "heading")
_WORDS = (*_HEADINGS, "text", "list_item", "caption", "footnote", "header", "footer")
_SECTION_NUMBER = re.compile(r"(?:[0-9]{1,2}|[A-Z])((?:\.[0-9]{1,2})*)\.?\s")


def apply_label(blocks: list[Block], kind: str) -> list[Block]:
    """Tables, formulas, code and figures stay what they are, and so does all within plain text."""
    if kind not in _WORDS or kind == "text":
        return blocks
    labelled: list[Block] = []
    has_own_heading = any(block.type in _HEADINGS for block in blocks)
    for block in blocks:
        is_body = block.type == "text" and kind in _HEADINGS and has_own_heading
        if block.type in _WORDS and not is_body:
            # A heading or a list item may have been printed, and so written, on several lines.
            runs_on = kind in _HEADINGS or (kind == "list_item" and block.type != kind)
            _retype(block, kind)
            if runs_on and labelled and labelled[-1].type == kind:
                first = labelled[-1]
                first.content, first.bbox = (
                    f"{first.content} {block.content}",
                    union([first.bbox, block.bbox]),
                )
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
        block.level = _depth(block.content, marked) if kind == "heading" else None
    block.type = kind


def _depth(heading: str, marked: int | None) -> int:
    number = _SECTION_NUMBER.match(heading)
    return 1 + number[1].count(".") if number and number[1] else marked or 1
