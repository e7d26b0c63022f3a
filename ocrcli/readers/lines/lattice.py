"""What a recogniser saw along one line: at each step, the characters that it may be and their chances."""

import math
from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

BLANK = ""  # no new character begins at this step
LEAST_CHANCE = 1e-4  # a less likely character is not kept, and counts as a tenth of this
_LEAST_RIVAL = 0.01  # a character's chance, for it to be tried in a spelling
_MOST_PATHS = 12
Step = dict[str, float]


class Character(NamedTuple):
    text: str
    first: int  # step
    end: int
    chance: float


def best_characters(steps: Sequence[Step]) -> list[Character]:
    """Return the likeliest character of each step, without blanks and with each repeat made one."""
    found: list[Character] = []
    for place, step in enumerate(steps):
        text = max(step, key=step.__getitem__, default=BLANK)
        if text and found and found[-1].text == text and found[-1].end == place:
            found[-1] = Character(text, found[-1].first, place + 1, max(found[-1].chance, step[text]))
        elif text:
            found.append(Character(text, place, place + 1, step[text]))
    return found


def likely_texts(steps: Sequence[Step]) -> list[str]:
    """Return the few likeliest texts of these steps, without their spaces, the likeliest first."""
    paths = {("", BLANK): 1.0}  # by the text so far, and what its last step was
    for step in steps:
        longer: defaultdict[tuple[str, str], float] = defaultdict(float)
        for character, chance in step.items():
            if chance >= _LEAST_RIVAL:
                for (text, last), so_far in paths.items():
                    longer[text + character.strip() * (character != last), character] += so_far * chance
        paths = dict(nlargest(_MOST_PATHS, longer.items(), key=itemgetter(1))) or paths
    return [*dict.fromkeys(text for text, _ in paths)]


def log_chance(steps: Sequence[Step], text: str) -> float:
    """Return the logarithm of the chance that these steps spell a text, whatever spaces either has.

    This is the forward algorithm of connectionist temporal classification (CTC).
    """
    states = [BLANK, *(state for character in "".join(text.split()) for state in (character, BLANK))]
    chances, total = {0: 1.0}, 0.0
    for step in steps:
        following: defaultdict[int, float] = defaultdict(float)
        for state, chance in chances.items():
            may_skip = state + 2 < len(states) and states[state + 2] != states[state]
            for reached in range(state, min(state + 2 + may_skip, len(states))):
                following[reached] += chance
        blank = step.get(BLANK, 0) + step.get(" ", 0)
        for state in following:
            following[state] *= max(step.get(states[state], 0) if state % 2 else blank, LEAST_CHANCE / 10)
        scale = sum(following.values())
        chances, total = (
            {state: chance / scale for state, chance in following.items()},
            total + math.log(scale),
        )
    ended = chances.get(len(states) - 1, 0) + chances.get(len(states) - 2, 0)
    return total + math.log(ended) if ended else -math.inf
