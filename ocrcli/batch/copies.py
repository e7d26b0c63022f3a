"""Inputs that have no path: bytes, file objects and images. Each is copied to a file for a sandbox."""

import io
import os
import shutil
import tempfile
import weakref
from itertools import count
from pathlib import Path
from typing import IO, Any

from PIL import Image
from PIL.ExifTags import Base as Tag

from ocrcli.core.errors import InputError, UsageError, first_line
from ocrcli.sources.limits import MOST_IMAGE_PIXELS

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image

MOST_COPIED_BYTES = 2 * 10**9  # so that an endless pipe does not fill the disk
_BYTES_AT_A_TIME = 2**20
_UNNAMED = "document"
_LONGEST_NAME = 200  # bytes. File systems allow 255
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
_TIFF_MODES = ("CMYK", "LAB", "F", "I", "I;16B", "I;16L")


class Copies:
    """The copies that one conversion reads, in a private temporary folder. `close` deletes them."""

    def __init__(self) -> None:
        self._folder: Path | None = None

    def path_of(self, source: Source, name: str | None = None) -> Path:
        """Return the path of a file, or of a new copy of anything else. A copy gets `name`, or its own."""
        if isinstance(source, str | os.PathLike):
            return Path(os.fsdecode(source))
        if isinstance(source, bytes | bytearray | memoryview):
            source = io.BytesIO(source)
        if not (isinstance(source, Image.Image) or hasattr(source, "read")):
            raise UsageError(
                f"Cannot read an object of type {type(source).__name__}. "
                "Give a path, bytes, a binary file object or a PIL image."
            )
        name = _safe_name(name or getattr(source, "name", None) or getattr(source, "filename", None))
        try:
            with open(path := self._free_path(name), "xb", opener=_for_owner_only) as copy:
                if isinstance(source, Image.Image):
                    _save_image(source, copy)
                else:
                    _save_stream(source, copy)
        except (OSError, ValueError, InputError) as error:
            raise InputError(f"{name}: {first_line(error)}.") from error
        return path

    def holds(self, path: Path) -> bool:
        return path.parent == self._folder

    def shown(self, path: Path) -> Path:
        """Return the path by which the user knows an input. That of a copy is only its name."""
        return Path(path.name) if self.holds(path) else path

    def without_folder(self, message: str) -> str:
        return message.replace(f"{self._folder}{os.sep}", "") if self._folder else message

    def close(self) -> None:
        if self._folder:
            self._delete()

    def _free_path(self, name: str) -> Path:
        if not self._folder:
            self._folder = Path(tempfile.mkdtemp(prefix="ocr-"))
            # A generator that is never started runs none of its own clean-up.
            self._delete = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
            self._numbers = count(2)
        path = first = self._folder / name
        while path.exists():
            path = first.with_stem(f"{first.stem}-{next(self._numbers)}")
        return path


def _safe_name(given: object) -> str:
    """Return a plain file name. It may come from a stranger, and stdin's is `<stdin>`."""
    last = given.replace("\\", "/").rpartition("/")[2] if isinstance(given, str) else ""
    name = "".join(char for char in last if char.isprintable() and char not in '<>:"|?*')
    name = name.encode()[-_LONGEST_NAME:].decode(errors="ignore").strip(". ")
    # A saved result is parsed outside the sandbox and names other files, so a copy is never taken for one.
    return f"{name}.data" if name.lower().endswith(".json") else name or _UNNAMED


def _for_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _save_stream(stream: Any, copy: IO[bytes]) -> None:
    if not isinstance(stream.read(0), bytes):
        raise UsageError("The file object gives text. Open it in binary mode, with 'rb'.")
    while data := stream.read(_BYTES_AT_A_TIME):
        if copy.tell() + len(data) > MOST_COPIED_BYTES:
            raise InputError(f"It is over the limit of {MOST_COPIED_BYTES // 10**9} GB. Give it as a file")
        copy.write(data)


def _save_image(image: Image.Image, copy: IO[bytes]) -> None:
    """Save an image's present frame without loss, with the tags that say how it is to be shown."""
    if image.width * image.height > MOST_IMAGE_PIXELS:
        raise InputError(f"It is over the limit of {MOST_IMAGE_PIXELS // 10**6} megapixels. Scale it down")
    image.load()  # which may turn it, and clear its tag
    tags = {"dpi": image.info["dpi"]} if "dpi" in image.info else {}
    tags["exif"] = exif = Image.Exif()
    exif[Tag.Orientation] = image.getexif().get(Tag.Orientation, 1)
    if image.mode in _TIFF_MODES:
        image.copy().save(copy, "TIFF", compression="raw", **tags)
    else:
        image = image if image.mode in _PNG_MODES else image.convert("RGBA")
        image.save(copy, "PNG", compress_level=1, **tags)
