"""A page's first reading by a model: whole, in large parts, or region by region."""

from dataclasses import replace
from functools import partial
from itertools import groupby

from ocrcli.core.document import Doubt
from ocrcli.core.geometry import Box, area, intersection, moved
from ocrcli.layout.blocks import number_formulas, region_blocks
from ocrcli.layout.crops import cut_region
from ocrcli.layout.detections import Detections, layout_input, regions_of
from ocrcli.layout.regions import Region
from ocrcli.pipeline.checks.corrections import with_boxes_on_ink
from ocrcli.pipeline.checks.doubts import doubts_of
from ocrcli.pipeline.checks.grids import grid_doubts
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.checks.unsure_words import unsure_words
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.queries import LayoutQuery, Query, Response, Steps
from ocrcli.readers.model_input import show_whole
from ocrcli.sources.ink.splitting import split_sheet

_Pixels = tuple[int, int, int, int]


def read_page_image(context: PageContext) -> Steps[list[Reading]]:
    """Read a page by the regions that the layout model finds, if it is in use, or else whole.

    A page that would be illegible if shrunk to the model's size is first split into parts.
    """
    sheet, card, options = context.sheet, context.card, context.options
    whole = (0, 0, *sheet.image.size)
    parts = split_sheet(sheet) if options.task == "page" else [whole]

    def regions_in(part: _Pixels, detections: Detections) -> list[Region]:
        regions = regions_of(detections, part[2] - part[0], part[3] - part[1])
        if part == whole:
            return regions
        # A mask is a grid over the part, and would mean nothing on the page.
        return [Region(r.label, moved(r.box, *part[:2]), r.score) for r in regions]

    def query(part: _Pixels) -> Query:
        return Query(
            lambda: show_whole(card, sheet.image.crop(part), part, options.task, options.resolution),
            options.task,
            None if part == whole else part,
            context.runs_in(part),
            context.draft_lines_in(part),
        )

    if options.layout == "pp-doclayout":
        detections = yield LayoutQuery([layout_input(sheet.image.crop(part)) for part in parts])
        if all(found := [*map(regions_in, parts, detections)]):
            return (yield from read_by_regions(context, [region for regions in found for region in regions]))
    if options.layout != "none" and card.layout != "none":
        context.doubt("no layout was found, so a model made for regions read the whole page")
    responses = yield from context.ask([*map(query, parts)])
    context.has_failed = any(response.reply.error for response in responses)
    readings = []
    for part, response in zip(parts, responses, strict=True):
        readings += with_boxes_on_ink(readings_of(context, response), response.query.runs, part)
    return readings


def readings_of(context: PageContext, response: Response) -> list[Reading]:
    """Return a reading for each box in a reply. Blocks with no box share that of all the model was shown."""
    shown: Box = response.query.box or (0, 0, *context.sheet.image.size)
    blocks = response.blocks()
    for block in blocks:
        inside = intersection(block.bbox, shown)
        block.bbox = inside if area(inside) else shown
    readings = [Reading(box, [*same]) for box, same in groupby(blocks, key=lambda block: block.bbox)]
    if response.is_final or response.reply.overruled:
        context.doubt(response.problem, response.query.box)
    elif readings:
        readings[-1].reply_problem = response.problem
    return readings


def read_by_regions(context: PageContext, regions: list[Region]) -> Steps[list[Reading]]:
    """Read every region, and join each equation's number to its formula."""
    read = yield from read_regions(context, regions)
    blocks = [block for reading in read.values() for block in reading.blocks]
    numbers = [block for r in regions if r.label == "formula_number" for block in read[r].blocks]
    kept = {id(block) for block in number_formulas(blocks, numbers)}
    readings = []
    for reading in read.values():
        if own := [block for block in reading.blocks if id(block) in kept]:
            box = own[0].bbox if len(own) == 1 else reading.box  # a formula grows to take in its number
            readings.append(replace(reading, box=box, blocks=own, parts=[box]))
    return readings


def read_regions(context: PageContext, regions: list[Region]) -> Steps[dict[Region, Reading]]:
    """Return the model's reading of each region, from its crop. Most pictures need no reply."""
    queries = {}
    for region in regions:
        if task := region.task:
            # Such a model misreads a short crop that is not shown as text is, and marks code by itself.
            task = "text" if task == "code" and context.card.sheet_tile else task
            crop = partial(cut_region, context.sheet.image, region, regions)
            queries[region] = context.crop_query(crop, task, region.box, context.runs_in(region.box))
    responses = dict(zip(queries, (yield from context.ask([*queries.values()])), strict=True))
    context.has_failed |= any(response.reply.error for response in responses.values())
    readings = {}
    for region in regions:
        response = responses.get(region)
        blocks = region_blocks(region, response.blocks() if response else [], context.sheet.image.size)
        readings[region] = reading = Reading(region.box, blocks)
        if response:
            reading.reply_problem, reading.is_final = response.problem, response.is_final
    return readings


def lone_reader_doubts(context: PageContext, readings: list[Reading]) -> list[Doubt]:
    """Return the doubts about words and tables that a line reader would have settled, had there been one."""
    replies = [(response.query.box, response.reply) for response in context.responses]
    words = unsure_words(readings, replies, context.sheet.runs, context.reference_text)
    return [*grid_doubts(readings, context.sheet), *doubts_of(words)]
