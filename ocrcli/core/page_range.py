"""Sets of pages, such as `--pages 1-3,7,10-`."""

import re
import sys
from collections.abc import Iterable

from ocrcli.core.errors import InputError

Ranges = list[tuple[int, int]]  # the first and last page of each run of pages

_END = sys.maxsize  # the last page of a range that is left open
ALL_PAGES: Ranges = [(1, _END)]
_RANGE = re.compile(r"([0-9]{1,9})(?:\s*(-)\s*([0-9]{1,9})?)?")


def parse_ranges(text: str | None) -> Ranges:
    """Return the ranges of a `--pages` value as they were typed, or all pages if there is none."""
    ranges = []
    for part in ("1-" if text is None else text).split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match:
            raise ValueError("Write pages and ranges like 1-3,7,10-")
        first = int(match[1])
        last = int(match[3] or _END) if match[2] else first
        if first < 1:
            raise ValueError("Pages count from 1")
        if last < first:
            raise ValueError(f"Put the lower page first, as in {last}-{first}")
        ranges.append((first, last))
    return ranges


def select_pages(text: str | None, page_count: int) -> list[int]:
    """Return the numbers asked for, in order. A range may end past the last page, but not begin there."""
    numbers: set[int] = set()
    for first, last in parse_ranges(text):
        if first > page_count:
            raise InputError(f"It has no page {first}. Choose pages from 1-{page_count}.")
        numbers.update(range(first, min(last, page_count) + 1))
    return sorted(numbers)


def merge_ranges(ranges: Ranges) -> Ranges:
    """Return the same pages as ranges that are in order and do not touch."""
    merged: Ranges = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(merged[-1][1], last))
        else:
            merged.append((first, last))
    return merged


def ranges_of(numbers: Iterable[int]) -> Ranges:
    return merge_ranges([(number, number) for number in numbers])


def covers(outer: Ranges, inner: Ranges) -> bool:
    return merge_ranges(outer + inner) == merge_ranges(outer)


def format_ranges(ranges: Ranges) -> str:
    """Return the pages as text for a file's name, such as `1-3,7,10-end`."""
    runs = (
        str(first) if first == last else f"{first}-{'end' if last == _END else last}"
        for first, last in merge_ranges(ranges)
    )
    return ",".join(runs) or "none"
