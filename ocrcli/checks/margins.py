"""Headers and footers are left out of the Markdown, so nothing else may pass for one."""

from ocrcli.document import Box, Page

FURNITURE = ("header", "footer")
_MARGIN = 0.15


def keep_body_text(page: Page) -> None:
    """Turn into text each header or footer that is outside the margins, or is all that the page says."""
    for block in page.blocks:
        if block.type in FURNITURE and not in_margin(block.bbox, page):
            block.type = "text"
    if not any(block.content and block.type not in FURNITURE for block in page.blocks):
        for block in page.blocks:
            if block.type in FURNITURE and block.content:
                block.type = "text"


def in_margin(box: Box, page: Page) -> bool:
    left, top, right, bottom = box
    across = min(right, page.width - left) <= _MARGIN * page.width
    return across or min(bottom, page.height - top) <= _MARGIN * page.height
