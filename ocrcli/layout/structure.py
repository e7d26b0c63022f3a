"""Turns words with boxes into regions in reading order, each with its blocks. Nothing here needs a PDF."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from ocrcli.core.document import Block
from ocrcli.core.geometry import grown, intersection, turned_size, union
from ocrcli.core.lines import Line, find_lines, joined_text, with_line_numbers
from ocrcli.core.words import GAP, PageWords, Word, by_line, is_right_to_left
from ocrcli.layout.captions import CAPTION
from ocrcli.layout.contents import find_contents, split_at_entries
from ocrcli.layout.form_labels import find_form_rows
from ocrcli.layout.grouping import group_words
from ocrcli.layout.headings import correct_headings, describe_headings
from ocrcli.layout.labelling import label_and_order
from ocrcli.layout.line_numbering import find_line_numbers, line_numbers_block
from ocrcli.layout.maths import has_maths, is_formula
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.note_marks import with_marks_in_place
from ocrcli.layout.order import bands_of, reading_order
from ocrcli.layout.pictures import figure_blocks, with_pictures
from ocrcli.layout.prose import code_block, layer_block, text_blocks
from ocrcli.layout.regions import Region
from ocrcli.layout.scanned.formulas import with_formulas
from ocrcli.layout.scanned.listings import find_listings
from ocrcli.layout.scanned.paragraphs import with_whole_paragraphs
from ocrcli.layout.scanned.slips import find_slip_regions
from ocrcli.layout.styles import add_styles
from ocrcli.layout.tables import find_tables, table_blocks
from ocrcli.layout.vertical import find_columns, levelled_regions, levelling
from ocrcli.sources.base import Detection

# The reasons why a region needs a model, besides a bad encoding.
FORMULA = "it is a formula"
MATHS = "it holds mathematics"
TABLE = "its text layer does not settle the table's rows and columns"
RIGHT_TO_LEFT = "it is written from right to left"

_MOST_BAD_WORDS = 0.2  # of a region's words. With more badly encoded, the rest is no check on a model
# In points. A region's box hugs the letters, and a crop would shave off accents and a table's outer rules.
_PADDING = {"table": 6.0, "formula": 2.0, "text": 1.0}
_NOT_LATIN = re.compile(r"(?![\x00-\xff])\w")


def find_structure(page: PageWords, detections: list[Detection] | None = None) -> list[Region]:
    """Return the page's regions. The layout model is run on its words unless `detections` are given."""
    if not page.words:
        return []
    page = replace(page, words=with_line_numbers(page.words))
    listings = find_listings(page) if page.is_scanned else []
    if page.is_scanned and not listings and (slip := find_slip_regions(page)):
        return [_finished(region, page) for region in slip]
    # The layout model knows none of the next four, and takes them for tables.
    numbers = find_line_numbers(_without(page, chain(*(listing.words for listing in listings))))
    rest = _without(page, chain(*numbers, *(listing.words for listing in listings)))
    columns = find_columns(rest)
    rest = _without(rest, chain(*columns))
    if detections is None or _are_misled(detections, [*chain(*numbers, *columns)]):
        detections = _detect(rest)
    entries, entry_words = find_contents(rest)
    rows = find_form_rows(rest := _without(rest, entry_words))
    rest = _without(rest, (word for row in rows for word in row.words))

    tiers = _vertical_tiers(columns, page)
    regions = split_at_entries(group_words(rest.words, detections), entries) if rest.words else []
    if regions and page.is_scanned:
        regions = with_whole_paragraphs(with_formulas(regions, rest), rest)
    regions = find_tables(regions, rest) if regions else []
    regions = label_and_order([*with_pictures(regions, rest), *entries, *rows, *tiers, *listings], page)
    regions = [part for region in regions for part in tiers.get(region) or [_finished(region, page)]]
    margins = [*map(line_numbers_block, numbers)]
    return [*(Region("header", block.bbox, blocks=[block]) for block in margins), *regions]


def _without(page: PageWords, words: Iterable[Word]) -> PageWords:
    taken = {*words}
    return replace(page, words=[word for word in page.words if word not in taken]) if taken else page


def _detect(page: PageWords) -> list[Detection]:
    from ocrcli.sources.pdf.adapter.layout_model import detect_among_words  # PyMuPDF is slow to import

    # The model is shown the words in a Latin font, which has no glyph for most other letters.
    words = [
        word if word.text.isascii() else replace(word, text=_NOT_LATIN.sub("x", word.text))
        for word in page.words
    ]
    level = [Line(line) for line in by_line(words) if line[0].turn == 0]
    return detect_among_words(level, page.rules, page.size) if level else []


def _are_misled(detections: list[Detection], words: list[Word]) -> bool:
    """Return whether the model made a table, a list or a picture of words that are known to be none."""
    boxes = [found.box for found in detections if found.kind in ("table", "list-item", "picture")]
    return any(neighbours(boxes, [word.box for word in words]))


def _vertical_tiers(columns: list[list[Word]], page: PageWords) -> dict[Region, list[Region]]:
    """Return a region around each tier of vertical text, and the finished regions that it stands for."""
    if not columns:
        return {}
    to_page, regions = levelling(page.size).inverse, levelled_regions(columns, page.size)
    level = PageWords([word for region in regions for word in region.words], turned_size(page.size, 90))
    # Ruby lies between the columns of its passage, so it follows them.
    ruby = [region for region in regions if region.label == "aside_text"]
    ordered = reading_order([region for region in regions if region not in ruby])
    ordered = correct_headings(ordered, replace(level, is_first=page.is_first))
    places = {_finished(r, level).transformed(to_page, page.box): n for n, r in enumerate(ordered)}
    tiers = [sorted(band, key=places.__getitem__) for band in bands_of([*places])]
    # Labelling expects words in a region of text. Any of the vertical ones will do.
    around = [Region("vertical_text", union(r.box for r in tier), words=columns[0]) for tier in tiers]
    tiers[-1] += [_finished(region, level).transformed(to_page, page.box) for region in ruby]
    return dict(zip(around, tiers, strict=True))


def _finished(region: Region, page: PageWords) -> Region:
    """Return the region with its blocks, and with a box that is fit to be cropped."""
    if not region.blocks:
        _add_blocks(region, page)
    _check_encoding(region)
    describe_headings(region, page)
    add_styles(region)
    padding = _PADDING.get(region.block_type, _PADDING["text"])
    region.box = intersection(grown(region.box, padding, padding), page.box)
    return region


def _add_blocks(region: Region, page: PageWords) -> None:
    """Give a region its blocks, and say whether what it holds needs a model."""
    words = region.words
    if region.is_picture:
        region.blocks = figure_blocks(region)
        return

    lines = with_marks_in_place(find_lines([word for word in words if word.turn == 0]))
    if region.label == "table" and (blocks := table_blocks(region, page)):
        reason = TABLE if region.table_words else MATHS if any(map(has_maths, lines)) else None
    else:
        blocks, reason = _blocks_of(region, lines) if lines else ([], None)
        turned = [Line(line) for line in by_line(word for word in words if word.turn != 0)]
        blocks += [layer_block("text", turned)] if joined_text(turned) else []
    region.blocks = [b for b in blocks if b.content.replace(GAP, "").strip() or b.type == "checkbox"]
    for block in region.blocks:
        block.running = region.label == "aside_text" or None
    region.needs_model = reason


def _check_encoding(region: Region) -> None:
    """Say whether a region needs a model because its words are not what the page shows."""
    words, reason = region.words, region.needs_model
    bad_encodings = [word.bad_encoding for word in words if word.bad_encoding]
    unreadable = next(iter(bad_encodings), RIGHT_TO_LEFT if is_right_to_left(words) else None)
    if region.is_picture:
        if unreadable:
            region.label, region.needs_model = "image_with_words", unreadable
        return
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
        caption = CAPTION.match(lines[0].text)
        # In lower case it may end a sentence from the page before.
        is_caption = caption and not (caption["doubtful"] or caption[0][0].islower())
        region.label = "figure_title" if is_caption else "text"
    return text_blocks(lines, region.block_type), MATHS if any(map(has_maths, lines)) else None
