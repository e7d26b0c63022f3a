"""A page's doubts in one short line, for the formats that are read as text. The JSON has them all."""

from collections import Counter

from ocrcli.core.document import Doubt, Page

_MOST_REASONS = 5
_LONGEST_REASON = 240  # characters. Some quote the page, or an error


def doubts_on(page: Page) -> list[Doubt]:
    # A result that was saved without `doubts` still has their sentences.
    return page.doubts or [Doubt(reason=warning) for warning in page.warnings]


def doubts_in_brief(page: Page) -> str:
    """Return each reason once, with the number of its places if it has several."""
    counts = Counter(doubt.reason for doubt in doubts_on(page))
    named = [
        (reason if len(reason) <= _LONGEST_REASON else f"{reason[:_LONGEST_REASON]}…")
        + (f" ({count} places)" if count > 1 else "")
        for reason, count in counts.items()
    ]
    if len(named) > _MOST_REASONS + 1:
        named[_MOST_REASONS:] = [f"and {len(named) - _MOST_REASONS} more reasons"]
    return "; ".join(named)
