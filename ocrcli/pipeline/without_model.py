"""Finishes a page in the sandbox if its text layer settles it, as on most born-digital pages.

Such a page needs no full picture, and its ink is measured only where it shows something besides its words.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ocrcli.catalog.cards import Card
from ocrcli.core.document import Page
from ocrcli.core.geometry import Transform, share_inside
from ocrcli.core.options import Options
from ocrcli.core.words import box_of, by_line
from ocrcli.layout.structure import find_structure
from ocrcli.pipeline.analysis import LEAST_FROM_LAYER, PageAnalysis, has_text
from ocrcli.pipeline.reading.page import PageReading
from ocrcli.pipeline.scans.parts import unread_parts
from ocrcli.sources.base import Picture, TextLayer
from ocrcli.sources.ink.boxes import centres, inside
from ocrcli.sources.ink.detail import detailed_areas
from ocrcli.sources.ink.marks import find_marks_in_part
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.runs import InkRun, find_runs, letters_of
from ocrcli.sources.ink.sheet import Sheet
from ocrcli.sources.open_file import OpenFile

if TYPE_CHECKING:
    from ocrcli.sources.pdf.source import PdfSource


def read_without_model(
    file: OpenFile, number: int, card: Card, options: Options, may_read_pictures: bool = False
) -> Page | None:
    """Return the finished page, or None if it needs a model or the full analysis."""
    from ocrcli.sources.pdf.source import PdfSource  # the parent process needs no PyMuPDF

    if options.ocr_mode == "force" or not isinstance(source := file.source, PdfSource):
        return None
    if not (preview := source.preview(number)) or preview.warnings:
        return None
    with suppress(Exception):  # the full analysis meets the same fault, and reports it
        if analysis := _analysis(source, number, preview, options):
            if may_read_pictures and unread_parts(analysis.sheet, analysis.regions, ()):
                return None
            reading = PageReading(number, analysis, card, options)
            first_queries = next(reading.steps(), None)
            return None if first_queries else reading.page
    return None


def _analysis(source: "PdfSource", number: int, preview: Picture, options: Options) -> PageAnalysis | None:
    """Return the page's analysis in the pixels of its preview, or None if its text layer is not enough."""
    layer = source.layer(number, preview.image)
    if not has_text(layer.page):
        return None
    orientation = Orientation(0 if options.no_repair else layer.to_pixels.inverse.turn)
    runs = tuple(_other_ink(source, number, preview, layer, orientation))
    sheet = Sheet(orientation.applied(preview.image), runs, orientation)
    letters = sum(len(word.text) for word in layer.page.words)
    if options.ocr_mode != "never" and letters < LEAST_FROM_LAYER * (letters + letters_of(sheet.writing)):
        return None
    to_sheet = layer.to_pixels.then(Transform.rotation(orientation.turn, preview.image.size))
    found = find_structure(layer.page, layer.detect())
    regions = tuple(region.transformed(to_sheet, (0, 0, *sheet.image.size)) for region in found)
    return PageAnalysis(sheet, preview.image.size, preview.width, preview.height, regions, uses_layer=True)


def _other_ink(
    source: "PdfSource", number: int, preview: Picture, layer: TextLayer, orientation: Orientation
) -> Iterator[InkRun]:
    """Yield the runs of ink that are not the text layer's, on the preview once it is turned."""
    # A watermark slants, and its box would take in much that is not its own.
    lines = [layer.to_pixels(box_of(line)) for line in by_line(layer.page.words) if line[0].turn is not None]
    rules = [layer.to_pixels(rule) for rule in layer.page.rules]
    to_points = Transform.scaling(preview.image.size, (preview.width, preview.height))
    turn = Transform.rotation(orientation.turn, preview.image.size)
    for area in detailed_areas(preview.image, lines + rules):
        part = orientation.applied(source.render_part(number, to_points(area)))
        left, top, right, bottom = turn(area)
        place = Transform.scaling(part.size, (right - left, bottom - top)).then(Transform(e=left, f=top))
        to_part, marks = turn.then(place.inverse), find_marks_in_part(part)
        known = [to_part(line) for line in lines if share_inside(line, area)]
        for run in find_runs(marks.only(~inside(centres(marks.boxes), known)), fewest_marks=2):
            yield replace(run, box=place(run.box), height=place.zoom * run.height)
