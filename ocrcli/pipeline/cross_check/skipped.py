"""Brings in the printed words that the VLM skipped: into its own text, or as the blocks that they make."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, share_inside
from ocrcli.core.options import LINE_READER
from ocrcli.core.text import UNSPACED, join_two
from ocrcli.core.word_list import is_english
from ocrcli.core.words import GAP
from ocrcli.pipeline.checks.readings import marked_text
from ocrcli.pipeline.cross_check.comparison import LEGIBLE, SURE, Comparison, Extra, holds
from ocrcli.pipeline.cross_check.evidence import PLAUSIBLE
from ocrcli.pipeline.cross_check.tokens import (
    Printed,
    Written,
    by_line,
    key_of,
    letters,
    printed_box,
    printed_text,
    stretches,
    written_text,
)
from ocrcli.pipeline.cross_check.words import check_figures, quoted, remove

_PARAGRAPHS = ("text", "list_item", "caption", "footnote", "code")  # which may take in a whole line
_SHORTEST_LINE = 3  # letters. A speck or a tick may be read as fewer, so those must be sure
_SHORTEST_ILLEGIBLE = 5  # letters. A logo or a stain may be read as fewer
_LONG_WORD, _FEWEST_WORDS = 4, 2  # letters, and how many such words show a line to be prose
_MOST_OF_A_TABLE = 0.5  # of its words. With more skipped, the rest goes too, so that it stays whole


def find_skipped(comparison: Comparison, adds_lines: bool) -> None:
    """Record the tokens that the VLM lacks. Without `adds_lines`, only those amid its own text count."""
    standing = [extra for extra in comparison.extras if extra.stands]
    own = () if adds_lines else filter(None, map(comparison.printed_in, comparison.blocks))
    wanted = [*map(printed_box, own)]
    free = (n for n in range(len(comparison.printed)) if not comparison.pairing.of_printed[n])
    for places in stretches(free, lambda place: comparison.printed[place].line):
        tokens = comparison.printed[places.start : places.stop]
        if not (adds_lines or any(holds(box, tokens[0]) for box in wanted)):
            continue
        text, confidence = letters(tokens), tokens[0].line.confidence
        is_legible = confidence >= (SURE if len(text) < _SHORTEST_LINE else LEGIBLE)
        written = [token for extra in standing if _may_be_reading_of(extra, tokens) for token in extra.tokens]
        if written and not (is_legible and _has_other_words(tokens, written)):
            check_figures(comparison, tokens, written)
            comparison.covered[places.start] = written[0]
        elif is_legible and not _is_written_beside(comparison, places, text):
            comparison.skipped.update(places)
        elif not is_legible and len(text) >= _SHORTEST_ILLEGIBLE:
            comparison.illegible.append(printed_box(tokens))
    gaps = (word.box for line in comparison.lines for word in line.words if word.text == GAP and adds_lines)
    comparison.illegible += [gap for gap in gaps if not any(share_inside(gap, e.place) for e in standing)]


def bring_in(comparison: Comparison) -> None:
    """Add the skipped tokens: as whole blocks of the line reader's layout, or beside their neighbours."""
    if not (left := {*comparison.skipped}):
        return
    homes, places_in = comparison.homes, defaultdict[int, list[int]](list)
    for place, home in enumerate(homes):
        places_in[id(home)].append(place)
    for home in {id(homes[place]): homes[place] for place in sorted(left)}.values():
        if home and _is_taken_whole(comparison, home, own := places_in[id(home)]):
            for pair in filter(None, (comparison.pairing.of_printed[n] for n in own if n not in left)):
                remove(comparison.pairing.sides(pair)[1])
            left.difference_update(own)
            _report(comparison, own)
            if not (home.type == "figure" and _add_to_figure(comparison, home.bbox, home.content)):
                comparison.new.append((own[0], home.model_copy(deep=True)))
    for places in stretches(sorted(left), lambda place: id(homes[place])):
        tokens, home = comparison.printed[places.start : places.stop], homes[places.start]
        _report(comparison, places)
        if home and home.type == "figure" and _add_to_figure(comparison, printed_box(tokens), _lines(tokens)):
            continue
        if not any(
            _add_beside(comparison, places, way) for way in ((1, -1) if tokens[-1].is_broken else (-1, 1))
        ):
            comparison.new += [(places.start, _block_of(paragraph)) for paragraph in _paragraphs(tokens)]


def _may_be_reading_of(extra: Extra, tokens: Sequence[Printed]) -> bool:
    """Return whether text that stands may be the VLM's reading of these tokens, and not of other ink."""
    if not any(holds(extra.place, token) for token in tokens):
        return False
    is_opaque = any(token.is_opaque for token in extra.tokens)
    return is_opaque or tokens[0].line.confidence < SURE or letters(tokens) in letters(extra.tokens)


def _has_other_words(tokens: Sequence[Printed], written: Sequence[Written]) -> bool:
    """Return whether a line has words that cannot be a misreading of this formula or foreign text."""
    known, is_foreign = key_of(written_text(written)), any(token.is_foreign for token in written)
    words = [t for t in tokens if len(t.key) >= _LONG_WORD and t.key.isalpha() and t.key not in known]
    # Another alphabet's letters are read with confidence as the Latin ones that they look like.
    real = [t for t in words if is_english(t.key) or (not is_foreign and (t.word.confidence or 0) > SURE)]
    return len(real) >= _FEWEST_WORDS


def _is_written_beside(comparison: Comparison, places: range, text: str) -> bool:
    """Return whether the VLM joined it to another piece, as it does a drop capital or a broken word's end."""
    pairing = comparison.pairing
    before, after = pairing.of_printed[places.start - 1], pairing.of_printed[places.stop]
    for pair in filter(None, (before, after, after and pairing.of_written[after.written.start - 1])):
        printed, written = map(letters, pairing.sides(pair))
        if written in (printed + text, text + printed) and not text.isdecimal():
            return True
    return False


def _is_taken_whole(comparison: Comparison, home: Block, places: list[int]) -> bool:
    # Where blocks overlap, one may not have all the words that its box holds.
    if len(key_of(marked_text(home))) != len(letters(comparison.printed[place] for place in places)):
        return False
    count = len(comparison.skipped.intersection(places))
    return count == len(places) or (bool(home.cells) and count > _MOST_OF_A_TABLE * len(places))


def _report(comparison: Comparison, places: Sequence[int]) -> None:
    """Record the change, and doubt the words that are brought in on weak evidence."""
    if not (tokens := [comparison.printed[n] for n in places if not comparison.pairing.of_printed[n]]):
        return
    reason = f"text is missing that the line reader reads as {quoted(printed_text(tokens))}"
    comparison.changes.append(comparison.problem(reason, printed_box(tokens), None, "skipped"))
    for word in dict.fromkeys(token.word for token in tokens):
        if (word.confidence or 0) < PLAUSIBLE:
            reason = f"only the line reader has {quoted(word.text)}, and it is unsure of it"
            comparison.doubts.append(comparison.problem(reason, word.box, None, "unsure", word.text))


def _add_to_figure(comparison: Comparison, box: Box, text: str) -> bool:
    """Add words to the VLM's figure that they stand in, and return whether it has one."""
    for *_, passage in comparison.passages.values():
        around = passage.block.bbox
        if (
            passage.block.type == "figure"
            and max(share_inside(box, around), share_inside(around, box)) > 1 / 2
        ):
            passage.edits.append((len(passage.text), len(passage.text), f"\n{text}"))
            return True
    return False


def _add_beside(comparison: Comparison, places: range, way: int) -> bool:
    """Join the tokens to the VLM's text before them, or after them if `way` is 1, if they are part of it."""
    edge = places[0] if way < 0 else places[-1]
    if not (host := comparison.partner(edge + way, min(way, 0))):
        return False
    passage, kind, home = host.passage, host.passage.block.type, comparison.homes[edge]
    tokens, line = comparison.printed[places.start : places.stop], comparison.printed[edge + way].line
    is_same_paragraph = (
        home and not home.cells and home is comparison.homes[edge + way] and kind in _PARAGRAPHS
    )
    if not (is_same_paragraph or all(token.line is line for token in tokens)):
        return False
    if id(passage.block) in comparison.gone or kind == "formula" or passage.is_marker:
        return False
    own, text = (
        passage.text[host.start : host.stop].rstrip(),
        (_lines if kind == "code" else printed_text)(tokens),
    )
    first, second = (own, text) if way < 0 else (text, own)
    if comparison.printed[edge].line is line:
        gap = "" if re.fullmatch(2 * UNSPACED, first[-1] + second[0]) else " "
    else:
        gap = "\n" if kind == "code" else join_two(first, second)[len(first) : -len(second)]
    at = host.start + len(own) if way < 0 else host.start
    passage.edits.append((at, at, gap + text if way < 0 else text + gap))
    comparison.places_in[id(passage.block)] += places
    return True


def _lines(tokens: Sequence[Printed]) -> str:
    return "\n".join(map(printed_text, by_line(tokens)))


def _paragraphs(tokens: Sequence[Printed]) -> list[list[Printed]]:
    """Group the tokens by paragraph. A table's row counts as one."""
    paragraphs: list[list[Printed]] = []
    for own in by_line(tokens):
        line = own[0].line
        if not (paragraphs and (line.continues or line.box[0] > paragraphs[-1][-1].line.box[2])):
            paragraphs.append([])
        paragraphs[-1] += own
    return paragraphs


def _block_of(tokens: Sequence[Printed]) -> Block:
    return Block(type="text", bbox=printed_box(tokens), content=printed_text(tokens), reader=LINE_READER)
