"""Reads some of a page's writing from crops, and from smaller ones where that reading fits the ink badly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ocrcli.checks.amount import Amount, Gauge
from ocrcli.checks.audit import Audit
from ocrcli.checks.claims import Claim, letters_in
from ocrcli.checks.legibility import UNSURE
from ocrcli.checks.passages import merged
from ocrcli.checks.scripts import lacking_script
from ocrcli.ink.cutting import box_of, cut, lines_of
from ocrcli.ink.runs import Run
from ocrcli.reading.asking import Answer, Steps
from ocrcli.reading.desk import Desk
from ocrcli.reading.first import claims_of

# A single line gives a model too little to go on, so pieces are no smaller than this.
_LINES_OF_A_LAST_TRY = 6
_ZOOM_OF_A_LAST_TRY = 1.3


@dataclass(frozen=True)
class Piece:
    runs: Sequence[Run]
    task: str


def pieces_of(runs: Sequence[Run], task: str, most_lines: int) -> list[Piece]:
    """Only prose can be cut."""
    parts = cut(runs, lambda part: task != "text" or len(lines_of(part)) <= most_lines)
    return [Piece(part, task) for part in parts]


def read_again(desk: Desk, audit: Audit, pieces: list[Piece], spare_crops: int) -> Steps[list[list[Claim]]]:
    """For each piece, the reading that fits its ink best, which may be none."""
    readings = yield from _read(desk, audit, pieces, 1)
    retries: dict[int, list[Piece]] = {}
    for place, piece in enumerate(pieces):
        smaller = pieces_of(piece.runs, piece.task, _LINES_OF_A_LAST_TRY)
        is_new = len(smaller) > 1 or (piece.task == "text" and desk.card.sheet_tile)
        if is_new and len(smaller) <= spare_crops and _weight(audit, piece, readings[place]):
            retries[place] = smaller
            spare_crops -= len(smaller)
    again = iter(
        (yield from _read(desk, audit, [p for own in retries.values() for p in own], _ZOOM_OF_A_LAST_TRY))
    )
    for place, smaller in retries.items():
        second = [claim for _ in smaller for claim in next(again)]
        readings[place] = min(
            readings[place], second, key=lambda claims: _weight(audit, pieces[place], claims)
        )
    return readings


def _weight(audit: Audit, piece: Piece, claims: list[Claim]) -> float:
    return replace(audit, runs=piece.runs).weight(claims)


def _read(desk: Desk, audit: Audit, pieces: list[Piece], zoom: float) -> Steps[list[list[Claim]]]:
    answers = yield from desk.ask([desk.about_runs(piece.runs, piece.task, zoom) for piece in pieces])
    return [_claims(desk, audit, piece, answer) for piece, answer in zip(pieces, answers, strict=True)]


def _claims(desk: Desk, audit: Audit, piece: Piece, answer: Answer) -> list[Claim]:
    """One for the whole piece, or none. A failure here costs the page nothing, so it leaves no doubt."""
    if answer.reply.error or not answer.reply.stopped or answer.reply.overruled:
        return []
    claims = [
        c for c in claims_of(desk, answer) if letters_in(c.text) or (piece.task == "formula" and c.text)
    ]
    if not claims or lacking_script(merged(claims).text, desk.card):
        return []
    while piece.task == "text" and len(claims) > 1 and _runs_over(claims, Amount.of(piece.runs), audit.gauge):
        claims.pop()
    whole, box = merged(claims), box_of(piece.runs)
    if answer.looped and audit.gauge.excess(whole, Amount.of(piece.runs)):
        return []
    if len(whole.blocks) == 1:
        whole.blocks[0].bbox = box
    # A loop that has been cut back to the ink is judged as any other reading is.
    return [Claim(box, whole.blocks, parts=[box_of(line) for line in lines_of(piece.runs)])]


def _runs_over(claims: list[Claim], ink: Amount, gauge: Gauge) -> bool:
    """Whether the last is more than there is ink for. A model tends to go on when its crop has ended."""
    whole, rest, last = merged(claims), merged(claims[:-1]), claims[-1]
    is_unsure = any((block.confidence or 1) < UNSURE for block in last.blocks)
    is_doubtful = is_unsure or last.trouble or letters_in(last.text) in letters_in(rest.text)
    fits_worse = gauge.distance(rest, ink) < gauge.distance(whole, ink)
    return fits_worse and bool(is_doubtful or gauge.excess(whole, ink))
