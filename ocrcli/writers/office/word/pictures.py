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
        self._is_open = self._has_failed = False
        self._cut: dict[int, bytes] = {}  # by the id of each figure of the page in hand

    def png_of(self, page: Page, figure: Block) -> bytes | None:
        if not self._sandbox:
            return self._saved(figure.image) if figure.image else None
        if id(figure) not in self._cut and not self._has_failed:
            try:
                self._cut = self._cut_from(page, self._sandbox)
            except InputError:  # no other page is tried, because each might hang for minutes
                self._has_failed = True
        return self._cut.get(id(figure))

    def _cut_from(self, page: Page, sandbox: Sandbox) -> dict[int, bytes]:
        if not self._is_open:
            sandbox.open(self._origin)
            self._is_open = True
        figures = [block for block in page.blocks if block.type == "figure"]
        boxes = [block.bbox for block in figures]
        pngs = sandbox.call(crop_as_png, page.number, boxes, (page.width, page.height), page.rotation)
        return dict(zip(map(id, figures), pngs, strict=True))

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
