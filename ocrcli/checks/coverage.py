"""Which block each run of writing belongs to, and the writing that none accounts for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocrcli.checks.amount import Amount
from ocrcli.checks.claims import NOWHERE, Claim, shares
from ocrcli.checks.grouping import grouped
from ocrcli.document import Box
from ocrcli.geometry import area
from ocrcli.ink.runs import Run

# What juts out of a box by less than this may be the box's error.
_FEWEST_JUTTING_LETTERS = 15


class Coverage:
    def __init__(self, runs: Sequence[Run], claims: Sequence[Claim]) -> None:
        self._runs = [*runs]
        self._places = {claim: place for place, claim in enumerate(claims)}
        self._counts = np.array([(run.marks, run.letters, run.words) for run in runs]).reshape(-1, 3)
        self._is_writing = np.array([run.is_writing for run in runs], bool)
        self._is_picture = np.array([claim.is_picture for claim in claims], bool)
        self._is_prose = np.array([claim.holds("text", "list_item") for claim in claims], bool)
        self._parts = [part for claim in claims for part in claim.parts]
        self._shares = shares(runs, self._parts)
        self._owners = np.full(len(runs), -1)
        if claims:
            starts = np.cumsum([0, *(len(claim.parts) for claim in claims[:-1])])
            self._shares = np.maximum.reduceat(self._shares, starts, axis=1)
            # Text may flow round a picture or an inset, and its box then covers them.
            sizes = np.array([sum(map(area, claim.parts)) for claim in claims])
            is_fitting = self._is_writing[:, None] != self._is_picture
            preference = 0.004 * (1 - sizes / (sizes.max() or 1)) + 0.2 * is_fitting
            best = (self._shares + preference * (self._shares > 0.5)).argmax(axis=1)
            self._owners = np.where(self._shares.sum(axis=1) >= 0.5, best, -1)
        self._in_all = self._shares.sum(axis=1)
        self._in_text = self._shares[:, ~self._is_picture].sum(axis=1)

    def own(self, claim: Claim) -> list[Run]:
        return self._where(self._owners == self._places[claim])

    def loose(self) -> list[Run]:
        return self._where(self._owners < 0)

    def within(self, claim: Claim) -> list[Run]:
        """Its own runs, and the lines at its edge that a neighbouring block of prose may have instead."""
        place, (_, top, _, bottom) = self._places[claim], claim.box
        chosen = self._owners == place
        if self._is_prose[place]:
            for index in np.flatnonzero((self._shares[:, place] > 0.9) & self._is_prose[self._owners]):
                run = self._runs[index]
                chosen[index] |= min(run.box[1] - top, bottom - run.box[3]) < run.height
        return self._where(chosen)

    def likely(self, claim: Claim) -> Amount:
        """The writing that it has most of."""
        return self._amount(claim, (self._owners == self._places[claim]) & self._is_writing)

    def least(self, claim: Claim) -> Amount:
        """The writing that no other block of text could have."""
        place = self._places[claim]
        is_alone = (self._owners == place) & (self._in_text - self._shares[:, place] < 0.9)
        return self._amount(claim, is_alone & self._is_writing)

    def most(self, claim: Claim) -> Amount:
        """All the ink in its box, but for what lies on a picture."""
        return self._amount(claim, (self._owners < 0) | ~self._is_picture[self._owners])

    def unread(self) -> list[list[Run]]:
        return grouped(self.loose(), self._where(self._is_writing), self._parts)

    def jutting(self, claim: Claim) -> list[Run]:
        """Its own runs that go on well past every box."""
        is_long = (1 - self._in_all) * self._counts[:, 1] > _FEWEST_JUTTING_LETTERS
        return self._where((self._owners == self._places[claim]) & self._is_writing & is_long)

    def _amount(self, claim: Claim, chosen: np.ndarray) -> Amount:
        return Amount(*map(float, (self._shares[:, self._places[claim]] * chosen) @ self._counts))

    def _where(self, chosen: np.ndarray) -> list[Run]:
        return [self._runs[index] for index in np.flatnonzero(chosen)]


def with_leftover_ink(claims: list[Claim], runs: Sequence[Run], shown: Box) -> list[Claim]:
    """Text with no box stands for the ink that the boxes of the others leave, and a picture for none."""
    placed = [claim for claim in claims if claim.box != shown]
    if not placed or len(placed) == len(claims):
        return claims
    left = [run.box for run in Coverage(runs, placed).loose()]
    return [
        replace(claim, parts=left if left and not claim.is_picture else [NOWHERE])
        if claim.box == shown
        else claim
        for claim in claims
    ]
