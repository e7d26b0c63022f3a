"""The blocks of a region of text: paragraphs, headings, list items, tick boxes and code."""

import re
from itertools import pairwise
from statistics import median

from ocrcli.document import Block
from ocrcli.geometry import union
from ocrcli.layer.forms import TICK_BOXES
from ocrcli.layer.rows import Row, is_spaced, joined
from ocrcli.layer.words import Word, box_of
from ocrcli.markup.labels import apply_label
from ocrcli.markup.lists import split_markers
from ocrcli.sources.base import GAP

_BULLET = re.compile(r"[•▪◦‣∙●○■►▶➢➤❖]\s*(?=\S)")
_ITEM = re.compile(r"(\(?([0-9]{1,3}|[a-z]|[ivx]{1,4})[.)]|\[[0-9]{1,3}\]|[-*·\u2013\u2014])\s")
_LEADER = re.compile(r"(\. ?){4,}\s*\w{1,5}$")
_CODE_SIGN = re.compile(r"[{}=<>_#\\]|\w\(|;$|--\w")


def text_blocks(rows: list[Row], kind: str) -> list[Block]:
    if any(word.text[0] in TICK_BOXES for row in rows for word in row.words) and kind != "list_item":
        kind = "text"
    blocks = []
    for paragraph in _paragraphs(rows, kind):
        for part in _at_tick_boxes(paragraph):
            block = layer_block("text", [word for row in part for word in row.words], joined(part))
            blocks += _typed(block, kind) if block.content else []
    if kind in ("title", "heading"):
        for block in blocks:
            block.type_size = round(max(row.size for row in rows), 1)
        return apply_label(blocks, kind)
    split_markers([block for block in blocks if block.type == "list_item" and block.marker is None], False)
    return blocks


def layer_block(kind: str, words: list[Word], content: str) -> Block:
    return Block(type=kind, bbox=box_of(words), content=content, source="text-layer")


def is_contents(rows: list[Row]) -> bool:
    return sum(bool(_LEADER.search(row.text)) for row in rows) >= len(rows) / 2


def is_code(rows: list[Row], page_is_typed: bool) -> bool:
    """On a page that is all in fixed pitch, as a typewriter's is, the font alone says nothing."""
    words = [word for row in rows for word in row.words]
    typed = sum(len(word.text) for word in words if word.fixed_pitch and word.field is None)
    if typed < 0.9 * sum(len(word.text) for word in words) or _BULLET.match(rows[0].text):
        return False
    return not page_is_typed or sum(bool(_CODE_SIGN.search(row.text)) for row in rows) > len(rows) / 3


def code_block(rows: list[Row]) -> Block:
    words = [word for row in rows for word in row.words]
    pitch = max(median((word.box[2] - word.box[0]) / len(word.text) for word in words), 0.1)
    margin = min(row.box[0] for row in rows)
    step = min((b.baseline - a.baseline for a, b in pairwise(rows)), default=0)
    lines = []
    for above, row in pairwise([rows[0], *rows]):
        lines += [""] * (row.baseline - above.baseline > 1.6 * max(step, row.size))
        line = " " * round((row.box[0] - margin) / pitch)
        for before, word in zip([None, *row.words], row.words, strict=False):
            if before and is_spaced(before, word):
                line += " " * max(round((word.box[0] - before.box[2]) / pitch), 1)
            line += GAP if word.lie else word.text
        lines.append(line.rstrip())
    return layer_block("code", words, "\n".join(lines))


def _typed(block: Block, kind: str) -> list[Block]:
    if block.content[0] in TICK_BOXES:
        block.type, block.checked = "checkbox", TICK_BOXES[block.content[0]]
        block.content = block.content[1:].strip()
    elif block.content[-1] in TICK_BOXES:
        block.type, block.checked = "checkbox", TICK_BOXES[block.content[-1]]
        block.content = block.content[:-1].strip()
    elif kind in ("text", "list_item") and (bullet := _BULLET.match(block.content)):
        block.type, block.level, block.content = "list_item", 1, block.content[bullet.end() :]
        if re.match(r"[0-9]+[.)]\s", block.content):  # or the number would be taken for its marker
            block.content = f"•{block.content}"
    elif kind == "list_item":
        block.type, block.level = kind, 1
        block.content = re.sub(r"^[-\u2013]\s+(?![0-9])", "", block.content)
    elif kind not in ("title", "heading"):
        block.type = kind
    return [block]


def _paragraphs(rows: list[Row], kind: str) -> list[list[Row]]:
    left, _, right, _ = union(row.box for row in rows)
    step = min((b.baseline - a.baseline for a, b in pairwise(rows)), default=0)
    has_items = kind == "list_item" or sum(bool(_ITEM.match(row.text)) for row in rows) > 1
    paragraphs = [rows[:1]]
    for above, row in pairwise(rows):
        first = paragraphs[-1][0]
        room = right - above.box[2]
        # Had the row above been full, this one's first word would not have fitted on it.
        ends_short = room > row.words[0].box[2] - row.words[0].box[0] + 2 * row.size
        ends_sentence = above.text.endswith((".", ":", "?", "!", "。", "\u201d"))
        is_indented = 0.7 * row.size < row.box[0] - left < 5 * row.size and above.box[0] - left < 1
        is_item = (
            _ITEM.match(row.text) and _ITEM.match(first.text) and row.box[0] < first.box[0] + 0.7 * row.size
        )
        is_hanging = kind == "list_item" or _ITEM.match(first.text) or _BULLET.match(first.text)
        starts = (
            row.baseline - above.baseline > max(1.35 * step, 1.7 * max(row.size, above.size))
            or (kind == "text" and max(row.size, above.size) > 1.25 * min(row.size, above.size))
            or _BULLET.match(row.text)
            or _LEADER.search(above.text)
            or (has_items and (is_item or (_ITEM.match(row.text) and (ends_short or ends_sentence))))
            or (ends_sentence and ends_short and (kind == "text" or (is_indented and not is_hanging)))
            or (kind == "text" and ends_short and room > 0.5 * (right - left) and row.text[:1].isupper())
            or (kind == "text" and (_has_tab(above) or _has_tab(row)) and not is_hanging)
            or _parts_fields(above, row, ends_short)
        )
        if starts:
            paragraphs.append([])
        paragraphs[-1].append(row)
    return paragraphs


def _has_tab(row: Row) -> bool:
    return any(b.box[0] - a.box[2] > 4 * row.size for a, b in pairwise(row.words))


def _parts_fields(above: Row, row: Row, ends_short: bool) -> bool:
    """Each row of a form stands alone, unless a value or a tick box's label runs on."""
    if any(word.text[0] in TICK_BOXES for word in row.words):
        return True
    if any(word.text[0] in TICK_BOXES for word in above.words):
        return ends_short or row.box[0] < above.box[0] + 1
    fields_above, fields = ({word.field for word in each.words} - {None} for each in (above, row))
    return bool(fields_above or fields) and not fields_above & fields


def _at_tick_boxes(rows: list[Row]) -> list[list[Row]]:
    """Each box in the first row takes the words after it, or those before it if a box ends the row."""
    words = rows[0].words
    boxes = [place for place, word in enumerate(words) if word.text[0] in TICK_BOXES]
    if not boxes:
        return [rows]
    labels_lead = boxes[0] > 0 and words[-1].text in TICK_BOXES
    cuts = sorted({0, *(place + labels_lead for place in boxes), len(words)})
    parts = [[Row(words[start:end])] for start, end in pairwise(cuts)]
    return [*parts[:-1], parts[-1] + rows[1:]]
