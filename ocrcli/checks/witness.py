"""Compares a model's text with another reading of the page: its text layer, or Tesseract's."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from ocrcli.checks.claims import Claim, letters_in
from ocrcli.document import Box
from ocrcli.geometry import union
from ocrcli.sources.base import Line, passages

_NUMBER = re.compile(r"(?<![\w^{])[0-9]+(?:[.,][0-9]+)*")
_FIGURE = re.compile(r"[0-9][0-9.,]+[0-9]")
_WORD = re.compile(r"[^\W\d_]{3,}")
_SHORTEST_LINE = 16
_QUOTED = 40
_AGREEING_WORDS = 2  # on each side of a difference

_Disagreement = tuple[str, Box, int]  # the reason, where, and the letters at stake


def trusted(lines: Sequence[Line], claims: Sequence[Claim], line_height: float) -> list[Line]:
    """Tesseract counts only on a page where most of its lines agree with the model."""
    page_letters = letters_in("".join(claim.text for claim in claims))
    guesses = {line for own in lines_under(claims, lines) for line in own if not line.sound}
    long = [letters for line in guesses if len(letters := letters_in(line.text)) >= _SHORTEST_LINE]
    agreeing = sum(bool(fuzz.partial_ratio(letters, page_letters, score_cutoff=90)) for letters in long)
    is_able = agreeing >= 0.6 * len(long)
    # A tall one is several lines, or a picture, run together.
    return [line for line in lines if line.sound or (is_able and line.box[3] - line.box[1] < 2 * line_height)]


def lines_under(claims: Sequence[Claim], lines: Sequence[Line]) -> list[list[Line]]:
    """For each claim."""
    boxes = np.array([line.box for line in lines], float).reshape(-1, 1, 4)
    sizes = boxes[..., 2:] - boxes[..., :2]
    slack = sizes[..., 1:] * (1, 0.25)
    found = []
    for claim in claims:
        parts = np.array(claim.parts)
        shared = np.minimum(boxes[..., 2:], parts[:, 2:] + slack) - np.maximum(
            boxes[..., :2], parts[:, :2] - slack
        )
        is_under = shared.clip(0).prod(axis=2).max(axis=1) > 0.7 * sizes.prod(axis=2)[:, 0]
        found.append([lines[int(index)] for index in np.flatnonzero(is_under)])
    return found


def missing_lines(claim: Claim, lines: Sequence[Line], page_text: str) -> list[Line]:
    """Of those under the claim. `page_text` is what all claims say."""
    page_letters, own_letters = letters_in(page_text), letters_in(claim.text)
    return [line for line in lines if _is_missing(line, own_letters, page_letters)]


def disagreements(
    claim: Claim, lines: Sequence[Line], page_text: str, has_room: bool
) -> Iterator[_Disagreement]:
    """Unless the claim `has_room` for another line, one that only Tesseract has is its own misreading."""
    if claim.holds("formula", "figure"):
        return
    missing = missing_lines(claim, [line for line in lines if line.sound or has_room], page_text)
    for line in lines:
        if line in missing:
            yield (
                f'a line is missing that {_name(line)} reads as "{line.text[:_QUOTED]}"',
                line.box,
                len(line.text),
            )
        elif line.sound and (number := _unmatched_number(line, page_text)):
            yield f"a number differs: {_name(line)} has {number}", line.box, len(number)
    if claim.holds("table"):
        yield from _other_figures(claim, [line for line in lines if not line.sound])
    for is_sound in () if missing else (True, False):
        yield from _differing_words(claim, [line for line in lines if line.sound == is_sound])


def _name(line: Line) -> str:
    return "the text layer" if line.sound else "Tesseract"


def _is_missing(line: Line, own_letters: str, page_letters: str) -> bool:
    letters, words = letters_in(line.text), [letters_in(word) for word in _WORD.findall(line.text)]
    # What Tesseract makes of a formula or a drawing has few words in it.
    if len(letters) < _SHORTEST_LINE or not (line.sound or sum(map(len, words)) > 0.7 * len(letters)):
        return False
    # A table's row is there if its words are, in whatever order.
    if words and sum(len(word) for word in words if word in own_letters) > 0.7 * sum(map(len, words)):
        return False
    return not fuzz.partial_ratio(letters, page_letters, score_cutoff=80 if line.sound else 65)


def _unmatched_number(line: Line, page_text: str) -> str | None:
    """A model may space a number, or join it to a mark, so one that stands among the same letters counts."""
    for number in _NUMBER.finditer(line.text):
        before, after = letters_in(line.text[: number.start()]), letters_in(line.text[number.end() :])
        digits = letters_in(number[0])
        if digits not in _numbers(page_text) and before[-2:] + digits + after[:2] not in letters_in(
            page_text
        ):
            return number[0]
    return None


@lru_cache(1)
def _numbers(text: str) -> set[str]:
    return {re.sub("[.,]", "", number) for number in re.findall(r"[0-9]+(?:[.,][0-9]+)*", text)}


def _other_figures(claim: Claim, lines: list[Line]) -> Iterator[_Disagreement]:
    """A table's cells come in any order. Tesseract is believed where it has nearly all of its figures."""
    ours = {letters_in(number) for number in _NUMBER.findall(claim.text)}
    theirs = [(word, line) for line in lines for word in line.text.split() if _FIGURE.fullmatch(word)]
    # It takes a unit or a rule beside a figure for one more digit, or loses one.
    others = [
        (word, line)
        for word, line in theirs
        if not any(len(own) > 1 and (own in letters_in(word) or letters_in(word) in own) for own in ours)
    ]
    for word, line in others if len(others) <= 0.15 * len(theirs) else ():
        yield f"a number differs: Tesseract has {word}", line.box, len(word)


def _are_words(words: list[str], text: str) -> bool:
    """Specks come out of Tesseract as scraps of a letter or two."""
    known, said = {*map(letters_in, text.split())}, [*map(letters_in, words)]
    return max(map(len, said)) >= 4 and all(word in known or len(word) >= 4 for word in said)


def _differing_words(claim: Claim, lines: list[Line]) -> Iterator[_Disagreement]:
    """Tesseract often misreads. So a difference counts only between words that both readings have."""
    theirs, ours = (
        [word for word in text.split() if letters_in(word)]
        for text in (" ".join(passages(lines)), claim.text)
    )
    edits = Levenshtein.opcodes([*map(letters_in, theirs)], [*map(letters_in, ours)]).as_list()
    for before, (kind, start, end, our_start, our_end), after in zip(
        edits, edits[1:], edits[2:], strict=False
    ):
        if not all(e[0] == "equal" and e[2] - e[1] >= _AGREEING_WORDS for e in (before, after)):
            continue
        said = " ".join(theirs[start:end])
        their_letters, our_letters = letters_in(said), letters_in("".join(ours[our_start:our_end]))
        box = union([line.box for line in lines if said and theirs[start] in line.text] or [claim.box])
        if kind == "delete" and _are_words(theirs[start:end], claim.text) and not claim.holds("table"):
            yield f'words are missing that {_name(lines[0])} reads as "{said[:_QUOTED]}"', box, len(said)
        elif (their_letters + our_letters).isdecimal() and len(their_letters) == len(our_letters) > 1:
            yield f"a number differs: {_name(lines[0])} has {said}", box, len(said)
