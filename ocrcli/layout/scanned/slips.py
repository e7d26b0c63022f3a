"""Reads a scanned receipt or form row by row, so that each amount or value stays beside its label.

The layout model knows neither, and makes columns, pictures and headings of their labels.
"""

import re
from itertools import groupby, pairwise
from operator import attrgetter

from ocrcli.core.geometry import share_inside
from ocrcli.core.lines import Line, find_lines, words_of
from ocrcli.core.words import TICK_BOXES, PageWords, Word, box_of, by_line, plain, usual_size
from ocrcli.layout.lists import is_item, mark_items
from ocrcli.layout.pictures import with_pictures
from ocrcli.layout.prose import layer_block, text_blocks
from ocrcli.layout.regions import Region
from ocrcli.layout.scanned.slip_kinds import AMOUNT, FEWEST_LABELS, LABEL, count_words, is_full, slip_kind
from ocrcli.layout.tables import find_tables
from ocrcli.layout.typefaces import TITLE_SIZE, typeface_of

_TYPED_RULE = re.compile(r"[-_=*.~\u2014 ]{5,}")
_STOPS = tuple(".:\u3002\uff1a")
_LONGEST_HEADING = 8  # words
_FIGURES_TO_A_LABEL = 3  # with more, a label is the title of some rows of accounts
_SURE = 0.8  # confidence. Less is a stamp, a logo or handwriting, and no heading
_PROSE_LINE = 10  # words. So long a line is no label or value, however it ends
# In ems.
_RAGGED = 6  # by which a line that wraps may fall short of the next
_NEXT_LINE = 2.2  # between the baselines of a paragraph, which may be written on ruled lines


def find_slip_regions(page: PageWords) -> list[Region]:
    """Return the regions of a receipt or a form, from the top down. Any other page has none."""
    if not (kind := slip_kind(page)):
        return []
    regions = [Region("text", box_of(line), words=line) for line in by_line(page.words)]
    regions = with_pictures(find_tables(regions, page) if kind == "form" else regions, page)
    kept = [*filter(_stands_apart, regions)]
    taken = {word for region in kept for word in region.words}
    level = [word for word in page.words if word not in taken and word.turn == 0]
    stacks = _stacks(level)
    taken.update(word for stack in stacks for word in words_of(stack))
    kept += _rows([word for word in level if word not in taken], page, may_head=kind == "form")
    tops = {region: region.box[1] for region in kept}
    # Stacks side by side are read from the left, whichever begins a little higher.
    first_words = {stack[0].words[0]: stack for stack in stacks}
    for band in find_lines([*first_words]):
        tops |= {_region([[line] for line in first_words[word]]): band.box[1] for word in band.words}
    turned = by_line(word for word in page.words if word not in taken and word.turn != 0)
    asides = [Region("aside_text", box_of(line), words=line) for line in turned]
    return [*sorted(tops, key=tops.__getitem__), *asides]


def _stands_apart(region: Region) -> bool:
    """Return whether a region is a true table or picture, and not some of the rows."""
    if region.label == "table":  # labels and their values may line up as if they were one
        labels = sum(bool(LABEL.match(plain(line))) for line in by_line(region.words))
        figures = sum(word.text[-1].isdecimal() for word in region.words)
        return (
            labels < max(FEWEST_LABELS, figures / _FIGURES_TO_A_LABEL) and len(find_lines(region.words)) > 2
        )
    # A stamp or a signature may lie across a figure, which must stay in its row.
    return region.is_picture and not any(map(str.isdecimal, plain(region.words)))


def _stacks(words: list[Word]) -> list[list[Line]]:
    """Return the labels that have their values on the lines under them, as the addresses on a bill do."""
    paragraphs = ([*map(Line, by_line(own))] for _, own in groupby(words, attrgetter("block")))
    stacks = [
        lines
        for lines in paragraphs
        if lines[2:] and LABEL.fullmatch(lines[0].text)
        if not any(LABEL.match(line.text) or is_full(line) for line in lines[1:])
    ]
    stacked = {word for stack in stacks for word in words_of(stack)}
    with_values = {
        piece[0]
        for row in find_lines(words)
        for piece, after in pairwise(by_line(row.words))
        if not (after[0] in stacked or LABEL.match(plain(after)))
    }
    return [stack for stack in stacks if stack[0].words[0] not in with_values]


def _rows(words: list[Word], page: PageWords, may_head: bool) -> list[Region]:
    """Return a region for each row, but one for all the rows of a sentence or a heading."""
    paragraphs: list[list[Line]] = []
    for row in (row for row in find_lines(words) if not _TYPED_RULE.fullmatch(row.text)):
        if not (paragraphs and _goes_on(paragraphs[-1][-1], row)):
            paragraphs.append([])
        paragraphs[-1].append(row)
    regions: list[Region] = []
    size = usual_size(words) if words else 0
    for lines in paragraphs:
        if not (may_head and len(lines) == 1 and _is_heading(lines[0], size, page)):
            regions.append(_region([lines]))
            continue
        heading = Region("paragraph_title", lines[0].box, words=words_of(lines))
        if regions and (regions[-1].label, regions[-1].words[0].block) == (
            heading.label,
            heading.words[0].block,
        ):
            regions[-1].absorb(heading)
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
    mark_items([block for block in blocks if block.type == "text"])
    return Region("text", box_of(words), words=words, blocks=blocks)


def _goes_on(above: Line, row: Line) -> bool:
    """Return whether a row is the rest of a sentence that wrapped at the end of the one above."""
    last = Line(by_line(above.words)[-1])
    if not is_full(last) or by_line(row.words)[1:] or row.baseline - above.baseline > _NEXT_LINE * row.size:
        return False
    if AMOUNT.search(above.text) or is_item(row) or row.text[0] in TICK_BOXES:
        return False
    if last.box[2] < row.box[2] - _RAGGED * row.size:
        return False
    if row.text[0].islower():
        return True
    is_open = last.words[-1].text.islower() or count_words(last) >= _PROSE_LINE
    return is_open and not (last.text.endswith(_STOPS) or LABEL.match(row.text))


def _is_heading(row: Line, size: float, page: PageWords) -> bool:
    words = row.words
    if any(share_inside(row.box, image) == 1 for image in page.images):  # it is a part of a logo
        return False
    is_alone = not by_line(words)[1:] and len(words) <= _LONGEST_HEADING and ":" not in row.text
    is_sure = all((word.confidence or 0) > _SURE for word in words)
    face = typeface_of(words)
    is_strong = face.size > TITLE_SIZE * size or (all(w.style.bold for w in words) and face.capitals)
    return (
        is_alone and is_sure and is_strong and row.text[0].isupper() and not any(map(str.isdigit, row.text))
    )
