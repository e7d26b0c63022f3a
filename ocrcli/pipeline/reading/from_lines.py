"""A first reading from the line reader's words. The VLM reads only what those do not settle."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ocrcli.core.document import Block, Doubt
from ocrcli.core.geometry import share_inside
from ocrcli.core.lines import Line, words_of
from ocrcli.core.options import LINE_READER
from ocrcli.layout.blocks import is_equation_number, number_formulas
from ocrcli.layout.regions import Region
from ocrcli.layout.structure import FORMULA, MATHS, TABLE
from ocrcli.pipeline.checks.coverage import Coverage
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.checks.scripts import lacking_script
from ocrcli.pipeline.cross_check.page import settle_reading
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.from_model import read_regions
from ocrcli.pipeline.reading.queries import Steps
from ocrcli.pipeline.reading.unsure_lines import check_unsure_lines
from ocrcli.pipeline.scans.scan import Scan
from ocrcli.sources.ink.cutting import box_of
from ocrcli.sources.ink.runs import letters_of
from ocrcli.sources.ink.sheet import Sheet

# Why a region is for the VLM, and what is then in doubt if the VLM does not settle it.
_CODE = "it is a listing"
_DOUBTS = {
    FORMULA: "a formula is given as plain characters, so its fractions and scripts may be wrong",
    MATHS: "mathematics is given as plain characters, so its fractions and scripts may be wrong",
    TABLE: "a table has all its words, but its rows and columns may be wrong",
    _CODE: None,
}
_FEWEST_UNREAD = 8  # letters. Fewer that the recogniser could make nothing of are a logo or a row of dashes


def read_from_lines(context: PageContext, scan: Scan) -> Steps[dict[Region, Reading]]:
    """Return a reading for each of the scan's regions that holds anything."""
    readings = {
        r: Reading(r.box, [b.model_copy(deep=True) for b in r.blocks]) for r in scan.regions if r.blocks
    }
    hard = {region: reason for region in readings if (reason := _reason_for_vlm(region)) in _DOUBTS}
    has_failed = context.has_failed
    from_vlm = yield from read_regions(context, [r for r in hard if _can_read(context, readings[r])])
    context.has_failed = has_failed  # the words are there all the same
    lines = [*scan.lines]
    for region, reason in hard.items():
        own = [line for line in lines if share_inside(line.box, region.box) > 1 / 2]
        if (reading := from_vlm.get(region)) and reading.text and not reading.reply_problem:
            settled, doubts = settle_reading(context, _with_equation_numbers(reading, own), own)
            if _is_better(settled, doubts, reason):
                readings[region], lines = settled, [line for line in lines if line not in own]
                context.doubts += doubts
                continue
        if doubt := _DOUBTS[reason]:
            remedy = "" if context.options.has_vlm else f"; without -m {LINE_READER}, a VLM reads it"
            context.doubt(doubt + remedy, region.box)
    yield from check_unsure_lines(context, lines, [*readings.values()])
    return readings


def unread_writing(sheet: Sheet, lines: Sequence[Line], readings: Sequence[Reading]) -> Iterator[Doubt]:
    """Yield a doubt for each stretch of writing that no line and no picture accounts for."""
    read = [Reading(line.box, [Block(type="text", bbox=line.box, content=line.text)]) for line in lines]
    read += [reading for reading in readings if reading.is_picture or reading.is_from_model]
    for runs in Coverage(sheet.runs, read).unread():
        if letters_of(run for run in runs if run.is_writing) >= _FEWEST_UNREAD:
            yield Doubt(reason="writing was not read", bbox=box_of(runs))


def _reason_for_vlm(region: Region) -> str:
    return region.needs_model or _CODE * any(block.type == "code" for block in region.blocks)


def _with_equation_numbers(reading: Reading, lines: Sequence[Line]) -> Reading:
    """Return a formula's reading with the number at its side, which a VLM often leaves out."""
    if not (lines and reading.holds("formula")):
        return reading
    *others, last = sorted(words_of(lines), key=lambda word: word.box[2])
    number = Block(type="text", bbox=last.box, content=last.text)
    stands_apart = not others or last.box[0] - others[-1].box[2] > last.size
    is_written = last.text in "".join(reading.text.split()) or r"\tag" in reading.text
    if is_equation_number(number) and stands_apart and not is_written:
        return replace(reading, blocks=number_formulas([*reading.blocks, number], [number]))
    return reading


def _is_better(reading: Reading, doubts: list[Doubt], reason: str) -> bool:
    """Return whether the VLM gave what it was asked for. The words already make a fair listing or table."""
    if reason == _CODE:
        return not doubts and [block.type for block in reading.blocks] == ["code"]
    return reason != TABLE or reading.holds("table")


def _can_read(context: PageContext, reading: Reading) -> bool:
    return context.options.has_vlm and not lacking_script(reading.text, context.card)
