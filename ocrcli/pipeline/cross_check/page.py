"""The steps that check a VLM's readings against the lines: for a page, for a region and for one line."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ocrcli.core.document import Doubt
from ocrcli.core.geometry import Box, share_inside
from ocrcli.pipeline.checks.doubts import doubts_of
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.cross_check.comparison import Comparison
from ocrcli.pipeline.cross_check.rebuilding import confirmed, rebuilt
from ocrcli.pipeline.cross_check.skipped import bring_in, find_skipped
from ocrcli.pipeline.cross_check.structure import settle_structure
from ocrcli.pipeline.cross_check.words import settle_words
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.readers.lines.words import ReadLine


class CrossCheck(NamedTuple):
    readings: list[Reading]  # those that need no other check are marked as confirmed
    doubts: list[Doubt]
    illegible: list[Box]  # lines that neither model has read, outside the figures
    may_lack_text: bool  # the VLM went astray, so its having nothing for a place does not show it to be bare


def cross_check(
    context: PageContext, readings: Sequence[Reading], lines: Sequence[ReadLine], adds_lines: bool = True
) -> CrossCheck:
    """Return the VLM's readings as the lines under them settle them. The lines are in reading order.

    Without `adds_lines`, the VLM was asked for only some of the text, so the rest is not missing. With
    --no-repair the readings keep their text, and each change is a doubt instead.
    """
    comparison = Comparison(readings, lines, context.sheet, context.scan.regions if context.scan else ())
    settle_words(comparison, partial(_sureness, context))
    find_skipped(comparison, adds_lines)
    settle_structure(comparison, context)
    bring_in(comparison)
    if context.options.no_repair:
        settled = [confirmed(comparison, reading) for reading in readings]
        comparison.doubts += comparison.changes
    else:
        settled = rebuilt(comparison, readings)
    figures = [reading.box for reading in readings if reading.is_picture]
    return CrossCheck(
        settled,
        [*doubts_of(comparison.doubts)],
        [box for box in comparison.illegible if all(share_inside(box, own) < 1 / 2 for own in figures)],
        any(reading.reply_problem for reading in readings)
        or any(not (extra.stands or extra.is_copy) for extra in comparison.extras),
    )


def settle_reading(
    context: PageContext, reading: Reading, lines: Sequence[ReadLine]
) -> tuple[Reading, list[Doubt]]:
    """Return the VLM's reading of one region as the lines under it settle it, and what is left in doubt."""
    checked = cross_check(context, [reading], lines)
    blocks = [block for own in checked.readings for block in (*own.blocks, *own.labels)]
    is_confirmed = all(own.is_confirmed for own in checked.readings)
    settled = replace(reading, blocks=blocks, labels=[], is_confirmed=is_confirmed)
    return settled, [*checked.doubts, *unread_doubts(checked.illegible)]


def unread_doubts(illegible: Sequence[Box]) -> list[Doubt]:
    return [Doubt(reason="writing was not read", bbox=box) for box in illegible]


def _sureness(context: PageContext, word: str) -> float | None:
    """Return the probability of the VLM's least sure token in a word, where its last reply first has it.

    A model is sure of what it has written once, so a later occurrence says little.
    """
    for reply in (response.reply for response in reversed(context.responses)):
        start = reply.text.find(word)
        while start >= 0:
            end = start + len(word)
            if not re.search("[A-Za-z0-9_]", reply.text[start - 1 : start] + reply.text[end : end + 1]):
                return None if reply.confidence(start, end) is None else reply.least_probability(start, end)
            start = reply.text.find(word, end)
    return None
