"""A model's boxes may all be squeezed or shifted, most of all on a page of unusual shape."""

from collections.abc import Sequence
from dataclasses import replace

from ocrcli.checks.claims import Claim
from ocrcli.document import Box
from ocrcli.geometry import grown, union
from ocrcli.ink.cutting import box_of
from ocrcli.ink.runs import Run, typical_height


def stretched_to_ink(claims: Sequence[Claim], writing: list[Run]) -> list[Claim] | None:
    """So that their text spans what the writing does. None unless the boxes are all a model's own."""
    written = [claim.box for claim in claims if not claim.is_picture]
    if not (written and writing) or any(b.source != "model" for claim in claims for b in claim.blocks):
        return None
    margin = 0.3 * typical_height(writing)
    old, new = union(written), grown(box_of(writing), margin, margin)

    def moved(box: Box) -> Box:
        top, bottom = (new[1] + (y - old[1]) * (new[3] - new[1]) / (old[3] - old[1] or 1) for y in box[1::2])
        return (box[0], top, box[2], bottom)

    return [
        replace(
            claim,
            box=moved(claim.box),
            parts=[*map(moved, claim.parts)],
            blocks=[block.model_copy(update={"bbox": moved(block.bbox)}) for block in claim.blocks],
        )
        for claim in claims
    ]
