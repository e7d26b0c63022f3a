"""Reads a scanned receipt or form row by row, so that each amount or value stays beside its label.

The layout model knows neither, and makes columns, pictures and headings of their labels.
"""

import re
from collections import defaultdict
from itertools import pairwise
from statistics import median

from ocrcli.core.lines import Line, find_lines, words_of
from ocrcli.core.words import PageWords, Word, box_of, by_line, plain, usual_size
from ocrcli.layout.pictures import with_pictures
from ocrcli.layout.prose import layer_block, text_blocks
from ocrcli.layout.regions import Region
from ocrcli.layout.tables import find_tables
from ocrcli.layout.tables.rulings import Rules, level_rules
from ocrcli.layout.typefaces import TITLE_SIZE, typeface_of

_AMOUNT = re.compile(r"(?:\d[.,]\d\d|[$€£¥\uffe5₩] ?\d[\d,.]*|\d ?[円元원])(?: ?[^\W\d]{1,3}| ?[*#-])?$")
_LABEL = re.compile(r"(?:[^\s:]+ ){0,4}[^\s:]*[^\s\d:] ?[:\uff1a](?!//)")
_TYPED_RULE = re.compile(r"[-_=*.~\u2014 ]{5,}")
_WIDEST_RECEIPT = 66  # characters. A till prints 48 or so, and a letter has more
_FEWEST_AMOUNTS, _FEWEST_LABELS = 2, 4
_FEWEST_LONE = 4  # rows of one piece, such as a shop's name and address. A picture of a table has fewer
_LEAST_LABELLED = 0.25  # of a form's rows
_MOST_PROSE = 0.3  # of a receipt's words
_FULL_LINE = 6  # words. A shorter line is a label or a value, and did not wrap
_LONGEST_HEADING = 8  # words
_SURE = 0.8  # confidence. Less is a stamp, a logo or handwriting, and no heading
# In ems.
_BLANK_AFTER = 3  # from a label to the line on which its value is written, at the most
_UNDER = 0.6  # from a label's baseline down to that line
_RAGGED = 6  # by which a line that wraps may fall short of the next
_NEXT_LINE = 2.2  # between the baselines of a paragraph, which may be written on ruled lines


def find_slip_regions(page: PageWords) -> list[Region] | None:
    """Return the regions of a receipt or a form, from the top down. Return None for any other page."""
    pieces = [Line(line) for line in by_line(page.words) if line[0].turn == 0]
    rows = find_lines(words_of(pieces))
    prose = [b for a, b in pairwise(pieces) if _is_full(a) and _is_full(b) and b.text[0].islower()]
    is_receipt = _is_receipt(rows, prose)
    if not (is_receipt or _is_form(pieces, rows, prose, page)):
        return None
    regions = [Region("text", box_of(line), words=line) for line in by_line(page.words)]
    found = with_pictures(regions if is_receipt else _with_tables(regions, page), page)
    # A stamp or a signature may lie across a value, which must stay in its row.
    kept = [r for r in found if r.label == "table" or (r.is_picture and not _has_value(r))]
    taken = {word for region in kept for word in region.words}
    words = [word for word in page.words if word not in taken]
    kept += _text_regions([word for word in words if word.turn == 0], may_head=not is_receipt)
    turned = [Region("aside_text", box_of(line), words=line) for line in by_line(words) if line[0].turn != 0]
    return [*sorted(kept, key=lambda region: region.box[1]), *turned]


def _has_value(picture: Region) -> bool:
    return any(character.isdecimal() for word in picture.words for character in word.text)


def _is_full(line: Line) -> bool:
    return len(line.words) >= _FULL_LINE


def _is_receipt(rows: list[Line], prose: list[Line]) -> bool:
    if sum(bool(_AMOUNT.search(row.text)) for row in rows) < _FEWEST_AMOUNTS:
        return False
    words = words_of(rows)
    left, _, right, _ = box_of(words)
    pitch = median((word.box[2] - word.box[0]) / len(word.text) for word in words)
    return (
        right - left < _WIDEST_RECEIPT * pitch
        and sum(len(by_line(row.words)) == 1 for row in rows) >= _FEWEST_LONE
        and len(words_of(prose)) < _MOST_PROSE * len(words)
    )


def _is_form(pieces: list[Line], rows: list[Line], prose: list[Line], page: PageWords) -> bool:
    """Return whether many rows have a label with a colon or a blank, and no prose stands in columns."""
    rules = Rules(level_rules(page.rules))

    def has_blank(piece: Line) -> bool:
        near = rules.between(piece.baseline - piece.size / 2, piece.baseline + _UNDER * piece.size)
        ends = [word.box[2] for word in piece.words[:_FULL_LINE]]
        return any(
            -piece.size < rule.start - end < _BLANK_AFTER * piece.size for rule in near for end in ends
        )

    wrapped = {*prose}
    labels = {
        piece.words[0]
        for piece, below in zip(pieces, [*pieces[1:], None], strict=True)
        if not piece.text[0].islower() and below not in wrapped
        if _LABEL.match(piece.text) or has_blank(piece)
    }
    count = len(labels)
    starts = {line.words[0] for line in prose}
    has_columns = sum(len(starts.intersection(row.words)) > 1 for row in rows) > 1
    return count >= max(_FEWEST_LABELS, _LEAST_LABELLED * (len(rows) - len(prose) / 2)) and not has_columns


def _with_tables(regions: list[Region], page: PageWords) -> list[Region]:
    """Return the regions with a form's tables. Its labels and their values may line up as if they were one."""
    found = find_tables(regions, page)
    for region in found:
        lines = by_line(region.words)
        if (
            region.label == "table"
            and sum(bool(_LABEL.match(plain(line))) for line in lines) >= _FEWEST_LABELS
        ):
            region.label = "text"
    return found


def _text_regions(words: list[Word], may_head: bool) -> list[Region]:
    stacks = _stacks(words)
    stacked = {word for stack in stacks for word in words_of(stack)}
    rows = find_lines([word for word in words if word not in stacked])
    paragraphs: list[list[Line]] = []
    for row in (row for row in rows if not _TYPED_RULE.fullmatch(row.text)):
        if not (paragraphs and _goes_on(paragraphs[-1][-1], row)):
            paragraphs.append([])
        paragraphs[-1].append(row)
    regions = [_region([[line] for line in stack]) for stack in stacks]
    # Those side by side are then read from the left, whichever begins a little higher.
    for band in find_lines([region.words[0] for region in regions]):
        for region in (region for region in regions if region.words[0] in band.words):
            region.box = (region.box[0], band.box[1], *region.box[2:])
    regions.sort(key=lambda region: region.box[0])
    size = usual_size(words) if words else 0
    for lines in paragraphs:
        if not (may_head and len(lines) == 1 and _is_heading(line := lines[0], size)):
            regions.append(_region([lines]))
            continue
        heading, above = Region("paragraph_title", line.box, words=[*line.words]), regions[-1:]
        if above and above[0].label == heading.label and above[0].words[0].block == line.words[0].block:
            above[0].absorb(heading)
        else:
            regions.append(heading)
    return regions


def _region(paragraphs: list[list[Line]]) -> Region:
    words = [word for lines in paragraphs for word in words_of(lines)]
    blocks = [
        block
        for lines in paragraphs
        for block in ([layer_block("text", lines)] if lines[1:] else text_blocks(lines, "text"))
    ]
    return Region("text", box_of(words), words=words, blocks=blocks)


def _stacks(words: list[Word]) -> list[list[Line]]:
    """Return the labels that have their values on the lines under them, as the addresses on a bill do."""
    blocks: defaultdict[int, list[Line]] = defaultdict(list)
    for line in by_line(words):
        blocks[line[0].block].append(Line(line))
    stacks = [
        lines
        for lines in blocks.values()
        if lines[2:] and _LABEL.fullmatch(lines[0].text)
        if not any(_LABEL.match(line.text) or _is_full(line) for line in lines[1:])
    ]
    return stacks


def _goes_on(above: Line, row: Line) -> bool:
    """Return whether a row is the rest of a sentence that wrapped at the end of the one above."""
    last = Line(by_line(above.words)[-1])
    if not _is_full(last) or by_line(row.words)[1:] or row.baseline - above.baseline > _NEXT_LINE * row.size:
        return False
    if _AMOUNT.search(above.text) or _LABEL.match(row.text) or last.box[2] < row.box[2] - _RAGGED * row.size:
        return False
    return row.text[0].islower() or (last.words[-1].text.islower() and not last.text.endswith((".", ":")))


def _is_heading(row: Line, size: float) -> bool:
    words = row.words
    is_alone = not by_line(words)[1:] and len(words) <= _LONGEST_HEADING and ":" not in row.text
    is_sure = all((word.confidence or 0) > _SURE for word in words)
    face = typeface_of(words)
    is_strong = face.size > TITLE_SIZE * size or (all(w.style.bold for w in words) and face.capitals)
    return (
        is_alone and is_sure and is_strong and row.text[0].isupper() and not any(map(str.isdigit, row.text))
    )
