"""Headers and footers are left out of the Markdown, so nothing else may pass for one."""

from ocrcli.document import Block, Page

FURNITURE = ("header", "footer")
_MARGIN = 0.15


def keep_body_text(page: Page) -> None:
    """Turn into text each header or footer that is outside the margins, or is all that the page says."""
    for block in page.blocks:
        if block.type in FURNITURE and not _in_margin(block, page):
            block.type = "text"
    if not any(block.content and block.type not in FURNITURE for block in page.blocks):
        for block in page.blocks:
            if block.type in FURNITURE:
                block.type = "text"


def _in_margin(block: Block, page: Page) -> bool:
    left, top, right, bottom = block.bbox
    across = min(right, page.width - left) <= _MARGIN * page.width
    return across or min(bottom, page.height - top) <= _MARGIN * page.height
