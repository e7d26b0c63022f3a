"""Turns a recogniser's steps into words, each with a box that hugs its ink."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise, starmap
from operator import attrgetter
from statistics import fmean, median_low

import numpy as np

from ocrcli.core.geometry import Transform
from ocrcli.core.lines import Line
from ocrcli.core.text import right_to_left_share
from ocrcli.core.words import ASCENT, DESCENT, GAP, LEVELLING, Word
from ocrcli.readers.lines.lattice import Character, Step, best_characters, likely_texts, log_chance
from ocrcli.readers.lines.recogniser import HEIGHT, STEP
from ocrcli.readers.lines.strips import Strip

SURE = 0.95  # a word's confidence. Above it, a second look hardly ever changes the word
_PLAIN_SPACE = 0.45  # its chance
_FAINT_SPACES = ((0.05, 3), (0.005, 10))  # a chance, and the pixels by which the gap is wider than usual
# For writing that was not read. In pixels of the recogniser's input.
_LETTER_ROWS = slice(HEIGHT // 6, -HEIGHT // 6)
_LEAST_STROKE, _SHORTEST_UNREAD = 10, 40
_FEWEST_STROKES = 5  # about three letters. A tick box has four
_REACH = 2  # steps, that a character's ink may lie from where it was read
_LEFT_TO_RIGHT = re.compile(r"[A-Za-z\d]+(?:[.,:/][A-Za-z\d]+)*")
_TYPE_SIZE = 0.75  # of a strip's height
_MIDDLE_ROWS = slice(HEIGHT // 4, -HEIGHT // 4)  # which hold no underline, and nothing of another line
_MOST_SLANT = 12  # degrees from a quarter turn


@dataclass(frozen=True, eq=False)
class ReadLine(Line):
    """A line that the line reader read. It can say how well any other text fits a stretch of it."""

    steps: Sequence[Step] = ()
    cuts: Sequence[int] = ()  # the step at which each word begins, and then the number of steps
    alphabet: str = ""  # every character that its recogniser can write
    is_from_right: bool = False  # its words and steps run from right to left, though its numbers do not
    second_steps: Sequence[Step] = ()  # from a second look at another width, if a word was unsure

    def views(self, first: int = 0, end: int | None = None) -> list[Sequence[Step]]:
        """Return the steps of `words[first:end]`, from each look that was taken at the line."""
        shares = [self.cuts[place] / len(self.steps) for place in (first, -1 if end is None else end)]
        looks = filter(None, (self.steps, self.second_steps))
        return [steps[slice(*(round(share * len(steps)) for share in shares))] for steps in looks]

    def log_chance(self, text: str, first: int = 0, end: int | None = None) -> float:
        """Return the logarithm of the chance that `words[first:end]` are this text, spaces apart."""
        return fmean(log_chance(steps, self.as_steps_run(text)) for steps in self.views(first, end))

    def spellings(self, place: int) -> set[str]:
        """Return a word's own text, and the others that the recogniser found likely."""
        texts = (text for steps in self.views(place, place + 1) for text in likely_texts(steps) if text)
        return {self.words[place].text, *map(self.as_steps_run, texts)}

    def as_steps_run(self, text: str) -> str:
        return _with_numbers_reversed(text) if self.is_from_right else text

    @property
    def confidence(self) -> float:
        """The mean of its words' confidences, by their lengths."""
        total = sum((word.confidence or 0) * len(word.text) for word in self.words)
        return total / sum(len(word.text) for word in self.words)


def read_line(steps: Sequence[Step], strip: Strip, rgb: np.ndarray, alphabet: str = "") -> ReadLine | None:
    """Return the line that a strip holds, given its image and the steps that were read from that."""
    ink = _ink(rgb)
    characters = [each for each in best_characters(steps) if not each.text.isspace()]
    if not (characters := sorted([*characters, *_unread(characters, ink)], key=attrgetter("first"))):
        return None
    is_inked = ink[_MIDDLE_ROWS].max(axis=0)
    groups = _at_spaces(characters, steps, is_inked)
    gaps = [_widest_gap(is_inked, a[-1], b[0]) for a, b in pairwise(groups)]
    inked = np.flatnonzero(is_inked)
    start = min(inked[0] if len(inked) else 0, groups[0][0].first * STEP)
    end = max(inked[-1] + 1 if len(inked) else len(is_inked), groups[-1][-1].end * STEP - STEP / 2)
    edges = [start, *(edge for gap in gaps for edge in gap), end]

    to_image = Transform.scaling((len(is_inked), HEIGHT), (strip.length, strip.height)).then(strip.to_image)
    turn = round(-strip.angle / 90) % 4 * 90
    is_slanted = abs((strip.angle + 45) % 90 - 45) > _MOST_SLANT
    top, bottom = (HEIGHT * (1 + way * _TYPE_SIZE * (ASCENT + DESCENT)) / 2 for way in (-1, 1))
    size = _TYPE_SIZE * strip.height
    baseline = LEVELLING[turn](to_image((len(is_inked) / 2, bottom) * 2))[3] - DESCENT * size
    words = [
        Word(
            "".join(character.text for character in group),
            to_image((float(left), top, float(right), bottom)),
            size,
            baseline,
            None if is_slanted else turn,
            confidence=min(character.chance for character in group),
        )
        for group, left, right in zip(groups, edges[::2], edges[1::2], strict=True)
    ]
    cuts = [0, *((a[-1].end + b[0].first) // 2 for a, b in pairwise(groups)), len(steps)]
    return ReadLine(words, steps=steps, cuts=cuts, alphabet=alphabet)


def in_logical_order(line: ReadLine) -> ReadLine:
    """Return a line that was read from the left in the order of its writing, if that is from the right."""
    if right_to_left_share(line.text) < 1 / 2:
        return line
    return replace(
        line,
        words=[replace(word, text=_with_numbers_reversed(word.text[::-1])) for word in line.words[::-1]],
        steps=line.steps[::-1],
        second_steps=line.second_steps[::-1],
        cuts=[len(line.steps) - cut for cut in line.cuts[::-1]],
        is_from_right=True,
    )


def _with_numbers_reversed(text: str) -> str:
    return _LEFT_TO_RIGHT.sub(lambda found: found[0][::-1], text)


def _unread(characters: list[Character], ink: np.ndarray) -> Iterator[Character]:
    """Yield a GAP for each stretch of writing that was passed over, as a script that it lacks is."""
    is_tall = ink[_LETTER_ROWS].sum(axis=0) >= _LEAST_STROKE  # dots, dashes and underlines are lower
    ends = [-_REACH, *(character.end for character in characters)]
    starts = [*(character.first for character in characters), ink.shape[1] // STEP + _REACH]
    for end, start in zip(ends, starts, strict=True):
        left, right = STEP * (end + _REACH), STEP * (start - _REACH)
        if right - left >= _SHORTEST_UNREAD:
            strokes = np.flatnonzero(np.diff(is_tall[left:right], prepend=False))[::2]
            if len(strokes) >= _FEWEST_STROKES:
                yield Character(GAP, int(left + strokes[0]) // STEP, int(left + strokes[-1]) // STEP + 1, 0)


def _at_spaces(
    characters: list[Character], steps: Sequence[Step], is_inked: np.ndarray
) -> list[list[Character]]:
    """Part characters into words. A space that the recogniser barely saw counts if the gap is wide."""

    def width(before: Character, after: Character) -> float:
        start, end = _widest_gap(is_inked, before, after)
        return end - start

    usual = cache(lambda: median_low(starmap(width, pairwise(characters))))
    groups = [characters[:1]]
    for before, after in pairwise(characters):
        chance = max((step.get(" ", 0) for step in steps[before.end : after.first]), default=0)
        if (
            GAP in (before.text, after.text)
            or chance > _PLAIN_SPACE
            or any(
                chance > least and width(before, after) >= usual() + wider for least, wider in _FAINT_SPACES
            )
        ):
            groups.append([])
        groups[-1].append(after)
    return groups


def _ink(rgb: np.ndarray) -> np.ndarray:
    """Return which pixels of a line are nearer to its ink than to its paper, whichever is the darker."""
    grey = rgb[..., 1].astype(np.int16)
    darkest, paper, lightest = np.quantile(grey[::2, ::2], (0.02, 0.5, 0.98))
    return (
        grey < (darkest + paper) / 2 if paper - darkest >= lightest - paper else grey > (lightest + paper) / 2
    )


def _widest_gap(is_inked: np.ndarray, before: Character, after: Character) -> tuple[float, float]:
    """Return the start and the end of the widest stretch of bare paper between two characters."""
    last = before.end - 1 if before.text == GAP else before.first
    start, end = last * STEP + STEP // 2, after.first * STEP + STEP // 2
    edges = np.flatnonzero(np.diff(~is_inked[start:end], prepend=False, append=False)).reshape(-1, 2)
    if not len(edges):
        return (start + end - STEP / 2) / 2, (start + end + STEP / 2) / 2
    left, right = edges[np.diff(edges).argmax()].tolist()
    return start + left, start + right
