"""Reads the parts of a born-digital page that its text layer lacks: pictures of text, and drawn lettering."""

from collections.abc import Sequence
from dataclasses import replace

from PIL.Image import Image

from ocrcli.core.geometry import Box, Transform, area, grown, share_inside, whole_pixels
from ocrcli.core.lines import Line, words_of
from ocrcli.core.options import LINE_READER
from ocrcli.core.words import DRAWN_MATHS, is_right_to_left
from ocrcli.layout.pictures import figure_blocks
from ocrcli.layout.regions import Region
from ocrcli.layout.structure import FORMULA, RIGHT_TO_LEFT
from ocrcli.pipeline.checks.coverage import Coverage
from ocrcli.pipeline.checks.readings import Reading, marked_text
from ocrcli.pipeline.reading.placing import count_before, margin_type
from ocrcli.pipeline.scans.scan import Scan, finished_lines
from ocrcli.pipeline.scans.structure import find_scan_regions
from ocrcli.readers.lines.reader import LineReader
from ocrcli.readers.lines.words import ReadLine
from ocrcli.readers.markup.lists import split_markers
from ocrcli.sources.ink.cutting import box_of
from ocrcli.sources.ink.runs import letters_of, typical_height
from ocrcli.sources.ink.sheet import Sheet

_FEWEST_LETTERS = 8  # in a figure's ink. A photograph's grain may pass for fewer
_ON_LAYER = 0.3  # of a box's area. With more under the layer's lines, the layer has that text
_LEGIBLE = 0.85  # a label's confidence. One with less stays in the figure's image alone
_LEAST_TEXT_SHARE = 0.12  # of a picture's area. A chart's labels cover less


def unread_parts(sheet: Sheet, regions: Sequence[Region], layer: Sequence[Line]) -> list[Region]:
    """Return the regions that show writing which the layer lacks, and new ones for such writing elsewhere."""
    readings = [Reading(region.box, [*region.blocks]) for region in regions if region.blocks]
    parts = []
    for region in regions:
        if region.label == "image":
            inside = (run for run in sheet.writing if share_inside(run.box, region.box) > 1 / 2)
            if letters_of(run for run in inside if not _is_on(layer, run.box)) >= _FEWEST_LETTERS:
                parts.append(region)
        elif _is_garbled(region):
            parts.append(region)
    readings += [Reading(region.box, []) for region in regions if not region.blocks]
    for runs in Coverage(sheet.runs, readings).unread():
        if not margin_type(box_of(runs), letters_of(runs), readings, sheet.image.size):  # else it is a logo
            margin = typical_height(runs)
            parts.append(Region("text", grown(box_of(runs), margin, margin / 2)))
    return parts


def with_parts_read(
    reader: LineReader,
    image: Image,
    regions: Sequence[Region],
    parts: Sequence[Region],
    layer: Sequence[Line],
) -> tuple[list[Region], Scan]:
    """Return the page's regions with the text of its `parts`, and the lines and regions that were added."""
    whole, all_lines, added = [*regions], list[ReadLine](), list[Region]()
    for part in parts:
        box = whole_pixels(part.box, *image.size)
        crop, to_page = image.crop(box), Transform(e=box[0], f=box[1])
        known = () if _is_garbled(part) else layer
        lines = [line for line in finished_lines(reader.read(crop)) if not _is_on(known, to_page(line.box))]
        legible = [line for line in lines if line.confidence >= _LEGIBLE]
        is_text = sum(area(line.box) for line in legible) >= _LEAST_TEXT_SHARE * area(part.box)
        if not legible or (not part.is_picture and 2 * len(legible) < len(lines)):
            continue  # it is left to the VLM
        found = find_scan_regions(crop, lines, is_first=False) if is_text or not part.is_picture else []
        new = [_in_body(region.transformed(to_page, box), part) for region in found]
        has_labels = part.is_picture and any(block.content for block in part.blocks)
        if part.is_picture and not (
            _is_table_or_prose(new) and (not has_labels or _has_clear_table(new, layer))
        ):
            whole[whole.index(part)] = _labelled(part, legible)
            continue
        if part in whole:
            whole[whole.index(part) : whole.index(part) + 1] = [*new, part] if has_labels else new
        else:
            body = [region for region in whole if region.blocks]
            count = count_before(part.box, [Reading(region.box, [*region.blocks]) for region in body])
            place = whole.index(body[count - 1]) + 1 if count else 0
            whole[place:place] = new
        all_lines += [line.transformed(to_page) for line in lines]
        added += new
    return whole, Scan(tuple(all_lines), tuple(added))


def _is_garbled(region: Region) -> bool:
    """Return whether many of a region's words have a wrong Unicode map."""
    is_text = not (region.is_picture or region.needs_model in (RIGHT_TO_LEFT, FORMULA, DRAWN_MATHS))
    is_text = is_text and not is_right_to_left(region.table_words)
    return is_text and bool(region.needs_model) and not region.is_usable


def _is_on(lines: Sequence[Line], box: Box) -> bool:
    return sum(share_inside(box, line.box) for line in lines) > _ON_LAYER


def _is_table_or_prose(regions: list[Region]) -> bool:
    return bool(regions) and not any(region.is_picture for region in regions)


def _has_clear_table(regions: list[Region], layer: Sequence[Line]) -> bool:
    """Return whether there is a table with none of the layer's words on it, which its cells would lack."""
    tables = [block.bbox for region in regions for block in region.blocks if block.cells]
    return bool(tables) and all(share_inside(line.box, box) < _ON_LAYER for line in layer for box in tables)


def _labelled(figure: Region, lines: list[ReadLine]) -> Region:
    """Return a figure with these lines after the labels that it has."""
    words = [replace(word, block=n, line=n) for n, line in enumerate(lines) for word in line.words]
    (read,), (block,) = figure_blocks(Region("image", figure.box, words=words)), figure.blocks
    confidence = round(min(word.confidence or 0 for word in words_of(lines)), 4)
    content = f"{block.content}\n{read.content}".strip()
    update = {"content": content, "source": "model", "reader": LINE_READER, "confidence": confidence}
    return replace(figure, blocks=[block.model_copy(update=update)])


def _in_body(region: Region, part: Region) -> Region:
    """Return a region of a crop with the type of the whole part, if it was taken for the crop's margin.

    The layer's layout knows a garbled part's type better than its crop shows it.
    """
    kind = "text" if part.block_type in ("figure", "table") else part.block_type
    kept = ("table", "checkbox", *(["list_item"] if kind in ("text", "list_item") else []))
    for block in region.blocks:
        is_margin = block.type in ("header", "footer", "footnote", "title")
        if is_margin or (_is_garbled(part) and block.type not in kept):
            block.type, block.content, block.marker = kind, marked_text(block), None
            if kind == "list_item":
                split_markers([block], ordered=False)
    return region
