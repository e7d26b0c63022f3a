"""DeepSeek-OCR's rule against loops."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RepeatRule:
    """No run of `size` tokens may stand twice within `window`, unless it ends in an exempt token."""

    size: int
    window: int
    exempt: frozenset[int] = frozenset()

    def banned(self, reply: list[int]) -> set[int]:
        """The tokens that may not come next."""
        recent, stem = reply[-self.window :], self.size - 1
        ending = recent[len(recent) - stem :]
        return {
            recent[last]
            for last in range(stem, len(recent))
            if recent[last - 1] == recent[-1] and recent[last - stem : last] == ending
        } - self.exempt
