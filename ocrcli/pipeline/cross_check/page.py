"""The steps that check a VLM's readings against the lines, and the readings that they leave."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ocrcli.core.document import Block, Cell, Doubt, table_text
from ocrcli.core.geometry import Box, share_inside, union
from ocrcli.pipeline.checks.doubts import doubts_of
from ocrcli.pipeline.checks.readings import Reading, marked_text
from ocrcli.pipeline.cross_check.comparison import Comparison, holds
from ocrcli.pipeline.cross_check.skipped import bring_in, find_skipped
from ocrcli.pipeline.cross_check.structure import is_prose, misplaced_tables, refilled
from ocrcli.pipeline.cross_check.tokens import Passage, by_line, key_of, letters, printed_box
from ocrcli.pipeline.cross_check.words import remove_surplus, settle_words
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.scans.line_order import blocks_around
from ocrcli.readers.lines.words import ReadLine

_MOST_UNCONFIRMED = 0.2  # of a reading's letters. The ink checks could not tell whether so few are right
_TABLE_DIFFERS = "a table's rows and columns do not match its printed words"


class CrossCheck(NamedTuple):
    readings: list[Reading]  # those that need no other check are marked as confirmed
    doubts: list[Doubt]
    illegible: list[Box]  # lines that neither model could read


def cross_check(
    context: PageContext, readings: Sequence[Reading], lines: Sequence[ReadLine], adds_lines: bool = True
) -> CrossCheck:
    """Return the VLM's readings as the lines under them settle them. The lines are in reading order.

    Without `adds_lines`, the VLM was asked for only some of the text, so the rest is not missing. With
    --no-repair the readings keep their text, and each change is a doubt instead.
    """
    comparison = Comparison(readings, lines, context.sheet.runs, context.sheet.image.size)
    settle_words(comparison, partial(_sureness, context))
    for extra in comparison.extras:
        if not extra.stands:
            remove_surplus(comparison, extra)
    skipped, illegible = find_skipped(comparison)
    illegible = illegible if adds_lines else []
    gone, new = _mend_blocks(context, comparison, skipped, adds_lines)
    if context.options.no_repair:
        doubts = [*doubts_of([*comparison.doubts, *comparison.changes])]
        return CrossCheck([_confirmed(comparison, r) for r in readings], doubts, illegible)
    doubts = [*doubts_of(comparison.doubts)]
    return CrossCheck(_rebuilt(comparison, readings, gone, new), doubts, illegible)


def settle_reading(
    context: PageContext, reading: Reading, lines: Sequence[ReadLine]
) -> tuple[Reading, list[Doubt]]:
    """Return the VLM's reading of one region as the lines under it settle it, and what is left in doubt."""
    readings, doubts, _ = cross_check(context, [reading], lines)
    blocks = [block for own in readings for block in (*own.blocks, *own.labels)]
    is_confirmed = all(own.is_confirmed for own in readings)
    return replace(reading, blocks=blocks, labels=[], is_confirmed=is_confirmed), doubts


def settle_line(context: PageContext, line: ReadLine, text: str) -> tuple[str, list[Doubt]]:
    """Return a line's text as it is settled between the line reader's words and the VLM's `text` for it."""
    reading, doubts = settle_reading(
        context, Reading(line.box, [Block(type="text", bbox=line.box, content=text)]), [line]
    )
    return " ".join(map(marked_text, reading.blocks)), doubts


def _sureness(context: PageContext, word: str) -> float | None:
    """Return the probability of the VLM's least sure token in a word, where it first wrote that word.

    A model is sure of what it has written once, so a later occurrence says little.
    """
    whole_word = re.compile(rf"(?<![A-Za-z0-9_]){re.escape(word)}(?![A-Za-z0-9])")
    for response in reversed(context.responses):
        if found := whole_word.search(response.reply.text):
            reply, span = response.reply, found.span()
            return reply.least_probability(*span) if reply.confidence(*span) is not None else None
    return None


def _mend_blocks(
    context: PageContext, comparison: Comparison, skipped: list[int], adds_lines: bool
) -> tuple[set[int], list[tuple[int, Block]]]:
    """Return the ids of the blocks that are given up, and the new blocks with their first tokens' places."""
    blocks = [passages[0].block for passages in comparison.passages.values()]
    structured = [b for b in blocks if (b.cells or b.type == "code") and comparison.printed_in[id(b)]]
    if not (skipped or structured):
        return set(), []
    regions = context.scan.regions if context.scan else ()
    homes = blocks_around([token.word.box for token in comparison.printed], regions)
    unclear = {id(block) for region in regions if region.needs_model for block in region.blocks}
    place_of = {token: place for place, token in enumerate(comparison.printed)}
    misplaced, left = misplaced_tables(comparison), {*skipped}
    gone, new = set[int](), list[tuple[int, Block]]()
    for block in structured:
        printed = comparison.printed_in[id(block)]
        places, box = {place_of[token] for token in printed}, printed_box(printed)
        if not block.cells:
            has_code = any(home and home.type == "code" for home in map(homes.__getitem__, places))
            if (
                context.options.task == "page"
                and is_prose(printed)
                and not (has_code or comparison.unconfirmed[id(block)])
            ):
                gone.add(id(block))
                left |= places
            continue
        grids = {id(home) for place in places if (home := homes[place]) and home.cells}
        lines = {token.line for token in printed}
        inside = {n for n in left if id(homes[n]) in grids or holds(box, comparison.printed[n])}
        if id(block) not in misplaced and all(comparison.printed[n].line in lines for n in inside):
            continue
        problem = comparison.problem(_TABLE_DIFFERS, box, block, "table")
        lost = comparison.unconfirmed[id(block)]
        if lost > _MOST_UNCONFIRMED * len(letters(printed)):
            comparison.doubts.append(problem)
            continue
        gone.add(id(block))
        words = [comparison.printed[place] for place in sorted(places | inside)]
        is_clear = grids and not grids & unclear
        if not is_clear and (tables := refilled(block, words, context.runs_in(box))):
            new += [(min(places), table) for table in tables]
            left -= inside
        else:
            left |= places
            lost += bool(grids & unclear)
        (comparison.doubts if lost else comparison.changes).append(problem)
    if not adds_lines:
        kept = [printed_box(comparison.printed_in[id(b)]) for b in blocks if comparison.printed_in[id(b)]]
        left = {n for n in left if any(holds(box, comparison.printed[n]) for box in kept)}
    return gone, sorted([*new, *bring_in(comparison, sorted(left), homes, gone)], key=lambda both: both[0])


def _rebuilt(
    comparison: Comparison, readings: Sequence[Reading], gone: set[int], new: list[tuple[int, Block]]
) -> list[Reading]:
    """Return the readings with their edits made, and each new block after the text printed before it."""
    following: defaultdict[int, list[Block]] = defaultdict(list)  # by the id of a block, or of None
    for first, block in new:
        before = (comparison.partner(place) for place in range(first, -1, -1))
        following[id(next((token.passage.block for token in before if token), None))].append(block)

    def added(after: Block | None) -> list[Reading]:
        return [Reading(block.bbox, [block], is_confirmed=True) for block in following[id(after)]]

    def kept(blocks: list[Block]) -> list[Block]:
        return [*filter(None, (_edited(comparison, block) for block in blocks if id(block) not in gone))]

    whole = added(None)
    for reading in readings:
        start = 0
        for end, block in enumerate(reading.blocks, 1):
            if following[id(block)] or end == len(reading.blocks):
                part = _confirmed(comparison, replace(reading, blocks=reading.blocks[start:end]))
                if blocks := kept(part.blocks):
                    whole.append(replace(part, blocks=blocks, labels=kept(reading.labels)))
                whole, start = whole + added(block), end
        whole += [own for label in reading.labels for own in added(label)]
    return whole


def _confirmed(comparison: Comparison, reading: Reading) -> Reading:
    """Return the reading marked as confirmed, and placed on its lines, if those account for its text."""
    ids = {id(block) for block in (*reading.blocks, *reading.labels)}
    printed = [token for key in ids for token in comparison.printed_in[key]]
    unconfirmed = sum(comparison.unconfirmed[key] for key in ids)
    if unconfirmed > _MOST_UNCONFIRMED * len(letters(printed)) or reading.holds("formula"):
        return reading
    parts = [printed_box(own) for own in by_line(printed)] or reading.parts
    return replace(reading, box=union(parts), parts=parts, is_confirmed=True)


def _edited(comparison: Comparison, block: Block) -> Block | None:
    """Return a block with its passages' edits, or None if they leave nothing of it."""
    passages, printed = comparison.passages[id(block)], comparison.printed_in[id(block)]
    is_placed = printed and block.type != "figure" and not comparison.unconfirmed[id(block)]
    if is_placed and not _fits(block.bbox, box := printed_box(printed)):
        block = block.model_copy(update={"bbox": box})
    if not any(passage.edits for passage in passages):
        return block
    if block.cells:
        cells = _edited_cells(passages)
        return block.model_copy(update={"cells": cells, "content": table_text(cells)}) if cells else None
    *marker, content = (passage.edited() for passage in passages)
    if not (key_of(content) or block.type == "figure"):
        return None
    return block.model_copy(update={"content": content, "marker": "".join(marker) or None})


def _fits(box: Box, printed: Box) -> bool:
    return share_inside(printed, box) > 1 / 2 and share_inside(box, printed) > 1 / 4


def _edited_cells(passages: list[Passage]) -> list[Cell]:
    """Return a table's cells, without the rows and columns that held only surplus text."""
    old = [passage.cell for passage in passages if passage.cell]
    cells = [cell.model_copy(update={"text": p.edited()}) for cell, p in zip(old, passages, strict=True)]
    for axis in ("row", "column"):
        was_filled, is_filled = ({getattr(c, axis) for c in own if key_of(c.text)} for own in (old, cells))
        emptied = was_filled - is_filled
        for cell in cells:
            start = getattr(cell, axis)
            end = start + getattr(cell, f"{axis}_span")
            start, end = (border - sum(line < border for line in emptied) for border in (start, end))
            setattr(cell, axis, start)
            setattr(cell, f"{axis}_span", end - start)
    return [cell for cell in cells if cell.row_span and cell.column_span]
