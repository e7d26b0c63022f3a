"""Sets out a table's words as printed lines in columns, with what is drawn among them."""

from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ocrcli.core.geometry import Box, grown
from ocrcli.core.words import LEVELLING, Word, box_of
from ocrcli.layout.tables.columns import Columns, find_columns
from ocrcli.layout.tables.drawn import Drawn
from ocrcli.layout.tables.phrases import PhraseLine, phrase_lines, stand_ins, typed_rules
from ocrcli.layout.tables.rows import LEADING
from ocrcli.layout.tables.rulings import (
    Rule,
    Rules,
    level_edges,
    level_rules,
    shared_edges,
    upright_rules,
)

# In points.
_MARGIN = 30  # around a table's words, within which its lines are looked for
_PADDING = 8  # by which a cell's shading may reach past the border that its text suggests

_UNDERLINE = 0.3  # ems that a line under some words may lie below them, and reach past them
_SIDEWAYS = 0.8  # of a table's words. With fewer turned one way, those are its heads


@dataclass
class PrintedTable:
    """A table before its rows are known. All is in the coordinates in which its text is level."""

    words: list[Word]  # as they are on the page
    lines: list[PhraseLine]
    columns: Columns
    level: Rules
    upright: Rules
    turn: int  # degrees clockwise that made it level
    turned: dict[Word, list[Word]]  # the turned line that each stand-in in a phrase is for
    ranks: dict[tuple[int, float], int]  # each word's place in the source, by its line and its left

    @cached_property
    def is_drawn_by_row(self) -> bool:
        """Whether it has several columns, and the page's drawing keeps coming back to the first."""
        if self.words[0].is_scanned:
            return False
        phrases = sorted((phrase for line in self.lines for phrase in line), key=lambda p: p.words[0].line)
        return sum(before.first > 0 == phrase.first for before, phrase in pairwise(phrases)) > 1

    def count_rules(self) -> int:
        """Return how many of its printed lines have a line drawn across between them and the one above."""
        return sum(map(self.is_closed, range(1, len(self.lines))))

    def is_closed(self, number: int) -> bool:
        """Return whether a line is drawn across all the columns, just above this printed line."""
        low = self.lines[number - 1][0].middle if number else self.lines[0][0].middle - _MARGIN
        high = self.lines[number][0].middle if number < len(self.lines) else low + _MARGIN
        outermost = (0, len(self.columns) - 1)
        return all(self.level.parting(low, high, self.columns.centre(n, n)) for n in outermost)


def lay_out(words: list[Word], drawn: Drawn) -> PrintedTable | None:
    """Return a table's words set out, or None if they are on one line."""
    if not words:
        return None
    turn, count = Counter(word.turn for word in words).most_common(1)[0]
    turn = turn if turn and count > _SIDEWAYS * len(words) else 0
    box = grown(box_of(words), _MARGIN, _MARGIN)
    rules, fills = drawn.lines.meeting(box), drawn.fills.meeting(box)
    if turn:
        rules, fills = ([LEVELLING[turn](b) for b in boxes] for boxes in (rules, fills))
    levelled = [word.transformed(LEVELLING[turn]) for word in words] if turn else words
    turned = stand_ins([word for word in levelled if word.turn != 0])
    levelled = [*(word for word in levelled if word.turn == 0), *turned]
    upright = Rules([*upright_rules(rules), *shared_edges(fills)])
    lines = phrase_lines(levelled, upright)
    if len(lines) < 2:
        return None
    columns, lines = find_columns(lines, upright)
    ruled = Rules([*_without_underlines(Rules(level_rules(rules)), lines), *typed_rules(levelled)])
    level = Rules([*ruled, *_row_edges(fills, ruled, lines, columns)])
    ranks = {(word.line, word.box[0]): rank for rank, word in enumerate(levelled)}
    return PrintedTable(words, lines, columns, level, upright, turn, turned, ranks)


def _without_underlines(level: Rules, lines: list[PhraseLine]) -> set[Rule]:
    rules = set(level)
    for line in lines:
        slack = _UNDERLINE * line[0].size
        for rule in level.between(line[0].middle - slack, line[0].baseline + slack):
            count = bisect(line, rule.start + slack, key=lambda phrase: phrase.left)
            if count and rule.end < line[count - 1].right + slack:
                rules.discard(rule)
    return rules


def _row_edges(fills: list[Box], drawn: Rules, lines: list[PhraseLine], columns: Columns) -> list[Rule]:
    """Return the edges of shading that part rows. Some programs shade a cell one printed line at a time."""
    edges = Rules(
        edge
        for edge in Rules(level_edges(fills))
        if bisect(columns.borders, edge.end - _PADDING) > bisect(columns.borders, edge.start + _PADDING)
    )
    shaded, ruled = [], 0
    for above, line in pairwise(lines):
        if drawn.between(above[0].middle, line[0].middle):
            ruled += 1
        elif found := edges.between(above[0].middle, line[0].middle):
            shaded.append((line[0].baseline - above[0].baseline < LEADING * line[0].size, found))
    left_out = {edge for is_close, found in shaded if is_close and ruled > len(shaded) for edge in found}
    return [edge for edge in edges if edge not in left_out]
