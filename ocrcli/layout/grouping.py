"""Shares a page's visible words out among regions, each word to one. Boxes are on the upright page."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ocrcli.core.geometry import area, grown
from ocrcli.core.words import TICK_BOXES, Word, box_of, by_line
from ocrcli.layout.neighbours import neighbours, overlapping
from ocrcli.layout.note_marks import marked_words
from ocrcli.layout.regions import Region
from ocrcli.sources.base import Detection

_LABELS = {
    "title": "doc_title",
    "section-header": "paragraph_title",
    "list-item": "list_item",
    "picture": "image",
    "table": "table",
    "formula": "display_formula",
    "caption": "figure_title",
    "footnote": "footnote",
    "page-header": "header",
    "page-footer": "footer",
}
_LEAST_IN_BOX = 0.3  # of a word's area, for a detection to take a word that is on none of its lines
_BOX_SCORE = 0.01  # what such a word scores, so that almost any overlap with a line counts for more
_LEFT_LABEL_PENALTY = 20  # points. A tick box's label is more often on its right
_FARTHEST_LABEL = 60  # ems from its value: the width of a sheet of paper

# The number of a detection, or else the source's block and the direction of its words.
_Owner = int | tuple[int, int | None]


def group_words(words: Sequence[Word], detections: list[Detection]) -> list[Region]:
    """Return a region for each detection that holds words. Words in none go by the source's own blocks."""
    numbers = _detection_of_each(words, detections)
    labels = [_LABELS.get(detection.kind, "text") for detection in detections]
    owners: dict[Word, _Owner] = {}
    for line in by_line(words):
        number = next((numbers[word] for word in line if word in numbers), None)
        for word in line:
            number = numbers.get(word, number) if word.spaced else number
            # Only a picture's labels and a table's heads may run another way than their neighbours.
            if number is not None and (word.turn == 0 or labels[number] in ("image", "table")):
                owners[word] = number
            else:
                owners[word] = (word.block, word.turn)
    held: dict[_Owner, list[Word]] = {number: [] for number in range(len(labels))}
    held |= {owner: [] for owner in owners.values()}
    _put_marks_after_words(words, owners)
    _put_beside_labels([word for word in words if word.turn == 0], owners)
    for word in words:
        held[owners[word]].append(word)
    kinds: dict[_Owner, tuple[str, int | None]] = {n: (labels[n], d.level) for n, d in enumerate(detections)}
    found = [(*kinds.get(owner, ("text", None)), own) for owner, own in held.items() if own]
    return [Region(label, box_of(own), words=own, level=level) for label, level, own in found]


def _detection_of_each(words: Sequence[Word], detections: list[Detection]) -> dict[Word, int]:
    """Return the number of each word's detection. Boxes overlap where text wraps, so lines count first."""
    by_area = sorted(enumerate(detections), key=lambda entry: area(entry[1].box))
    targets = [(number, box) for number, found in by_area for box in (found.box, *found.lines)]
    is_line = np.array([place > 0 for _, found in by_area for place in range(len(found.lines) + 1)], bool)
    boxes = [word.box for word in words]
    places, hits, areas = overlapping(boxes, [box for _, box in targets])
    shares = areas / np.diff(np.reshape(boxes, (-1, 2, 2)), axis=1).prod(axis=(1, 2))[places]
    scores = np.where(is_line[hits], shares.round(3), (shares > _LEAST_IN_BOX) * _BOX_SCORE)
    # Each word's best comes last, and so stands. Of equal ones, that is the smallest detection.
    order = np.lexsort((-hits, scores))[np.count_nonzero(scores == 0) :]
    pairs = zip(places[order].tolist(), hits[order].tolist(), strict=True)
    return {words[place]: targets[hit][0] for place, hit in pairs if words[place].turn is not None}


def _put_marks_after_words(words: Sequence[Word], owners: dict[Word, _Owner]) -> None:
    """Move a footnote's mark that is alone in its region to the word that it is raised after."""
    counts = Counter(owners.values())
    for mark, word in marked_words([word for word in words if counts[owners[word]] == 1], words).items():
        owners[mark] = owners[word]


def _put_beside_labels(words: list[Word], owners: dict[Word, _Owner]) -> None:
    """Move a form's value to the words on its left, and a tick box to those on its right or its left."""
    fields: defaultdict[int, list[Word]] = defaultdict(list)
    for word in words:
        if word.field is not None or word.text in TICK_BOXES:
            fields[id(word) if word.field is None else word.field].append(word)
    labels = [word for word in words if word.field is None and word.text not in TICK_BOXES] if fields else []
    reaches = [grown(value[0].box, _FARTHEST_LABEL * value[0].size, 0) for value in fields.values()]
    for value, near in zip(fields.values(), neighbours(reaches, [w.box for w in labels]), strict=True):
        left, top, right, bottom = value[0].box
        is_tick = value[0].text in TICK_BOXES
        level = [labels[n] for n in near if top < (labels[n].box[1] + labels[n].box[3]) / 2 < bottom]
        gaps = [
            (left - word.box[2] + _LEFT_LABEL_PENALTY * is_tick, word) for word in level if word.box[0] < left
        ]
        gaps += [(word.box[0] - right, word) for word in level if word.box[0] >= left and is_tick]
        if gaps:
            owner = owners[min(gaps, key=lambda gap: gap[0])[1]]
            owners.update(dict.fromkeys(value, owner))
