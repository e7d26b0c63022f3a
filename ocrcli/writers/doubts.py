"""A page's doubts in one short line, for the formats that are read as text. The JSON has them all."""

from collections import Counter

from ocrcli.core.document import Page

_MOST_REASONS = 5
_LONGEST_REASON = 240  # characters. Some quote the page, or an error


def doubts_in_brief(page: Page) -> str:
    """Return each reason once, with the number of its places if it has several."""
    # A result that was saved without `doubts` still has their sentences.
    counts = Counter([doubt.reason for doubt in page.doubts] or page.warnings)
    named = [
        (reason if len(reason) <= _LONGEST_REASON else f"{reason[:_LONGEST_REASON]}…")
        + (f" ({count} places)" if count > 1 else "")
        for reason, count in counts.items()
    ]
    if len(named) > _MOST_REASONS + 1:
        named[_MOST_REASONS:] = [f"and {len(named) - _MOST_REASONS} more reasons"]
    return "; ".join(named)
