"""Gets the image of each figure for a Word file: from the source's pages, or from beside a saved result."""

import io
import os
from contextlib import suppress
from pathlib import Path

from PIL import Image

from ocrcli.core.document import Block, Page
from ocrcli.core.errors import InputError
from ocrcli.sources.crops import crop_as_png
from ocrcli.sources.sandbox import Sandbox
from ocrcli.writers.figures import is_saved_figure


class Pictures:
    def __init__(self, origin: Path, sandbox: Sandbox | None, linked_from: Path) -> None:
        """`origin` is the file that was read. A saved result's links are relative to `linked_from`."""
        self._origin = origin
        self._sandbox = sandbox
        self._linked_from = linked_from
        self._is_open = False
        self._cut: dict[int, bytes | None] = {}  # by the id of each figure of the page in hand

    def png_of(self, page: Page, figure: Block) -> bytes | None:
        if not self._sandbox:
            return self._saved(figure.image) if figure.image else None
        if id(figure) not in self._cut:
            figures = [block for block in page.blocks if block.type == "figure"]
            self._cut = dict.fromkeys(map(id, figures))
            with suppress(InputError):  # the file went away while it was being read
                self._is_open = self._is_open or bool(self._sandbox.open(self._origin))
                place = (page.number, [block.bbox for block in figures], (page.width, page.height))
                self._cut.update(
                    zip(map(id, figures), self._sandbox.call(crop_as_png, *place, page.rotation), strict=True)
                )
        return self._cut[id(figure)]

    def _saved(self, link: str) -> bytes | None:
        """Return a figure's file if it is under the result's folder. An edited link could name any file."""
        with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            file = Path(os.path.realpath(self._linked_from / link))
            if (
                is_saved_figure(file)
                and file.is_relative_to(self._origin.resolve().parent)
                and file.is_file()
            ):
                Image.open(io.BytesIO(png := file.read_bytes()), formats=["PNG"]).verify()
                return png
        return None
