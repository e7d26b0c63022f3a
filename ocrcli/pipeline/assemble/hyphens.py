"""Decides, from the whole document, which hyphens at the ends of lines are real."""

from ocrcli.core.document import Block, Page, table_text
from ocrcli.core.spellings import Spellings
from ocrcli.core.text import rejoin_broken_words, settle_line_ends

_LITERAL_TYPES = ("code", "formula", "figure")  # in these a hyphen with a space after it is meant


def settle_hyphens(pages: list[Page]) -> None:
    blocks = [block for page in pages for block in page.blocks]
    spellings = Spellings([block.content for block in blocks])
    for block in blocks:
        is_changed = False
        for cell in block.cells or ():
            text = _settled(cell.text, block, spellings)
            cell.text, is_changed = text, is_changed or text != cell.text
        if not block.cells:
            block.content = _settled(block.content, block, spellings)
        elif is_changed:
            block.content = table_text(block.cells)


def _settled(text: str, block: Block, spellings: Spellings) -> str:
    text = settle_line_ends(text, spellings)
    is_models_prose = not block.is_from_words and block.type not in _LITERAL_TYPES
    return rejoin_broken_words(text, spellings) if is_models_prose else text
