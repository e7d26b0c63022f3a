"""Which block each run of writing belongs to, and the writing that none accounts for."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ocrcli.checks.amount import Amount
from ocrcli.checks.claims import Claim, shares
from ocrcli.document import Box
from ocrcli.geometry import area, grown, intersection, share_inside, union
from ocrcli.ink.cutting import box_of, lines_of
from ocrcli.ink.runs import Run, letters_of

# What juts out of a box by less than this may be the box's error.
_FEWEST_JUTTING_LETTERS = 15


class Coverage:
    def __init__(self, runs: Sequence[Run], claims: Sequence[Claim]) -> None:
        self._runs = [*runs]
        self._claims = [*claims]
        self._shares = np.zeros((len(runs), len(claims)))
        for index, claim in enumerate(claims):
            self._shares[:, index] = shares(runs, claim.parts).max(axis=1)
        self._is_writing = np.array([run.is_writing for run in runs], bool)
        self._owners = np.full(len(runs), -1)
        if claims:
            # Text may flow round a picture or an inset, and its box then covers them.
            sizes = np.array([sum(map(area, claim.parts)) for claim in claims])
            is_picture = np.array([claim.is_picture for claim in claims])
            preference = 0.004 * (1 - sizes / (sizes.max() or 1)) + 0.2 * np.where(
                self._is_writing[:, None], ~is_picture, is_picture
            )
            best = (self._shares + preference * (self._shares > 0.5)).argmax(axis=1)
            self._owners = np.where(self._shares.sum(axis=1) >= 0.5, best, -1)

    def own(self, claim: Claim) -> list[Run]:
        return self._where(self._owners == self._claims.index(claim))

    def within(self, claim: Claim) -> list[Run]:
        """Its own runs, and the lines at its edge that a neighbouring block of prose may have instead."""
        index = self._claims.index(claim)
        prose = [i for i, other in enumerate(self._claims) if other.holds("text", "list_item")]
        is_shared = (self._shares[:, index] > 0.9) & np.isin(self._owners, prose) & (index in prose)
        return self._where((self._owners == index) | (is_shared & self._is_at_edge(claim)))

    def likely(self, claim: Claim) -> Amount:
        """The writing that it has most of."""
        index = self._claims.index(claim)
        return Amount.of(self._runs, self._shares[:, index] * (self._owners == index) * self._is_writing)

    def least(self, claim: Claim) -> Amount:
        """The writing that no other block of text could have."""
        index = self._claims.index(claim)
        others = [i for i, other in enumerate(self._claims) if i != index and not other.is_picture]
        is_alone = (self._owners == index) & (self._shares[:, others].sum(axis=1) < 0.9)
        return Amount.of(self._runs, self._shares[:, index] * is_alone * self._is_writing)

    def most(self, claim: Claim) -> Amount:
        """All the ink in its box, but for what lies on a picture."""
        on_picture = np.isin(self._owners, [i for i, other in enumerate(self._claims) if other.is_picture])
        return Amount.of(self._runs, self._shares[:, self._claims.index(claim)] * ~on_picture)

    def unread(self) -> list[list[Run]]:
        """In groups as large as can be cropped without taking in a claim."""
        loose = self._where(self._owners < 0)
        groups = _paragraphs([run for run in loose if run.is_writing])
        taken = [part for claim in self._claims for part in claim.parts]
        while pair := next(((a, b) for a, b in combinations(groups, 2) if _can_join(a, b, taken)), None):
            pair[0].extend(pair[1])
            groups.remove(pair[1])
        for group in groups:  # short words and punctuation
            reach = grown(box_of(group), 3 * group[0].height, group[0].height)
            near = [run for run in loose if not run.is_writing and share_inside(run.box, reach) > 0.8]
            group.extend(near)
            loose = [run for run in loose if run not in near]
        return groups

    def jutting(self, claim: Claim) -> list[Run]:
        """Its own runs that go on well past every box."""
        outside = (1 - self._shares.sum(axis=1)) * [run.letters for run in self._runs]
        is_own = self._owners == self._claims.index(claim)
        return self._where(is_own & self._is_writing & (outside > _FEWEST_JUTTING_LETTERS))

    def _is_at_edge(self, claim: Claim) -> np.ndarray:
        _, top, _, bottom = claim.box
        return np.array([min(r.box[1] - top, bottom - r.box[3]) < r.height for r in self._runs], bool)

    def _where(self, chosen: np.ndarray) -> list[Run]:
        return [self._runs[index] for index in np.flatnonzero(chosen)]


def _paragraphs(runs: list[Run]) -> list[list[Run]]:
    groups: list[list[Run]] = []
    for line in lines_of(runs):
        for run in line:
            reach = grown(run.box, 2 * run.height, 2 * run.height)
            near = (group for group in groups if any(area(intersection(reach, r.box)) for r in group[-8:]))
            if group := next(near, None):
                group.append(run)
            else:
                groups.append([run])
    return groups


def _can_join(a: list[Run], b: list[Run], taken: list[Box]) -> bool:
    first, second = box_of(a), box_of(b)
    both = union([first, second])
    gap = max(max(first[axis], second[axis]) - min(first[axis + 2], second[axis + 2]) for axis in (0, 1))
    is_level = min(first[3], second[3]) > max(first[1], second[1])
    if gap > 8 * a[0].height and not (is_level and letters_of(a) < 200 > letters_of(b)):
        return False
    return gap < 0 or all(share_inside(box, both) < 0.1 for box in taken)
