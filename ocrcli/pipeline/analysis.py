"""Analyses a page in the sandbox, before any model sees it: its image, its ink and its text layer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from ocrcli.catalog.line_models import LineModel
from ocrcli.core.errors import first_line
from ocrcli.core.geometry import Box, Transform
from ocrcli.core.lines import Line, source_lines
from ocrcli.core.options import Options
from ocrcli.core.words import PageWords, by_line, is_right_to_left
from ocrcli.layout.maths import has_maths
from ocrcli.layout.regions import Region
from ocrcli.layout.structure import find_structure
from ocrcli.pipeline.checks.coverage import shares
from ocrcli.pipeline.scans.parts import unread_parts, with_parts_read
from ocrcli.pipeline.scans.scan import Scan, read_scan
from ocrcli.readers.lines.reader import load_line_reader
from ocrcli.sources.base import Picture, TextLayer
from ocrcli.sources.ink.orientation import Orientation
from ocrcli.sources.ink.sheet import Sheet, oriented_sheet, upright_sheet
from ocrcli.sources.open_file import OpenFile

_LAYER_FAILED = "the text layer could not be read, so it was not used"
_LAYOUT_FAILED = "the layout model failed, so the order and structure may be wrong"
LEAST_FROM_LAYER = 0.4  # of the page's writing. With less, crops cost more than the page and read worse
_FULL_LAYER = 0.5  # likewise. With more, it is a better reference than Tesseract, and says which way is up


@dataclass(frozen=True)
class AnalysisOptions:
    may_use_layer: bool
    must_use_layer: bool
    regions_only: bool  # find regions in the text layer, but leave them all for a model to read
    may_turn: bool  # and straighten, and skip a blank page
    line_model: LineModel | None = None
    has_no_line_model: bool = False  # and none can be had
    lines_first: bool = False  # a scan's first reading is the line reader's, and not the VLM's

    @classmethod
    def of(cls, options: Options) -> "AnalysisOptions":
        return cls(
            may_use_layer=options.ocr_mode != "force",
            must_use_layer=options.ocr_mode == "never",
            regions_only=options.ocr_mode == "force" and options.layout == "builtin",
            may_turn=not options.no_repair,
        )


@dataclass(frozen=True)
class LayerAnalysis:
    """What a page's text layer says, in the pixels of the page's picture."""

    lines: Sequence[Line] = ()
    regions: Sequence[Region] = ()  # in reading order
    turn: int = 0  # degrees clockwise that set its usable lines upright
    warnings: tuple[str, ...] = ()  # what failed while it was read


@dataclass(frozen=True)
class PageAnalysis:
    """A page that is ready to be read. Boxes are in the sheet's pixels."""

    sheet: Sheet
    drawn_size: tuple[int, int]  # in pixels, before it was turned
    width: float  # likewise, in the page's units
    height: float
    regions: tuple[Region, ...]
    uses_layer: bool  # the regions' own blocks are the page's first reading
    warnings: tuple[str, ...] = ()
    is_blank: bool = False
    lines: tuple[Line, ...] = ()  # to draft from
    reference_text: tuple[Line, ...] = ()  # to check a model's reading against
    has_full_layer: bool = False
    layer_failed: bool = False  # the layer or its layout failed. Another run may not, so it is not stored
    wants_lines: bool = False  # the line reader would have read it, but was not at hand
    scan: Scan | None = None  # what the line reader made of it
    parts: Scan | None = None  # or of the parts that its text layer lacks. Their regions are among `regions`
    uses_lines: bool = False  # the blocks of that scan's regions are the page's first reading


def analyse_page(file: OpenFile, number: int, options: AnalysisOptions, with_layer: bool) -> PageAnalysis:
    picture, found = file.render(number), LayerAnalysis()
    try:
        if with_layer and (layer := file.source.layer(number, picture.image)):
            found = analyse_layer(layer, options, picture.image.size)
    except Exception as error:
        found = LayerAnalysis(warnings=(_with_cause(_LAYER_FAILED, error),))
    if options.line_model:  # which may take as long again on a newspaper's page
        file.restart_timer()
    return _with_ink(picture, found, options, is_first=number == 1)


def analyse_without_layer(
    file: OpenFile, number: int, options: AnalysisOptions, cause: Exception
) -> PageAnalysis:
    """Analyse a page whose text layer may be what crashed the sandbox."""
    analysis = analyse_page(file, number, options, with_layer=False)
    warnings = (*analysis.warnings, _with_cause(_LAYER_FAILED, cause))
    return replace(analysis, warnings=warnings, layer_failed=True)


def analyse_layer(layer: TextLayer, options: AnalysisOptions, image_size: tuple[int, int]) -> LayerAnalysis:
    """Return a text layer's lines, and its regions if they will be used."""
    page, warnings = layer.page, list[str]()
    lines = [replace(line, usable=_is_usable(line)) for line in source_lines(page.words)]
    regions = []
    if options.regions_only and not page.words:  # an old OCR layer still says where the text is
        page = replace(page, words=page.hidden)
    if page.words and (options.regions_only or (options.may_use_layer and has_text(page))):
        try:
            detections = layer.detect()
        except Exception as error:
            detections = []
            warnings.append(_with_cause(_LAYOUT_FAILED, error))
        regions = find_structure(page, detections)
    if options.regions_only:
        regions = [
            Region("image_with_words" if r.is_picture and r.words else r.label, r.box) for r in regions
        ]
    return LayerAnalysis(
        [line.transformed(layer.to_pixels) for line in lines],
        [region.transformed(layer.to_pixels, (0, 0, *image_size)) for region in regions],
        layer.to_pixels.inverse.turn,
        tuple(warnings),
    )


def has_text(page: PageWords) -> bool:
    """Return whether a text layer has any line that is worth building blocks from."""
    well_encoded = (word for word in page.words if not word.bad_encoding)
    return any(_is_usable(Line(line)) for line in by_line(page.words)) or is_right_to_left(well_encoded)


def _with_cause(what: str, error: Exception) -> str:
    return f"{what} ({type(error).__name__}: {first_line(error)})"


def _is_usable(line: Line) -> bool:
    """Return whether a text layer's line can check a model. A formula's symbols are in no sure order."""
    return not (
        any(word.bad_encoding for word in line.words) or is_right_to_left(line.words) or has_maths(line)
    )


def _with_ink(
    picture: Picture, layer: LayerAnalysis, options: AnalysisOptions, is_first: bool
) -> PageAnalysis:
    """Turn the page upright, and decide from its ink whether the text layer says enough of it."""
    image = picture.image
    by_layer = cache(lambda: oriented_sheet(image, Orientation(layer.turn if options.may_turn else 0)))
    usable = [line.box for line in layer.lines if line.usable]
    has_full_layer = bool(usable) and _share_under(by_layer(), usable, image.size) > _FULL_LAYER
    covered = [region.box for region in layer.regions if region.blocks and not region.is_picture] + usable
    is_enough = options.must_use_layer or (
        bool(covered) and _share_under(by_layer(), covered, image.size) >= LEAST_FROM_LAYER
    )
    lines, regions = layer.lines, layer.regions if is_enough or options.regions_only else ()
    is_scan = not (regions or has_full_layer or options.must_use_layer)
    needs_lines, scan = is_scan or (options.lines_first and not options.may_use_layer), None
    if needs_lines and options.line_model:
        sheet, scan = read_scan(image, options.line_model, options.may_turn, is_first)
    else:  # a stamp's direction says nothing of the scan under it
        sheet = upright_sheet(image) if is_scan and options.may_turn else by_layer()
    is_blank = options.may_turn and sheet.is_blank and not usable
    if sheet.orientation != Orientation():
        near = sheet.orientation.to_sheet(image.size, sheet.image.size).near
        lines = [line.transformed(near(line.box)) for line in lines]
        regions = [region.transformed(near(region.box), (0, 0, *sheet.image.size)) for region in regions]
    uses_layer, parts = bool(regions) and not options.regions_only, None
    unread = unread_parts(sheet, regions, lines) if uses_layer and not options.must_use_layer else []
    # With a VLM to read first, only the figures' labels are left to the line reader.
    unread = [part for part in unread if options.lines_first or part.is_picture]
    if unread and options.line_model:
        regions, parts = with_parts_read(
            load_line_reader(options.line_model), sheet.image, regions, unread, lines
        )
    return PageAnalysis(
        sheet,
        image.size,
        picture.width,
        picture.height,
        warnings=picture.warnings + layer.warnings,
        is_blank=is_blank,
        regions=tuple(regions),
        uses_layer=uses_layer,
        lines=scan.lines if scan and scan.lines else tuple(lines),
        reference_text=tuple(line for line in lines if line.usable),
        has_full_layer=has_full_layer,
        layer_failed=bool(layer.warnings),
        wants_lines=(needs_lines or bool(unread)) and not (options.line_model or is_blank),
        parts=parts,
        scan=scan,
        uses_lines=bool(scan) and options.lines_first,
    )


def _share_under(sheet: Sheet, boxes: list[Box], drawn_size: tuple[int, int]) -> float:
    """Return the share of the sheet's letters under these boxes, which are on the page as it was drawn."""
    if not (boxes and sheet.writing):
        return float(bool(boxes))
    turn = Transform.rotation(sheet.orientation.turn, drawn_size, sheet.image.size)
    turned = [turn(box) for box in boxes]
    letters = [run.letters for run in sheet.writing]
    return float(shares(sheet.writing, turned).sum(axis=1).clip(max=1) @ letters / sum(letters))
