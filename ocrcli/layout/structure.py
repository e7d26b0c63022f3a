"""Turns words with boxes into regions in reading order, each with its blocks. Nothing here needs a PDF."""

import re
from dataclasses import replace

from ocrcli.core.document import Block
from ocrcli.core.geometry import grown, intersection
from ocrcli.core.lines import Line, find_lines, joined_text, with_line_numbers
from ocrcli.core.words import GAP, PageWords, by_line, is_right_to_left
from ocrcli.layout.grouping import group_words
from ocrcli.layout.headings import describe_headings
from ocrcli.layout.labelling import label_and_order
from ocrcli.layout.maths import has_maths, is_formula
from ocrcli.layout.pictures import figure_blocks, with_pictures
from ocrcli.layout.prose import code_block, layer_block, text_blocks
from ocrcli.layout.regions import Region
from ocrcli.layout.styles import add_styles
from ocrcli.layout.tables import find_tables, table_blocks
from ocrcli.sources.base import Detection

# The reasons why a region needs a model, besides a bad encoding.
FORMULA = "it is a formula"
MATHS = "it holds mathematics"
TABLE = "its text layer does not settle the table's rows and columns"
RIGHT_TO_LEFT = "it is written from right to left"

_MOST_BAD_WORDS = 0.2  # of a region's words. With more badly encoded, the rest is no check on a model
# In points. A region's box hugs the letters, and a crop would shave off accents and a table's outer rules.
_PADDING = {"table": 6.0, "formula": 2.0, "text": 1.0}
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
    page = replace(page, words=words)
    regions = find_tables(group_words(words, detections), page)
    regions = label_and_order(with_pictures(regions, page), page)
    for region in regions:
        _add_blocks(region, page)
        describe_headings(region, page)
        add_styles(region)
        padding = _PADDING.get(region.block_type, _PADDING["text"])
        region.box = intersection(grown(region.box, padding, padding), page.box)
    return regions


def _add_blocks(region: Region, page: PageWords) -> None:
    """Give a region its blocks, and say whether and why it still needs a model."""
    words = region.words
    bad_encodings = [word.bad_encoding for word in words if word.bad_encoding]
    unreadable = next(iter(bad_encodings), RIGHT_TO_LEFT if is_right_to_left(words) else None)
    if region.is_picture:
        region.blocks = figure_blocks(region)
        if unreadable:
            region.label, region.needs_model = "image_with_words", unreadable
        return

    lines = find_lines([word for word in words if word.turn == 0])
    if region.label == "table" and (blocks := table_blocks(region, page)):
        reason = TABLE if region.table_words else MATHS if any(map(has_maths, lines)) else None
    else:
        blocks, reason = _blocks_of(region, lines) if lines else ([], None)
        turned = [Line(line) for line in by_line(word for word in words if word.turn != 0)]
        blocks += [layer_block("text", turned)] if joined_text(turned) else []
    region.blocks = [b for b in blocks if b.content.replace(GAP, "").strip() or b.type == "checkbox"]
    region.needs_model = reason if reason in (FORMULA, TABLE) else unreadable or reason
    # The pieces of a formula's tall signs seldom have a Unicode map, and its figures hold all the same.
    has_its_words = len(bad_encodings) <= _MOST_BAD_WORDS * len(words) or reason == FORMULA
    region.is_usable = has_its_words and not is_right_to_left(words)


def _blocks_of(region: Region, lines: list[Line]) -> tuple[list[Block], str | None]:
    """Return the blocks of a region's level lines, and any reason for a model. It may change the label."""
    label = region.label
    if label == "algorithm":
        return [code_block(lines)], None
    if label == "display_formula" or (label == "text" and is_formula(lines)):
        region.label = "display_formula"
        return [layer_block("text", lines)], FORMULA  # as text, since it is not LaTeX
    if label in ("text", "table"):
        region.label = "figure_title" if _CAPTION.match(lines[0].text) else "text"
    return text_blocks(lines, region.block_type), MATHS if any(map(has_maths, lines)) else None
