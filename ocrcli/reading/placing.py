"""Fits what was read from crops into the page: in reading order, and as whole paragraphs."""

from dataclasses import replace

from rapidfuzz import fuzz

from ocrcli.checks.claims import Claim, letters_in
from ocrcli.checks.margins import FURNITURE
from ocrcli.checks.passages import merged, runs_on
from ocrcli.document import Block, Box, Page
from ocrcli.geometry import union
from ocrcli.layout.order import reading_order
from ocrcli.layout.regions import Region
from ocrcli.markup.lists import split_markers
from ocrcli.sources.base import Line, passages

_NOT_PROSE = ("table", "formula", "code", "figure")
_WORDS_OF_A_LINE = 20
_LETTERS_OF_A_PHRASE = 10
_EDGE = 0.08  # of the page's height
_LETTERS_OF_A_RUNNING_HEAD = 90


def place_found(claims: list[Claim], found: list[Claim], page: Page) -> list[Claim]:
    """The model's order stands. What it skipped goes after the block that comes before it on the page."""
    if not found:
        return claims
    box = union(claim.box for claim in found)
    body = [claim for claim in claims if not claim.holds(*FURNITURE)]
    kind = furniture(box, sum(len(letters_in(claim.text)) for claim in found), claims, page)
    for block in (block for claim in found for block in claim.blocks):
        # Furniture is left out of the Markdown, so both the model and the place must say that it is.
        if block.type in FURNITURE:
            block.type, block.level = kind or "text", None
    place = _place(box, body)
    at = claims.index(body[place - 1]) + 1 if place else claims.index(body[0]) if body else 0
    return [*claims[:at], *_mended_seams(found), *claims[at:]]


def _place(box: Box, body: list[Claim]) -> int:
    """How many of the body's claims come before the box."""
    places = {
        Region("paragraph_title" if claim.blocks[0].type == "heading" else "text", part): place
        for place, claim in enumerate(body, 1)
        for part in claim.parts
    }
    if _is_inset(box, [part for claim in body if not claim.is_picture for part in claim.parts]):
        return len(body)
    order = reading_order([*places, new := Region("text", box)])
    return places[order[order.index(new) - 1]] if order[0] is not new else 0


def _is_inset(box: Box, text: list[Box]) -> bool:
    """Two columns flow round it, as round a caption or a quotation. In either, it would break a sentence."""
    level = [other for other in text if min(other[3], box[3]) > max(other[1], box[1])]
    is_between = any(other[2] <= box[0] for other in level) and any(other[0] >= box[2] for other in level)
    from_left = any(other[0] < box[0] < other[2] < box[2] for other in text)
    from_right = any(box[0] < other[0] < box[2] < other[2] for other in text)
    return is_between and from_left and from_right


def furniture(box: Box, letters: float, claims: list[Claim], page: Page) -> str | None:
    """A running head is short, at the very edge, and clear of the text."""
    edge = _EDGE * page.height
    body = [
        c for c in claims if not c.holds(*FURNITURE) and c.box[3] > edge and c.box[1] < page.height - edge
    ]
    if not body or letters > _LETTERS_OF_A_RUNNING_HEAD:
        return None
    _, top, _, bottom = union(claim.box for claim in body)
    height = box[3] - box[1]
    if box[3] < min(edge, top - height):
        return "header"
    return "footer" if box[1] > max(page.height - edge, bottom + height) else None


def without_known(found: list[Claim], claims: list[Claim]) -> list[Claim]:
    """Less the blocks that the model has written already, under some other box."""
    known = letters_in("".join(claim.text for claim in claims))

    def is_new(block: Block) -> bool:
        letters = letters_in(block.content)
        return (
            len(letters) < _LETTERS_OF_A_PHRASE
            or len(letters) > len(known)
            or not fuzz.partial_ratio(letters, known, score_cutoff=92)
        )

    kept = (replace(claim, blocks=[*filter(is_new, claim.blocks)]) for claim in found)
    return [claim for claim in kept if claim.blocks]


def without_overlap(found: list[Claim], old: Claim, claims: list[Claim]) -> list[Claim]:
    """A crop takes in any line that the boxes leave in doubt, so it may repeat one of a neighbour's."""
    if any(claim.holds(*_NOT_PROSE) for claim in found):
        return found
    place = claims.index(old)
    for neighbour in claims[max(place - 1, 0) : place] if found else ():
        if words := _shared_words(neighbour.text, found[0].blocks[0].content, old.text):
            first = found[0].blocks[0]
            first.content = "".join(first.content.split(maxsplit=words)[words:])
    for neighbour in claims[place + 1 : place + 2] if found else ():
        if words := _shared_words(found[-1].blocks[-1].content, neighbour.text, old.text):
            last = found[-1].blocks[-1]
            last.content = "".join(last.content.rsplit(maxsplit=words)[:-words])
    kept = (replace(claim, blocks=[block for block in claim.blocks if block.content]) for claim in found)
    return [claim for claim in kept if claim.blocks]


def _shared_words(before: str, after: str, first_reading: str) -> int:
    """How many end one text and begin the other, unless the first reading had them twice as well."""
    ending, beginning = before.split()[-_WORDS_OF_A_LINE:], after.split()[:_WORDS_OF_A_LINE]
    for count in range(min(len(ending), len(beginning)), 1, -1):
        end, start = letters_in("".join(ending[-count:])), letters_in("".join(beginning[:count]))
        if len(end) >= _LETTERS_OF_A_PHRASE and fuzz.ratio(end, start[: len(end) + 2]) >= 90:
            return 0 if end in letters_in(first_reading) else count
    return 0


def rejoined(old: Claim, found: list[Claim]) -> list[Claim]:
    """One paragraph that was read again in pieces is still one, and of the kind that it was."""
    blocks = [block for claim in found for block in claim.blocks]
    was_one = len(old.blocks) == 1 and len(letters_in(old.text)) > 0.5 * sum(
        len(letters_in(c.text)) for c in found
    )
    if not (blocks and was_one) or any(block.type in _NOT_PROSE for block in (*old.blocks, *blocks)):
        for block in blocks:
            block.type = "text" if block.type in FURNITURE and not old.holds(*FURNITURE) else block.type
        return _mended_seams(found)
    block = _joined(old.blocks[0], blocks)
    if block.type == "list_item":
        split_markers([block], ordered=False)
    return [replace(merged(found), blocks=[block])]


def _mended_seams(claims: list[Claim]) -> list[Claim]:
    """A cut between crops may fall within a sentence."""
    mended: list[Claim] = []
    for claim in claims:
        last, first = mended[-1].blocks[-1] if mended else None, claim.blocks[0]
        is_below = last is not None and first.bbox[1] > last.bbox[1] and first.bbox[0] < last.bbox[2]
        if last and is_below and last.type == first.type == "text" and runs_on(last.content, first.content):
            above = mended.pop()
            blocks = [*above.blocks[:-1], _joined(last, [last, first]), *claim.blocks[1:]]
            claim = replace(merged([above, claim]), blocks=blocks)
        mended.append(claim)
    return mended


def _joined(like: Block, blocks: list[Block]) -> Block:
    lines = (Line(f"{block.marker or ''} {block.content}".strip(), block.bbox, True) for block in blocks)
    known = [block.confidence for block in blocks if block.confidence is not None]
    return like.model_copy(
        update={
            "content": " ".join(passages(lines)),
            "bbox": union(block.bbox for block in blocks),
            "confidence": min(known, default=None),
        }
    )
