"""A page's first reading from its text layer. The model reads only what the layer does not settle."""

from collections.abc import Mapping, Sequence

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box
from ocrcli.core.words import GAP
from ocrcli.layout.regions import Region
from ocrcli.layout.styles import add_styles
from ocrcli.pipeline.checks.coverage import Coverage
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.checks.scripts import lacking_script, script_reason
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.drawn_maths import drawn_expressions, with_expressions
from ocrcli.pipeline.reading.formulas import checked_formula
from ocrcli.pipeline.reading.from_model import read_regions
from ocrcli.pipeline.reading.gap_filling import fill_blocks
from ocrcli.pipeline.reading.placing import margin_type
from ocrcli.pipeline.reading.queries import Steps
from ocrcli.pipeline.reading.table_filling import filled_tables
from ocrcli.sources.ink.cutting import box_of
from ocrcli.sources.ink.runs import letters_of

UNSETTLED_TABLE = "a table has all the words of its text layer, but its rows and columns may be wrong"
PLAIN_MATHS = (
    "mathematics is given as its text layer has it, because the model's LaTeX did not agree with that"
)


def read_from_layer(
    context: PageContext, regions: Sequence[Region], known: Mapping[Region, Reading]
) -> Steps[list[Reading]]:
    """Return a reading for each region. `known` has those that the line reader's words have given."""
    others = (region for region in regions if region not in known)
    expressions = {r: drawn_expressions(context, r) for r in others if _goes_to_model(context, r)}
    from_model = yield from read_regions(context, [region for region, own in expressions.items() if not own])
    readings = []
    for region in regions:
        reading = from_model.get(region)
        if region in known:
            reading = known[region]
        elif words := expressions.get(region):
            reading = Reading(region.box, (yield from with_expressions(context, region.blocks, words)))
        elif not reading or (region.is_usable and region.blocks):
            blocks = [block.model_copy(deep=bool(reading)) for block in region.blocks]
            blocks = _improved(context, region, blocks, reading) if reading else blocks
            reading = Reading(region.box, blocks) if blocks else _empty("text", region.box)
        readings.append(reading)
    # Lettering that is drawn where a running head stands is a logo, and not worth loading a model for.
    for runs in Coverage(context.sheet.runs, readings).unread():
        if kind := margin_type(box_of(runs), letters_of(runs), readings, context.sheet.image.size):
            readings.insert(0 if kind == "header" else len(readings), _empty(kind, box_of(runs)))
    return readings


def _goes_to_model(context: PageContext, region: Region) -> bool:
    """Return whether the model is to read a region. One that needs it and cannot have it leaves a doubt."""
    if not region.needs_model:
        return False
    if not context.options.has_vlm:
        context.doubt(f"a part needs a model, because {region.needs_model}", region.box)
        return False
    # In a script that the model lacks, the layer's best is the better text. Its gaps get their own doubt.
    text = " ".join(block.content for block in region.blocks)
    script = lacking_script(text, context.card)
    if script and not (region.is_usable and GAP in text):
        reason = script_reason(script, context.card)
        context.doubt(f"the text layer is doubtful, because {region.needs_model}; {reason}")
    return not script


def _improved(context: PageContext, region: Region, blocks: list[Block], reading: Reading) -> list[Block]:
    """Return a usable region's blocks with what the model's reading adds. No word or number is lost."""
    if region.table_words:
        if tables := filled_tables(region.table_words, reading.blocks, context.runs_in(region.box)):
            add_styles(Region("table", region.box, words=[*region.table_words], blocks=tables))
            return tables
        context.doubt(UNSETTLED_TABLE, region.box)
        fill_blocks(blocks, reading.text)
    elif region.block_type == "formula":
        text = " ".join(block.content for block in blocks)
        if not reading.reply_problem and (formulas := checked_formula(text, reading.blocks)):
            return formulas
        context.doubt(PLAIN_MATHS, region.box)
    elif not fill_blocks(blocks, reading.text):
        context.doubt(PLAIN_MATHS, region.box)
    return blocks


def _empty(kind: str, box: Box) -> Reading:
    """Return a reading that has no text, but accounts for the ink in its box."""
    return Reading(box, [Block(type=kind, bbox=box, content="", source="text-layer")])
