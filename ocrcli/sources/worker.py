"""The process that a Rasteriser drives: it answers its questions one at a time, until stdin ends."""

import faulthandler
import os
import pickle
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PIL.Image import Image

from ocrcli.children import pipe_to_parent
from ocrcli.document import Page
from ocrcli.errors import InputError
from ocrcli.heap import trim_heap
from ocrcli.sources.base import Bookmark, Layer, Line, PageSource, Picture, damage_warning
from ocrcli.sources.files import open_source
from ocrcli.sources.lines import tesseract_lines

if TYPE_CHECKING:
    from ocrcli.searchable.edition import Edition
    from ocrcli.sources.survey import Survey, Wishes

# libtiff reports what it could not decode only by printing it.
_DECODER_ERROR = re.compile(r"^\w*(?:Decode|Read|Fill)\w*: .*", re.MULTILINE)


class Worker:
    def __init__(self) -> None:
        self._source: PageSource | None = None
        self._sheet: Image | None = None  # of the latest survey
        self._edition: Edition | None = None

    def open(self, path: Path, password: str | None, dpi: int) -> int:
        if self._source:
            self._source.close()
        self._source = self._edition = None
        _take_printed()
        self._source = open_source(path, password, dpi)
        return self._source.page_count

    def outline(self) -> list[Bookmark]:
        assert self._source is not None
        return self._source.outline()

    def needs_password(self) -> bool:
        assert self._source is not None
        return self._source.needs_password

    def render(self, number: int, with_regions: bool) -> Picture:
        assert self._source is not None
        try:
            picture = self._source.render(number, with_regions)
        finally:
            complaint = _DECODER_ERROR.search(_take_printed())
        return replace(picture, warnings=(damage_warning(complaint[0]),)) if complaint else picture

    def survey(self, number: int, wishes: "Wishes", with_layer: bool) -> "Survey":
        from ocrcli.sources.survey import survey_page  # slow, and a process that only opens files needs none

        assert self._source is not None
        picture, layer = self.render(number, wishes.with_regions), Layer()
        if with_layer:
            with suppress(Exception):  # the page is then read as a scan is
                layer = self._source.layer(number, picture.image, wishes.may_use_layer)
            _take_printed()
        survey = survey_page(picture, layer, wishes)
        self._sheet = survey.sheet.image
        return survey

    def tesseract(self) -> list[Line]:
        assert self._sheet is not None
        try:
            return tesseract_lines(self._sheet)
        except Exception:  # as where it is not installed
            return []
        finally:
            _take_printed()

    def begin_searchable(self, path: Path, password: str | None) -> None:
        from ocrcli.searchable.edition import Edition  # slow, like the survey

        assert self._source is not None
        self._edition = Edition(self._source, path, password)

    def add_searchable_page(self, number: int, read: Page | None) -> None:
        assert self._edition is not None
        self._edition.add(number, read)
        _take_printed()

    def end_searchable(self) -> bytes:
        assert self._edition is not None
        return self._edition.finish()


def _take_printed() -> str:
    """Empties stderr, which the Rasteriser made a temporary file."""
    os.lseek(2, 0, os.SEEK_SET)
    printed = os.read(2, 65536)
    os.lseek(2, 0, os.SEEK_SET)
    os.ftruncate(2, 0)
    return printed.decode(errors="replace")


def main() -> None:
    questions, answers = os.fdopen(0, "rb"), pipe_to_parent()
    worker = Worker()
    while questions.peek():
        method, arguments, seconds = pickle.load(questions)
        # Its timer needs no interpreter lock, and ends a hang even if the parent has been killed.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = getattr(worker, method)(*arguments)
        except InputError as error:
            answer = error
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()
        trim_heap()  # or over a long file this process grows to three times its size


if __name__ == "__main__":
    main()
