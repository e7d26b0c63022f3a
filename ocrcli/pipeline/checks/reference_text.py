"""Compares a model's text with the reference text: the page's usable text layer, or what Tesseract read."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from ocrcli.core.geometry import Box, union
from ocrcli.core.lines import Line, paragraph_texts
from ocrcli.pipeline.checks.readings import NUMBER, Problem, Reading, letters_in

_LONE_NUMBER = re.compile(rf"(?<![\w^{{]){NUMBER.pattern}")
_LONG_NUMBER = re.compile(r"[0-9][0-9.,]+[0-9]")
_WORD = re.compile(r"[^\W\d_]{3,}")
_BOX_SLACK = (1, 0.25)  # heights of a line, by which a model's box may be off across and down the page
_MOST_OF_A_LINE = 0.7  # of its area, or of its letters
_SHORTEST_LINE = 16  # letters. A shorter one may match anywhere by chance
_SHORTEST_WORD = 4  # letters. Specks come out of Tesseract as shorter scraps
_AGREES, _HAS_LAYER_LINE, _HAS_TESSERACT_LINE = 90, 80, 65  # rapidfuzz's scores, out of 100
_LEAST_AGREEING = 0.6  # of Tesseract's lines, for it to be believed on a page
_MOST_OTHER_NUMBERS = 0.15  # of Tesseract's numbers, for it to be believed on a table
_CONTEXT = 2  # the words, or letters, on each side of a difference that must agree
_QUOTED = 40  # characters


def trusted(lines: Sequence[Line], readings: Sequence[Reading], line_height: float) -> list[Line]:
    """Return the text layer's lines, and Tesseract's too if most of those agree with the model."""
    page_letters = letters_in("".join(reading.text for reading in readings))
    under = lines_under(readings, [line for line in lines if not line.usable])
    texts = [letters_in(line.text) for line in {line for own in under.values() for line in own}]
    long = [letters for letters in texts if len(letters) >= _SHORTEST_LINE]
    agreeing = sum(bool(fuzz.partial_ratio(letters, page_letters, score_cutoff=_AGREES)) for letters in long)
    is_able = agreeing >= _LEAST_AGREEING * len(long)
    # A tall one is several lines, or a picture, run together.
    return [
        line for line in lines if line.usable or (is_able and line.box[3] - line.box[1] < 2 * line_height)
    ]


def lines_under(readings: Sequence[Reading], lines: Sequence[Line]) -> dict[Reading, list[Line]]:
    """Return, for each reading, the lines that lie mostly within one of its parts."""
    if not (readings and lines):
        return {reading: [] for reading in readings}
    starts, ends = np.split(np.array([line.box for line in lines], float)[:, None], 2, axis=2)
    slack, areas = (ends - starts)[..., 1:] * _BOX_SLACK, (ends - starts).prod(axis=2)
    found = {}
    for reading in readings:
        parts = np.array(reading.parts)
        shared = np.minimum(ends, parts[:, 2:] + slack) - np.maximum(starts, parts[:, :2] - slack)
        is_under = (shared.clip(0).prod(axis=2) > _MOST_OF_A_LINE * areas).any(axis=1)
        found[reading] = [lines[int(index)] for index in np.flatnonzero(is_under)]
    return found


def disagreements(
    reading: Reading, lines: Sequence[Line], page_text: str, may_lack_line: bool
) -> Iterator[Problem]:
    """Yield each line, word or number of the reference `lines` that the reading lacks.

    Without `may_lack_line`, a line that only Tesseract has is taken for Tesseract's own misreading.
    """
    if reading.holds("formula", "figure"):
        return
    letters = letters_in(reading.text), letters_in(page_text)
    missing = [line for line in lines if (line.usable or may_lack_line) and _is_missing(line, *letters)]
    for line in lines:
        if line in missing:
            yield _missing("a line is", line, line.text, line.box)
        elif line.usable and (number := _unmatched_number(line, page_text)):
            yield _other_number(line, number, line.box)
    from_tesseract = [line for line in lines if not line.usable]
    if reading.holds("table"):
        yield from _differing_cells(reading, from_tesseract)
    if not missing:
        yield from _differing_words(reading, [line for line in lines if line.usable])
        yield from _differing_words(reading, from_tesseract)


def _source(line: Line) -> str:
    return "the text layer" if line.usable else "Tesseract"


def _missing(subject: str, line: Line, text: str, box: Box) -> Problem:
    reason = f'{subject} missing that {_source(line)} reads as "{text[:_QUOTED]}"'
    return Problem(reason, box, len(text), kind="missing")


def _other_number(line: Line, number: str, box: Box) -> Problem:
    return Problem(f"a number differs: {_source(line)} has {number}", box, len(number), kind="number")


def _is_missing(line: Line, own_letters: str, page_letters: str) -> bool:
    letters, words = letters_in(line.text), [letters_in(word) for word in _WORD.findall(line.text)]
    in_words = sum(map(len, words))
    # What Tesseract makes of a formula or a drawing has few words in it.
    if len(letters) < _SHORTEST_LINE or not (line.usable or in_words > _MOST_OF_A_LINE * len(letters)):
        return False
    # A table's row is there if its words are, in whatever order.
    if sum(len(word) for word in words if word in own_letters) > _MOST_OF_A_LINE * in_words:
        return False
    least = _HAS_LAYER_LINE if line.usable else _HAS_TESSERACT_LINE
    return not fuzz.partial_ratio(letters, page_letters, score_cutoff=least)


def _unmatched_number(line: Line, page_text: str) -> str | None:
    """Return the line's first number that the page's text lacks."""
    for number in _LONE_NUMBER.finditer(line.text):
        before, after = letters_in(line.text[: number.start()]), letters_in(line.text[number.end() :])
        digits = letters_in(number[0])
        # A model may space a number or join it to a mark, so it counts if it stands among the same letters.
        in_context = before[-_CONTEXT:] + digits + after[:_CONTEXT]
        if digits not in _numbers(page_text) and in_context not in letters_in(page_text):
            return number[0]
    return None


@lru_cache(1)
def _numbers(text: str) -> set[str]:
    return {re.sub("[.,]", "", number) for number in NUMBER.findall(text)}


def _differing_cells(table: Reading, lines: list[Line]) -> list[Problem]:
    """Return Tesseract's numbers that are nowhere in a table, provided that nearly all its others are."""
    ours = {letters_in(number) for number in _LONE_NUMBER.findall(table.text)}
    theirs = [(word, line) for line in lines for word in line.text.split() if _LONG_NUMBER.fullmatch(word)]
    # Tesseract takes a unit or a rule beside a number for one more digit, or loses one.
    problems = [
        _other_number(line, word, line.box)
        for word, line in theirs
        if not any(len(own) > 1 and (own in letters_in(word) or letters_in(word) in own) for own in ours)
    ]
    return problems if len(problems) <= _MOST_OTHER_NUMBERS * len(theirs) else []


def _differing_words(reading: Reading, lines: list[Line]) -> Iterator[Problem]:
    """Yield the lost words and changed numbers between words that both have, as Tesseract often misreads."""
    theirs = [word for word in " ".join(paragraph_texts(lines)).split() if letters_in(word)]
    ours = [*filter(None, map(letters_in, reading.text.split()))]
    edits = Levenshtein.opcodes([*map(letters_in, theirs)], ours).as_list()
    for before, edit, after in zip(edits, edits[1:], edits[2:], strict=False):
        if not all(kind == "equal" and end - start >= _CONTEXT for kind, start, end, _, _ in (before, after)):
            continue
        kind, start, end, our_start, our_end = edit
        said = " ".join(theirs[start:end])
        their_letters, our_letters = letters_in(said), "".join(ours[our_start:our_end])
        box = union([line.box for line in lines if said and theirs[start] in line.text] or [reading.box])
        if kind == "delete" and not reading.holds("table"):
            words = [*map(letters_in, theirs[start:end])]
            scraps = [word for word in words if len(word) < _SHORTEST_WORD]
            if scraps != words and all(scrap in ours for scrap in scraps):
                yield _missing("words are", lines[0], said, box)
        elif (their_letters + our_letters).isdecimal() and len(their_letters) == len(our_letters) > 1:
            yield _other_number(lines[0], said, box)
