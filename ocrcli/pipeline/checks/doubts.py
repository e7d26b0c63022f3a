"""Reduces a page's doubts to one for each cause and place, so that a person can go through them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ocrcli.core.document import Doubt
from ocrcli.core.geometry import Box, Size, area, grown, intersection, union
from ocrcli.pipeline.checks.readings import Problem

_MOST_QUOTED = 3  # differences in one block. With more, the block as a whole needs a look
_SAME_PLACE = 0.015  # of the page's longer side: about a line's height
_MOST_PLACES = 8  # of one cause. More are a doubt about all that lies between them


def doubts_of(problems: Iterable[Problem]) -> Iterator[Doubt]:
    """Yield a doubt for each problem, or one for all of a kind where a reading has many."""
    alike: defaultdict[object, list[Problem]] = defaultdict(list)
    for problem in problems:
        alike[problem.reading, problem.kind or problem.reason].append(problem)
    for first, *others in alike.values():
        if first.kind and len(others) >= _MOST_QUOTED:
            box = union(problem.box for problem in (first, *others))
            yield Doubt(reason=f"{first.reason}, and {len(others)} more like it", bbox=box)
        else:
            for each in (first, *others):
                yield Doubt(reason=each.reason, bbox=each.box, text=each.text, other=each.other)


def merged_doubts(doubts: Iterable[Doubt], page: Size) -> list[Doubt]:
    """Return the doubts with those that have one reason and stand together made one.

    Doubts about a word stay apart, because each of its places may need its own correction.
    """
    alike: defaultdict[tuple[str, Box | None], list[Doubt]] = defaultdict(list)
    for doubt in doubts:
        alike[doubt.reason, doubt.bbox if doubt.text else None].append(doubt)
    reach = _SAME_PLACE * max(page)
    return [
        own[0].model_copy(update={"bbox": box})
        for own in alike.values()
        for box in _places([doubt.bbox for doubt in own], reach)
    ]


def _places(boxes: list[Box | None], reach: float) -> list[Box | None]:
    known = [box for box in boxes if box]
    if len(known) < len(boxes):
        return [None]
    places: list[Box] = []
    for box in known:
        while near := [place for place in places if area(intersection(place, grown(box, reach, reach)))]:
            places, box = [place for place in places if place not in near], union([box, *near])
        places.append(box)
        if len(places) > _MOST_PLACES:
            return [union(known)]
    return [*places]
