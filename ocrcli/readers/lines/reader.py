"""Reads an image's lines with a detector and one or more recognisers."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial

import numpy as np
from PIL import Image

from ocrcli.catalog.line_models import LineModel
from ocrcli.core.errors import ModelError
from ocrcli.readers.lines.detector import LineDetector
from ocrcli.readers.lines.recogniser import HEIGHT, STEP, LineRecogniser
from ocrcli.readers.lines.strips import Strip
from ocrcli.readers.lines.words import ReadLine, in_logical_order, read_line
from ocrcli.readers.self_check import line_picture, misreading
from ocrcli.sources.ink.orientation import paper_colour

_SQUEEZE = 0.8  # of a line's width. It is read sooner so, and with fewer errors
_HOPELESS, _LOOK_AGAIN = 0.2, 0.9  # the confidences between which a line is read again, at its full width
_LEVEL = 45  # degrees. A steeper strip may be read either way


class LineReader:
    def __init__(self, model: LineModel) -> None:
        self.detect = LineDetector(model.detector, model.threads)
        self._recognisers = [*map(LineRecogniser, model.recognisers)]
        pairs = zip(self._recognisers, model.recognisers, strict=True)
        self._in_visual_order = [each for each, folder in pairs if folder in model.in_visual_order]
        self._threads = ThreadPoolExecutor(model.threads)

    def read(self, image: Image.Image) -> list[ReadLine]:
        """Return the lines of an upright image, in no particular order."""
        return [line for line in self.recognise(image, self.detect(image)) if line]

    def recognise(self, image: Image.Image, strips: Iterable[Strip]) -> list[ReadLine | None]:
        """Return each strip's line, or None where it has no text. A steep one is tried both ways."""
        return [*self._threads.map(partial(self._best_line, image, paper_colour(image)), strips)]

    def _best_line(self, image: Image.Image, paper: tuple[int, ...], strip: Strip) -> ReadLine | None:
        def pixels(way: Strip, squeeze: float) -> np.ndarray:
            width = STEP * (round(squeeze * HEIGHT * way.length / way.height / STEP) or 1)
            return np.asarray(way.cut_from(image, (width, HEIGHT), paper))

        tried = []
        for way in [strip, strip.turned(180)] if _LEVEL < abs(strip.angle) < 180 - _LEVEL else [strip]:
            rgb = pixels(way, _SQUEEZE)
            for recognise in self._recognisers:
                if line := read_line(recognise(rgb), way, rgb, recognise.alphabet):
                    tried.append((line, way, recognise))
        if not tried:
            return None
        line, way, recognise = max(tried, key=lambda each: evidence(each[0]))
        if line.confidence > _HOPELESS and min(word.confidence or 0 for word in line.words) < _LOOK_AGAIN:
            line = replace(line, second_steps=recognise(pixels(way, 1)))
        return in_logical_order(line) if recognise in self._in_visual_order else line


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
