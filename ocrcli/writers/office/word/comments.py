"""Puts each doubt in a Word comment, on its word or cell if that is known, and else on its paragraphs."""

import math
from collections import defaultdict

from docx.text.paragraph import Paragraph
from docx.text.run import Run

from ocrcli.core.document import Block, Doubt, Page
from ocrcli.pipeline.assemble.passages import Passage
from ocrcli.writers.doubt_places import doubted_blocks, doubted_word
from ocrcli.writers.doubts import doubts_in_brief, doubts_on
from ocrcli.writers.office.text import legal
from ocrcli.writers.office.word.inline import write_text
from ocrcli.writers.office.word.template import WordFile
from ocrcli.writers.tables import Place, Table


class Comments:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        # All three are by the id of a block on its page.
        self._paragraphs: dict[int, list[Paragraph]] = {}
        self._texts_before: dict[int, str] = {}  # of its passage, on earlier pages or in earlier columns
        self._on_cells: defaultdict[int, set[str]] = defaultdict(set)  # the reasons that cells have got

    def note(self, passage: Passage, paragraphs: list[Paragraph]) -> None:
        """Remember where a passage was written."""
        for part in passage.parts if paragraphs else ():
            self._paragraphs[id(part.block)] = paragraphs
            self._texts_before[id(part.block)] = passage.block.content[: part.start]

    def note_table(self, passage: Passage, table: Table, cells: dict[Place, Paragraph]) -> None:
        """Comment on a table's doubted cells, and remember where each of its parts begins."""
        for part in passage.parts:
            first = min((place for place in cells if place[0] >= part.start), default=min(cells))
            self._paragraphs[id(part.block)] = [cells[first]]
            self._on_cells[id(part.block)].update(*table.cell_doubts.values())
        for place, reasons in table.cell_doubts.items():
            self._add(_runs([cells[place]]), "\n".join(reasons))

    def end_page(self, page: Page) -> None:
        """Comment on a page's doubts, once all its text is written."""
        written = [block for block in page.blocks if id(block) in self._paragraphs]
        if page.status == "failed" or (page.status == "suspect" and not written):
            # In the text itself, because a printout has no comments, and a whole page may be missing.
            notice = f"[page {page.number} {page.status}: {doubts_in_brief(page)}]"
            write_text(self._file.paragraph("Body Text"), notice)
        for doubt in doubts_on(page) if written else ():
            blocks = [page.blocks[number] for number in doubted_blocks(page, doubt)]
            if any(doubt.reason in self._on_cells[id(block)] for block in blocks):
                continue
            blocks = [block for block in blocks if id(block) in self._paragraphs] or [
                _nearest(written, doubt)
            ]
            paragraphs = [paragraph for block in blocks for paragraph in self._paragraphs[id(block)]]
            self._add(self._word(page, doubt) or _runs(paragraphs), f"Page {page.number}: {doubt.reason}")

    def _word(self, page: Page, doubt: Doubt) -> list[Run]:
        """Return the run of a doubt's word, if it has one of its own."""
        place = doubted_word(page, doubt)
        if not (place and doubt.text and id(block := page.blocks[place.block]) in self._texts_before):
            return []
        runs = _runs(self._paragraphs[id(block)])
        equal = [run for run in runs if run.text == doubt.text]
        earlier = (self._texts_before[id(block)] + block.content[: place.start]).count(doubt.text)
        is_each_apart = len(equal) == "".join(run.text for run in runs).count(doubt.text)
        return equal[earlier : earlier + 1] if is_each_apart else []

    def _add(self, runs: list[Run], text: str) -> None:
        self._file.docx.add_comment(runs, legal(text), author="ocr", initials="ocr")


def doubted_words(passage: Passage) -> list[str]:
    return [
        doubt.text
        for part in passage.parts
        for doubt in part.page.doubts
        if doubt.text and doubt.text in part.block.content
    ]


def _nearest(blocks: list[Block], doubt: Doubt) -> Block:
    """Return the block that begins nearest to a doubt's place, or the first if it has none."""
    box = doubt.bbox
    return min(blocks, key=lambda block: math.dist(block.bbox[:2], box[:2])) if box else blocks[0]


def _runs(paragraphs: list[Paragraph]) -> list[Run]:
    """Return the runs of text, those in links included. A comment needs one, so an empty one may be added."""
    runs = [Run(run, p) for p in paragraphs for run in p._p.xpath(".//w:r[not(w:commentReference)]")]
    return runs or [paragraphs[0].add_run()]
