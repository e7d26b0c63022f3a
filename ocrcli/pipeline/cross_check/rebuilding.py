"""Makes the page's readings anew, with what the comparison has changed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ocrcli.core.document import MARGIN_TYPES, Block, Cell, table_text
from ocrcli.core.geometry import share_inside, union
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.cross_check.comparison import MOST_UNCONFIRMED, Comparison
from ocrcli.pipeline.cross_check.tokens import Passage, by_line, key_of, letters, printed_box

_LEAST_IN_BOX, _LEAST_OF_BOX = (
    0.5,
    0.25,
)  # shares of area. A box that fits its words worse gives way to theirs
_MAY_BE_EMPTY = ("figure", "checkbox", *MARGIN_TYPES)


def rebuilt(comparison: Comparison, readings: Sequence[Reading]) -> list[Reading]:
    """Return the readings with their edits made, and each new block after the text printed before it."""
    following: defaultdict[int, list[Block]] = defaultdict(list)  # by the id of a block, or of None
    latest, start = None, 0
    for first, block in sorted(comparison.new, key=lambda both: both[0]):
        for place in range(start, first + 1):
            if token := comparison.partner(place) or comparison.covered.get(place):
                latest = token.passage.block
        following[id(latest)].append(block)
        start = first

    def added(after: Block | None) -> list[Reading]:
        return [Reading(block.bbox, [block], is_confirmed=True) for block in following[id(after)]]

    def kept(blocks: list[Block]) -> list[Block]:
        return [*filter(None, (_edited(comparison, b) for b in blocks if id(b) not in comparison.gone))]

    whole = added(None)
    for reading in readings:
        start = 0
        for end, block in enumerate(reading.blocks, 1):
            if following[id(block)] or end == len(reading.blocks):
                part = confirmed(comparison, replace(reading, blocks=reading.blocks[start:end]))
                if blocks := kept(part.blocks):
                    whole.append(replace(part, blocks=blocks, labels=kept(reading.labels)))
                whole += added(block)
                start = end
        whole += [own for label in reading.labels for own in added(label)]
    return whole


def confirmed(comparison: Comparison, reading: Reading) -> Reading:
    """Return the reading marked as confirmed, and placed on its lines, if those account for its text."""
    blocks = [block for block in (*reading.blocks, *reading.labels) if id(block) not in comparison.gone]
    printed = comparison.printed_in(*blocks)
    unconfirmed = sum(comparison.unconfirmed[id(block)] for block in blocks)
    if reading.is_picture:
        has_unread = any(share_inside(box, reading.box) > 1 / 2 for box in comparison.illegible)
        return replace(reading, is_confirmed=not (has_unread or unconfirmed))
    is_empty = any(not block.content.strip() and block.type not in _MAY_BE_EMPTY for block in blocks)
    if (
        is_empty
        or reading.holds("formula")
        or (unconfirmed and unconfirmed > MOST_UNCONFIRMED * len(letters(printed)))
    ):
        return reading
    parts = [printed_box(own) for own in by_line(printed)] or reading.parts
    return replace(reading, box=union(parts), parts=parts, is_confirmed=True)


def _edited(comparison: Comparison, block: Block) -> Block | None:
    """Return a block with its passages' edits, or None if they leave nothing of it."""
    passages, printed = comparison.passages[id(block)], comparison.printed_in(block)
    if printed and block.type != "figure" and not comparison.unconfirmed[id(block)]:
        box = printed_box(printed)
        if share_inside(box, block.bbox) < _LEAST_IN_BOX or share_inside(block.bbox, box) < _LEAST_OF_BOX:
            block = block.model_copy(update={"bbox": box})
    if not any(passage.edits for passage in passages):
        return block
    if block.cells:
        cells = _edited_cells(block.cells, passages)
        return block.model_copy(update={"cells": cells, "content": table_text(cells)}) if cells else None
    *marker, content = (passage.edited() for passage in passages)
    if not (key_of(content) or block.type == "figure"):
        return None
    return block.model_copy(update={"content": content, "marker": "".join(marker) or None})


def _edited_cells(old: list[Cell], passages: list[Passage]) -> list[Cell]:
    """Return a table's cells, without the rows and columns that held only surplus text."""
    cells = [cell.model_copy(update={"text": p.edited()}) for cell, p in zip(old, passages, strict=True)]
    for axis in ("row", "column"):
        was_filled, is_filled = ({getattr(c, axis) for c in own if key_of(c.text)} for own in (old, cells))
        emptied = was_filled - is_filled
        for cell in cells if emptied else ():
            borders = getattr(cell, axis), getattr(cell, axis) + getattr(cell, f"{axis}_span")
            start, end = (border - sum(line < border for line in emptied) for border in borders)
            setattr(cell, axis, start)
            setattr(cell, f"{axis}_span", end - start)
    cells = [cell for cell in cells if cell.row_span and cell.column_span]
    return cells if any(cell.text for cell in cells) else []
