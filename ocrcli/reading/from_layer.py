"""A page's first reading from its text layer. The model reads only what the layer does not settle."""

from collections.abc import Sequence

from ocrcli.checks.claims import Claim
from ocrcli.checks.coverage import Coverage
from ocrcli.checks.scripts import lacking_script, script_reason
from ocrcli.checks.witness import lines_under, missing_lines
from ocrcli.document import Block
from ocrcli.geometry import union
from ocrcli.ink.cutting import box_of
from ocrcli.ink.runs import letters_of
from ocrcli.reading.asking import Steps
from ocrcli.reading.desk import Desk
from ocrcli.reading.first import read_each
from ocrcli.reading.grafting import grafted
from ocrcli.reading.placing import furniture
from ocrcli.sources.base import LayerPart, Line, passages


def read_layer_parts(desk: Desk, parts: Sequence[LayerPart]) -> Steps[list[Claim]]:
    read = yield from read_each(desk, [part.region for part in parts if _goes_to_model(desk, part)])
    claims = []
    for part in parts:
        box, claim = part.region.box, read.get(part.region)
        if claim and part.lacks_few_words:
            claim = Claim(box, grafted(part.blocks, claim.text))
        blocks = [block.model_copy() for block in part.blocks]
        claims.append(
            claim or Claim(box, blocks or [Block(type="text", bbox=box, content="", source="text-layer")])
        )
    return _with_logos(desk, claims)


def with_missing_lines(claims: list[Claim], witness: Sequence[Line]) -> list[Claim]:
    """What the model left out of a part follows it, in the layer's words, as its place within is unknown."""
    page_text = "\n".join(claim.text for claim in claims)
    sound, whole = [line for line in witness if line.sound], []
    for claim, own in zip(claims, lines_under(claims, sound), strict=True):
        whole.append(claim)
        is_read = any(block.source == "model" for block in claim.blocks) and not claim.holds(
            "formula", "figure"
        )
        if lines := missing_lines(claim, own, page_text) if is_read else []:
            box = union(line.box for line in lines)
            blocks = [
                Block(type="text", bbox=box, content=text, source="text-layer") for text in passages(lines)
            ]
            whole.append(Claim(box, blocks))
    return whole


def _goes_to_model(desk: Desk, part: LayerPart) -> bool:
    """One that should and cannot leaves a doubt."""
    if not part.lack:
        return False
    if desk.options.ocr_mode == "never":
        desk.doubt(f"a part needs a model, because {part.lack}", part.region.box)
        return False
    script = lacking_script(" ".join(block.content for block in part.blocks), desk.card)
    if script and not part.lacks_few_words:  # the layer's best is better than the model's would be
        desk.doubt(f"the text layer is doubtful, because {part.lack}; {script_reason(script, desk.card)}")
    return not script


def _with_logos(desk: Desk, claims: list[Claim]) -> list[Claim]:
    """Lettering that is drawn where a running head stands is not worth loading a model for."""
    for group in Coverage(desk.sheet.runs, claims).unread():
        box = box_of(group)
        if kind := furniture(box, letters_of(group), claims, desk.frame):
            logo = Claim(box, [Block(type=kind, bbox=box, content="", source="text-layer")])
            claims = [logo, *claims] if kind == "header" else [*claims, logo]
    return claims
