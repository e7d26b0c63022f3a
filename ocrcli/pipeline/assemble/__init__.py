"""Joins pages that were read one by one into a document. Each block stays on its page, with its box."""

from collections.abc import Sequence
from itertools import groupby

from ocrcli.core.document import DocumentRecord
from ocrcli.layout.blocks import is_equation_number, number_formulas
from ocrcli.layout.lists import nest_items
from ocrcli.pipeline.assemble.captions import place_captions
from ocrcli.pipeline.assemble.headings import set_levels
from ocrcli.pipeline.assemble.hyphens import settle_hyphens
from ocrcli.pipeline.assemble.paragraphs import mark_continued_paragraphs
from ocrcli.pipeline.assemble.running_heads import body_of, find_running_heads
from ocrcli.pipeline.assemble.styles import settle_styles
from ocrcli.pipeline.assemble.tables import mark_continued_tables
from ocrcli.sources.base import Bookmark


def assemble(document: DocumentRecord, outline: Sequence[Bookmark] = ()) -> None:
    pages = document.pages
    settle_hyphens(pages)
    find_running_heads(pages)
    for page in pages:
        page.blocks = number_formulas(page.blocks, [*filter(is_equation_number, page.blocks)])
        place_captions(page)
    set_levels(pages, outline)

    body = ((page, block) for page in pages for block in body_of(page))
    for is_list, items in groupby(body, key=lambda placed: placed[1].type == "list_item"):
        if is_list:
            nest_items([*items])
    mark_continued_tables(pages)
    mark_continued_paragraphs(pages)
    for page in pages:
        settle_styles(page)
