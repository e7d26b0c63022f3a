"""The sandbox's child process, and the file that it has open. Functions given to `Sandbox.call` get that."""

import faulthandler
import gc
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ocrcli.core.children import Pipe
from ocrcli.core.errors import InputError, OcrError
from ocrcli.core.heap import trim_heap
from ocrcli.sources.base import Bookmark, PageSource, Picture, damage_warning

_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*", b"MM\0", b"RIFF", b"BM")
_HEIF_SIGNATURE = b"ftyp"
# libtiff reports what it could not decode only by printing it.
_DECODER_ERROR = re.compile(r"^\w*(?:Decode|Read|Fill)\w*: .*", re.MULTILINE)
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # a page makes tens of thousands, and hardly a cycle
_CALLS_BETWEEN_TRIMS = 32  # the next call pays to get the memory back
_MOST_PRINTED_BYTES = 65536  # only the first complaint is wanted


class OpenFile:
    seconds: float | None = None  # that the sandbox allows for the present call

    def restart_timer(self) -> None:
        """Give what follows the whole of the call's time. This timer needs no interpreter lock."""
        if self.seconds:
            faulthandler.dump_traceback_later(self.seconds, exit=True)

    def open(self, path: Path, password: str | None, dpi: int) -> int:
        """Open a file in place of the last one, and return its number of pages."""
        self.close()
        self.path, self.password = path, password
        _take_printed()
        self.source: PageSource = open_source(path, password, dpi)
        self._printed = _take_printed()  # an image of one frame is decoded as it is opened
        return self.source.page_count

    def close(self) -> None:
        self.kept: Any = None  # for what one call leaves to the next
        if hasattr(self, "source"):
            self.source.close()
            del self.source

    def needs_password(self) -> bool:
        return self.source.needs_password

    def outline(self) -> list[Bookmark]:
        return self.source.outline()

    def render(self, number: int) -> Picture:
        _take_printed()
        picture = self.source.render(number)
        complaint, self._printed = _DECODER_ERROR.search(self._printed + _take_printed()), ""
        return replace(picture, warnings=(damage_warning(complaint[0]),)) if complaint else picture


def open_source(path: Path, password: str | None, dpi: int) -> PageSource:
    """Open a file as a PDF or an image, by its content and not by its suffix."""
    try:
        if path.is_dir():
            raise InputError("This is a folder. Use `ocr batch` for folders.")
        with path.open("rb") as file:
            head = file.read(1024)  # a PDF's header may be anywhere in these
    except OSError as error:
        raise InputError.from_os_error(error) from error
    if not head:
        raise InputError("The file is empty. Copy or download it again.")
    # PyMuPDF would open HTML and plain text too, so it gets only what says that it is a PDF.
    is_pdf = b"%PDF-" in head and not head.startswith(_IMAGE_SIGNATURES) and head[4:8] != _HEIF_SIGNATURE
    # Imported here, because the parent process needs neither, and a child often only one.
    if is_pdf:
        from ocrcli.sources.pdf.source import PdfSource

        return PdfSource(path, password, dpi)
    from ocrcli.sources.image import ImageSource

    return ImageSource(path)


def main(parent: Pipe) -> None:
    """Answer the parent's calls, one at a time, until it ends."""
    file = OpenFile()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for number, (function, arguments, seconds) in enumerate(parent, 1):
        file.seconds = seconds
        file.restart_timer()  # which ends a hang even if the parent has been killed
        try:
            answer = function(file, *arguments)
        except OcrError as error:
            answer = error
        faulthandler.cancel_dump_traceback_later()
        parent.send(answer)
        if number % _CALLS_BETWEEN_TRIMS == 0:
            trim_heap()  # or over a long file this process grows to three times its size


def _take_printed() -> str:
    """Return the start of what has been printed on stderr, which is a temporary file here, and empty it."""
    os.lseek(2, 0, os.SEEK_SET)
    printed = os.read(2, _MOST_PRINTED_BYTES)
    os.lseek(2, 0, os.SEEK_SET)
    os.ftruncate(2, 0)
    return printed.decode(errors="replace")
