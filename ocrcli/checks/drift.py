"""A model's boxes may all be squeezed or shifted, most of all on a page of unusual shape."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ocrcli.checks.claims import Claim, letters_in
from ocrcli.document import Box
from ocrcli.geometry import grown, moved, scaled, union
from ocrcli.ink.cutting import box_of
from ocrcli.ink.runs import Run, typical_height


def stretched_to_ink(claims: Sequence[Claim], writing: list[Run]) -> Iterator[list[Claim]]:
    """So that their text spans what the writing does: down the page, and then across it too."""
    # A page number is too short to have been seen as writing.
    written = [claim.box for claim in claims if not claim.is_picture and len(letters_in(claim.text)) > 3]
    if written and writing:
        margin = 0.3 * typical_height(writing)
        old, new = union(written), grown(box_of(writing), margin, margin)
        for target in ((old[0], new[1], old[2], new[3]), new):
            yield [_stretched(claim, old, target) for claim in claims]


def _stretched(claim: Claim, old: Box, new: Box) -> Claim:
    across, down = ((new[axis + 2] - new[axis]) / (old[axis + 2] - old[axis] or 1) for axis in (0, 1))

    def fitted(box: Box) -> Box:
        return moved(scaled(moved(box, -old[0], -old[1]), across, down), new[0], new[1])

    blocks = [block.model_copy(update={"bbox": fitted(block.bbox)}) for block in claim.blocks]
    return replace(claim, box=fitted(claim.box), parts=[*map(fitted, claim.parts)], blocks=blocks)
