"""Lays one block's text on its marks, trying each way in which its lines may run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from bidi import get_display

from ocrcli.document import Block, Box, Cell
from ocrcli.ink.marks import Marks
from ocrcli.ink.upright import is_sideways, letter_boxes
from ocrcli.layout.frames import Frame
from ocrcli.letters import right_to_left_share
from ocrcli.markup.latex import split_tag
from ocrcli.searchable.aligning import GOOD_FIT, Alignment, Span, align, spread
from ocrcli.searchable.font import ASCENT
from ocrcli.searchable.lines import (
    InkLine,
    is_written_downwards,
    lines_across,
    lines_by_column,
    table_columns,
)
from ocrcli.searchable.tokens import Token, is_wide, text_of, tokens_of

_NARROWEST_SPACE = 0.22  # ems. Across less, viewers run two words together
# Type is never so narrow: where the ink has less room than this for the text, it is not the text's.
_MOST_SQUEEZE = 0.3
_PLAINLY_BETTER = 0.8  # of the cost of a likelier way


class FittedWord(NamedTuple):
    text: str  # as it stands from left to right
    box: Box
    turn: int  # degrees clockwise that would set it upright
    space: float  # the width of the space after it


def fit(blocks: Sequence[Block], marks: Marks, box: Box) -> list[FittedWord]:
    """The blocks share the box and its marks."""
    tokens = tokens_of("\n".join(map(_printed_text, blocks)))
    if not tokens:
        return []
    is_leftward = right_to_left_share(text_of(tokens)) > 0.5
    best, frame = Alignment([], math.inf), _frame(marks, 0)
    for turn, alignment in _alignments(blocks, tokens, marks, is_leftward):
        if alignment.cost < _PLAINLY_BETTER * best.cost:
            best, frame = alignment, _frame(marks, turn)
        if best.cost < GOOD_FIT * len(tokens) and not blocks[0].cells:
            break
    spans = best.spans or _filling(tokens, box)
    lines = groupby(spans, key=lambda span: (span.token.part, span.line.baseline))
    return [word for _, line in lines for word in _words(_as_shown([*line], is_leftward), frame)]


def _printed_text(block: Block) -> str:
    if block.type == "formula":
        return "\n".join(filter(None, split_tag(block.content)))
    return f"{block.marker or ''} {block.content}"


def _frame(marks: Marks, turn: int) -> Frame:
    return Frame(marks.mask.shape[1], marks.mask.shape[0], turn)


def _alignments(
    blocks: Sequence[Block], tokens: list[Token], marks: Marks, is_leftward: bool
) -> Iterator[tuple[int, Alignment]]:
    """The likeliest first, each with the turn that levels its lines."""
    if any(is_wide(token.text[0]) for token in tokens) and is_written_downwards(marks):
        turns = [270]
    else:
        turns = [0, 90, 270] if is_sideways(letter_boxes(marks)) else [0]
    for turn in turns:
        level = _turned(marks, turn)
        if len(blocks) == 1 and blocks[0].type == "formula":
            yield turn, _formula(blocks[0], lines_across(level))
            return
        yield turn, _aligned(tokens, lines_across(level), is_leftward)
        if len(blocks) == 1 and (cells := blocks[0].cells):
            for columns in table_columns(level, max(cell.column for cell in cells) + 1):
                yield turn, _by_table_column(cells, columns, is_leftward)
        else:
            yield turn, _aligned(tokens, lines_by_column(level), is_leftward)


def _turned(marks: Marks, turn: int) -> Marks:
    boxes = np.array([*map(_frame(marks, turn).turned, marks.boxes)], int).reshape(-1, 4)
    return replace(marks, boxes=boxes, mask=np.rot90(marks.mask, -turn // 90))


def _aligned(tokens: list[Token], lines: list[InkLine], is_leftward: bool) -> Alignment:
    room = sum((line.pieces[-1, 1] - line.pieces[0, 0]) / line.size for line in lines)
    if room < _MOST_SQUEEZE * sum(token.width for token in tokens):
        return Alignment([], math.inf)
    if not is_leftward:
        return align(tokens, lines)
    originals = {line.mirrored(): line for line in lines}
    spans, cost = align(tokens, [*originals])
    return Alignment(
        [Span(token, originals[line], -right, -left) for token, line, left, right in spans], cost
    )


def _by_table_column(cells: list[Cell], columns: list[Marks], is_leftward: bool) -> Alignment:
    """Where cells have several lines, a row's text is not in the order of its ink, but a column's is."""
    cells = sorted(cells, key=lambda cell: (cell.row, cell.column))
    spans, cost = [], 0.0
    for number, column in enumerate(columns[::-1] if is_leftward else columns):
        own = [
            (part, " ".join(cell.text.split())) for part, cell in enumerate(cells) if cell.column == number
        ]
        if tokens := [token for part, text in own for token in tokens_of(text, part)]:
            alignment = _aligned(tokens, lines_across(column), is_leftward)
            spans += alignment.spans
            cost += alignment.cost
    return Alignment(sorted(spans, key=lambda span: span.token.part), cost)


def _formula(formula: Block, lines: list[InkLine]) -> Alignment:
    """LaTeX has no likeness to its ink, so it is spread along the longest line. The number has its own."""
    if not lines:
        return Alignment([], math.inf)
    line = max(lines, key=lambda line: len(line.pieces))
    left, right = line.pieces[0, 0], line.pieces[-1, 1]
    latex, tag = split_tag(formula.content)
    body, number = (tokens_of(" ".join(text.split())) for text in (latex, tag or ""))
    gaps = line.pieces[1:, 0] - line.pieces[:-1, 1]
    apart = np.flatnonzero(gaps > line.size)
    most_pieces = 2 * len(tag or "")
    if body and len(apart) and len(gaps) - apart[-1] <= most_pieces:
        before, after = body, number
        end, start = line.pieces[apart[-1], 1], line.pieces[apart[-1] + 1, 0]
    elif body and len(apart) and apart[0] < most_pieces:
        before, after = number, body
        end, start = line.pieces[apart[0], 1], line.pieces[apart[0] + 1, 0]
    else:
        return Alignment(spread(body + number, line, left, right), 0)
    return Alignment(spread(before, line, left, end) + spread(after, line, start, right), 0)


def _filling(tokens: list[Token], box: Box) -> list[Span]:
    """With no ink to go by, in lines of the size that fills the box."""
    left, top, right, bottom = box
    width, height = max(right - left, 1), max(bottom - top, 1)
    reached = np.cumsum([token.width for token in tokens])
    count = max(round(math.sqrt(reached[-1] * height / width)), 1)
    rows = ((reached - 0.1) / reached[-1] * count).astype(int)
    size, spans = min(height / count, 2 * width * count / reached[-1]), []
    for row, own in groupby(zip(rows, tokens, strict=True), key=lambda pair: pair[0]):
        baseline = top + (row + 0.5) * height / count + (ASCENT - 0.5) * size
        edges = np.linspace(left, left + width, 2 * math.ceil(width / size) + 1)
        line = InkLine(np.column_stack([edges[:-1], edges[1:]]), baseline, size)
        spans += spread([token for _, token in own], line, left, left + width)
    return spans


def _as_shown(spans: list[Span], is_leftward: bool) -> list[Span]:
    """A PDF holds a line from left to right, and viewers work the order of reading out from that."""
    text = text_of(span.token for span in spans)
    if not (is_leftward or right_to_left_share(text)):
        return spans
    tokens = tokens_of(str(get_display(text, base_dir="R" if is_leftward else "L")))
    line, left, right = spans[0].line, min(span.left for span in spans), max(span.right for span in spans)
    return align(tokens, [line.between(left, right)]).spans


def _words(spans: list[Span], frame: Frame) -> Iterator[FittedWord]:
    """Of one line. What has no space between is joined, or viewers would take each gap for one."""
    line, text, left = spans[0].line, "", 0.0
    top = line.baseline - ASCENT * line.size
    for span, following in zip(spans, [*spans[1:], None], strict=True):
        text, left = text + span.token.text, left if text else span.left
        right, space = span.right, 0.0
        if span.token.ending:
            space = _NARROWEST_SPACE * line.size
            if following:
                right = max(min(right, following.left - space), (left + right) / 2)
                space = min(following.left - right, line.size)
        elif following and following.left - right < 1.5 * line.size:
            continue
        yield FittedWord(text, frame.stored((left, top, right, top + line.size)), frame.turn, space)
        text = ""
