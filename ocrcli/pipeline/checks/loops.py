"""Tells a model that is going round in a loop from a page that repeats itself.

The text alone cannot say which. The ink can: a loop writes more than there is.
"""

import re
from collections import Counter
from collections.abc import Sequence

from ocrcli.core.document import Block
from ocrcli.core.geometry import moved
from ocrcli.pipeline.checks.amount import Amount, has_too_many_words
from ocrcli.pipeline.checks.coverage import shares
from ocrcli.pipeline.checks.readings import Reading, letters_in
from ocrcli.pipeline.checks.scripts import expected_letters
from ocrcli.readers.model_input import ReplyParser
from ocrcli.sources.ink.runs import InkRun

_DIGITS = re.compile(r"[0-9]+")
_TAG = re.compile(r"^[^<]*>|<[^>]*(?:>|$)")
_FEWEST_REPEATS, _SHORTEST_LOOP = 3, 72  # times, and characters in all
_MOST_REPEATS = 400  # more dots, empty cells or empty rows than a page has room for
_MOST_BLOCKS_IN_A_PLACE = 4
_PROBE = 24  # characters at the text's end, which are sought earlier in it
_MOST_PROBE_HITS = 12  # the probe may recur within the stretch that repeats
_TOUCHED = 0.2  # of a run's length, in the box of a block that may be its reading
# Text over ink, and letters to spare, beyond which a reply is stopped if it repeats, and even if it does not.
_LOOP_RATIO, _LOOP_SLACK = 1.3, 40
_RUNAWAY_RATIO, _RUNAWAY_SLACK = 3, 300


def is_loop(text: str, parser: ReplyParser, runs: Sequence[InkRun]) -> bool:
    """Return whether a reply, whole or in part, has outrun `runs`, the ink that the model was shown."""
    if (exact := _repeats(text)) > _MOST_REPEATS and not letters_in(_TAG.sub("", text[-_MOST_REPEATS:])):
        return True
    if not (exact or _repeats(_DIGITS.sub("0", text))):  # a loop may count, and its boxes move down the page
        most = _RUNAWAY_RATIO * _most_letters(runs) + _RUNAWAY_SLACK
        return len(text) >= most and _letters(parser.parse(text)) > most
    blocks = parser.parse(text)
    boxes = [moved(block.bbox, *parser.box[:2]) for block in blocks]
    places = Counter(box for box in boxes if box != parser.box)
    if max(places.values(), default=0) > _MOST_BLOCKS_IN_A_PLACE:
        return True
    if has_too_many_words(Reading(parser.box, blocks), Amount.of_ink(runs)):
        return True
    for first in (0, -1):  # all the blocks, and the last alone
        is_touched = shares(runs, boxes[first:]) > _TOUCHED
        beneath = [run for run, touched in zip(runs, is_touched, strict=True) if touched.any()]
        if _letters(blocks[first:]) > _LOOP_RATIO * _most_letters(beneath) + _LOOP_SLACK:
            return True
    return False


def before_loop(blocks: list[Block]) -> list[Block]:
    """Return the blocks without the copies at their end, of which the last may be cut short."""
    keys = [(block.type, _DIGITS.sub("0", block.content)) for block in blocks]
    end = len(blocks) - (len(blocks) > 2 and keys[-2] in keys[:-2])
    while end > 1 and keys[end - 1] in keys[: end - 1]:
        end -= 1
    return blocks[:end]


def _letters(blocks: list[Block]) -> float:
    return sum(expected_letters(block.content) for block in blocks)


def _most_letters(runs: Sequence[InkRun]) -> float:
    return sum(max(run.marks, run.letters) for run in runs)


def _repeats(text: str) -> int:
    """Return how many times running the text ends in the same stretch, or 0 if that is too few to matter."""
    probe, end = text[-_PROBE:], len(text) - 1
    for _ in range(_MOST_PROBE_HITS):
        if not probe or (start := text.rfind(probe, 0, end)) < 0:
            break
        end = start + len(probe) - 1
        stretch = text[end + 1 :]
        count = 1
        while text.endswith(stretch, 0, len(text) - count * len(stretch)):
            count += 1
        if count >= _FEWEST_REPEATS and count * len(stretch) >= _SHORTEST_LOOP:
            return count
    return 0
