"""Cuts figures out of their pages."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from ocrcli.document import Block, Page
from ocrcli.geometry import scaled, whole_pixels
from ocrcli.ink.pose import Pose
from ocrcli.sources.base import Picture

_FOLDER_SUFFIX = "_figures"
_FILE_NAME = re.compile(r"page-[0-9]+-figure-[0-9]+\.png")


def figures_of(page: Page) -> list[Block]:
    return [block for block in page.blocks if block.type == "figure"]


def cut_figures(page: Page, picture: Picture, stem: str) -> Iterator[tuple[Block, str, bytes]]:
    """Each figure, with its file's path relative to the document called `stem`, and its PNG."""
    image = Pose(page.rotation).applied(picture.image)
    across, down = image.width / page.width, image.height / page.height
    for index, block in enumerate(figures_of(page), start=1):
        png = io.BytesIO()
        image.crop(whole_pixels(scaled(block.bbox, across, down), *image.size)).save(png, "PNG")
        yield block, f"{stem}{_FOLDER_SUFFIX}/page-{page.number}-figure-{index}.png", png.getvalue()


def is_saved_figure(path: Path) -> bool:
    return path.parent.name.endswith(_FOLDER_SUFFIX) and _FILE_NAME.fullmatch(path.name) is not None
