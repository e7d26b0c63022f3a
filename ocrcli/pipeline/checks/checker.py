"""Lists the checks of a page's reading, and runs them. A new check is added here.

- A check of one place goes in `Checker.problems`. It yields a `Problem`, and the place is read again.
- A check of the whole page goes in `Checker.doubts`. It gives a `Doubt`, which makes the page suspect.

Three checks run outside it. `loops.is_loop` stops a reply that is still being written. `reading/page.py` asks
`illegible` whether a page is worth checking at all, and `nothing_read` whatever the task is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ocrcli.catalog.cards import Card
from ocrcli.core.document import MARGIN_TYPES, Doubt
from ocrcli.core.geometry import area, intersection, share_inside, union
from ocrcli.core.lines import Line
from ocrcli.core.words import GAP
from ocrcli.pipeline.checks.amount import InkScale, is_short_latex
from ocrcli.pipeline.checks.coverage import Coverage, share_covered
from ocrcli.pipeline.checks.doubts import doubts_of
from ocrcli.pipeline.checks.legibility import UNSURE, barely_read, guessed_letters, illegible
from ocrcli.pipeline.checks.readings import (
    Problem,
    Reading,
    continues_sentence,
    is_above,
    is_beside,
    letters_in,
    merge_neighbours,
)
from ocrcli.pipeline.checks.reference_text import disagreements, lines_under, trusted
from ocrcli.pipeline.checks.repeats import doubled_letters, repeated_letters
from ocrcli.pipeline.checks.scripts import expected_letters
from ocrcli.sources.ink.cutting import box_of
from ocrcli.sources.ink.runs import InkRun, letters_of, typical_height

_UNREAD_WORD = f"a word or symbol could not be read, and stands as {GAP}"
_INSIDE = 0.9  # of a box's area
_LINE_HEIGHT = 2.5  # heights of a letter, from one line to the next
_SURE = 0.9  # confidence, above which a model is believed over Tesseract
_SHORT_LINE = 12  # letters
_MAY_BE_EMPTY = ("figure", "checkbox", *MARGIN_TYPES)  # a running head may be a logo
# A picture with less writing than this has only a label or two, which stay in its crop.
_PICTURE_TEXT_LETTERS = 60
_PICTURE_TEXT_SHARE = 0.04  # of its area
_FIGURE_TEXT_SHARE = 0.1  # likewise on a born-digital page. A chart's labels cover less
_LEAST_READ_OF_PICTURE = 0.4  # of its letters


@dataclass(frozen=True)
class Checker:
    """Compares any reading of one page with that page's ink and reference text."""

    runs: Sequence[InkRun]
    reference_text: Sequence[Line]
    scale: InkScale

    def problems(self, readings: Sequence[Reading]) -> Iterator[Problem]:
        """Run each check that finds the place of what is wrong."""
        coverage = Coverage(self.runs, readings)
        page_text = "\n".join(reading.text for reading in readings)
        has_text = any(letters_in(reading.text) for reading in readings if not reading.is_picture)
        lines = lines_under([reading for reading in readings if reading.is_from_model], self.reference_text)
        repeated = repeated_letters(readings)
        for runs in coverage.unread():
            yield Problem("writing was not read", box_of(runs), letters_of(runs), runs=runs)
        for reading in readings:
            if reading.is_picture:
                yield from _unread_in_picture(reading, coverage.own_writing(reading), has_text)
            elif reading.is_confirmed or not reading.is_from_model:
                yield from _gaps(reading)
            else:
                may_lack_line = self._may_lack_line(reading, coverage)
                differences = disagreements(reading, lines[reading], page_text, may_lack_line)
                for problem in (*self._block_problems(reading, coverage, repeated[reading]), *differences):
                    runs = [] if reading.is_final else coverage.runs_to_reread(reading)
                    yield replace(problem, reading=reading, runs=runs)

    def doubts(self, readings: Sequence[Reading], card: Card, earlier: Sequence[Doubt]) -> list[Doubt]:
        """Run the checks of the whole page on its last reading, and add the problems that are left."""
        problems = [*self.problems(readings)]
        reasons = [illegible(readings, (), card, UNSURE)]
        if problems and any(reading.is_from_model for reading in readings):
            reasons.append(barely_read(readings, self.runs, card))
        # An earlier doubt about a part of the text layer has already given the cause of its gaps.
        places = [doubt.bbox for doubt in earlier if doubt.bbox]
        explained = [p for p in problems if any(share_inside(p.box, place) > _INSIDE for place in places)]
        left = [p for p in problems if p.reason != _UNREAD_WORD or p not in explained]
        return [*(Doubt(reason=reason) for reason in reasons if reason), *doubts_of(left)]

    def wrong_letters(self, readings: Sequence[Reading]) -> float:
        return sum(problem.letters for problem in self.problems(readings))

    def better(self, current: list[Reading], proposed: list[Reading]) -> list[Reading]:
        """Return the better of two readings of the page. For speed, only where they differ is checked."""
        if not (changed := set(current) ^ set(proposed)):
            return current
        place = union(reading.box for reading in changed)
        near = changed | {other for other in (*current, *proposed) if area(intersection(other.box, place))}
        place = union(reading.box for reading in near)
        local = replace(
            self,
            runs=[run for run in self.runs if area(intersection(run.box, place))],
            reference_text=[line for line in self.reference_text if area(intersection(line.box, place))],
        )
        return min(current, proposed, key=lambda page: local.wrong_letters([r for r in page if r in near]))

    def _block_problems(self, reading: Reading, coverage: Coverage, repeated: int) -> Iterator[Problem]:
        """Yield the gravest problem, if any, that a model's reading shows by itself or beside its ink."""
        least, most, box = coverage.least(reading), coverage.most(reading), reading.box
        empty = [b.type for b in reading.blocks if b.type not in _MAY_BE_EMPTY and not b.content.strip()]
        too_short = "a block's text is too short for its ink, so some may be missing"
        if reading.reply_problem:
            yield Problem(reading.reply_problem, box, max(most.letters, 1))
        elif empty:
            reason = f"the model found a {empty[0]} block but wrote nothing for it"
            yield Problem(reason, box, max(least.letters, 1))
        elif guessed := guessed_letters(reading):
            # A guess must count for more than leaving the same ink unread.
            guessed_ink = most.letters * guessed / len(letters_in(reading.text))
            yield Problem("the model was unsure of a block", box, guessed + guessed_ink)
        elif reading.holds("formula") and len(reading.blocks) == 1:
            if is_short_latex(reading.text, least):
                yield Problem(too_short, box, least.letters)
        elif letters := self.scale.shortfall(reading, least) or coverage.letters_outside(reading) / 2:
            yield Problem(too_short, box, letters)
        elif letters := repeated and doubled_letters(reading, repeated, most, coverage.most_lines(reading)):
            yield Problem("a passage is written more often than it is printed", box, letters)
        elif letters := self.scale.excess(reading, most):
            reason = "a block's text is too long for its ink, so some may be repeated or invented"
            yield Problem(reason, box, letters)

    def _may_lack_line(self, reading: Reading, coverage: Coverage) -> bool:
        """Return whether the model could have left out a line of this ink, or misread a whole one."""
        if reading.confidence <= _SURE:
            return True
        return self.scale.distance(reading, coverage.likely(reading)) > _SHORT_LINE


def prepare_checks(
    readings: Sequence[Reading], runs: Sequence[InkRun], reference_text: Sequence[Line]
) -> tuple[Checker, list[Reading]]:
    """Return a page's checker, and its readings as they are to be checked.

    A model's boxes may be a line or two off, so some neighbours can only be checked as one.
    """
    writing = [run for run in runs if run.is_writing]
    height = _LINE_HEIGHT * typical_height(writing) if writing else 0
    readings = merge_neighbours(
        readings, lambda a, b: is_above(a, b, height) and continues_sentence(a.blocks[-1], b.blocks[0])
    )
    coverage = Coverage(runs, readings)
    inks = {reading: coverage.likely(reading) for reading in readings if not reading.is_picture}
    scale = InkScale(inks)
    off = {reading for reading, ink in inks.items() if guessed_letters(reading) or scale.is_off(reading, ink)}
    readings = merge_neighbours(
        readings, lambda a, b: {a, b} <= off and (is_above(a, b, height) or is_beside(a, b, height))
    )
    return Checker(runs, trusted(reference_text, readings, height), scale), readings


def _gaps(reading: Reading) -> Iterator[Problem]:
    """Yield a problem for each block from the text layer that still has a word which nothing could read."""
    for block in reading.blocks:
        if count := block.content.count(GAP):
            yield Problem(_UNREAD_WORD, block.bbox, count, reading)


def _unread_in_picture(picture: Reading, writing: list[InkRun], page_has_text: bool) -> Iterator[Problem]:
    """Yield a problem if a picture's writing went unread, and is plentiful or all that the page has."""
    letters, read = letters_of(writing), expected_letters(picture.text)
    least = _PICTURE_TEXT_SHARE if picture.is_from_model else _FIGURE_TEXT_SHARE
    is_text = letters >= _PICTURE_TEXT_LETTERS and share_covered(picture.box, writing) >= least
    if (is_text or not page_has_text) and read < _LEAST_READ_OF_PICTURE * letters:
        runs = [] if picture.is_final else writing
        yield Problem("writing in a picture was not read", picture.box, letters - read, picture, runs)
