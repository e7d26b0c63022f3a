"""Blocks on pages of 600 by 800, and the documents that they are joined into."""

from ocrcli import Block, Document, Page
from ocrcli.core.document import Cell, Source
from ocrcli.pipeline.assemble import assemble
from ocrcli.readers.markup.prose import table_block

LONG = "The clerk counted every crate that came down the river, and at noon he wrote the sum in"

HEAD = ["Item", "Count"]


def block(content, top=300, type="text", left=60, right=540, height=14, **fields):
    return Block(type=type, bbox=(left, top, right, top + height), content=content, **fields)


def table(rows, top=60, bottom=740, right=540):
    cells = [
        Cell(row=r, column=c, header=not r, text=text)
        for r, row in enumerate(rows)
        for c, text in enumerate(row)
    ]
    return table_block(cells, (60, top, right, bottom))


def crates(*numbers):
    return [["Crate", str(number)] for number in numbers]


def assembled(*pages, outline=(), numbers=None):
    pages = [
        Page(number=n, width=600, height=800, blocks=b)
        for n, b in zip(numbers or range(1, 99), pages, strict=False)
    ]
    document = Document(
        source=Source(name="a", sha256="0" * 64, page_count=len(pages)), model="m", pages=pages
    )
    assemble(document, outline)
    return document


def text(*pages, **more):
    return assembled(*pages, **more).to_text().strip().split("\n\n")
