"""Sets a scan or a photo upright and level by its lines of text, and reads them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from PIL.Image import Image

from ocrcli.core.geometry import Size
from ocrcli.core.projection import Projection
from ocrcli.core.words import DESCENT
from ocrcli.pipeline.scans.photo import levelled
from ocrcli.pipeline.scans.turn import find_turn, is_column, is_elongated, is_steep
from ocrcli.readers.lines.reader import LineReader
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import ReadLine
from ocrcli.sources.ink.orientation import Orientation

_SLIGHT_SKEW = 3  # degrees. With more, lines are found better once they are level
_LEAST_FOUND_AGAIN = 0.7  # of the text. With less, the detector was misled, and the first lines are kept
_HOPELESS = 0.6  # confidence. What has less is likely to be no text
_UNSURE = 0.85  # confidence. A line with less may be upside down on its page, as a stamp may be
_SURE = 0.95  # confidence that it must then have the other way up, as 6, 8, 9 and 0 are still digits
_FEWEST_INVERTED = 4  # characters. Fewer may be read by chance
_STACKED = 1.3  # times as high as it is wide, a strip among columns holds more than one glyph


def read_upright(
    reader: LineReader, image: Image, may_turn: bool
) -> tuple[Orientation, Image, list[ReadLine]]:
    """Return how the image must be turned, the image once it is, and the lines on that."""
    sheet, orientation = _Reading(reader, image, reader.detect(image)), Orientation()
    if may_turn:
        image, orientation = levelled(image, sheet.strips, sheet.has_text)
        if orientation != Orientation():
            sheet = sheet.oriented(image, orientation)
        if turn := find_turn(reader, sheet.read, sheet.image, sheet.strips):
            orientation, upright = replace(orientation, turn=turn), Orientation(turn).applied(sheet.image)
            sheet = _Reading(reader, upright, reader.detect(upright))
    return orientation, sheet.image, sheet.lines()


class _Reading:
    """An image and its strips, none of which is read twice."""

    def __init__(self, reader: LineReader, image: Image, strips: list[Strip]) -> None:
        self.image, self.strips, self._reader = image, strips, reader
        self._read: dict[Strip, ReadLine | None] = {}

    def oriented(self, image: Image, orientation: Orientation) -> "_Reading":
        """Return the reading of its image, which may have been lit again, once that is level."""
        level = orientation.applied(image)
        to_level = orientation.to_sheet(image.size, level.size)
        strips = [own for strip in self.strips if (own := _projected(strip, to_level, level.size))]
        if orientation.view or abs(orientation.skew) > _SLIGHT_SKEW:
            found = self._reader.detect(level)
            strips = found if _amount(found) > _LEAST_FOUND_AGAIN * _amount(strips) else strips
        return _Reading(self._reader, level, strips)

    def read(self, strips: Sequence[Strip]) -> list[ReadLine | None]:
        if new := [strip for strip in strips if strip not in self._read]:
            self._read.update(zip(new, self._reader.recognise(self.image, new), strict=True))
        return [self._read[strip] for strip in strips]

    def has_text(self, strip: Strip) -> bool:
        """Return whether it has text either way up. Any shape may be read as one character."""
        lines = self.read([strip, strip.turned(180)])
        return any(line and line.confidence > _HOPELESS and len(line.text) > 1 for line in lines)

    def lines(self) -> list[ReadLine]:
        """Return all the lines of the image, which must be upright."""
        strips, lines = self.strips, self.read(self.strips)
        if sum(len(line.text) * (1 if is_column(line) else -1) for line in lines if line) > 0:
            strips = [s.turned(90) if s.height > _STACKED * s.length else s for s in strips]
        lines = [*map(self._either_way_up, strips, self.read(strips))]
        return [_as_column(line) if is_column(line) else line for line in lines if line]

    def _either_way_up(self, strip: Strip, line: ReadLine | None) -> ReadLine | None:
        if (line and line.confidence > _UNSURE) or is_steep(strip) or not is_elongated(strip):
            return line
        (inverted,) = self.read([strip.turned(180)])
        is_sure = inverted and inverted.confidence > _SURE and len(inverted.text) >= _FEWEST_INVERTED
        return inverted if is_sure else line


def _projected(strip: Strip, projection: Projection, size: Size) -> Strip | None:
    """Return the strip on another image, or None if its centre is not on that."""
    a, b, c, d, e, f = strip.to_image.then(projection.near(strip.box))
    x, y = (a * strip.length + c * strip.height) / 2 + e, (b * strip.length + d * strip.height) / 2 + f
    along, angle = math.hypot(a, b), (math.degrees(math.atan2(b, a)) + 45) % 180 - 45
    moved = Strip(x, y, along * strip.length, abs(a * d - b * c) / along * strip.height, angle)
    return moved if 0 <= x <= size[0] and 0 <= y <= size[1] else None


def _amount(strips: list[Strip]) -> float:
    """Return a measure of how much text the strips hold, whatever its size."""
    return sum(strip.length / strip.height for strip in strips)


def _as_column(line: ReadLine) -> ReadLine:
    """Return it with words that have no turn, as a text layer gives a column's."""
    words = [replace(word, turn=None, baseline=word.box[3] - DESCENT * word.size) for word in line.words]
    return replace(line, words=words)
