"""`--pages 1-3,7,10-`."""

import re

from ocrcli.errors import InputError

_RANGE = re.compile(r"([0-9]{1,9})(?:\s*(-)\s*([0-9]{1,9})?)?")


def parse_ranges(text: str) -> list[tuple[int, int | None]]:
    """First and last page of each part; None for a last page means the end of the document."""
    ranges: list[tuple[int, int | None]] = []
    for part in text.split(","):
        match = _RANGE.fullmatch(part.strip())
        if not match:
            raise ValueError("Write pages and ranges like 1-3,7,10-")
        first = int(match[1])
        last = int(match[3]) if match[3] else None if match[2] else first
        if first < 1:
            raise ValueError("Pages count from 1")
        if last is not None and last < first:
            raise ValueError(f"Put the lower page first, as in {last}-{first}")
        ranges.append((first, last))
    return ranges


def select_pages(text: str | None, page_count: int) -> list[int]:
    """In the document's order, each once. A range may end past the last page, but not begin there."""
    numbers: set[int] = set()
    for first, last in parse_ranges(text or "1-"):
        if first > page_count:
            raise InputError(
                f"--pages asks for page {first}, but the last is {page_count}. Choose from 1-{page_count}."
            )
        numbers.update(range(first, min(last or page_count, page_count) + 1))
    return sorted(numbers)
