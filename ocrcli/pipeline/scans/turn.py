"""Finds which way up a level picture is, by reading a few of its lines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from PIL import Image

from ocrcli.core.lines import Line
from ocrcli.core.text import UNSPACED
from ocrcli.readers.lines.lattice import best_characters
from ocrcli.readers.lines.reader import LineReader
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import ReadLine
from ocrcli.sources.ink.orientation import paper_colour

Read = Callable[[Sequence[Strip]], list[ReadLine | None]]

DOWNWARDS = 270  # the `Word.turn` of a line that is read down the page

_SAMPLES = 5  # lines
_ELONGATED = 2  # times as long as it is high. A shorter strip may be lying either way
_MARGIN = 0.08  # of the picture. A line along its edge may be a stamp, which says nothing of the page
_MOSTLY_STEEP = 2  # times as much as is level. With less, they may be the labels of an upright chart
_LEGIBLE = 0.85  # confidence. Upside down, or in a script that the recogniser lacks, a line has about 0.5
_FEWEST_CHARACTERS = 6  # that are legible one way up
_PLAINLY_MORE = 3  # times as many as any other way up
_LEAST_SHARE = 1 / 3  # of the samples' length that is then legible
_GLYPH, _GLYPHS = 40, 8  # pixels on a side of each, and how many are tried
_GLYPH_SIDE = 0.85  # of a strip's height


def _legible(strips: Sequence[Strip], lines: list[ReadLine | None]) -> list[tuple[Strip, ReadLine]]:
    pairs = [(strip, line) for strip, line in zip(strips, lines, strict=True) if line]
    return [pair for pair in pairs if pair[1].confidence >= _LEGIBLE and any(map(str.isalnum, pair[1].text))]


def is_column(line: Line) -> bool:
    """Return whether a line of an upright page is Chinese or Japanese that runs down it."""
    return line.words[0].turn in (DOWNWARDS, None) and _is_square(line.text)


def _is_square(text: str) -> bool:
    """Return whether a text is mostly Chinese or Japanese."""
    return 2 * len(re.findall(UNSPACED, text)) > len(text)


def is_elongated(strip: Strip) -> bool:
    return strip.length >= _ELONGATED * strip.height


def is_steep(strip: Strip) -> bool:
    return 45 < abs(strip.angle) < 135


def find_turn(reader: LineReader, read: Read, image: Image.Image, strips: list[Strip]) -> int:
    """Return the turn that sets the picture upright. It is 0 unless the lines plainly say otherwise.

    `read` reads strips of this picture. On an upright page it is only asked for lines as they came.
    """
    samples = _samples(strips, image.size)
    legible = _legible(samples, read(samples))
    if 2 * len(legible) <= len(samples) and samples and not is_steep(samples[0]):
        legible += _legible(samples, read([strip.turned(180) for strip in samples]))
    characters: Counter[int] = Counter()
    for _, line in legible:
        characters[line.words[0].turn or 0] += sum(map(str.isalnum, line.text))
    turn, count = max(characters.items(), key=lambda item: item[1], default=(0, 0))
    agreed = [(strip, line) for strip, line in legible if (line.words[0].turn or 0) == turn]
    if count < max(_FEWEST_CHARACTERS, _PLAINLY_MORE * (characters.total() - count)) or sum(
        strip.length for strip, _ in agreed
    ) < _LEAST_SHARE * sum(strip.length for strip in samples):
        return 0
    strip, line = agreed[0]
    as_read = strip.turned(round((-turn - strip.angle) / 90) * 90)
    return (turn + 90 * _has_glyphs_sideways(reader, image, as_read, line)) % 360


def _samples(strips: list[Strip], size: tuple[int, int]) -> list[Strip]:
    """Return the longest of the strips that run as the body of the text does."""
    long = [*filter(is_elongated, strips)]
    level = [s for s in long if not is_steep(s) and _MARGIN < s.y / size[1] < 1 - _MARGIN]
    steep = [s for s in long if is_steep(s) and _MARGIN < s.x / size[0] < 1 - _MARGIN]
    is_sideways = sum(s.length for s in steep) > _MOSTLY_STEEP * sum(s.length for s in level)
    return sorted(steep if is_sideways else level, key=lambda strip: -strip.length)[:_SAMPLES]


def _has_glyphs_sideways(reader: LineReader, image: Image.Image, strip: Strip, line: ReadLine) -> bool:
    """Return whether a line is Chinese or Japanese that is written downwards.

    The recogniser reads such glyphs both upright and as they lie in a column that is laid on its side, but
    no other way. So only a column's are still legible when each is turned to the right.
    """
    if not _is_square(line.text):
        return False
    glyphs = [character for character in best_characters(line.steps) if _is_square(character.text)][:_GLYPHS]
    paper, side = paper_colour(image), _GLYPH_SIDE * strip.height
    row = Image.new("RGB", (_GLYPH * len(glyphs), _GLYPH), paper)
    for place, glyph in enumerate(glyphs):
        along = strip.length * (glyph.first + glyph.end) / 2 / len(line.steps)
        x, y, _, _ = strip.to_image((along, strip.height / 2) * 2)
        square = Strip(x, y, side, side, strip.angle).turned(-90)
        row.paste(square.cut_from(image, (_GLYPH, _GLYPH), paper), (_GLYPH * place, 0))
    (again,) = reader.recognise(row, [Strip(row.width / 2, _GLYPH / 2, *row.size, 0)])
    return again is not None and 2 * sum(glyph.text in again.text for glyph in glyphs) > len(glyphs)
