"""A scan's first reading from the line reader's words. The VLM reads only what those do not settle."""

from collections.abc import Sequence

from ocrcli.layout.regions import Region
from ocrcli.pipeline.checks.readings import Reading
from ocrcli.pipeline.reading.context import PageContext
from ocrcli.pipeline.reading.queries import Steps


def read_from_lines(context: PageContext, regions: Sequence[Region]) -> Steps[list[Reading]]:
    yield from context.ask([])
    return [Reading(region.box, [*region.blocks]) for region in regions if region.blocks]
