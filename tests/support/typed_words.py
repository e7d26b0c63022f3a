"""Pages of bare words for the tests of reading order, with no PDF and no layout model."""

import textwrap
from itertools import count

from ocrcli.core.document import DocumentRecord, Page, Source
from ocrcli.core.words import PageWords, Word, box_of, by_line
from ocrcli.layout.structure import find_structure
from ocrcli.pipeline.assemble import assemble
from ocrcli.sources.base import Detection
from ocrcli.writers.markdown import to_markdown

SIZE = (600, 800)
PROSE = (
    "The harbour was sounded at low water. The depths were logged by the pilot, who then sent a copy of his "
    "log to the board. Both buoys had drifted to the north of their marks, so the tender towed them home."
)
_numbers = count()


def typed(text, left, baseline, size=10, width=999, leading=1.2, **more):
    """One block of words, in lines of at most `width` characters. Each character is half an em wide."""
    words, block = [], next(_numbers)
    for row, line in enumerate(textwrap.wrap(text, width)):
        x, y, number = left, baseline + row * leading * size, next(_numbers)
        for place, word in enumerate(line.split()):
            box = (x, y - 0.75 * size, x + len(word) * size / 2, y + 0.2 * size)
            words.append(Word(word, box, size, y, block=block, line=number, spaced=place > 0, **more))
            x = box[2] + size / 2
    return words


def detected(kind, words):
    return Detection(kind, box_of(words), [*map(box_of, by_line(words))])


def document_of(*pages, detections=(), **drawn):
    document = DocumentRecord(source=Source(name="", sha256="", page_count=len(pages)), model="")
    for number, words in enumerate(pages, 1):
        regions = find_structure(PageWords(words, SIZE, **drawn), [*detections])
        blocks = [block for region in regions for block in region.blocks]
        document.pages.append(Page(number=number, width=SIZE[0], height=SIZE[1], blocks=blocks))
    assemble(document)
    return document


def lines_of(*pages, **more):
    """The lines of the pages' Markdown that are not blank."""
    return [line for line in to_markdown(document_of(*pages, **more), False).splitlines() if line]
