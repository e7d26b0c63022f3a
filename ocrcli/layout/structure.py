"""Turns words with boxes into regions in reading order, each with its blocks. Nothing here needs a PDF."""

import re

from ocrcli.core.document import Block, table_text
from ocrcli.core.geometry import Box, grown, intersection
from ocrcli.core.lines import Line, find_lines, is_spaced, joined_text, with_line_numbers, words_of
from ocrcli.core.words import GAP, TICK_BOXES, PageWords, Word, box_of, by_line, is_right_to_left, usual_size
from ocrcli.layout.grouping import group_words
from ocrcli.layout.labelling import label_and_order
from ocrcli.layout.maths import has_maths, is_formula
from ocrcli.layout.pictures import with_pictures
from ocrcli.layout.prose import code_block, is_table_of_contents, layer_block, text_blocks
from ocrcli.layout.regions import Region
from ocrcli.layout.tables import ruled_cells, unruled_cells, without_leaders
from ocrcli.sources.base import Detection

# The reasons why a region needs a model, besides a bad encoding.
FORMULA = "it is a formula"
MATHS = "it holds mathematics"
TABLE = "its text layer does not settle the table's rows and columns"
RIGHT_TO_LEFT = "it is written from right to left"

_MOST_BAD_WORDS = 0.2  # of a region's words. With more badly encoded, the rest is no check on a model
# In points. A region's box hugs the letters, and a crop would shave off accents and a table's outer rules.
_PADDING = {"table": 6.0, "formula": 2.0, "text": 1.0}
_LARGE_ON_A_SLIDE, _LARGE_ON_PAPER = 1.1, 1.5  # times the body's type, which on a slide is itself large
_CAPTION = re.compile(r"(Table|Figure|Fig\.) [A-Z]?[0-9]+(\.[0-9]+)*([.:]| [A-Z])")


def find_structure(page: PageWords, detections: list[Detection] | None = None) -> list[Region]:
    """Return the page's regions. The layout model is run on its words unless `detections` are given."""
    words = with_line_numbers(page.words)
    if not words:
        return []
    if detections is None:
        from ocrcli.sources.pdf.adapter.layout_model import detect_among_words  # PyMuPDF is slow to import

        level = [Line(line) for line in by_line(words) if line[0].turn == 0]
        detections = detect_among_words(level, page.size)
    regions = label_and_order(with_pictures(group_words(words, detections), page), page)
    rules = [*page.rules] if any(region.label == "table" for region in regions) else []
    large = usual_size(words) * (_LARGE_ON_A_SLIDE if page.size[0] > page.size[1] else _LARGE_ON_PAPER)
    for region in regions:
        _add_blocks(region, rules)
        # A slide's title is taken for a header. If it proves not to be one, its size makes it a heading.
        if region.label == "header" and (size := usual_size(region.words)) > large:
            for block in region.blocks:
                block.type_size = round(size, 1)
        padding = _PADDING.get(region.block_type, _PADDING["text"])
        region.box = intersection(grown(region.box, padding, padding), page.box)
    return regions


def _add_blocks(region: Region, rules: list[Box]) -> None:
    """Give a region its blocks, and say whether and why it still needs a model."""
    words = region.words
    lines = find_lines([word for word in words if word.turn == 0])
    turned = [Line(line) for line in by_line(word for word in words if word.turn != 0)]
    bad_encodings = [word.bad_encoding for word in words if word.bad_encoding]
    unreadable = next(iter(bad_encodings), RIGHT_TO_LEFT if is_right_to_left(words) else None)
    if region.is_picture:
        content = "\n".join(line.text for line in (*lines, *turned) if line.text)
        region.blocks = [Block(type=region.block_type, bbox=region.box, content=content, source="text-layer")]
        if unreadable:
            region.label, region.needs_model = "image_with_words", unreadable
        return

    if region.label == "table" and not is_table_of_contents(lines):
        lines = without_leaders(lines)
    blocks, reason = _blocks_of(region, lines, rules) if lines else ([], None)
    if joined_text(turned):
        blocks.append(layer_block("text", turned))
        reason = TABLE if region.label == "table" else reason
    region.blocks = [b for b in blocks if b.content.replace(GAP, "").strip() or b.type == "checkbox"]
    region.needs_model = reason if reason in (FORMULA, TABLE) else unreadable or reason
    # The pieces of a formula's tall signs seldom have a Unicode map, and its figures hold all the same.
    has_its_words = len(bad_encodings) <= _MOST_BAD_WORDS * len(words) or reason == FORMULA
    region.is_usable = has_its_words and not is_right_to_left(words)
    if reason == TABLE:
        region.table_words = [
            Word(line.text_of(pieces), box_of(pieces), line=number)
            for number, line in enumerate([*lines, *turned])
            for pieces in line.split(is_spaced)  # a name and the note's mark after it are one
        ]


def _blocks_of(region: Region, lines: list[Line], rules: list[Box]) -> tuple[list[Block], str | None]:
    """Return the blocks of a region's level lines, and any reason for a model. It may change the label."""
    label, words = region.label, words_of(lines)
    if label == "algorithm":
        return [code_block(lines)], None
    if label == "display_formula" or (label == "text" and is_formula(lines)):
        region.label = "display_formula"
        return [layer_block("text", lines)], FORMULA  # as text, since it is not LaTeX
    reason = MATHS if any(map(has_maths, lines)) else None
    if label == "table" and len(lines) > 1 and not is_table_of_contents(lines):
        ruled = ruled_cells(words, rules)
        is_form = any(word.field is not None or word.text in TICK_BOXES for word in words)
        if ruled or not is_form:
            cells, is_settled = (ruled, True) if ruled else unruled_cells(lines, rules)
            table = layer_block("table", lines, table_text(cells))
            table.cells = cells
            return [table], reason if is_settled else TABLE
    if label in ("text", "table"):
        region.label = "figure_title" if _CAPTION.match(lines[0].text) else "text"
    return text_blocks(lines, region.block_type), reason
