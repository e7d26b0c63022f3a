"""Brings in the printed words that the VLM skipped: into its own text, or as the blocks that they make."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, share_inside
from ocrcli.core.options import LINE_READER
from ocrcli.core.text import UNSPACED
from ocrcli.core.word_list import is_english
from ocrcli.pipeline.checks.readings import marked_text
from ocrcli.pipeline.cross_check.comparison import LEGIBLE, Comparison, holds
from ocrcli.pipeline.cross_check.tokens import (
    Printed,
    Written,
    by_line,
    key_of,
    letters,
    printed_box,
    printed_text,
)
from ocrcli.pipeline.cross_check.words import SURE, check_figures, quoted, remove

_PARAGRAPHS = ("text", "list_item", "caption", "footnote", "code")  # which may take in a whole line
_SHORTEST_LINE = 3  # letters. A speck or a tick may be read as fewer, so those must be sure
_SHORTEST_ILLEGIBLE = 5  # letters. A logo or a stain may be read as fewer
_LONG_WORD, _FEWEST_WORDS = 4, 2  # so many English words of so many letters are no formula or other script
_MOST_OF_A_TABLE = 0.5  # of its letters. With more skipped, the rest goes too, so that it stays whole
_UNSURE_WORD = 0.6


def find_skipped(comparison: Comparison) -> tuple[list[int], list[Box]]:
    """Return the places of the legible tokens that the VLM lacks, and the illegible lines' boxes."""
    standing, skipped, illegible = [e for e in comparison.extras if e.stands], list[int](), list[Box]()
    figures = [own[0].block.bbox for own in comparison.passages.values() if own[0].block.type == "figure"]
    free = (n for n in range(len(comparison.printed)) if not comparison.alignment.of_printed[n])
    for _, group in groupby(
        enumerate(free), lambda both: (both[1] - both[0], comparison.printed[both[1]].line)
    ):
        places = [place for _, place in group]
        tokens = comparison.printed[places[0] : places[-1] + 1]
        text, line = letters(tokens), tokens[0].line
        is_short = len(text) < _SHORTEST_LINE
        is_legible = line.confidence >= (SURE if is_short else LEGIBLE)
        over = [extra for extra in standing if any(holds(extra.place, token) for token in tokens)]
        # What stands is the VLM's reading of what the line reader could not read, and not of plain print.
        if (
            not all(any(token.is_opaque for token in extra.tokens) for extra in over)
            and line.confidence > SURE
        ):
            over = [extra for extra in over if any(token.is_opaque for token in extra.tokens)]
        written = [token for extra in over for token in extra.tokens]
        if written and not (is_legible and _has_other_words(tokens, letters(written))):
            check_figures(comparison, tokens, written)
        elif _is_written_beside(comparison, places, text):
            continue
        elif is_legible:
            skipped += places
        elif len(text) >= _SHORTEST_ILLEGIBLE and not any(holds(box, tokens[0]) for box in figures):
            illegible.append(printed_box(tokens))
    return skipped, illegible


def bring_in(
    comparison: Comparison, skipped: Collection[int], homes: Sequence[Block | None], gone: Collection[int]
) -> list[tuple[int, Block]]:
    """Edit the VLM's passages, and return the new blocks, each with the place of its first token.

    `homes` has the block that the line reader's layout put each printed token in. `gone` has the ids of the
    VLM's blocks that are given up, whose tokens are among the `skipped`.
    """
    places_in: defaultdict[int, list[int]] = defaultdict(list)
    for place, home in enumerate(homes):
        places_in[id(home)].append(place)
    left, new = {*skipped}, list[tuple[int, Block]]()
    for home in {id(homes[place]): homes[place] for place in skipped}.values():
        places = places_in[id(home)]
        if home and _is_taken_whole(comparison, home, places, left):
            for place in {*places} - left:
                if pair := comparison.alignment.of_printed[place]:
                    remove(comparison.alignment.sides(pair)[1])
            left.difference_update(places)
            if not (home.type == "figure" and _add_to_figure(comparison, home.bbox, home.content)):
                new.append((places[0], home.model_copy(deep=True)))
            _report(comparison, [comparison.printed[place] for place in places])
    for _, group in groupby(enumerate(sorted(left)), lambda both: (both[1] - both[0], id(homes[both[1]]))):
        places = [place for _, place in group]
        tokens, home = comparison.printed[places[0] : places[-1] + 1], homes[places[0]]
        _report(comparison, tokens)
        if home and home.type == "figure" and _add_to_figure(comparison, printed_box(tokens), _lines(tokens)):
            continue
        if not any(_add_beside(comparison, places, way, homes, gone) for way in (-1, 1)):
            new += [(places[0], _block_of(paragraph)) for paragraph in _paragraphs(tokens)]
    return sorted(new, key=lambda both: both[0])


def _has_other_words(tokens: Sequence[Printed], written: str) -> bool:
    words = [t.key for t in tokens if len(t.key) >= _LONG_WORD and t.key not in written]
    return sum(map(is_english, words)) >= _FEWEST_WORDS


def _is_written_beside(comparison: Comparison, places: list[int], text: str) -> bool:
    """Return whether the VLM joined it to its neighbour, as it does a drop capital or a broken word's end."""
    if len(places) > 1 or not text.isalpha():
        return False
    before, after = comparison.partner(places[0] - 1, -1), comparison.alignment.of_printed[places[0] + 1]
    if before and before.key.endswith(text) and not comparison.printed[places[0] - 1].key.endswith(text):
        return True
    if not after:
        return False
    printed, written = map(letters, comparison.alignment.sides(after))
    previous = comparison.written[after.written.start - 1].key
    return written == text + printed or (previous != text and previous.endswith(text) and len(text) > 1)


def _is_taken_whole(comparison: Comparison, home: Block, places: list[int], skipped: Collection[int]) -> bool:
    tokens = [comparison.printed[place] for place in places]
    if len(key_of(marked_text(home))) != len(letters(tokens)):  # its box holds another block's words too
        return False
    if home.cells:
        return sum(place in skipped for place in places) > _MOST_OF_A_TABLE * len(places)
    return all(place in skipped for place in places)


def _report(comparison: Comparison, tokens: Sequence[Printed]) -> None:
    reason = f"text is missing that the line reader reads as {quoted(printed_text(tokens))}"
    comparison.changes.append(comparison.problem(reason, printed_box(tokens), None, "skipped"))
    for word in {token.word: None for token in tokens}:
        if (word.confidence or 0) < _UNSURE_WORD:
            reason = f"only the line reader has {quoted(word.text)}, and it is unsure of it"
            comparison.doubts.append(comparison.problem(reason, word.box, None, "unsure"))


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


def _add_beside(
    comparison: Comparison, places: list[int], way: int, homes: Sequence[Block | None], gone: Collection[int]
) -> bool:
    """Put the tokens after the printed one before them, or with `way` 1 before the next, if they belong."""
    edge = places[0] if way < 0 else places[-1]
    host = comparison.partner(edge + way, -1 if way < 0 else 0)
    if (
        not host
        or id(block := host.passage.block) in gone
        or block.type == "formula"
        or host.passage.is_marker
    ):
        return False
    tokens, neighbour = comparison.printed[places[0] : places[-1] + 1], comparison.printed[edge + way]
    is_same_line = comparison.printed[edge].line is neighbour.line
    is_same_paragraph = homes[edge] is homes[edge + way] and (home := homes[edge]) and not home.cells
    if not (
        (is_same_paragraph and block.type in _PARAGRAPHS) or all(t.line is neighbour.line for t in tokens)
    ):
        return False
    text = _lines(tokens) if block.type == "code" else printed_text(tokens)
    _insert(host, text, way, "\n" if block.type == "code" and not is_same_line else None)
    return True


def _insert(host: Written, text: str, way: int, gap: str | None) -> None:
    own = host.passage.text[host.start : host.stop].rstrip()
    if way < 0:
        end = host.start + len(own)
        host.passage.edits.append((end, end, (gap or _space(own, text)) + text))
    else:
        host.passage.edits.append((host.start, host.start, text + (gap or _space(text, own))))


def _space(first: str, second: str) -> str:
    return "" if re.fullmatch(2 * UNSPACED, first[-1] + second[0]) else " "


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
