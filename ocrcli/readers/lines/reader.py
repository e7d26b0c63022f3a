"""Reads an image's lines with a detector and one or more recognisers."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
from PIL import Image

from ocrcli.catalog.line_models import LineModel
from ocrcli.core.errors import ModelError
from ocrcli.readers.lines.detector import LineDetector
from ocrcli.readers.lines.recogniser import HEIGHT, STEP, LineRecogniser
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import ReadLine, read_line
from ocrcli.readers.self_check import line_picture, misreading
from ocrcli.sources.ink.orientation import paper_colour

_LEVEL = 45  # degrees. A steeper strip may be read either way


class LineReader:
    def __init__(self, model: LineModel) -> None:
        self.detect = LineDetector(model.detector, model.threads)
        self._recognisers = [*map(LineRecogniser, model.recognisers)]
        self._threads = ThreadPoolExecutor(model.threads)

    def read(self, image: Image.Image) -> list[ReadLine]:
        """Return the lines of an upright image, in no particular order."""
        return [line for line in self.recognise(image, self.detect(image)) if line]

    def recognise(self, image: Image.Image, strips: Iterable[Strip]) -> list[ReadLine | None]:
        """Return each strip's line, or None where it has no text. A steep one is tried both ways."""
        return [*self._threads.map(partial(self._best_line, image, paper_colour(image)), strips)]

    def _best_line(self, image: Image.Image, paper: tuple[int, ...], strip: Strip) -> ReadLine | None:
        ways = [strip, strip.turned(180)] if _LEVEL < abs(strip.angle) < 180 - _LEVEL else [strip]
        lines = []
        for way in ways:
            width = STEP * (round(HEIGHT * way.length / way.height / STEP) or 1)
            rgb = np.asarray(way.cut_from(image, (width, HEIGHT), paper))
            lines += [read_line(read(rgb), way, rgb, read.alphabet) for read in self._recognisers]
        return max(filter(None, lines), key=evidence, default=None)


def evidence(line: ReadLine) -> float:
    """Return how many characters were read with confidence, less how many were read without."""
    return sum(len(word.text) * (2 * (word.confidence or 0) - 1) for word in line.words)


@cache
def load_line_reader(model: LineModel) -> LineReader:
    """Return this process's reader. Raise ModelError if it cannot be loaded, or misreads the test line."""
    reader = LineReader(model)
    if model.must_verify:
        lines = sorted(reader.read(line_picture()), key=lambda line: line.box[0])
        if fault := misreading(" ".join(line.text for line in lines)):
            raise ModelError(
                f"The line reader in {model.recognisers[0]} {fault}, so its text cannot be trusted. "
                "Download it again, or use --no-verify if it is not meant to read English."
            )
    return reader
