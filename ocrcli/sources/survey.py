"""All that is known of a page before a model sees it, and whether one has to."""

from dataclasses import dataclass, replace

from ocrcli.checks.claims import shares
from ocrcli.document import Box
from ocrcli.ink.pose import Pose, rotated
from ocrcli.ink.sheet import Sheet, posed_sheet, upright_sheet
from ocrcli.layout.regions import Region
from ocrcli.sources.base import Layer, LayerPart, Line, Picture

# Where the layer says less of the page than this, crops would cost more than the page and be read worse.
_LEAST_FROM_LAYER = 0.4


@dataclass(frozen=True)
class Wishes:
    """What the options ask of a survey."""

    may_use_layer: bool
    must_use_layer: bool
    with_regions: bool
    may_turn: bool  # and straighten, and skip a blank page


@dataclass(frozen=True)
class Survey:
    """Boxes are in the sheet's pixels."""

    sheet: Sheet
    drawn_size: tuple[int, int]  # in pixels, before it was turned
    width: float  # likewise, in the page's units
    height: float
    warnings: tuple[str, ...]
    is_blank: bool
    parts: tuple[LayerPart, ...]  # none unless the page is to be read from its text layer
    regions: tuple[Region, ...]
    lines: tuple[Line, ...]
    witness: tuple[Line, ...]
    has_full_witness: bool
    lost_layer: bool = False  # reading it crashed or hung, which it may not do another time


def survey_page(picture: Picture, layer: Layer, wishes: Wishes) -> Survey:
    image = picture.image
    sheet = posed_sheet(image, Pose(layer.turn if wishes.may_turn else 0))
    has_full_witness = _share_under(sheet, [line.box for line in layer.lines if line.sound], image.size) > 0.5
    usable = [part.region.box for part in layer.parts if part.blocks and not part.region.is_picture]
    usable += [line.box for line in layer.lines if line.sound]
    uses_layer = wishes.must_use_layer or _share_under(sheet, usable, image.size) >= _LEAST_FROM_LAYER
    parts = layer.parts if uses_layer else ()
    # A stamp's direction says nothing of the scan under it.
    if wishes.may_turn and not (parts or has_full_witness or picture.regions or wishes.must_use_layer):
        sheet = upright_sheet(image)

    def placed(box: Box) -> Box:
        return rotated(box, sheet.pose.turn + sheet.pose.skew, image.size, sheet.image.size)

    def placed_part(part: LayerPart) -> LayerPart:
        blocks = tuple(block.model_copy(update={"bbox": placed(block.bbox)}) for block in part.blocks)
        return replace(part, region=replace(part.region, box=placed(part.region.box)), blocks=blocks)

    lines = tuple(line._replace(box=placed(line.box)) for line in layer.lines)
    witness = tuple(line for line in lines if line.sound)
    return Survey(
        sheet,
        image.size,
        picture.width,
        picture.height,
        picture.warnings,
        wishes.may_turn and sheet.is_blank and not witness,
        tuple(map(placed_part, parts)),
        tuple(replace(region, box=placed(region.box)) for region in picture.regions),
        lines,
        witness,
        has_full_witness,
    )


def _share_under(sheet: Sheet, boxes: list[Box], drawn_size: tuple[int, int]) -> float:
    """Of the sheet's writing, by letters. The boxes are on the page as it was drawn."""
    if not (boxes and sheet.writing):
        return float(bool(boxes))
    turned = [rotated(box, sheet.pose.turn, drawn_size, sheet.image.size) for box in boxes]
    letters = [run.letters for run in sheet.writing]
    return float(shares(sheet.writing, turned).sum(axis=1).clip(max=1) @ letters / sum(letters))
