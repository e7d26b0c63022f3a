"""Holds a page's reading against its ink and its witness, and lists the faults."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ocrcli.checks.amount import Gauge
from ocrcli.checks.claims import Claim, Fault, letters_in
from ocrcli.checks.coverage import Coverage
from ocrcli.checks.drift import stretched_to_ink
from ocrcli.checks.legibility import guessed_letters
from ocrcli.checks.margins import FURNITURE
from ocrcli.checks.passages import adjoins, as_passages, chained
from ocrcli.checks.witness import disagreements, lines_under, trusted
from ocrcli.geometry import area, intersection, union
from ocrcli.ink.cutting import box_of
from ocrcli.ink.runs import Run, letters_of, typical_height
from ocrcli.sources.base import GAP, Line

_UNREAD = "writing was not read"
_UNREAD_IN_PICTURE = "writing in a picture was not read"
_TOO_SHORT = "a block's text is too short for its ink, so some may be missing"
_GAPS = f"a word or symbol could not be read, and stands as {GAP}"

# A picture with less than this has a label or two, and is kept as a picture.
_LETTERS_OF_A_TEXT = 60
_SHARE_OF_A_TEXT = 0.04
_LETTERS_OF_A_SHORT_LINE = 12
_SURE = 0.9
_MAY_BE_EMPTY = ("figure", "checkbox", *FURNITURE)  # a running head may be a logo


@dataclass(frozen=True)
class Audit:
    runs: Sequence[Run]
    witness: Sequence[Line]
    gauge: Gauge

    def faults(self, claims: Sequence[Claim]) -> list[Fault]:
        coverage = Coverage(self.runs, claims)
        page_text = "\n".join(claim.text for claim in claims)
        witnesses = lines_under(claims, self.witness)
        is_alone = not any(letters_in(claim.text) for claim in claims if not claim.is_picture)
        faults = [Fault(_UNREAD, box_of(runs), letters_of(runs), None, runs) for runs in coverage.unread()]
        for claim, lines in zip(claims, witnesses, strict=True):
            if claim.is_picture:
                faults += _picture_faults(claim, coverage.own(claim), is_alone)
            elif any(block.source == "text-layer" for block in claim.blocks):
                gaps = [block for block in claim.blocks if GAP in block.content]
                faults += [Fault(_GAPS, block.bbox, block.content.count(GAP), claim) for block in gaps]
            else:
                faults += [
                    Fault(reason, box, letters, claim, () if claim.is_final else coverage.within(claim))
                    for reason, box, letters in (
                        *((reason, claim.box, letters) for reason, letters in self._misfits(claim, coverage)),
                        *disagreements(claim, lines, page_text, self._has_room(claim, coverage)),
                    )
                ]
        return faults

    def weight(self, claims: Sequence[Claim]) -> float:
        """About how many letters are wrong."""
        return sum(fault.letters for fault in self.faults(claims))

    def better(self, claims: list[Claim], proposed: list[Claim]) -> list[Claim]:
        """Of two readings of the page. Only the part where they differ is weighed, as a page may be large."""
        if not (changed := set(claims) ^ set(proposed)):
            return claims
        place = union(claim.box for claim in changed)
        near = {claim for claim in (*claims, *proposed) if area(intersection(claim.box, place))} | changed
        place = union(claim.box for claim in near)
        local = replace(
            self,
            runs=[run for run in self.runs if area(intersection(run.box, place))],
            witness=[line for line in self.witness if area(intersection(line.box, place))],
        )
        return min(
            claims, proposed, key=lambda all_: local.weight([claim for claim in all_ if claim in near])
        )

    def _has_room(self, claim: Claim, coverage: Coverage) -> bool:
        """Whether its ink could hold a line that the model left out, or wrote something else for."""
        is_sure = all((block.confidence or 1) > _SURE for block in claim.blocks)
        return not is_sure or self.gauge.distance(claim, coverage.likely(claim)) > _LETTERS_OF_A_SHORT_LINE

    def _misfits(self, claim: Claim, coverage: Coverage) -> Iterator[tuple[str, float]]:
        least, most = coverage.least(claim), coverage.most(claim)
        if claim.trouble:
            yield claim.trouble, max(most.letters, 1)
        elif empty := [b for b in claim.blocks if b.type not in _MAY_BE_EMPTY and not b.content.strip()]:
            yield f"the model found a {empty[0].type} block but wrote nothing for it", max(least.letters, 1)
        elif guessed := guessed_letters(claim):
            # A guess is worse than leaving the same ink unread.
            yield (
                "the model was unsure of a block",
                guessed + most.letters * guessed / len(letters_in(claim.text)),
            )
        elif claim.holds("formula") and len(claim.blocks) == 1:
            if len(claim.text) < 0.5 * least.marks - 10:  # LaTeX has a character for each mark, at the least
                yield _TOO_SHORT, least.letters
        elif letters := self.gauge.shortfall(claim, least) or letters_of(coverage.jutting(claim)) / 2:
            yield _TOO_SHORT, letters
        elif letters := self.gauge.excess(claim, most):
            yield "a block's text is too long for its ink, so some may be repeated or invented", letters


def on_their_ink(claims: list[Claim], runs: Sequence[Run]) -> list[Claim]:
    """With their boxes moved, if that is most of what was wrong with them."""
    audit = Audit(runs, (), Gauge([]))
    if not (weight := audit.weight(claims)):
        return claims
    best = min(
        stretched_to_ink(claims, [run for run in runs if run.is_writing]), key=audit.weight, default=claims
    )
    return best if audit.weight(best) < 0.5 * weight else claims


def begin_audit(
    claims: Sequence[Claim], runs: Sequence[Run], witness: Sequence[Line]
) -> tuple[Audit, list[Claim]]:
    """Also gives the claims as they are to be checked: joined where the boxes do not part their text."""
    writing = [run for run in runs if run.is_writing]
    line = 2.5 * typical_height(writing) if writing else 0
    claims = as_passages(claims, line)
    coverage = Coverage(runs, claims)
    gauge = Gauge([(claim, coverage.likely(claim)) for claim in claims if not claim.is_picture])
    off = {claim for claim in claims if guessed_letters(claim) or gauge.is_off(claim, coverage.likely(claim))}
    claims = chained(claims, lambda a, b: {a, b} <= off and adjoins(a, b, line))
    return Audit(runs, trusted(witness, claims, line), gauge), claims


def _picture_faults(claim: Claim, own: list[Run], is_alone: bool) -> Iterator[Fault]:
    writing = [run for run in own if run.is_writing]
    letters, share = letters_of(writing), sum(area(run.box) for run in writing) / (area(claim.box) or 1)
    is_text = letters >= _LETTERS_OF_A_TEXT and share >= _SHARE_OF_A_TEXT
    read = len(letters_in(claim.text))
    if writing and (is_text or is_alone) and read < 0.4 * letters:
        yield Fault(_UNREAD_IN_PICTURE, claim.box, letters - read, claim, () if claim.is_final else writing)
