"""From pages that were read one by one to a document. Each block stays on its page, with its box."""

from collections.abc import Sequence

from ocrcli.assemble.captions import place_captions
from ocrcli.assemble.furniture import find_running_heads
from ocrcli.assemble.headings import set_levels
from ocrcli.assemble.hyphens import mend_hyphens
from ocrcli.assemble.lists import nest_lists
from ocrcli.assemble.paragraphs import mark_continued_paragraphs
from ocrcli.assemble.tables import mark_continued_tables
from ocrcli.document import Document
from ocrcli.layout.blocks import is_equation_number, number_formulas
from ocrcli.sources.base import Bookmark


def assemble(document: Document, outline: Sequence[Bookmark] = ()) -> None:
    pages = document.pages
    find_running_heads(pages)
    for page in pages:
        page.blocks = number_formulas(page.blocks, [*filter(is_equation_number, page.blocks)])
        place_captions(page)
    set_levels(pages, outline)
    mend_hyphens(pages)
    nest_lists(pages)
    mark_continued_tables(pages)
    mark_continued_paragraphs(pages)
