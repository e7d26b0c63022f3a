"""Opens a file by what it holds, whatever its suffix says."""

from pathlib import Path

from ocrcli.errors import InputError
from ocrcli.sources.base import PageSource
from ocrcli.sources.image import ImageSource
from ocrcli.sources.pdf import PdfSource

_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*", b"MM\0", b"RIFF", b"BM")
_HEIF_SIGNATURE = b"ftyp"


def open_source(path: Path, password: str | None, dpi: int) -> PageSource:
    try:
        if path.is_dir():
            raise InputError("This is a folder. Use `ocr batch` for folders.")
        if path.exists() and not path.is_file():
            raise InputError("This is a pipe or a device. Save it to a file first.")
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError as error:
        raise InputError.from_os_error(error) from error
    if not head:
        raise InputError("The file is empty. Copy or download it again.")
    # PyMuPDF would open HTML and plain text too, so it gets only what says that it is a PDF.
    is_pdf = b"%PDF-" in head and not head.startswith(_IMAGE_SIGNATURES) and head[4:8] != _HEIF_SIGNATURE
    return PdfSource(path, password, dpi) if is_pdf else ImageSource(path)
