"""Shares a page's visible words out among regions, each word to one. Boxes are on the upright page."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ocrcli.document import Box
from ocrcli.geometry import area, union
from ocrcli.layer.forms import TICK_BOXES
from ocrcli.layer.marks import overlaps
from ocrcli.layer.words import Word, by_line
from ocrcli.layout.builtin import label_of
from ocrcli.layout.builtin_model import Group
from ocrcli.layout.frames import Frame


@dataclass(eq=False)
class Zone:
    label: str
    words: list[Word] = field(default_factory=list)
    picture: Box | None = None  # what it holds besides its words

    def box(self, frame: Frame) -> Box:
        boxes = [frame.turned(word.stored) for word in self.words]
        return union([*boxes, self.picture] if self.picture else boxes)


def share_out(words: list[Word], groups: list[Group], frame: Frame) -> list[Zone]:
    """Words that no group holds go by the layer's own blocks."""
    zones = [Zone(label_of(group)) for group in groups]
    homes = _homes(words, groups, frame)
    strays: defaultdict[tuple[int, int | None], Zone] = defaultdict(lambda: Zone("text"))
    owners: dict[Word, Zone] = {}
    for line in by_line(words):
        home = next((homes[word] for word in line if word in homes), None)
        for word in line:
            home = homes.get(word, home) if word.spaced else home
            zone = None if home is None else zones[home]
            # Only a picture's labels and a table's heads may run another way than their neighbours.
            if zone is None or (word.turn != frame.turn and zone.label not in ("image", "table")):
                zone = strays[word.block, word.turn]
            owners[word] = zone
    _put_beside_labels([word for word in words if word.turn == frame.turn], owners)
    for word in words:
        owners[word].words.append(word)
    return [zone for zone in (*zones, *strays.values()) if zone.words]


def _homes(words: list[Word], groups: list[Group], frame: Frame) -> dict[Word, int]:
    """Groups' boxes overlap where text flows round something, so their lines count before them."""
    boxes = np.array([frame.turned(word.stored) for word in words])
    best, homes = np.zeros(len(words)), np.zeros(len(words), int)
    for number, group in sorted(enumerate(groups), key=lambda entry: area(entry[1].box)):
        claims = (overlaps(boxes, group.box) > 0.3) * 0.01
        near = np.flatnonzero(overlaps(boxes, group.box))
        for line in group.lines:
            claims[near] = np.maximum(claims[near], overlaps(boxes[near], line))
        homes[claims > best] = number
        best = np.maximum(best, claims)
    return {
        word: int(home)
        for word, home, claim in zip(words, homes, best, strict=True)
        if claim and word.turn is not None
    }


def _put_beside_labels(words: list[Word], owners: dict[Word, Zone]) -> None:
    """A value joins the words to its left, and a tick box those to its right, or else its left."""
    fields: defaultdict[int, list[Word]] = defaultdict(list)
    for word in words:
        if word.field is not None or word.text in TICK_BOXES:
            fields[id(word) if word.field is None else word.field].append(word)
    labels = [word for word in words if word.field is None and word.text not in TICK_BOXES] if fields else []
    for value in fields.values():
        left, top, right, bottom = value[0].box
        is_tick = value[0].text in TICK_BOXES
        level = [word for word in labels if top < (word.box[1] + word.box[3]) / 2 < bottom]
        gaps = [(left - word.box[2] + 20 * is_tick, word) for word in level if word.box[0] < left]
        gaps += [(word.box[0] - right, word) for word in level if word.box[0] >= left and is_tick]
        if gaps:
            zone = owners[min(gaps, key=lambda gap: gap[0])[1]]
            owners.update(dict.fromkeys(value, zone))
