"""Takes a page's picture through the line reader and the layout."""

from dataclasses import dataclass, replace

from PIL.Image import Image

from ocrcli.catalog.line_models import LineModel
from ocrcli.layout.regions import Region
from ocrcli.pipeline.scans.line_order import in_reading_order
from ocrcli.pipeline.scans.missed_lines import missed_lines
from ocrcli.pipeline.scans.sideways_lines import with_sideways_lines
from ocrcli.pipeline.scans.structure import find_scan_regions
from ocrcli.pipeline.scans.upright import read_upright
from ocrcli.readers.lines.reader import load_line_reader
from ocrcli.readers.lines.spelling import with_likeliest_spellings
from ocrcli.readers.lines.stray_marks import without_stray_marks
from ocrcli.readers.lines.words import ReadLine
from ocrcli.sources.ink.sheet import Sheet, sheet_of


@dataclass(frozen=True)
class Scan:
    """What the line reader made of a page. Boxes are in the sheet's pixels."""

    lines: tuple[ReadLine, ...]  # in reading order
    regions: tuple[Region, ...]  # in reading order, with the blocks that those lines' words make


def finished_lines(lines: list[ReadLine]) -> list[ReadLine]:
    """Return an image's lines with the corrections that need all of them to be known."""
    return without_stray_marks(with_likeliest_spellings(lines))


def read_scan(image: Image, model: LineModel, may_turn: bool, is_first: bool) -> tuple[Sheet, Scan]:
    reader = load_line_reader(model)
    orientation, upright, lines = read_upright(reader, image, may_turn)
    sheet = sheet_of(upright, orientation)
    lines = with_sideways_lines(reader, upright, lines)
    lines = finished_lines(lines + missed_lines(reader, upright, sheet.runs, lines))
    regions = find_scan_regions(upright, lines, is_first)
    scan = Scan(tuple(in_reading_order(lines, regions)), tuple(regions))
    return replace(sheet, is_blank=sheet.is_blank and not lines), scan
