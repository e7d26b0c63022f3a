"""Lays one block's text on the line reader's words, or else on its marks, whichever way its lines run."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from bidi import get_display

from ocrcli.core.document import Block, Cell
from ocrcli.core.geometry import Box, Transform
from ocrcli.core.text import right_to_left_share
from ocrcli.core.words import Word
from ocrcli.readers.markup.latex import split_tag
from ocrcli.sources.ink.marks import Marks
from ocrcli.sources.ink.upright import is_sideways
from ocrcli.sources.ink.vertical import is_written_downwards
from ocrcli.writers.searchable.aligning import GOOD_FIT, Alignment, Span, align, spread
from ocrcli.writers.searchable.invisible_text import FONT_ASCENT, NARROWEST_SPACE
from ocrcli.writers.searchable.lines import LineProfile, line_profiles, segments_of, table_columns
from ocrcli.writers.searchable.matching import match
from ocrcli.writers.searchable.pieces import TextPiece, is_wide, pieces_of, text_of

_WIDEST_IN_A_WORD = 1.5  # ems, between characters that have no space between them
_MOST_SQUEEZE = 0.3  # of the text's width. Type is never so narrow, so shorter ink is not the text's
_PLAINLY_BETTER = 0.8  # of the cost of a likelier way
_NO_FIT = Alignment([], math.inf)


def fit_to_words(blocks: Sequence[Block], to_level: Transform, printed: Sequence[Span]) -> list[Word] | None:
    """Return the words of blocks that share a box, or None if the printed words in it are no guide."""
    pieces = pieces_of("\n".join(map(_printed_text, blocks)))
    if blocks[0].type == "formula" or right_to_left_share(text_of(pieces)):
        return None
    spans = match(pieces, printed)
    return [word.transformed(to_level.inverse) for word in _words(spans)] if spans else None


def fit_to_marks(blocks: Sequence[Block], marks: Marks, box: Box) -> list[Word]:
    """Return the words of blocks that share a box and its marks. Their text runs from left to right."""
    pieces = pieces_of("\n".join(map(_printed_text, blocks)))
    if not pieces:
        return []
    is_leftward = right_to_left_share(text_of(pieces)) > 0.5
    best, to_level = _NO_FIT, Transform()
    for turned, alignment in _alignments(blocks, pieces, marks, is_leftward):
        if alignment.cost < _PLAINLY_BETTER * best.cost:
            best, to_level = alignment, turned
        if best.cost < GOOD_FIT * len(pieces) and not blocks[0].cells:
            break
    lines = groupby(best.spans or _filling(pieces, box), _line_of)
    spans = [span for _, line in lines for span in _as_shown([*line], is_leftward)]
    return [word.transformed(to_level.inverse) for word in _words(spans)]


def _printed_text(block: Block) -> str:
    if block.type == "formula":
        return "\n".join(filter(None, split_tag(block.content)))
    return f"{block.marker or ''} {block.content}"


def _alignments(
    blocks: Sequence[Block], pieces: list[TextPiece], marks: Marks, is_leftward: bool
) -> Iterator[tuple[Transform, Alignment]]:
    """Yield the ways to lay the text, the likeliest first, each with the turn that levels its lines."""
    if any(is_wide(piece.text[0]) for piece in pieces) and is_written_downwards(marks):
        turns = [270]
    else:
        turns = [0, 90, 270] if is_sideways(marks) else [0]
    for turn in turns:
        to_level = Transform.rotation(turn, (marks.mask.shape[1], marks.mask.shape[0]))
        boxes = np.array([to_level(box) for box in marks.boxes], int).reshape(-1, 4)
        level = replace(marks, boxes=boxes, mask=np.rot90(marks.mask, -turn // 90))
        if len(blocks) == 1 and blocks[0].type == "formula":
            yield to_level, _formula(blocks[0], line_profiles(level))
            return
        yield to_level, _aligned(pieces, line_profiles(level), is_leftward)
        if len(blocks) == 1 and (cells := blocks[0].cells):
            for columns in table_columns(level, max(cell.column for cell in cells) + 1):
                yield to_level, _by_table_column(cells, columns, is_leftward)
        else:  # the box takes in several columns where the model gave none
            yield to_level, _aligned(pieces, line_profiles(level, by_column=True), is_leftward)


def _aligned(pieces: list[TextPiece], lines: list[LineProfile], is_leftward: bool) -> Alignment:
    room = sum(np.ptp(line.segments) / line.size for line in lines)
    if room < _MOST_SQUEEZE * sum(piece.width for piece in pieces):
        return _NO_FIT
    if not is_leftward:
        return align(pieces, lines)
    originals = {line.mirrored(): line for line in lines}
    spans, cost = align(pieces, [*originals])
    unmirrored = [Span(piece, originals[line], -right, -left) for piece, line, left, right in spans]
    return Alignment(unmirrored, cost)


def _by_table_column(cells: list[Cell], columns: list[Marks], is_leftward: bool) -> Alignment:
    """Align each column alone. Where cells have several lines, a row's text is not in its ink's order."""
    cells = sorted(cells, key=lambda cell: (cell.row, cell.column))
    spans, cost = [], 0.0
    for number, column in enumerate(columns[::-1] if is_leftward else columns):
        # A line for every cell, so that the pieces' parts count the cells of the whole table.
        text = "\n".join(" ".join(cell.text.split()) if cell.column == number else "" for cell in cells)
        if pieces := pieces_of(text):
            alignment = _aligned(pieces, line_profiles(column), is_leftward)
            spans += alignment.spans
            cost += alignment.cost
    return Alignment(sorted(spans, key=lambda span: span.piece.part), cost)


def _formula(formula: Block, lines: list[LineProfile]) -> Alignment:
    """Spread LaTeX, which has no similarity to its ink, along the longest line, and its number on its own."""
    if not lines:
        return _NO_FIT
    line = max(lines, key=lambda line: len(line.segments))
    starts, ends = line.segments.T
    latex, tag = split_tag(formula.content)
    body, number = (pieces_of(" ".join(text.split())) for text in (latex, tag or ""))
    cuts = np.flatnonzero(starts[1:] - ends[:-1] > line.size) + 1
    longest_number = 2 * len(tag or "")  # in segments, each about half a character
    if body and len(cuts) and len(starts) - cuts[-1] <= longest_number:
        before, after, cut = body, number, cuts[-1]
    elif body and len(cuts) and cuts[0] <= longest_number:
        before, after, cut = number, body, cuts[0]
    else:
        return Alignment(spread(body + number, line, starts[0], ends[-1]), 0)
    spans = spread(before, line, starts[0], ends[cut - 1]) + spread(after, line, starts[cut], ends[-1])
    return Alignment(spans, 0)


def _filling(pieces: list[TextPiece], box: Box) -> list[Span]:
    """Lay text for which there is no ink in lines of the size that fills its box."""
    left, top, right, bottom = box
    width, height = max(right - left, 1), max(bottom - top, 1)
    reached = np.cumsum([piece.width for piece in pieces])
    count = max(round(math.sqrt(reached[-1] * height / width)), 1)
    rows = np.ceil(reached / reached[-1] * count)
    size, spans = min(height / count, 2 * width * count / reached[-1]), []
    for row, own in groupby(zip(rows, pieces, strict=True), key=lambda pair: pair[0]):
        baseline = top + (row - 0.5) * height / count + (FONT_ASCENT - 0.5) * size
        line = LineProfile(segments_of(left, left + width, size), baseline, size)
        spans += spread([piece for _, piece in own], line, left, left + width)
    return spans


def _as_shown(spans: list[Span], is_leftward: bool) -> list[Span]:
    """Return a line from left to right. A PDF holds it so, and viewers work out the order of reading."""
    text = text_of(span.piece for span in spans)
    if not (is_leftward or right_to_left_share(text)):
        return spans
    shown = str(get_display(text, base_dir="R" if is_leftward else "L"))
    pieces = [piece._replace(part=spans[0].piece.part) for piece in pieces_of(shown)]
    line, left, right = spans[0].line, min(span.left for span in spans), max(span.right for span in spans)
    return align(pieces, [line.between(left, right)]).spans


def _line_of(span: Span) -> tuple[int, float]:
    return span.piece.part, span.line.baseline


def _words(spans: list[Span]) -> Iterator[Word]:
    """Yield the words. Pieces with no space between are joined, or viewers would see one in each gap."""
    text, left, spaced = "", 0.0, True
    for span, following in zip(spans, [*spans[1:], None], strict=True):
        text, left, right = text + span.piece.text, left if text else span.left, span.right
        size, baseline = span.line.size, span.line.baseline
        if following and _line_of(following) == _line_of(span):
            if span.piece.ending:
                right = max(min(right, following.left - NARROWEST_SPACE * size), (left + right) / 2)
            elif following.left - right < _WIDEST_IN_A_WORD * size:
                continue
        top = baseline - FONT_ASCENT * size
        yield Word(text, (left, top, right, top + size), size, baseline, spaced=spaced)
        text, spaced = "", bool(span.piece.ending)
