"""Sets a scan upright and level by its lines of text, and reads them."""

from PIL.Image import Image

from ocrcli.core.geometry import Transform
from ocrcli.readers.lines.detector import usual_angle
from ocrcli.readers.lines.reader import LineReader, evidence
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import ReadLine
from ocrcli.sources.ink.orientation import Orientation

_SAMPLES = 5  # lines that are tried each way up
_LONGEST_SAMPLE = 10  # heights
_SLIGHTEST_SKEW = 0.3  # degrees
_PLAINLY_BETTER = 4  # characters that are read with confidence, beyond those of the page as it came


def read_upright(
    reader: LineReader, image: Image, may_turn: bool
) -> tuple[Orientation, Image, list[ReadLine]]:
    """Return how the image must be turned, the image once it is, and the lines on that."""
    strips, orientation = reader.detect(image), Orientation()
    if may_turn and strips:
        skew = round(-usual_angle(strips), 2)
        orientation = Orientation(_turn(reader, image, strips), skew * (abs(skew) >= _SLIGHTEST_SKEW))
    upright = orientation.applied(image)
    if orientation.turn:
        strips = reader.detect(upright)
    else:
        to_upright = Transform.rotation(orientation.skew, image.size, upright.size)
        strips = [strip.transformed(to_upright) for strip in strips]
    return orientation, upright, [line for line in reader.recognise(upright, strips) if line]


def _turn(reader: LineReader, image: Image, strips: list[Strip]) -> int:
    """Return the turn at which a few of the longest lines are read best."""
    level, steep = ([s for s in strips if (abs(s.angle) > 45) == is_steep] for is_steep in (False, True))
    longest = sorted(max(level, steep, key=lambda own: sum(s.length for s in own)), key=lambda s: -s.length)
    samples = [
        Strip(s.x, s.y, min(s.length, _LONGEST_SAMPLE * s.height), s.height, s.angle)
        for s in longest[:_SAMPLES]
    ]
    scores = {0: float(_PLAINLY_BETTER)}
    ways = samples if longest[0] in steep else [*samples, *(strip.turned(180) for strip in samples)]
    for line in filter(None, reader.recognise(image, ways)):
        if (turn := line.words[0].turn) is not None:
            scores[turn] = scores.get(turn, 0) + max(evidence(line), 0)
    return max(scores, key=scores.__getitem__)
