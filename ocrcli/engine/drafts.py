"""Guesses at the next tokens, which the engine checks in the same pass that decodes."""

_LONGEST_MATCH = 3


class ReplyDrafts:
    """Proposes what followed when the reply last ended as it does now: markup and phrases recur."""

    def __init__(self) -> None:
        self._follower: dict[tuple[int, ...], int] = {}
        self._indexed = 0

    def propose(self, reply: list[int], most: int) -> list[int]:
        """`reply` must extend the one given last time."""
        for position in range(self._indexed, len(reply)):
            for size in range(1, min(_LONGEST_MATCH, position) + 1):
                self._follower[tuple(reply[position - size : position])] = position
        self._indexed = len(reply)

        for size in range(_LONGEST_MATCH, 0, -1):
            if start := self._follower.get(tuple(reply[-size:])):
                return reply[start : start + most]
        return []
