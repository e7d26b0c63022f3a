"""Where drafts come from. A source only proposes: nothing that it says reaches a reply unchecked."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Protocol

_LONGEST_KEY = 2  # tokens in the runs that are indexed. Longer matches are found by comparing
_CANDIDATES = 4  # places that are compared, so that a common run costs no more than a rare one
_SURE = 10  # tokens. A match this long says as much as any longer one
_SURE_IN_REPLY = 4  # the same, for rating a guess from the reply itself
_CHANCE_MATCH = 2  # tokens. Far away, so short a match is more often chance than a jump
_BREAK = -1  # after each passage, where a reply has markup that the text lacks


class Guess(NamedTuple):
    token: int
    kind: Hashable  # guesses of one kind are taken to be equally often right, if those before them were


Draft = list[Guess]


class DraftSource(Protocol):
    def propose(self, reply: list[int], most: int) -> Draft:
        """Return up to `most` tokens that may follow `reply`, which extends the one given last time."""


class _Index:
    """For each short run of a text's tokens, the places that follow it."""

    def __init__(self) -> None:
        self._followers: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        self._indexed = 1

    def add(self, text: list[int]) -> None:
        """Index what is new in `text`, which extends the one given last time."""
        for place in range(self._indexed, len(text)):
            for size in range(1, min(_LONGEST_KEY, place) + 1):
                self._followers[tuple(text[place - size : place])].append(place)
        self._indexed = max(len(text), 1)

    def followers(self, reply: list[int]) -> list[int]:
        """Return the places that follow the longest ending of the reply that the text has."""
        for size in range(_LONGEST_KEY, 0, -1):
            if places := self._followers.get(tuple(reply[-size:])):
                return places
        return []


def _match(text: list[int], place: int, reply: list[int]) -> int:
    """Return how many tokens before this place are the reply's last ones."""
    most = min(_SURE, place, len(reply))
    return next((size for size in range(most) if text[place - 1 - size] != reply[-1 - size]), most)


class ReplySoFar:
    """Proposes what followed when the reply last ended as it does now: markup and phrases recur."""

    def __init__(self) -> None:
        self._index = _Index()

    def propose(self, reply: list[int], most: int) -> Draft:
        self._index.add(reply)
        ending, draft = reply[-_SURE:], list[Guess]()
        while len(draft) < most and (places := self._index.followers(ending)[-_CANDIDATES:]):
            tokens = [reply[place] for place in places]
            votes, matched, _, token = max(
                (tokens.count(token), _match(reply, place, ending), place, token)
                for place, token in zip(places, tokens, strict=True)
            )
            draft.append(Guess(token, ("reply", min(matched, _SURE_IN_REPLY), votes, len(places))))
            ending.append(token)
            if 2 * votes <= len(places):
                break
        return draft


class KnownText:
    """Follows the reply through another reading of the same image, such as a PDF's text layer."""

    def __init__(self, passages: Iterable[list[int]]) -> None:
        """The passages are not read until a draft is asked for, which in a large batch is never."""
        self._passages = passages
        self._index = _Index()
        self._place = 0  # how far the reply has come in the text
        self._seen = 0

    @cached_property
    def _text(self) -> list[int]:
        return [token for passage in self._passages for token in (*passage, _BREAK)]

    def propose(self, reply: list[int], most: int) -> Draft:
        self._index.add(text := self._text)
        for token in reply[self._seen :]:
            self._place += self._place < len(text) and text[self._place] == _BREAK
            self._place += self._place < len(text) and text[self._place] == token
        self._seen = len(reply)

        places = self._index.followers(reply)
        ahead = bisect_left(places, self._place)
        # Of equal matches the first wins: the place reached, then those after it, and then the one before.
        candidates = [self._place, *places[ahead : ahead + _CANDIDATES], *places[max(ahead - 1, 0) : ahead]]
        place = max(candidates, key=lambda place: _match(text, place, reply))
        matched, is_near = _match(text, place, reply), 0 <= place - self._place <= _SURE
        if is_near or matched > _CHANCE_MATCH:
            self._place = place
        tokens = takewhile(_BREAK.__ne__, text[place : place + most])
        # With no match, it is the token before that tells whether markup has ended.
        return [
            Guess(token, ("text", is_near, min(size, _SURE)) if size else ("text after", reply[-1]))
            for size, token in enumerate(tokens, start=matched)
        ]
