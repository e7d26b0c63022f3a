"""Tells a model that is going round in a loop from a page that repeats itself.

The text alone cannot say which. The ink can: a loop writes more than there is.
"""

import re
from collections import Counter
from collections.abc import Sequence

from ocrcli.checks.amount import Amount, has_too_many_words
from ocrcli.checks.claims import Claim, letters_in, shares
from ocrcli.document import Block
from ocrcli.geometry import moved
from ocrcli.ink.runs import Run
from ocrcli.showing import View

LOOPED = "the model began to repeat itself and was stopped"

_NUMBER = re.compile(r"[0-9]+")
_TAG = re.compile(r"^[^<]*>|<[^>]*(?:>|$)")
_PROBE = 24
_SHORTEST_LOOP = 72  # characters
# More dots, empty cells or empty rows than a page has room for.
_MOST_REPEATS = 400
_MOST_BLOCKS_IN_A_PLACE = 4


def is_loop(text: str, view: View, runs: Sequence[Run]) -> bool:
    """`runs` are the writing that the model was shown."""
    if (exact := _repeats(text)) > _MOST_REPEATS and not letters_in(_TAG.sub("", text[-_MOST_REPEATS:])):
        return True
    repeats = exact or _repeats(_NUMBER.sub("0", text))  # a loop may count, and its boxes move down the page
    if not repeats and len(text) < 3 * _most_letters(runs) + 300:
        return False
    blocks = view.parse(text)
    written = sum(len(letters_in(block.content)) for block in blocks)
    if not repeats:
        return written > 3 * _most_letters(runs) + 300
    boxes = [moved(block.bbox, *view.frame[:2]) for block in blocks]
    places = Counter(box for box in boxes if box != view.frame)
    if max(places.values(), default=0) > _MOST_BLOCKS_IN_A_PLACE:
        return True
    if has_too_many_words(Claim(view.frame, blocks), Amount.of(runs)):
        return True
    covered = shares(runs, boxes) > 0.2

    def outruns(letters: int, among: slice) -> bool:
        beneath = [run for run, under in zip(runs, covered[:, among], strict=True) if under.any()]
        return letters > 1.3 * _most_letters(beneath) + 40

    last = len(letters_in(blocks[-1].content)) if blocks else 0
    return outruns(written, slice(None)) or outruns(last, slice(-1, None))


def before_loop(blocks: list[Block]) -> list[Block]:
    """Without the copies at the end, of which the last may be cut short."""
    keys = [(block.type, _NUMBER.sub("0", block.content)) for block in blocks]
    end = len(blocks) - (len(blocks) > 2 and keys[-2] in keys[:-2])
    while end > 1 and keys[end - 1] in keys[: end - 1]:
        end -= 1
    return blocks[:end]


def _most_letters(runs: Sequence[Run]) -> float:
    return sum(max(run.marks, run.letters) for run in runs)


def _repeats(text: str) -> int:
    """How many times running the text ends in the same stretch, or 0 for fewer than three."""
    if len(text) < _SHORTEST_LOOP:
        return 0
    probe, end = text[-_PROBE:], len(text) - 1
    for _ in range(12):  # the probe may recur within the stretch
        if (start := text.rfind(probe, 0, end)) < 0:
            break
        end = start + len(probe) - 1
        stretch = text[end + 1 :]
        count = 1
        while text.endswith(stretch, 0, len(text) - count * len(stretch)):
            count += 1
        if count >= 3 and count * len(stretch) >= _SHORTEST_LOOP:
            return count
    return 0
