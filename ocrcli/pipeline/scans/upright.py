"""Sets a scan or a photo upright and level by its lines of text, and reads them."""

from collections.abc import Sequence
from dataclasses import replace

from PIL.Image import Image

from ocrcli.core.geometry import Transform
from ocrcli.core.words import DESCENT
from ocrcli.pipeline.scans.photo import levelled
from ocrcli.pipeline.scans.turn import find_turn, is_legible, is_square, is_steep
from ocrcli.readers.lines.reader import LineReader
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import ReadLine
from ocrcli.sources.ink.orientation import Orientation

_SLIGHT_SKEW = 3  # degrees. With more, lines are found better once they are level
_HOPELESS = 0.6  # confidence. A line with less may be upside down on its page, as a stamp may be
_FEWEST_INVERTED = 4  # characters. Fewer may be read by chance
_DOWNWARDS = 270  # the `Word.turn` of a line that is read down the page
_STACKED = 1.3  # times as high as it is wide, a strip among columns holds more than one glyph


def read_upright(
    reader: LineReader, image: Image, may_turn: bool
) -> tuple[Orientation, Image, list[ReadLine]]:
    """Return how the image must be turned, the image once it is, and the lines on that."""
    sheet, orientation = _Reading(reader, image, reader.detect(image)), Orientation()
    if may_turn:
        image, orientation = levelled(image, sheet.strips, sheet.has_text)
        if image is not sheet.image or orientation != Orientation():
            level = orientation.applied(image)
            if image is sheet.image and abs(orientation.skew) < _SLIGHT_SKEW:
                to_level = Transform.rotation(orientation.skew, image.size, level.size)
                sheet = _Reading(reader, level, [strip.transformed(to_level) for strip in sheet.strips])
            else:
                sheet = _Reading(reader, level, reader.detect(level))
        if turn := find_turn(reader, sheet.read, sheet.image, sheet.strips):
            orientation, upright = replace(orientation, turn=turn), Orientation(turn).applied(sheet.image)
            sheet = _Reading(reader, upright, reader.detect(upright))
    return orientation, sheet.image, sheet.lines()


class _Reading:
    """An image and its strips, none of which is read twice."""

    def __init__(self, reader: LineReader, image: Image, strips: list[Strip]) -> None:
        self.image, self.strips, self._reader = image, strips, reader
        self._read: dict[Strip, ReadLine | None] = {}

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
        characters = [(len(line.text), _is_column(line)) for line in lines if line]
        if sum(count if is_column else -count for count, is_column in characters) > 0:
            strips = [s.turned(90) if s.height > _STACKED * s.length else s for s in strips]
        lines = [*map(self._either_way_up, strips, self.read(strips))]
        return [_as_column(line) if _is_column(line) else line for line in lines if line]

    def _either_way_up(self, strip: Strip, line: ReadLine | None) -> ReadLine | None:
        if (line and line.confidence > _HOPELESS) or is_steep(strip) or strip.length < 2 * strip.height:
            return line
        (inverted,) = self.read([strip.turned(180)])
        is_sure = inverted and is_legible(inverted) and len(inverted.text) >= _FEWEST_INVERTED
        return inverted if is_sure else line


def _is_column(line: ReadLine) -> bool:
    return line.words[0].turn == _DOWNWARDS and is_square(line.text)


def _as_column(line: ReadLine) -> ReadLine:
    words = [replace(word, turn=None, baseline=word.box[3] - DESCENT * word.size) for word in line.words]
    return replace(line, words=words)
