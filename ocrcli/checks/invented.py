"""Blocks that stand for nothing on the page, which are the only ones that are dropped and not read again."""

from collections.abc import Sequence

from ocrcli.checks.claims import Claim, letters_in, shares
from ocrcli.checks.legibility import HOPELESS
from ocrcli.geometry import share_inside
from ocrcli.ink.runs import Run


def without_invented(claims: Sequence[Claim], runs: Sequence[Run]) -> list[Claim]:
    # A rule has a stroke, and a letter more.
    inked = shares([run for run in runs if run.letters > 0.8], [claim.box for claim in claims]).T
    kept: list[Claim] = []
    for claim, ink in zip(claims, inked, strict=True):
        is_doubtful = claim.trouble or all((block.confidence or 1) < HOPELESS for block in claim.blocks)
        is_copy = any(_is_copy(claim, earlier) for earlier in kept[-3:])
        if not (letters_in(claim.text) and (is_copy or (is_doubtful and not ink.any()))):
            kept.append(claim)
    return kept


def _is_copy(claim: Claim, earlier: Claim) -> bool:
    return share_inside(claim.box, earlier.box) > 0.7 and claim.text == earlier.text
