"""Decides, from the whole document, which hyphens at the ends of lines are real."""

from ocrcli.core.document import Page
from ocrcli.core.text import Spellings, rejoin_broken_words


def settle_hyphens(pages: list[Page]) -> None:
    blocks = [block for page in pages for block in page.blocks]
    spellings = Spellings(block.content for block in blocks)
    for block in blocks:  # a text layer's lines were joined as they were read
        if block.source == "model" and block.type in ("text", "list_item", "caption", "footnote"):
            block.content = rejoin_broken_words(block.content, spellings)
