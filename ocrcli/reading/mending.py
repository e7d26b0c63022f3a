"""Reads again what the checks find fault with. A new reading must fit the page better to stand."""

import math
from collections.abc import Sequence

from ocrcli.checks.audit import Audit
from ocrcli.checks.claims import NOWHERE, Claim, Fault, letters_in
from ocrcli.checks.coverage import Coverage
from ocrcli.checks.legibility import UNSURE
from ocrcli.geometry import area
from ocrcli.ink.runs import letters_of
from ocrcli.reading.asking import Steps
from ocrcli.reading.desk import Desk
from ocrcli.reading.labels import about_labels, with_labels
from ocrcli.reading.placing import place_found, rejoined, without_known, without_overlap
from ocrcli.reading.rereading import Piece, pieces_of, read_again

# For each ordinary page's worth of writing, which is about this many runs.
_MOST_CROPS = 20
_RUNS_OF_A_PAGE = 300
_LINES_OF_A_CROP = 22
_LETTERS_OF_A_MISREADING = 12  # a word or two that a second reading spells otherwise
# Writing that covers this much of a picture is text that the model mistook.
_SHARE_OF_TEXT = 0.2


def mend(desk: Desk, audit: Audit, claims: list[Claim]) -> Steps[list[Claim]]:
    all_faults = audit.faults(claims)
    one_each = {fault.claim or id(fault): fault for fault in all_faults if fault.runs}
    faults = sorted(one_each.values(), key=lambda fault: (fault.claim is not None, -fault.letters))
    crops = _MOST_CROPS * (math.ceil(len(desk.sheet.writing) / _RUNS_OF_A_PAGE) or 1)

    plans: list[tuple[Fault, list[Piece]]] = []
    for fault in faults:
        if fault.claim and _has_labels(fault.claim, fault):
            if len(questions := about_labels(desk, fault.runs)) <= crops:
                crops -= len(questions)
                labelled = with_labels(fault.claim, questions, (yield from desk.ask(questions)))
                claims = audit.better(claims, _swapped(claims, fault.claim, [labelled]))
        elif len(pieces := pieces_of(fault.runs, _task(fault), _LINES_OF_A_CROP)) <= crops:
            crops -= len(pieces)
            plans.append((fault, pieces))

    # If every block fits its own ink, then what is found elsewhere stands twice on the page.
    boxes_are_off = any(fault.claim and not fault.claim.is_picture for fault in all_faults)
    readings = iter((yield from read_again(desk, audit, [p for _, pieces in plans for p in pieces], crops)))
    results = [(fault.claim, [claim for _ in pieces for claim in next(readings)]) for fault, pieces in plans]
    # Unread writing gets a second turn, as the block that had its text may have been replaced since.
    for old, found in results + [result for result in results if result[0] is None and boxes_are_off]:
        if boxes_are_off:
            found = without_known(found, [claim for claim in claims if claim is not old])
        if old is None:
            claims = audit.better(claims, place_found(claims, found, desk.frame))
        elif old.is_picture and found:
            claims = audit.better(claims, _swapped(claims, old, found))
        elif found := without_overlap(found, old, claims):
            figures = [
                Claim(block.bbox, [block], parts=[NOWHERE]) for block in old.blocks if block.type == "figure"
            ]
            proposed = _swapped(claims, old, [*rejoined(old, found), *figures])
            claims = claims if _loses_text(old, proposed, audit) else audit.better(claims, proposed)
    return claims


def _loses_text(old: Claim, proposed: list[Claim], audit: Audit) -> bool:
    """Text that the model was sure of may be the reading of ink that its box missed."""
    if old.trouble or any((block.confidence or 1) < UNSURE for block in old.blocks):
        return False
    kept = {letters_in(word) for claim in proposed for word in claim.text.split()}
    lost = sum(len(word) for word in {*map(letters_in, old.text.split())} - kept)
    if lost <= _LETTERS_OF_A_MISREADING:
        return False
    return lost <= sum(map(letters_of, Coverage(audit.runs, proposed).unread()))


def _has_labels(claim: Claim, fault: Fault) -> bool:
    return claim.is_picture and sum(area(run.box) for run in fault.runs) < _SHARE_OF_TEXT * area(claim.box)


def _task(fault: Fault) -> str:
    claim = fault.claim
    is_whole = claim and len(claim.blocks) == 1 and claim.holds("table", "formula", "code")
    return claim.blocks[0].type if claim and is_whole else "text"


def _swapped(claims: list[Claim], old: Claim, new: Sequence[Claim]) -> list[Claim]:
    place = claims.index(old)
    return [*claims[:place], *new, *claims[place + 1 :]]
