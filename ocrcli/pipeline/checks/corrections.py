"""Corrects what the ink settles with no second reading: misplaced boxes, invented blocks, lost capitals."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ocrcli.core.geometry import Box, Transform, grown, union
from ocrcli.pipeline.checks.amount import InkScale
from ocrcli.pipeline.checks.checker import Checker
from ocrcli.pipeline.checks.coverage import Coverage, shares
from ocrcli.pipeline.checks.legibility import HOPELESS
from ocrcli.pipeline.checks.readings import NOWHERE, Reading, confidence_of, letters_in
from ocrcli.pipeline.checks.repeats import without_copies
from ocrcli.pipeline.checks.scripts import is_alphabetic
from ocrcli.sources.ink.cutting import box_of
from ocrcli.sources.ink.runs import InkRun, typical_height

_PAGE_NUMBER_LETTERS = 3  # so few are not seen as writing
_BOX_MARGIN = 0.3  # heights of a letter, that a model's box leaves round its text
_RULE_LETTERS = 0.8  # a ruled line has one stroke, and a letter has more
_UNEVEN_LETTER = re.compile("[bdfghjklpqy]")  # it rises or hangs in lower case
_FEWEST_UNEVEN = 6  # letters, to judge by
_MOST_UNEVEN_MARKS = 0.3  # for each such letter, in a text that is printed in capitals
_MARK_COUNT_ERROR = 0.15  # beyond it letters touch or break, and a mark's height says little


def with_boxes_on_ink(readings: list[Reading], runs: Sequence[InkRun], shown: Box) -> list[Reading]:
    """Give a place to the readings that have no box, and move all boxes if that halves what is wrong.

    A model's boxes may all be squeezed or shifted, most of all on a page of unusual shape.
    """
    boxed = [reading for reading in readings if reading.box != shown]
    if 0 < len(boxed) < len(readings):
        # Text with no box stands for the ink that the others leave, and a picture with none for no ink.
        left = [run.box for run in Coverage(runs, boxed).unowned()] or [NOWHERE]
        readings = [
            r if r.box != shown else replace(r, parts=[NOWHERE] if r.is_picture else left) for r in readings
        ]
    checker = Checker(runs, (), InkScale({}))
    writing = [run for run in runs if run.is_writing]
    texts = [r.box for r in readings if not r.is_picture and len(letters_in(r.text)) > _PAGE_NUMBER_LETTERS]
    if not (texts and writing and (wrong := checker.wrong_letters(readings))):
        return readings
    margin = _BOX_MARGIN * typical_height(writing)
    old, new = union(texts), grown(box_of(writing), margin, margin)
    targets = (old[0], new[1], old[2], new[3]), new  # down the page alone, and across it too
    stretched = [[_stretched(reading, old, target) for reading in readings] for target in targets]
    best = min(stretched, key=checker.wrong_letters)
    return best if checker.wrong_letters(best) < wrong / 2 else readings


def _stretched(reading: Reading, old: Box, new: Box) -> Reading:
    across, down = ((new[axis + 2] - new[axis]) / (old[axis + 2] - old[axis] or 1) for axis in (0, 1))
    fitted = Transform(a=across, d=down, e=new[0] - across * old[0], f=new[1] - down * old[1])
    blocks = [block.model_copy(update={"bbox": fitted(block.bbox)}) for block in reading.blocks]
    return replace(reading, box=fitted(reading.box), parts=[fitted(p) for p in reading.parts], blocks=blocks)


def without_invented(readings: Sequence[Reading], runs: Sequence[InkRun]) -> list[Reading]:
    """Drop each text that was written twice in one place, or is a guess on bare paper."""
    readings = without_copies(readings)
    inks = shares([run for run in runs if run.letters > _RULE_LETTERS], [r.box for r in readings]).T
    kept: list[Reading] = []
    for reading, ink in zip(readings, inks, strict=True):
        is_guess = reading.reply_problem or all(confidence_of(block) < HOPELESS for block in reading.blocks)
        if not (letters_in(reading.text) and is_guess and not ink.any()):
            kept.append(reading)
    return kept


def restore_capitals(readings: Sequence[Reading], runs: Sequence[InkRun]) -> None:
    """Put in upper case each text whose letters would rise and hang, but whose ink is even.

    A model may write capitals, and small capitals most of all, in lower case.
    """
    coverage = Coverage(runs, readings)
    for reading in readings:
        is_prose = reading.is_from_model and reading.is_prose and not reading.holds("figure")
        uneven = len(_UNEVEN_LETTER.findall(reading.text))
        if is_prose and uneven >= _FEWEST_UNEVEN and is_alphabetic(reading.text):
            own, letters = coverage.own_writing(reading), len(letters_in(reading.text))
            is_mark_for_letter = abs(sum(run.marks for run in own) - letters) < _MARK_COUNT_ERROR * letters
            if is_mark_for_letter and sum(run.uneven for run in own) < _MOST_UNEVEN_MARKS * uneven:
                for block in reading.blocks:
                    block.content = block.content.upper()
