"""How much to draft: each token must be likely enough to repay what it adds to the step."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import accumulate
from operator import mul

from ocrcli.engine.device import Placement
from ocrcli.engine.drafts.sources import Draft
from ocrcli.engine.sequence import Sequence

LONGEST_DRAFT = 11
# The counts behind a rate are halved on reaching this, so that it follows the document in hand.
_MEMORY = 400
_UNTRIED = (0.5, 1.0)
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
    """The CPU's figures are measured. The GPUs' are estimates from their ratio of arithmetic to memory."""
    if placement.device.type == "cpu":
        # Each token calls on experts of its own, whose weights must be read too.
        return StepCost(6, 0.3, 0.4 if has_experts else 0.12, most_tokens=48)
    return StepCost(64, 0.0, 0.1 if has_experts else 0.02, most_tokens=64)


class Acceptance:
    """How often guesses on each grounds have been right. Those that were not used count too."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, tuple[float, float]] = {}

    def chances(self, draft: Draft) -> list[float]:
        """For each guess, that it and all before it are right."""
        counts = (self._counts.get(guess.grounds, _UNTRIED) for guess in draft)
        return list(accumulate((right / trials for right, trials in counts), mul))

    def learn(self, draft: Draft, written: list[int]) -> None:
        for guess, token in zip(draft, written, strict=False):
            right, trials = self._counts.get(guess.grounds, _UNTRIED)
            kept = 0.5 if trials >= _MEMORY else 1
            self._counts[guess.grounds] = (right * kept + (guess.token == token), trials * kept + 1)
            if guess.token != token:
                return


class Drafter:
    """Chooses each step's drafts, for the most tokens in the time that the step will take."""

    def __init__(self, cost: StepCost) -> None:
        self.cost = cost
        # With more tokens than this in a step, a lookahead layer's guess costs more than it saves.
        self.guess_up_to = min(2 * cost.free_tokens, cost.most_tokens // 2)
        self._acceptance = Acceptance()
        self._offers: dict[Sequence, list[Draft]] = {}

    def choose(self, sequences: list[Sequence]) -> list[list[int]]:
        rows = tokens = len(sequences)
        # In a large batch, even asking the sources would take longer than it could save.
        if 4 * rows > self.cost.most_tokens:
            return [[] for _ in sequences]
        self._offers = {sequence: sequence.offers(LONGEST_DRAFT) for sequence in sequences}
        best = [self._most_promising(drafts) for drafts in self._offers.values()]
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
        for draft in self._offers.pop(sequence, ()):
            self._acceptance.learn(draft, written)

    def _most_promising(self, drafts: list[Draft]) -> tuple[list[float], Draft]:
        rated = ((self._acceptance.chances(draft), draft) for draft in drafts)
        return max(rated, key=lambda rating: sum(rating[0]), default=([], []))
