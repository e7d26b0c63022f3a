"""Pairs a form's values with the labels that are printed above their boxes."""

from collections import defaultdict
from statistics import median

from ocrcli.core.geometry import Box, grown, share_inside
from ocrcli.core.lines import Line, words_of
from ocrcli.core.words import TICK_BOXES, PageWords, Word, box_of, by_line, plain
from ocrcli.layout.neighbours import neighbours
from ocrcli.layout.order import bands_of
from ocrcli.layout.prose import layer_block
from ocrcli.layout.regions import Region

# In ems.
_GAP = 1.5  # between two labels on a line
_ABOVE = 1.6  # from a label down to its value, at the most
_ALIGNED = 1.5  # between their left edges
_FARTHEST_LEFT = 60  # that a label may stand from its value: the width of a sheet of paper
_BOX_HEIGHTS = (1.1, 3.5)  # of a box for one line
_CLEAR = 0.3  # around a box
_LONGEST_LABEL = 8  # words
_MOST_DRAWINGS = 2000  # on a form. A page with more is a map or a plan
_INSIDE = 0.9  # of a value's area, for it to be in a box


def find_form_rows(page: PageWords) -> list[Region]:
    """Return a finished region for each row of labelled boxes, with each label followed by its value."""
    lines = [Line(line) for line in by_line(page.words) if line[0].turn == 0]
    fields: defaultdict[int, list[Word]] = defaultdict(list)
    for word in words_of(lines):
        if word.field is not None and word.text not in TICK_BOXES:
            fields[word.field].append(word)
    printed = [line for line in lines if all(word.field is None for word in line.words)]
    boxed = _in_boxes(printed, page)
    if not (values := [*fields.values(), *([*line.words] for line in boxed)]):
        return []
    labels = [piece for line in printed if line not in boxed for piece in line.split_at_gaps(_GAP)]
    label_boxes = [*map(box_of, labels)]
    pairs: dict[int, list[Word]] = {}  # the value under each label, by the label's place
    for value, near in zip(values, neighbours([*map(_reach, values)], label_boxes), strict=True):
        (left, top, _, bottom), em = value[0].box, value[0].size
        if not any(top < (label_boxes[n][1] + label_boxes[n][3]) / 2 < bottom for n in near):
            above = [n for n in near if abs(label_boxes[n][0] - left) < _ALIGNED * em]
            place = max(above, key=lambda n: label_boxes[n][3], default=None)
            if place is not None and _may_label(labels[place], value):
                pairs.setdefault(place, value)
    cells = [_cell(labels[place], value) for place, value in pairs.items()]
    return [_row(band) for band in bands_of(cells) if len(band) > 1 or band[0].words[-1].field is not None]


def _may_label(label: list[Word], value: list[Word]) -> bool:
    """Return whether words read as a label. With no field under them, they must also be set as one."""
    text, (first, own) = plain(label), (label[0], value[0])
    stands_out = text.endswith(":") or first.size < own.size or first.font != own.font
    is_short = len(label) <= _LONGEST_LABEL and any(map(str.isalpha, text))
    return is_short and (stands_out or own.field is not None)


def _in_boxes(lines: list[Line], page: PageWords) -> dict[Line, None]:
    """Return the lines that each have a drawn box to themselves, as on a form that has no fields left."""
    if not lines or len(page.drawings) > _MOST_DRAWINGS:
        return {}
    em = median(line.words[0].size for line in lines)
    low, high = (em * ems for ems in _BOX_HEIGHTS)
    boxes = [box for box in page.drawings if low < box[3] - box[1] < min(high, (box[2] - box[0]) / 2)]
    held = {
        box: lines[near[0]]
        for box, near in zip(boxes, neighbours(boxes, [line.box for line in lines]), strict=True)
        if len(near) == 1 and share_inside(lines[near[0]].box, box) > _INSIDE
    }
    # A table's cell touches other cells or longer rules. A box touches only its own border and a background.
    surroundings = [grown(box, _CLEAR * em, _CLEAR * em) for box in held]
    touched = neighbours(surroundings, page.drawings)
    return dict.fromkeys(
        line
        for line, around, near in zip(held.values(), surroundings, touched, strict=True)
        if all(_is_border_or_background(page.drawings[place], around, em) for place in near)
    )


def _is_border_or_background(drawing: Box, around: Box, em: float) -> bool:
    return max(share_inside(drawing, around), share_inside(grown(around, 0, em), drawing)) > _INSIDE


def _reach(value: list[Word]) -> Box:
    """Return where a value's label may be: above its beginning, or on its left."""
    (left, top, _, bottom), em = value[0].box, value[0].size
    return (left - _FARTHEST_LEFT * em, top - _ABOVE * em, left + _ALIGNED * em, bottom)


def _cell(label: list[Word], value: list[Word]) -> Region:
    blocks = [layer_block("text", [*map(Line, by_line(words))]) for words in (label, value)]
    return Region("text", box_of(label + value), words=label + value, blocks=blocks)


def _row(cells: list[Region]) -> Region:
    cells = sorted(cells, key=lambda cell: cell.box[0])
    words = [word for cell in cells for word in cell.words]
    return Region("content", box_of(words), words=words, blocks=[b for cell in cells for b in cell.blocks])
