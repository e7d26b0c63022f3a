"""Corrects the extent and the words of the pictures that the layout model finds by their labels."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ocrcli.core.document import MARGIN_TYPES
from ocrcli.core.geometry import Box, area, grown, overlaps, share_inside, union
from ocrcli.core.lines import find_lines
from ocrcli.core.words import PageWords, Word, plain, usual_size
from ocrcli.layout.captions import CAPTION
from ocrcli.layout.maths import is_formula
from ocrcli.layout.pictures.labels import Label, find_labels
from ocrcli.layout.pictures.panels import Panel, box_around, split_panels
from ocrcli.layout.regions import Region

BANNER = 3  # ems. Anything lower is a band behind a line of text
INSIDE = 0.75  # of a word's or a region's area, for it to be on a picture
LONGEST_LABEL = 12  # words. A longer text on a picture is prose

_MOST_COVERED = 0.3  # of a drawing's area. With more words on it, it is a panel behind them
_BACKGROUND = 0.3  # of another region's area. A stroke that covers this much is that region's background
_REACH = 8  # points between the strokes of one drawing
_EDGE = 1  # points. A stroke that comes this near to two opposite edges of the page is its decoration
_MOST_ROUNDS, _MOST_REGIONS = 10, 100  # bound the time on a page that has thousands of strokes
_FARTHEST_LABEL = 3  # ems outside the drawing and its other labels, as an axis's title may stand
_LARGEST_TITLE = 1.6  # times the labels' type. A larger one heads the page or the section
_CENTRED = 0.15  # of the picture's width. A legend at one side moves its middle
_FEWEST_WORDS = 3  # of a caption, or of a sentence beside the drawing

_Type = tuple[str, int]  # a font, and a size in half points


def with_charts(regions: list[Region], page: PageWords, largest: float) -> list[Region]:
    """Return the regions with their pictures corrected. A stroke over the area `largest` is a backdrop."""
    others = [region for region in regions if region.label != "image"]
    prose = [region for region in others if region.label != "table" and len(region.words) > LONGEST_LABEL]
    body = _usual_type(word for region in prose for word in region.words)
    strokes = _strokes(page, largest, [region for region in others if _has_letters(region)])
    pictures = []
    for region in regions:
        if region.label == "image":
            found = _pictures_of(region, strokes, body)
            pictures += [each for each in found if each.label == "image"]
            others += [each for each in found if each.label != "image"]
    strays = [*filter(_may_be_labels, others)]
    taken: set[Region] = set()
    for picture in pictures[:_MOST_REGIONS]:
        own = [stray for stray in strays if stray not in taken and _is_label_of(stray, picture, body)]
        for stray in own:
            picture.absorb(stray)
        picture.words.sort(key=lambda word: word.line)  # as they were drawn
        taken.update(own)
    return [*pictures, *(region for region in others if region not in taken)]


def _type_of(word: Word) -> _Type:
    return (word.font, round(2 * word.size))


def _family(font: str) -> str:
    return re.split("[-,]|MT", font.rpartition("+")[2])[0]


def _usual_type(words: Iterable[Word]) -> _Type | None:
    counts = Counter(map(_type_of, words))
    return max(counts, key=counts.__getitem__, default=None)


def _may_be_labels(region: Region) -> bool:
    if region.label in MARGIN_TYPES or any(word.field is not None for word in region.words):
        return False
    if not _has_letters(region):  # as a chart's values, which the model may take for a table
        return True
    is_caption = CAPTION.match(plain(region.words))
    return region.label != "table" and len(region.words) <= LONGEST_LABEL and not is_caption


def _has_letters(region: Region) -> bool:
    return any(character.isalpha() for word in region.words for character in word.text)


def _strokes(page: PageWords, largest: float, others: list[Region]) -> np.ndarray:
    """Return the boxes of what is drawn, without the backgrounds of the page and of the other regions."""
    boxes = np.array(page.drawings, float).reshape(-1, 4).clip(0, page.size * 2)
    sizes = boxes[:, 2:] - boxes[:, :2]
    areas = sizes.prod(axis=1)
    is_kept = (sizes > 0).all(axis=1) & (areas < largest) & (sizes < np.array(page.size) - _EDGE).all(axis=1)
    boxes, areas = boxes[is_kept], areas[is_kept]
    is_kept = np.ones(len(boxes), bool)
    for other in sorted(others, key=lambda region: area(region.box))[-_MOST_REGIONS:]:
        is_kept &= overlaps(boxes, other.box) * areas < _BACKGROUND * area(other.box)
    return boxes[is_kept]


def _pictures_of(region: Region, strokes: np.ndarray, body: _Type | None) -> list[Region]:
    """Return a picture's panels and any text that is not theirs. If it is no picture, it is relabelled."""
    words = region.words
    if any(word.field is not None for word in words):
        region.label = "text"
        return [region]
    if all(word.turn == 0 for word in words) and is_formula(find_lines(words)):
        region.label = "display_formula"
        return [region]
    own, size = _strokes_around(region.box, strokes), usual_size(words)
    box = union([region.box, box_around(own)]) if len(own) else region.box
    is_covered = sum(area(word.box) for word in words) > _MOST_COVERED * area(box)
    # On a scan, the model takes a form's blanks and boxes for a drawing.
    is_ruled = words[0].is_scanned and ((own[:, 2:] - own[:, :2]).min(axis=1) < size / 2).all()
    if not len(own) or is_ruled or is_covered or box[3] - box[1] < BANNER * size:
        region.label = "text"
        return [region]
    return [
        each for panel in split_panels(Panel(find_labels(words), own), size) for each in _parted(panel, body)
    ]


def _strokes_around(box: Box, strokes: np.ndarray) -> np.ndarray:
    """Return the strokes that a box reaches, as it grows over each."""
    near = strokes[:0]
    for _ in range(_MOST_ROUNDS):
        taken, near = len(near), strokes[overlaps(strokes, grown(box, _REACH, _REACH)) > 0]
        if len(near) == taken:
            break
        box = union([box, box_around(near)])
    return near


def _parted(panel: Panel, body: _Type | None) -> list[Region]:
    """Return a panel's region, then those of the captions and the prose that were taken for its labels."""
    size = max(label.size for label in panel.labels)
    sides = (panel.strokes[:, 2:] - panel.strokes[:, :2]).max(axis=1)
    drawing = box_around(panel.strokes[sides >= min(size, sides.max())])  # without a list's bullets

    def is_text(label: Label) -> bool:
        is_outside = label.box[3] < drawing[1] or label.box[1] > drawing[3]
        is_title = label.box[0] > drawing[0] + size and _is_centred(label.box, drawing)  # of an axis, say
        is_prose = is_outside and _usual_type(label.words) == body and not is_title
        is_long = label.is_level and len(label.words) >= _FEWEST_WORDS
        return is_long and (is_prose or bool(CAPTION.match(label.text)))

    texts = [Region("text", label.box, words=label.words) for label in panel.labels if is_text(label)]
    words = [word for label in panel.labels if not is_text(label) for word in label.words]
    own = panel.strokes
    for text in texts[:_MOST_REGIONS]:
        own = own[overlaps(own, grown(text.box, _FARTHEST_LABEL * size, 0)) < 1]
    box = union([drawing, *(word.box for word in words), box_around(own) if len(own) else drawing])
    return [Region("image", box, words=words), *texts]


def _is_centred(box: Box, picture: Box) -> bool:
    return abs(box[0] + box[2] - picture[0] - picture[2]) / 2 < _CENTRED * (picture[2] - picture[0])


def _is_label_of(region: Region, picture: Region, body: _Type | None) -> bool:
    """Return whether a short text is a label that the model left out of the picture."""
    if share_inside(region.box, picture.box) > INSIDE:
        return True
    reach = _FARTHEST_LABEL * region.words[0].size
    if not (picture.words and share_inside(region.box, grown(picture.box, reach, reach))):
        return False
    if all(word.turn != 0 for word in region.words):
        return True
    own, types = _usual_type(region.words), {_type_of(word) for word in picture.words}
    if own == body:
        return False
    is_title = (
        region.label == "paragraph_title"
        and picture.box[0] < region.box[0]
        and region.box[3] <= picture.box[1]
        and _is_centred(region.box, picture.box)
        and any(_family(region.words[0].font) == _family(font) for font, _ in types)
        and region.words[0].size < _LARGEST_TITLE * usual_size(picture.words)
    )
    return is_title or (
        own in types and region.label != "figure_title" and len(region.words) <= _FEWEST_WORDS
    )
