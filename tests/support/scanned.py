"""Made-up scans: lines as the line reader gives them, with its chances, and a VLM's readings of them."""

import re
import string
from itertools import accumulate
from types import SimpleNamespace

from PIL import Image

from ocrcli.core.document import Block, Cell, table_text
from ocrcli.core.geometry import union
from ocrcli.core.options import LINE_READER, Options
from ocrcli.core.words import Word
from ocrcli.layout.regions import Region
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.scans.line_order import in_reading_order
from ocrcli.pipeline.scans.scan import Scan
from ocrcli.readers.base import Reply
from ocrcli.readers.lines.words import ReadLine
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.runs import InkRun
from ocrcli.sources.ink.sheet import Sheet

PAGE = (0, 0, 1200, 1600)
ALPHABET = string.printable + "âîé港口的船只在清晨出发傍晚返回清青"
WIDTH, HEIGHT = 10, 30  # of a character, and of a row
_CHARACTER = re.compile(r"\[(.)(.)\]|(.)")


def line(text, row, column=0, chance=0.9999):
    """A line on a grid of characters. In its text, "[38]" is a 3 that is nearly as likely to be an 8."""
    words, steps, left, top = [], [], 50 + WIDTH * column, 50 + HEIGHT * row
    for word in text.split():
        own = [{a: 0.55, b: 0.45} if a else {c: chance} for a, b, c in _CHARACTER.findall(word)]
        spelt, right = "".join(next(iter(step)) for step in own), left + WIDTH * len(own)
        words.append(Word(spelt, (left, top, right, top + 20), confidence=min(max(s.values()) for s in own)))
        steps.append([part for step in own for part in (step, {"": 1.0})] + [{" ": 1.0}])
        left = right + WIDTH
    cuts = [*accumulate(map(len, steps), initial=0)]
    return ReadLine(words, steps=[step for own in steps for step in own], cuts=cuts, alphabet=ALPHABET)


def box(first_row, last_row=None, left=0, right=60):
    return (
        50 + WIDTH * left,
        50 + HEIGHT * first_row,
        50 + WIDTH * right,
        70 + HEIGHT * (last_row or first_row),
    )


def ink(place):
    letters = (place[2] - place[0]) / WIDTH
    return InkRun(place, 12, round(letters), letters, 1, 0, True)


def paragraph(texts, row=0, column=0, kind="text"):
    """Lines, and the block that the line reader's layout makes of them."""
    lines = [line(text, row + number, column) for number, text in enumerate(texts)]
    return lines, _from_lines(kind, lines, content=" ".join(own.text for own in lines))


def grid(rows, row=0):
    """Likewise for a table, whose columns are twelve characters wide."""
    lines = [line(text, row + r, 12 * c) for r, own in enumerate(rows) for c, text in enumerate(own) if text]
    return lines, _from_lines("table", lines, content=table_text(cells_of(rows)), cells=cells_of(rows))


def cells_of(rows):
    return [Cell(row=r, column=c, text=text) for r, own in enumerate(rows) for c, text in enumerate(own)]


def scanned(*parts, unread=(), **options):
    """The context of a page of these paragraphs, tables and loose lines. `unread` is its other ink."""
    parts = [([part], None) if isinstance(part, ReadLine) else part for part in parts]
    regions = [Region("text", block.bbox, blocks=[block]) for _, block in parts if block]
    lines = in_reading_order([own for lines, _ in parts for own in lines][::-1], regions)
    runs = tuple(map(ink, (*(own.box for own in lines), *unread)))
    sheet = Sheet(Image.new("1", PAGE[2:]), runs, Orientation())
    return PageContext(sheet, None, Options(**options), lines, (), Scan(tuple(lines), tuple(regions)))


def written(text, place=PAGE, kind="text", **fields):
    if isinstance(text, list):
        kind, fields, text = "table", {"cells": cells_of(text)}, table_text(cells_of(text))
    return Reading(place, [Block(type=kind, bbox=place, content=text, **fields)])


def with_reply(context, text, logprob):
    context.responses.append(SimpleNamespace(reply=Reply(pieces=[text], logprobs=[logprob])))
    return context


def _from_lines(kind, lines, **fields):
    return Block(type=kind, bbox=union(own.box for own in lines), reader=LINE_READER, **fields)
