"""The process that a Rasteriser drives: it answers its questions one at a time, until stdin ends."""

import os
import pickle
import re
from dataclasses import replace
from pathlib import Path

from PIL.Image import Image

from ocrcli.errors import InputError
from ocrcli.sources.base import Line, PageSource, Picture, damage_warning
from ocrcli.sources.files import open_source
from ocrcli.sources.lines import tesseract_lines

# libtiff reports what it could not decode only by printing it.
_DECODER_ERROR = re.compile(r"^\w*(?:Decode|Read|Fill)\w*: .*", re.MULTILINE)
# A text layer with fewer letters may be only a stamp on a scan.
_FEWEST_LETTERS = 100


class Worker:
    def __init__(self) -> None:
        self._source: PageSource | None = None
        self._drawn: tuple[int, Image] | None = None

    def open(self, path: Path, password: str | None, dpi: int) -> int:
        if self._source:
            self._source.close()
        self._source = None
        _take_printed()
        self._source = open_source(path, password, dpi)
        return self._source.page_count

    def render(self, number: int, with_regions: bool) -> Picture:
        assert self._source is not None
        try:
            picture = self._source.render(number, with_regions)
        finally:
            complaint = _DECODER_ERROR.search(_take_printed())
        self._drawn = (number, picture.image)
        return replace(picture, warnings=(damage_warning(complaint[0]),)) if complaint else picture

    def lines(self, with_tesseract: bool) -> list[Line]:
        assert self._source is not None and self._drawn is not None
        (number, image), self._drawn = self._drawn, None
        lines = []
        try:
            lines = self._source.lines(number, *image.size)
            if with_tesseract and sum(len(line.text) for line in lines) < _FEWEST_LETTERS:
                lines = tesseract_lines(image) or lines
        except Exception:  # the page is read all the same, in more steps
            pass
        _take_printed()
        return lines


def _take_printed() -> str:
    """Empties stderr, which the Rasteriser made a temporary file."""
    os.lseek(2, 0, os.SEEK_SET)
    printed = os.read(2, 65536)
    os.lseek(2, 0, os.SEEK_SET)
    os.ftruncate(2, 0)
    return printed.decode(errors="replace")


def main() -> None:
    questions, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints can get into an answer
    worker = Worker()
    while questions.peek():
        method, arguments = pickle.load(questions)
        try:
            answer = getattr(worker, method)(*arguments)
        except InputError as error:
            answer = error
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    main()
