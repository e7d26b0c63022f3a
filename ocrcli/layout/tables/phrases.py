"""Cuts a table's printed lines into phrases: runs of words that no column's border can part."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ocrcli.core.lines import Line, find_lines
from ocrcli.core.words import Word, box_of, by_line, plain
from ocrcli.layout.tables.rulings import Rule, Rules

# In ems.
_WIDEST_SPACE = 0.42  # between the words of a line that is not justified
_FIXED_PITCH_EXTRA = 0.35  # by which a typewriter's space is wider than that of other type
_NARROWEST_SPACE = 0.15  # less is kerning
_CLEAR_GAP = 0.8  # a narrower gap may be a space in a justified line
_WIDEST_JUSTIFIED = 4.0  # in a narrow cell, even a gap this wide may be one
_AFTER_BULLET = 3.0  # a dot further from the next word is a mark in a cell of its own
_WIDEST_LEADER_GAP = 1.0  # single dots further apart are cells' values
_MIDDLE = 0.3  # of the letters, above the baseline

_SCRIPT = 0.8  # of the main size. Smaller type is a note's mark, and no part of a figure
_NARROW_GAP_WEIGHT = 0.4  # so that one such gap does not make a column, and two in line do
_SHORTEST_LEADER = 4  # dots. Two or three are a cell's value
_FIGURE = re.compile(
    r"[-+\u2212\u2013(\[<>≤≥~$€£¥ ]*\.?\d(?:[\d.,:/ \u2013-]*\d)?(?:[Ee][-+]\d+)?[ %)\]*†‡]*[A-Za-z]?"
)
_NO_VALUE = re.compile(r"[-\u2013\u2014\u2212.…*]{1,3}|\(?(?:[Nn][./]?[Aa]\.?|X)\)?")
_THOUSANDS = re.compile(r"\D?\d{1,3} \d{3}(?:[.,]\d+)?\D?")
_TYPED_RULE = re.compile(r"(?!\+\+)[-_=\u2014\u2500\u2550+|]{4,}")
_CURRENCY = re.compile(r"\(?[A-Z]{0,2}[$€£¥]\(?")
_SIGNS_AFTER = ("%", ")", ")%", "%)", "±")
_BULLET = re.compile("[•▪◦●■·‣○□➢►\ue000-\uf8ff]")
_FIRST_DOT = re.compile(
    r"(?:[a-z]{4}|[\d)])\.$"
)  # of a leader. After fewer letters it may end an abbreviation
_LEADER_AT_END = re.compile(r"(?<=[^.…])(?:\.{4,}|…{2,}\.*)$")
_NO_RULES = Rules([])


@dataclass(eq=False, slots=True)
class Phrase:
    """Words side by side that are all in one cell."""

    words: list[Word]
    text: str  # without the marks of notes
    is_figure: bool  # it is a number, or a sign that stands for a missing one
    left: float
    right: float
    baseline: float
    size: float
    gap: float  # how surely the gap before it is between columns, from 0 to 1
    first: int = 0  # its first and last columns, once they are known
    last: int = 0

    @property
    def middle(self) -> float:
        """The height of the middle of its letters."""
        return self.baseline - _MIDDLE * self.size

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def is_bold(self) -> bool:
        return self.words[0].style.bold and self.words[-1].style.bold


PhraseLine = list[Phrase]  # from left to right


def phrase_lines(words: Sequence[Word], upright: Rules = _NO_RULES) -> list[PhraseLine]:
    """Return the lines of the level words from the top down, without dot leaders and typed rules."""
    lines = []
    for line in find_lines([word for word in words if word.turn == 0]):
        kept = sorted(line.words, key=lambda word: word.box[0])
        if not _is_typed_rule(kept) and (kept := _without_leaders(kept)):
            lines.append(_phrases(kept, line, upright))
    return lines


def typed_rules(words: Sequence[Word]) -> list[Rule]:
    """Return the level lines that are typed as rows of hyphens or the like."""
    if not any(_TYPED_RULE.match(word.text) for word in words):
        return []
    typed = [word for line in find_lines([*words]) if _is_typed_rule(line.words) for word in line.words]
    return [Rule(word.baseline - _MIDDLE * word.size, word.box[0], word.box[2]) for word in typed]


def stand_ins(turned: Sequence[Word]) -> dict[Word, list[Word]]:
    """Return a level word for each turned line, with the line. Those side by side share a baseline."""
    groups: list[list[list[Word]]] = []
    bottoms: list[float] = []
    for line in sorted(by_line(turned), key=lambda line: box_of(line)[1]):
        _, top, _, bottom = box_of(line)
        if not groups or top > bottoms[-1]:
            groups.append([])
            bottoms.append(bottom)
        groups[-1].append(line)
        bottoms[-1] = min(bottoms[-1], bottom)
    found = {}
    for group, bottom in zip(groups, bottoms, strict=True):
        baseline = (box_of(group[-1])[1] + bottom) / 2 + _MIDDLE * group[0][0].size
        for line in group:
            found[Word(plain(line), box_of(line), line[0].size, baseline, line=line[0].line)] = line
    return found


def phrase_of(words: list[Word], baseline: float, gap: float) -> Phrase:
    size = max(word.size for word in words)
    text = plain(word for word in words if word.size > _SCRIPT * size)
    is_figure = bool(_FIGURE.fullmatch(text) or _NO_VALUE.fullmatch(text))
    return Phrase(words, text, is_figure, words[0].box[0], max(w.box[2] for w in words), baseline, size, gap)


def joined(before: Phrase, after: Phrase) -> Phrase:
    return replace(
        before,
        words=before.words + after.words,
        text=f"{before.text} {after.text}",
        is_figure=after.is_figure and (before.is_figure or len(before.text) == 1),
        right=max(before.right, after.right),
        last=max(before.last, after.last),
    )


def _is_typed_rule(words: Sequence[Word]) -> bool:
    return all(_TYPED_RULE.fullmatch(word.text) for word in words)


def _without_leaders(words: list[Word]) -> list[Word]:
    """Remove the dots that lead from a label to its figures, each of which would be taken for a cell."""
    kept: list[Word] = []
    for is_dots, group in groupby(words, lambda word: not word.text.strip(".…")):
        if not is_dots:
            kept += map(_without_leader, group)
            continue
        for run in Line([*group]).split_at_gaps(_WIDEST_LEADER_GAP):
            if sum(len(word.text.replace("…", "...")) for word in run) < _SHORTEST_LEADER:
                kept += run
            elif kept and _FIRST_DOT.search(kept[-1].text):
                kept[-1] = replace(kept[-1], text=kept[-1].text[:-1])
    return kept


def _without_leader(word: Word) -> Word:
    if word.text[-1] not in ".…" or not (leader := _LEADER_AT_END.search(word.text)):
        return word
    left, top, right, bottom = word.box
    right = left + (right - left) * leader.start() / len(word.text)
    return replace(word, text=word.text[: leader.start()], box=(left, top, right, bottom))


def _phrases(words: list[Word], line: Line, upright: Rules) -> PhraseLine:
    runs, gaps = [[words[0]]], [1.0]
    for word in words[1:]:
        gap = None if _is_sign(runs[-1], word, line.size) else _gap_weight(runs[-1], word, line.size, upright)
        if gap is None:
            runs[-1].append(word)
        else:
            runs.append([word])
            gaps.append(gap)
    return [phrase_of(run, line.baseline, gap) for run, gap in zip(runs, gaps, strict=True)]


def _is_sign(run: list[Word], word: Word, size: float) -> bool:
    """Return whether a sign and a figure meet here. Accounts set each in a shaded cell of its own."""
    before = run[-1]
    if word.text in _SIGNS_AFTER or before.text == "±":
        return word.box[0] - before.box[2] < _CLEAR_GAP * size and (
            before.text[-1].isdecimal() or bool(run[1:])
        )
    is_currency = len(run) == 1 and _CURRENCY.fullmatch(before.text)
    return bool(is_currency and (_FIGURE.fullmatch(word.text) or _NO_VALUE.fullmatch(word.text)))


def _gap_weight(run: list[Word], word: Word, size: float, upright: Rules) -> float | None:
    """Return how surely the gap between a run of words and the next is between columns. None if it is not."""
    before = run[-1]
    (start, _, left, _), (right, _, end, _) = before.box, word.box
    # Text may reach a little over the line beside it.
    limits = max((start + left) / 2, left - size / 2), min((right + end) / 2, right + size / 2)
    if upright.parting(*limits, word.baseline - _MIDDLE * size):
        return 1.0
    ems = (right - left) / size
    width = ems - _FIXED_PITCH_EXTRA * (before.fixed_pitch and word.fixed_pitch)
    if width <= _WIDEST_SPACE:
        if word.line - before.line not in (0, 1) and (word.font, word.size) == (before.font, before.size):
            return _NARROW_GAP_WEIGHT  # other text was drawn between them, so they may be cells that touch
        are_digits = word.text[0].isdecimal() and before.text[-1].isdecimal() and len(run) == 1
        if ems < _NARROWEST_SPACE or not (
            are_digits and all(map(_FIGURE.fullmatch, (before.text, word.text)))
        ):
            return None
        if ems > _WIDEST_SPACE:
            return _NARROW_GAP_WEIGHT
        return None if _THOUSANDS.fullmatch(f"{before.text} {word.text}") else 0.0
    if _BULLET.fullmatch(before.text) and ems < _AFTER_BULLET and len(word.text) > 1:
        return None
    is_in_sentence = word.text[0].islower() and before.text[-1].isalpha()
    return _NARROW_GAP_WEIGHT if width < (_WIDEST_JUSTIFIED if is_in_sentence else _CLEAR_GAP) else 1.0
