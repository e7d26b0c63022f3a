"""A model may write capitals, and small capitals most of all, in lower case. The ink shows which they are."""

import re
from collections.abc import Sequence

from ocrcli.checks.claims import Claim, letters_in
from ocrcli.checks.coverage import Coverage
from ocrcli.ink.runs import Run

_RISES_OR_HANGS = re.compile("[bdfghjklpqy]")
_FEWEST_SUCH = 6


def restore_capitals(claims: Sequence[Claim], runs: Sequence[Run]) -> None:
    """Where many of the text's letters would rise or hang, and the marks that stand for them do not."""
    coverage = Coverage(runs, claims)
    for claim in claims:
        is_prose = not claim.holds("table", "formula", "code", "figure") and "$" not in claim.text
        if not is_prose or any(block.source != "model" for block in claim.blocks):
            continue
        own = [run for run in coverage.own(claim) if run.is_writing]
        marks, letters = sum(run.marks for run in own), len(letters_in(claim.text))
        uneven = len(_RISES_OR_HANGS.findall(claim.text))
        is_one_for_one = abs(marks - letters) < 0.15 * letters
        if is_one_for_one and uneven >= _FEWEST_SUCH and sum(run.uneven for run in own) < 0.3 * uneven:
            for block in claim.blocks:
                block.content = block.content.upper()
