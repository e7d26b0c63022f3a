"""How much to draft: each token must be likely enough to repay what it adds to the step."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import accumulate
from operator import mul

from ocrcli.engine.device import Placement
from ocrcli.engine.drafts.sources import Draft
from ocrcli.engine.sequence import Sequence

LONGEST_DRAFT = 11  # tokens, for which each running row keeps room in the cache
_HALVE_AFTER = 400  # trials. A rate's counts are then halved, so that it follows the document in hand
_UNTRIED = (0.5, 1.0)  # right guesses and trials: an even chance, which the first few results outweigh
_FEWEST_TOKENS_PER_ROW = 4  # that a step must allow. With fewer, asking the sources costs more than it saves
_OVERHEAD = 0.6  # of a step: its many small ops


@dataclass(frozen=True)
class StepCost:
    """A step's time, where reading the weights once takes 1."""

    free_tokens: int  # their arithmetic is done while the weights arrive
    per_row: float  # reading its keys
    per_token: float  # besides that arithmetic
    most_tokens: int

    def __call__(self, rows: int, tokens: int) -> float:
        return _OVERHEAD + max(tokens / self.free_tokens, 1) + rows * self.per_row + tokens * self.per_token


def step_cost(placement: Placement, has_experts: bool) -> StepCost:
    """Return a device's costs: measured for a CPU, and estimated from arithmetic and bandwidth for a GPU."""
    if placement.device.type == "cpu":
        # Each token calls on experts of its own, whose weights must be read too.
        return StepCost(free_tokens=6, per_row=0.3, per_token=0.4 if has_experts else 0.12, most_tokens=48)
    return StepCost(free_tokens=64, per_row=0.0, per_token=0.1 if has_experts else 0.02, most_tokens=64)


class Drafter:
    """Chooses each step's drafts, for the most tokens in the time that the step will take."""

    def __init__(self, cost: StepCost) -> None:
        self.cost = cost
        # With more tokens than this in a step, a lookahead layer's guess costs more than it saves.
        self.lookahead_limit = min(2 * cost.free_tokens, cost.most_tokens // 2)
        self._counts: dict[Hashable, tuple[float, float]] = {}  # right guesses and trials, of each kind
        self._proposals: dict[Sequence, list[Draft]] = {}

    def is_worthwhile(self, rows: int) -> bool:
        """Return whether a step of so many rows has room for drafts."""
        return _FEWEST_TOKENS_PER_ROW * rows <= self.cost.most_tokens

    def choose(self, sequences: list[Sequence]) -> list[list[int]]:
        rows = tokens = len(sequences)
        if not self.is_worthwhile(rows):
            return [[] for _ in sequences]
        self._proposals = {sequence: sequence.propose_drafts(LONGEST_DRAFT) for sequence in sequences}
        best = [self._most_promising(drafts) for drafts in self._proposals.values()]
        expected, lengths = float(rows), [0] * rows
        # A draft's chances fall from token to token, so taking the likeliest first takes its start.
        likeliest = sorted(((chance, row) for row in range(rows) for chance in best[row][0]), reverse=True)
        for chance, row in likeliest[: self.cost.most_tokens - rows]:
            if (expected + chance) / self.cost(rows, tokens + 1) <= expected / self.cost(rows, tokens):
                break
            expected, tokens = expected + chance, tokens + 1
            lengths[row] += 1
        return [
            [guess.token for guess in draft[:length]]
            for (_, draft), length in zip(best, lengths, strict=True)
        ]

    def learn(self, sequence: Sequence, written: list[int]) -> None:
        """Count how often guesses of each kind are right. Those that were not used count too."""
        for draft in self._proposals.pop(sequence, ()):
            for guess, token in zip(draft, written, strict=False):
                right, trials = self._counts.get(guess.kind, _UNTRIED)
                kept = 0.5 if trials >= _HALVE_AFTER else 1
                self._counts[guess.kind] = (right * kept + (guess.token == token), trials * kept + 1)
                if guess.token != token:
                    break

    def _chances(self, draft: Draft) -> list[float]:
        """Return for each guess the chance that it and all before it are right."""
        counts = (self._counts.get(guess.kind, _UNTRIED) for guess in draft)
        return list(accumulate((right / trials for right, trials in counts), mul))

    def _most_promising(self, drafts: list[Draft]) -> tuple[list[float], Draft]:
        rated = ((self._chances(draft), draft) for draft in drafts)
        return max(rated, key=lambda rating: sum(rating[0]), default=([], []))
