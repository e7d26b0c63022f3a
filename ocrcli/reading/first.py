"""A page's first reading by a model: whole, in large pieces, or by regions."""

from collections.abc import Sequence
from itertools import groupby

from ocrcli.checks.audit import on_their_ink
from ocrcli.checks.claims import Claim
from ocrcli.checks.coverage import with_leftover_ink
from ocrcli.checks.loops import before_loop
from ocrcli.document import Block, Box
from ocrcli.geometry import area, intersection, moved
from ocrcli.ink.splitting import split_sheet
from ocrcli.layout.blocks import number_formulas, region_blocks
from ocrcli.layout.crops import cut_region
from ocrcli.layout.loading import Detector
from ocrcli.layout.regions import Region
from ocrcli.reading.asking import Answer, Question, Steps
from ocrcli.reading.desk import Desk
from ocrcli.showing import show_whole


def read_whole(desk: Desk, detect: Detector | None) -> Steps[list[Claim]]:
    """A page that would be illegible if shrunk to the model's size is read as several."""
    sheet, card, options = desk.sheet, desk.card, desk.options
    whole = (0, 0, *sheet.image.size)
    boxes = split_sheet(sheet) if options.task == "page" else [whole]
    found = [_detect(desk, detect, box) if detect else [] for box in boxes]
    if detect and all(found):
        return (yield from read_regions(desk, found))
    if options.layout != "none" and card.layout != "none":
        desk.doubt("no layout was found, so a model made for regions read the whole page")

    def about(box: tuple[int, int, int, int]) -> Question:
        return Question(
            lambda: show_whole(card, sheet.image.crop(box), box, options.task, options.resolution),
            None if box == whole else box,
            desk.runs_in(box),
            desk.lines_in(box),
        )

    questions = [about(box) for box in boxes]
    answers = yield from desk.ask(questions)
    desk.has_failed = any(answer.reply.error for answer in answers)
    claims = []
    for box, question, answer in zip(boxes, questions, answers, strict=True):
        placed = with_leftover_ink(claims_of(desk, answer), question.runs, box)
        claims += on_their_ink(placed, question.runs)
    return claims


def _detect(desk: Desk, detect: Detector, box: tuple[int, int, int, int]) -> list[Region]:
    if box == (0, 0, *desk.sheet.image.size):
        return detect(desk.sheet.image)
    # Outlines are on a grid over the piece, and mean nothing on the page.
    return [Region(r.label, moved(r.box, *box[:2]), r.score) for r in detect(desk.sheet.image.crop(box))]


def claims_of(desk: Desk, answer: Answer) -> list[Claim]:
    """One for each box that the model gave. Blocks that it gave none share the whole of what it saw."""
    shown: Box = answer.box or (0, 0, *desk.sheet.image.size)
    blocks = answer.blocks()
    blocks = before_loop(blocks) if answer.looped else blocks
    for block in blocks:
        inside = intersection(block.bbox, shown)
        block.bbox = inside if area(inside) else shown
    claims = [Claim(box, [*same]) for box, same in groupby(blocks, key=lambda block: block.bbox)]
    if trouble := desk.trouble(answer):
        if answer.reply.error or desk.met_limit(answer) or answer.reply.overruled:
            desk.doubt(trouble, answer.box)
        elif claims:
            claims[-1].trouble = trouble
    return claims


def read_regions(desk: Desk, pieces: Sequence[list[Region]]) -> Steps[list[Claim]]:
    claims = yield from read_each(desk, [region for piece in pieces for region in piece])
    numbers = [
        block
        for region, claim in claims.items()
        if region.label == "formula_number"
        for block in claim.blocks
    ]
    kept = {id(block) for block in number_formulas([b for c in claims.values() for b in c.blocks], numbers)}
    left = [(claim, [block for block in claim.blocks if id(block) in kept]) for claim in claims.values()]
    # A formula has grown to take in its number.
    return [
        Claim(blocks[0].bbox if len(blocks) == 1 else claim.box, blocks, claim.trouble, claim.is_final)
        for claim, blocks in left
        if blocks
    ]


def read_each(desk: Desk, regions: list[Region]) -> Steps[dict[Region, Claim]]:
    def about(region: Region, task: str) -> Question:
        runs = desk.runs_in(region.box)
        return Question(
            lambda: desk.show(*cut_region(desk.sheet.image, region, regions), task, runs),
            region.box,
            runs,
            desk.lines_in(region.box),
        )

    questions = {region: about(region, region.task) for region in regions if region.task}
    answers = dict(zip(questions, (yield from desk.ask([*questions.values()])), strict=True))
    desk.has_failed = any(answer.reply.error for answer in answers.values())
    claims = {}
    for region in regions:
        answer = answers.get(region)
        read: list[Block] = answer.blocks() if answer else []
        blocks = region_blocks(region, before_loop(read) if answer and answer.looped else read, desk.frame)
        claims[region] = claim = Claim(region.box, blocks)
        if answer:
            claim.trouble = desk.trouble(answer)
            claim.is_final = bool(answer.reply.error) or desk.met_limit(answer)
    return claims
