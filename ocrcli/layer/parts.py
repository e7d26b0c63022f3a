"""A page's visible words as parts in reading order, each settled or with the reason why it is not."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import groupby

import pymupdf

from ocrcli.document import Block, Box
from ocrcli.geometry import union
from ocrcli.layer.arranging import arranged
from ocrcli.layer.forms import TICK_BOXES
from ocrcli.layer.lies import is_right_to_left
from ocrcli.layer.marks import Mark
from ocrcli.layer.maths import could_be_formula, has_maths, is_formula
from ocrcli.layer.pictures import with_pictures
from ocrcli.layer.prose import code_block, is_contents, layer_block, text_blocks
from ocrcli.layer.rows import Row, joined, rows_of
from ocrcli.layer.tables import find_rules, plain_cells, ruled_cells
from ocrcli.layer.words import Word, by_line
from ocrcli.layer.zones import Zone, share_out
from ocrcli.layout.builtin import crop_box
from ocrcli.layout.builtin_model import find_groups
from ocrcli.layout.frames import Frame
from ocrcli.layout.regions import Region
from ocrcli.markup.otsl import plain_text
from ocrcli.sources.base import GAP, LayerPart

FORMULA = "it is a formula"
MATHS = "it holds mathematics"
TABLE = "its text layer does not settle the table's rows and columns"
RIGHT_TO_LEFT = "it is written from right to left"

_FEW_LIES = 0.2  # of its words
_CAPTION = re.compile(r"(Table|Figure|Fig\.) [A-Z]?[0-9]+(\.[0-9]+)*([.:]| [A-Z])")


def find_parts(page: pymupdf.Page, words: list[Word], marks: list[Mark], frame: Frame) -> list[LayerPart]:
    """`page` is unrotated, and boxes are in `frame`, in points."""
    visible = [word for word in words if not word.hidden]
    try:
        groups = find_groups(page, frame)
    except Exception:  # the layer's own blocks will serve
        groups = []
    hidden = [frame.turned(word.stored) for word in words if word.hidden]
    zones = with_pictures(share_out(visible, groups, frame), marks, hidden, frame)
    zones = arranged(zones, frame, is_first_page=page.number == 0)
    rules = cache(lambda: find_rules(page, frame))
    parts = [_part(zone, frame, rules) for zone in zones]
    _nest_lists([block for part in parts for block in part.blocks])
    return parts


def _part(zone: Zone, frame: Frame, rules: Callable[[], list[Box]]) -> LayerPart:
    region = Region(zone.label, zone.box(frame))
    level = [word for word in zone.words if word.turn == frame.turn]
    rows = rows_of(level)
    turned = [Row(line) for line in by_line(word for word in zone.words if word.turn != frame.turn)]
    lack = next((word.lie for word in zone.words if word.lie), None)
    lack = lack or (RIGHT_TO_LEFT if is_right_to_left(zone.words) else None)
    if region.is_picture:
        content = "\n".join(row.text for row in (*rows, *turned) if row.text)
        block = Block(type=region.block_type, bbox=region.box, content=content, source="text-layer")
        # Words that lie leave a picture's content short, and only the model can add them.
        region = replace(region, label="image_with_words") if lack else region
        return LayerPart(replace(region, box=crop_box(region, frame)), (block,), lack)

    label, blocks, own_lack = _read(zone.label, rows, rules) if rows else (zone.label, [], None)
    if text := joined(turned):
        box = union(frame.turned(word.stored) for row in turned for word in row.words)
        blocks.append(Block(type="text", bbox=box, content=text, source="text-layer"))
        own_lack = TABLE if label == "table" else own_lack
    region = Region(label, region.box)
    lies = sum(bool(word.lie) for word in zone.words)
    lacks_few_words = 0 < lies <= _FEW_LIES * len(zone.words) and not own_lack and label != "table"
    return LayerPart(
        Region(label, crop_box(region, frame)),
        tuple(block for block in blocks if _says_anything(block)),
        own_lack if own_lack == FORMULA else lack or own_lack,
        lacks_few_words and not is_right_to_left(zone.words),
    )


def _says_anything(block: Block) -> bool:
    return bool(block.content.replace(GAP, "").strip()) or block.type == "checkbox"


def _read(label: str, rows: list[Row], rules: Callable[[], list[Box]]) -> tuple[str, list[Block], str | None]:
    """The label that the rows bear out, their blocks, and what those lack."""
    words = [word for row in rows for word in row.words]
    if label == "algorithm":
        return label, [code_block(rows)], None
    if (label == "display_formula" and could_be_formula(rows)) or (label == "text" and is_formula(rows)):
        # As text, since it is not LaTeX.
        return "display_formula", [layer_block("text", words, joined(rows))], FORMULA
    lack = MATHS if any(map(has_maths, rows)) else None
    if label == "table" and len(rows) > 1 and not is_contents(rows):
        ruled = ruled_cells(words, rules())
        cells, is_settled = (ruled, True) if ruled else plain_cells(rows, rules())
        is_form = any(word.field is not None or word.text in TICK_BOXES for word in words)
        if ruled or not is_form:
            table = layer_block("table", words, plain_text(cells))
            table.cells = cells
            return label, [table], lack if is_settled else TABLE
    if label in ("table", "display_formula"):
        label = "text"
    if label == "text" and _CAPTION.match(rows[0].text):
        label = "figure_title"
    return label, text_blocks(rows, Region(label, rows[0].box).block_type), lack


def _nest_lists(blocks: list[Block]) -> None:
    for is_list, items in groupby(blocks, key=lambda block: block.type == "list_item"):
        open_items: list[Box] = []  # the latest at each depth
        for item in items if is_list else ():
            left, top, _, _ = item.bbox
            if open_items and top < open_items[-1][1]:  # the next column
                open_items = []
            open_items = [box for box in open_items if 8 < left - box[0] < 120]
            open_items.append(item.bbox)
            item.level = len(open_items)
