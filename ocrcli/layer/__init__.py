"""Reads a PDF page from its text layer, as far as the layer proves to say what the page shows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import pymupdf
from PIL import Image

from ocrcli.document import Box
from ocrcli.geometry import intersection, rounded, scaled, union
from ocrcli.layer.forms import draw_fields, with_fields
from ocrcli.layer.lies import is_right_to_left, mark_lies
from ocrcli.layer.marks import add_underscores
from ocrcli.layer.maths import has_maths
from ocrcli.layer.parts import find_parts
from ocrcli.layer.rows import Row
from ocrcli.layer.visibility import hide_covered, hide_inkless, without_doubles
from ocrcli.layer.words import Word, box_of, by_line, plain, read_words
from ocrcli.layout.frames import unrotated
from ocrcli.sources.base import Layer, LayerPart, Line
from ocrcli.sources.lines import continues, draft_text

__all__ = ["draw_fields", "read_layer"]


def read_layer(page: pymupdf.Page, image: Image.Image, with_parts: bool) -> Layer:
    """`image` is the page as a viewer shows it, and all boxes are in its pixels."""
    with unrotated(page) as shown:
        words = read_words(page)
        hide_inkless(words, image, shown)
        words = without_doubles(words)
        marks = page.get_bboxlog() if any(not word.hidden for word in words) else []
        hide_covered(words, page, marks)
        mark_lies([word for word in words if not word.hidden])
        add_underscores(words, marks)
        upright = replace(shown, turn=_commonest_turn(words, default=shown.turn))
        words = with_fields(words, page, upright)

        def in_pixels(stored: Box) -> Box:
            box = intersection(shown.turned(stored), shown.box)
            return rounded(scaled(box, image.width / shown.box[2], image.height / shown.box[3]))

        lines = tuple(_lines(words, in_pixels))
        is_usable = any(line.sound for line in lines) or is_right_to_left(_truthful(words))
        parts = find_parts(page, words, marks, upright) if with_parts and is_usable else []
    placed = tuple(_placed(part, lambda box: in_pixels(upright.stored(box))) for part in parts)
    return Layer(lines, placed, (upright.turn - shown.turn) % 360)


def _truthful(words: list[Word]) -> list[Word]:
    return [word for word in words if not word.hidden and not word.lie]


def _commonest_turn(words: list[Word], default: int) -> int:
    turns = Counter({default: 0})
    for word in _truthful(words):
        if word.turn is not None:
            turns[word.turn] += len(word.text)
    return turns.most_common(1)[0][0]


def _lines(words: list[Word], in_pixels: Callable[[Box], Box]) -> Iterator[Line]:
    above: list[Word] = []
    for line in by_line(words):
        visible = [word for word in line if not word.hidden]
        sound = bool(visible) and not any(word.lie for word in visible) and not is_right_to_left(visible)
        # The order of a formula's symbols in the layer is no witness to anything.
        sound = sound and not has_maths(row := Row(visible))
        said = visible if sound else line
        previous = box_of(above) if above and above[0].block == line[0].block else None
        if text := row.text if sound else draft_text(plain(line)):
            box = in_pixels(union(word.stored for word in said))
            yield Line(text, box, continues(previous, box_of(said)), sound)
        above = said


def _placed(part: LayerPart, place: Callable[[Box], Box]) -> LayerPart:
    blocks = tuple(block.model_copy(update={"bbox": place(block.bbox)}) for block in part.blocks)
    return replace(part, region=replace(part.region, box=place(part.region.box)), blocks=blocks)
