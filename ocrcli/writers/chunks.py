"""A document as JSON lines for a search index: cut at headings, and between blocks under a size limit."""

import json
import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from ocrcli.assemble.captions import FLOATS
from ocrcli.assemble.flow import Part, Passage, flow
from ocrcli.document import Document
from ocrcli.writers.markdown import block_markdown, is_item, list_items
from ocrcli.writers.splitting import pieces_of

_HEADINGS = ("title", "heading")
_FEWEST_LEFT = 0.5  # of a chunk, for the pieces of a block that keep its heading or caption company


@dataclass(frozen=True)
class _Stretch:
    text: str
    types: tuple[str, str]  # of its first block and its last
    headings: tuple[str, ...]
    parts: tuple[Part, ...]


def to_chunks(document: Document, limit: int) -> str:
    passages = [passage for _, passages in flow(document) for passage in passages]
    units = _packed(_stretches(passages, limit), limit, _belong_together)
    chunks = _packed(units, limit, lambda _, later: later.types[0] not in _HEADINGS)
    # A page that failed has no chunk of its own, so the one before it tells of it.
    doubted = [page.number for page in document.pages if page.warnings]
    starts = [0, *(chunk.parts[0].page.number for chunk in chunks[1:]), math.inf]
    lines = []
    for index, chunk in enumerate(chunks):
        end = max(starts[index + 1], *(part.page.number + 1 for part in chunk.parts))
        suspect = doubted[bisect_left(doubted, starts[index]) : bisect_left(doubted, end)]
        # Escaped, because some readers of JSON lines also break at Unicode's own line separators.
        lines.append(json.dumps(_record(document, index, chunk) | {"suspect_pages": suspect}) + "\n")
    return "".join(lines)


def _stretches(passages: list[Passage], limit: int) -> Iterator[_Stretch]:
    path: list[tuple[int, str]] = []
    lead = 0  # the length of the headings and captions just before
    for passage, text in _written(passages):
        block = passage.block
        if block.type in _HEADINGS:
            level = (block.level or 1) if block.type == "heading" else 0
            path = [*(outer for outer in path if outer[0] < level), (level, block.content)]
        types, headings = (block.type, block.type), tuple(title for _, title in path)
        if len(text) <= limit:
            yield _Stretch(text, types, headings, tuple(passage.parts))
        else:
            for piece in pieces_of(block, limit - lead if lead < _FEWEST_LEFT * limit else limit):
                ends = [part.start for part in passage.parts[1:]] + [piece.end]
                parts = (
                    p
                    for p, end in zip(passage.parts, ends, strict=True)
                    if p.start < piece.end and end > piece.start
                )
                yield _Stretch(piece.text, types, headings, tuple(parts))
        lead = lead + len(text) + 2 if block.type in (*_HEADINGS, "caption") else 0


def _written(passages: list[Passage]) -> Iterator[tuple[Passage, str]]:
    for is_list, group in groupby(passages, key=lambda passage: is_item(passage.block)):
        run = [*group]
        blocks = [passage.block for passage in run]
        texts = list_items(blocks) if is_list else map(block_markdown, blocks)
        yield from ((passage, text) for passage, text in zip(run, texts, strict=True) if text)


def _belong_together(earlier: _Stretch, later: _Stretch) -> bool:
    last, first = earlier.types[1], later.types[0]
    if first in _HEADINGS:
        return last in _HEADINGS and later.headings[:-1] == earlier.headings
    if last == "caption":
        return first in FLOATS and earlier.types[0] not in FLOATS
    return last in _HEADINGS or (last in FLOATS and first == "caption" and earlier.types[0] != "caption")


def _packed(
    stretches: Iterable[_Stretch], limit: int, may_join: Callable[[_Stretch, _Stretch], bool]
) -> list[_Stretch]:
    packed: list[_Stretch] = []
    for later in stretches:
        if packed and may_join(earlier := packed[-1], later):
            seam = "\n" if earlier.types[1] == later.types[0] == "list_item" else "\n\n"
            if len(text := earlier.text + seam + later.text) <= limit:
                types = (earlier.types[0], later.types[1])
                packed[-1] = _Stretch(text, types, later.headings, earlier.parts + later.parts)
                continue
        packed.append(later)
    return packed


def _record(document: Document, index: int, chunk: _Stretch) -> dict[str, object]:
    boxes = dict.fromkeys((part.page.number, part.bbox) for part in chunk.parts)
    return {
        "id": f"{document.source.sha256[:16]}-{index}",
        "source": document.source.name,
        "headings": chunk.headings,
        # An item that begins a chunk has no list above it, and its indent would make it code.
        "text": chunk.text.lstrip(),
        "pages": sorted({page for page, _ in boxes}),
        "boxes": [{"page": page, "bbox": bbox} for page, bbox in boxes],
    }
