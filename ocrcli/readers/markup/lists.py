"""Separates list items from their bullets and numbers, without taking a sign that means something."""

import re

from ocrcli.core.document import Block

_NUMBER = re.compile(r"([0-9]{1,9}[.)])\s+")
_LABEL = re.compile(r"[(\[]?\w{1,4}[.)\]]|[0-9]")
_BULLET = re.compile(r"[·•▪◦‣∙]\s*(?=\S)")
# One of these may be a ticked choice, a footnote's star or a minus, unless the whole list has it.
_MAYBE_BULLET = re.compile(r"(?:[●○■]\s*|\*\s+|[-\u2013\u2014]\s+(?![0-9]))(?=\S)")


def split_markers(items: list[Block], ordered: bool) -> None:
    """Move the numbers of one list's items to their `marker`, and drop their bullets."""
    signs = {match[0].strip() if (match := _MAYBE_BULLET.match(item.content)) else None for item in items}
    all_alike = len(items) > 1 and len(signs) == 1
    unlabelled = not any(_LABEL.match(item.content) for item in items)
    for place, item in enumerate(items, start=1):
        if number := _NUMBER.match(item.content):
            item.marker, item.content = number[1], item.content[number.end() :]
        elif bullet := _BULLET.match(item.content) or (all_alike and _MAYBE_BULLET.match(item.content)):
            item.content = item.content[bullet.end() :]
        elif ordered and unlabelled:
            item.marker = f"{place}."
