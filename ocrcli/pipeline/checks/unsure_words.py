"""Finds the single words and numbers that a model was unsure of, from the probabilities of its tokens."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from rapidfuzz.distance import Indel

from ocrcli.core.geometry import Box, area, grown, intersection, share_inside, union
from ocrcli.core.lines import Line, paragraph_texts
from ocrcli.core.words import Word, is_right_to_left
from ocrcli.pipeline.checks.coverage import Coverage
from ocrcli.pipeline.checks.legibility import guessed_letters
from ocrcli.pipeline.checks.readings import Problem, Reading
from ocrcli.readers.base import Reply
from ocrcli.sources.ink.cutting import lines_of
from ocrcli.sources.ink.runs import InkRun, letters_of, typical_height

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # in Chinese and Japanese, each character counts as a word
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|(?<=\d)[.,:/-](?=\d))+")
_TAG = re.compile(r"<[^<>\s]*>")
_MATHS = re.compile(r"\$[^$]*[\\^_][^$]*\$")  # LaTeX has many ways to write one thing

# The probability of a word's least likely token. In Granite-Docling's readings of scans, three words in five
# are wrong under this, and one in five just above it.
_UNSURE = 0.4
_MOST_LISTED = 12  # words of a page. With more, those of one block may share a doubt
_BOX_ERROR = 1.5  # heights of a letter, by which a model's box may be off
_LOWEST_LETTER = 0.5  # likewise. Lower ink is a dashed line or dirt
_SAME_WORD = 0.6  # similarity, above which another reader's word is its reading of the same ink
# How far a word may be from where its letters put it: a share of those to the text's nearer end, a share of
# those by which the text misfits its ink, and a few more. The box then holds about nine words in ten.
_PLACE_ERROR, _PLACE_MISFIT, _PLACE_SLACK = 0.01, 0.15, 3
_LEAST_ROOM = 0.7  # of a word's letters. Narrow ones, such as i and 1, have fewer strokes


@dataclass
class _Written:
    text: str
    reading: Reading
    start: int  # how many letters of the reading come before it
    probability: float | None = None  # in the surest reply that has it


def unsure_words(
    readings: Sequence[Reading],
    replies: Sequence[tuple[Box | None, Reply]],
    runs: Sequence[InkRun],
    reference_text: Sequence[Line],
) -> Iterator[Problem]:
    """Yield each word that the model doubted and the reference text does not confirm.

    Each reply comes with the box that it is a reading of, or None if that is the whole page.
    """
    # A block that is a guess as a whole has its own doubt.
    texts = [r for r in readings if r.is_from_model and not (r.holds("formula") or guessed_letters(r))]
    words = {reading: _words_of(reading) for reading in texts}
    for box, reply in replies:
        shown = [reading for reading in texts if not box or area(intersection(reading.box, box))]
        _add_probabilities([word for reading in shown for word in words[reading]], reply)
    unsure = [word for own in words.values() for word in own if (word.probability or 1) < _UNSURE]
    if not unsure:
        return
    writing = [run for run in runs if run.is_writing]
    height = typical_height(writing) if writing else 0
    coverage = Coverage([run for run in runs if run.height > _LOWEST_LETTER * height], readings)
    kind = "unsure" if len(unsure) > _MOST_LISTED else None
    for word in unsure:
        place = _place(word, coverage.owned(word.reading))
        near = grown(place, _BOX_ERROR * height, _BOX_ERROR * height)
        lines = [line for line in reference_text if area(intersection(line.box, near))]
        if word.text.casefold() not in _WORD.findall(" ".join(paragraph_texts(lines)).casefold()):
            reason = f'the model was unsure of "{word.text}"'
            if other := _other_reading(word.text, lines, near):
                reason, place = f'{reason}, which may be "{other.text}"', other.box
            rival = other.text if other else None
            yield Problem(reason, place, len(word.text), word.reading, kind=kind, text=word.text, other=rival)


def _words_of(reading: Reading) -> list[_Written]:
    found = _WORD.findall(_MATHS.sub(" ", reading.text))
    starts = accumulate(map(len, found), initial=0)
    return [_Written(text, reading, start) for text, start in zip(found, starts, strict=False)]


def _add_probabilities(words: list[_Written], reply: Reply) -> None:
    """Find the words in a reply, whatever its markup, by aligning them with all that is not a tag."""
    found = [*_WORD.finditer(_TAG.sub(lambda tag: " " * len(tag[0]), reply.text))]
    edits = Indel.opcodes([word.text.casefold() for word in words], [word[0].casefold() for word in found])
    for same in edits.as_matching_blocks():
        for word, match in zip(words[same.a : same.a + same.size], found[same.b :], strict=False):
            word.probability = max(word.probability or 0, reply.least_probability(*match.span()))


def _place(word: _Written, runs: list[InkRun]) -> Box:
    """Return the stretch of a reading's ink that lies as far through it as the word does through its text."""
    if is_right_to_left([Word(word.reading.text, word.reading.box)]):
        return word.reading.box
    ordered = [run for line in lines_of(runs) for run in sorted(line, key=lambda run: run.box[0])]
    written, printed = sum(len(own.text) for own in _words_of(word.reading)), letters_of(runs)
    from_end = min(word.start, written - word.start)
    error = _PLACE_ERROR * from_end + _PLACE_MISFIT * abs(written - printed) + _PLACE_SLACK
    start, end = (at * printed / written for at in (word.start - error, word.start + len(word.text) + error))
    pieces = []  # the letters and the box of each run's part of the stretch
    for run, before in zip(ordered, accumulate((run.letters for run in ordered), initial=0.0), strict=False):
        first, last = max(start - before, 0), min(end - before, run.letters)
        if first < last:
            left, top, right, bottom = run.box
            a, b = (left + (right - left) * at / run.letters for at in (first, last))
            pieces.append((last - first, run.box if run.is_vertical else (a, top, b, bottom)))
    # A scrap of the line before or after is too short to hold the word, and would widen the box to both.
    roomy = [box for letters, box in pieces if letters >= _LEAST_ROOM * len(word.text) * printed / written]
    return union(roomy or [box for _, box in pieces] or [word.reading.box])


def _other_reading(text: str, lines: Sequence[Line], place: Box) -> Word | None:
    """Return the reference text's word in a place that is most like the model's, if any is like it."""

    def likeness(word: Word) -> float:
        own = _WORD.findall(word.text.casefold())
        return max((Indel.normalized_similarity(text.casefold(), part) for part in own), default=0)

    words = (word for line in lines for word in line.words if share_inside(word.box, place))
    best = max(words, key=likeness, default=None)
    return best if best and likeness(best) >= _SAME_WORD else None
