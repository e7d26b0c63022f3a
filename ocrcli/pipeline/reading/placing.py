"""Fits what was read from crops into the page: in reading order, once only, and as whole paragraphs."""

from dataclasses import replace

from rapidfuzz import fuzz

from ocrcli.core.document import MARGIN_TYPES, Block
from ocrcli.core.geometry import Box, Size, union
from ocrcli.core.text import join_lines
from ocrcli.layout.margins import in_margin
from ocrcli.layout.order import reading_order
from ocrcli.layout.regions import Region
from ocrcli.pipeline.checks.readings import (
    STRUCTURED_TYPES,
    Reading,
    continues_sentence,
    letters_in,
    marked_text,
    merged,
)
from ocrcli.readers.markup.lists import split_markers

_NOT_PROSE = (*STRUCTURED_TYPES, "figure")
_LONGEST_LINE = 20  # words
_SHORTEST_PHRASE = 10  # letters. Fewer may recur by chance
_SAME_BLOCK, _SAME_LINE = 92, 90  # rapidfuzz's scores, out of 100, for two readings of the same words
_EDGE = 0.08  # of the page's height
_LONGEST_RUNNING_HEAD = 90  # letters


def inserted(readings: list[Reading], new: list[Reading], page_size: Size) -> list[Reading]:
    """Return the readings in their own order, with skipped text after what comes before it on the page."""
    box = union(reading.box for reading in new)
    kind = margin_type(box, sum(len(letters_in(reading.text)) for reading in new), readings, page_size)
    for block in merged(new).blocks:
        # A header may be left out of the text, so both the model and the place must say that it is one.
        if block.type in MARGIN_TYPES:
            block.type, block.level = kind or "text", None
    body = [reading for reading in readings if not reading.holds(*MARGIN_TYPES)]
    count = count_before(box, body)
    at = readings.index(body[count - 1]) + 1 if count else readings.index(body[0]) if body else 0
    return [*readings[:at], *_with_whole_sentences(new), *readings[at:]]


def count_before(box: Box, body: list[Reading]) -> int:
    """Return how many of the body's readings come before the box."""
    if _is_inset(box, [part for reading in body if not reading.is_picture for part in reading.parts]):
        return len(body)
    counts = {
        Region("paragraph_title" if reading.blocks[0].type == "heading" else "text", part): count
        for count, reading in enumerate(body, 1)
        for part in reading.parts
    }
    order = reading_order([*counts, new := Region("text", box)])
    return counts[order[order.index(new) - 1]] if order[0] is not new else 0


def _is_inset(box: Box, text: list[Box]) -> bool:
    """Return whether two columns flow round the box, as round a quotation. It would interrupt either."""
    level = [other for other in text if min(other[3], box[3]) > max(other[1], box[1])]
    is_between = any(other[2] <= box[0] for other in level) and any(other[0] >= box[2] for other in level)
    from_left = any(other[0] < box[0] < other[2] < box[2] for other in text)
    from_right = any(box[0] < other[0] < box[2] < other[2] for other in text)
    return is_between and from_left and from_right


def margin_type(box: Box, letters: float, readings: list[Reading], page_size: Size) -> str | None:
    """Return "header" or "footer" for skipped writing that may be a running head or a logo, or else None.

    To be in the margin is not enough, as a logo goes unread, and a title that is drawn may stand there too.
    It must also be short, at the very edge, and clear of the text.
    """
    edge, height = _EDGE * page_size[1], box[3] - box[1]
    texts = (reading.box for reading in readings if not reading.holds(*MARGIN_TYPES))
    body = [text for text in texts if text[3] > edge and text[1] < page_size[1] - edge]
    if not (body and in_margin(box, page_size) and letters <= _LONGEST_RUNNING_HEAD):
        return None
    _, top, _, bottom = union(body)
    if box[3] < min(edge, top - height):
        return "header"
    return "footer" if box[1] > max(page_size[1] - edge, bottom + height) else None


def without_known(new: list[Reading], readings: list[Reading]) -> list[Reading]:
    """Return the new readings without the blocks that the model has already written under another box."""
    known = letters_in("".join(reading.text for reading in readings))

    def is_new(block: Block) -> bool:
        letters = letters_in(block.content)
        may_be_known = _SHORTEST_PHRASE <= len(letters) <= len(known)
        return not (may_be_known and fuzz.partial_ratio(letters, known, score_cutoff=_SAME_BLOCK))

    return [replace(reading, blocks=kept) for reading in new if (kept := [*filter(is_new, reading.blocks)])]


def without_overlap(new: list[Reading], old: Reading, readings: list[Reading]) -> list[Reading]:
    """Return the new readings without a line of `old`'s neighbours, which its crop may have taken in."""
    if not new or merged(new).holds(*_NOT_PROSE):
        return new
    place, first, last = readings.index(old), new[0].blocks[0], new[-1].blocks[-1]
    if place and (words := _shared_words(readings[place - 1].text, first.content, old.text)):
        first.content = "".join(first.content.split(maxsplit=words)[words:])
    if old is not readings[-1] and (words := _shared_words(last.content, readings[place + 1].text, old.text)):
        last.content = "".join(last.content.rsplit(maxsplit=words)[:-words])
    return [replace(r, blocks=kept) for r in new if (kept := [block for block in r.blocks if block.content])]


def _shared_words(before: str, after: str, first_reading: str) -> int:
    """Return how many words end one text and begin the other, unless the first reading had them too."""
    ending, beginning = before.split()[-_LONGEST_LINE:], after.split()[:_LONGEST_LINE]
    for count in range(min(len(ending), len(beginning)), 1, -1):
        end, start = letters_in("".join(ending[-count:])), letters_in("".join(beginning[:count]))
        if len(end) >= _SHORTEST_PHRASE and fuzz.ratio(end, start[: len(end) + 2]) >= _SAME_LINE:
            return 0 if end in letters_in(first_reading) else count
    return 0


def rejoined(old: Reading, new: list[Reading]) -> list[Reading]:
    """Return the new readings as one block of the old type, if they are one paragraph that was cut up."""
    whole = merged(new)
    was_one = len(old.blocks) == 1 and len(letters_in(old.text)) > len(letters_in(whole.text)) / 2
    if was_one and not (old.holds(*_NOT_PROSE) or whole.holds(*_NOT_PROSE)):
        block = _joined(old.blocks[0], whole.blocks)
        if block.type == "list_item":
            split_markers([block], ordered=False)
        return [replace(whole, blocks=[block])]
    for block in whole.blocks:
        if block.type in MARGIN_TYPES and not old.holds(*MARGIN_TYPES):
            block.type = "text"
    return _with_whole_sentences(new)


def _with_whole_sentences(readings: list[Reading]) -> list[Reading]:
    """Join the blocks on the two sides of each cut between crops that fell within a sentence."""
    whole = readings[:1]
    for reading in readings[1:]:
        last, first = whole[-1].blocks[-1], reading.blocks[0]
        is_below = first.bbox[1] > last.bbox[1] and first.bbox[0] < last.bbox[2]
        if is_below and last.type == first.type == "text" and continues_sentence(last, first):
            above = whole.pop()
            blocks = [*above.blocks[:-1], _joined(last, [last, first]), *reading.blocks[1:]]
            reading = replace(merged([above, reading]), blocks=blocks)
        whole.append(reading)
    return whole


def _joined(like: Block, blocks: list[Block]) -> Block:
    """Return a copy of `like` that has the text, the box and the lowest confidence of these blocks."""
    content = join_lines(" ".join(marked_text(block).split()) for block in blocks)
    confidence = min((block.confidence for block in blocks if block.confidence is not None), default=None)
    box = union(block.bbox for block in blocks)
    return like.model_copy(update={"content": content, "bbox": box, "confidence": confidence})
