"""What counts as a page's margin, and as a page number.

A "header" or "footer" from layout or from a model is only a proposal. `pipeline.assemble.running_heads`
decides which of them are left out of the text.
"""

import re

from ocrcli.core.document import MARGIN_TYPES, Block, Page
from ocrcli.core.geometry import Box, Size

_MARGIN = 0.15  # of the page's height or width. Books and papers have wide ones
_NUMBER_MARGIN = 0.22  # likewise for a number at the foot. LaTeX sets it this high on A4 paper
_CENTRED = 0.08  # of the page's width. A book's text is set off-centre by less
_TALLEST_SHEET = 2  # widths. A taller page is a scroll, whose margins do not grow with its length

_LINE_NUMBERS = re.compile(r"[0-9]+(?:\n[0-9]+){2,}")  # no paragraph from a text layer has line breaks
_ORNAMENT = r"[-\u2013\u2014 .|()\[\]\xb7]{0,4}"
_PAGE = r"(?:page|p\.?|pg\.?|seite|página|pagina|sida|strona|стр\.?|第)"
_OF = r"(?: ?/ ?| \w{2,3} )\d{1,4}"
_ROMAN = r"(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3})"
_IN_A_CHAPTER = r"(?:[a-z]{1,2}|\d\d?) ?- ?\d\d?"
WORDED_NUMBER = re.compile(rf"(?<!\w){_PAGE} ?\|? ?\d{{1,4}}(?:{_OF}| ?页)?(?![\w,.]\d)", re.IGNORECASE)
# The forms are "7"; "Page 7 of 9"; and those that other things take too: "7/9", "xiv" and "A-8".
PAGE_NUMBER = re.compile(
    rf"""{_ORNAMENT}(?:(?P<bare>\d{{1,4}})|(?P<worded>{WORDED_NUMBER.pattern})"""
    rf"""|(?P<ambiguous>\d{{1,3}}{_OF}|{_ROMAN}|{_IN_A_CHAPTER})){_ORNAMENT}""",
    re.IGNORECASE,
)


def looks_like_page_number(text: str) -> bool:
    """Return whether a text may be a page number by its look alone. "II" and "A-8" may be headings."""
    number = PAGE_NUMBER.fullmatch(text)
    return number is not None and (not number["ambiguous"] or text[0].isdecimal())


def margin_of(box: Box, size: Size) -> str | None:
    """Return "header" for a box in a page's top margin, "footer" for one in its bottom margin, or None."""
    width, height = size
    margin = _MARGIN * min(height, _TALLEST_SHEET * width)
    return "header" if box[3] <= margin else "footer" if box[1] >= height - margin else None


def number_margin_of(box: Box, size: Size) -> str | None:
    """Return `margin_of` a page number, which may stand higher than other footers if it is centred."""
    width, height = size
    is_centred = abs(box[0] + box[2] - width) / 2 < _CENTRED * width
    is_low = box[1] >= height - _NUMBER_MARGIN * min(height, _TALLEST_SHEET * width)
    return "footer" if is_centred and is_low else margin_of(box, size)


def in_margin(box: Box, size: Size) -> bool:
    """Return whether a box is within any of the four margins."""
    is_at_side = min(box[2], size[0] - box[0]) <= _MARGIN * size[0]
    return is_at_side or margin_of(box, size) is not None


def is_line_numbers(block: Block) -> bool:
    """Return whether a block is a column of line numbers, which is never text, wherever it stands."""
    return block.type == "header" and block.is_from_words and bool(_LINE_NUMBERS.fullmatch(block.content))


def keep_body_text(page: Page) -> None:
    """Turn into text each header or footer that is outside the margins, or is all that the page says.

    The other headers are then put first, and the footers last.
    """
    size, blocks = (page.width, page.height), [block for block in page.blocks if not is_line_numbers(block)]
    for block in blocks:
        if block.type in MARGIN_TYPES and not in_margin(block.bbox, size):
            is_number = looks_like_page_number(block.content) and number_margin_of(block.bbox, size)
            block.type = block.type if is_number else "text"
    if not any(block.content and block.type not in MARGIN_TYPES for block in blocks):
        for block in blocks:
            block.type = "text" if block.content else block.type
    page.blocks.sort(key=lambda block: (block.type == "footer") - (block.type == "header"))
