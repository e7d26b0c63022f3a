"""Regions: the parts of a page, each with a label that says what it is and so how it is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ocrcli.core.document import Block
from ocrcli.core.geometry import Box, Transform, intersection, rounded, union
from ocrcli.core.words import Word

if TYPE_CHECKING:
    import numpy as np

# PP-DocLayout's labels in the order of their ids, which its own config.json names less finely.
# Each has the type of its block, and the task that reads it, if any does.
DOCLAYOUT_LABELS: dict[str, tuple[str, str | None]] = {
    "abstract": ("text", "text"),
    "algorithm": ("text", "code"),
    "aside_text": ("text", "text"),
    "chart": ("figure", None),  # values read off it would be estimates, passing for the page's text
    "content": ("text", "text"),
    "display_formula": ("formula", "formula"),
    "doc_title": ("title", "text"),
    "figure_title": ("caption", "text"),
    "footer": ("footer", "text"),
    "footer_image": ("footer", None),
    "footnote": ("footnote", "text"),
    "formula_number": ("text", "text"),
    "header": ("header", "text"),
    "header_image": ("header", None),
    "image": ("figure", None),
    "inline_formula": ("formula", "formula"),
    "number": ("footer", "text"),
    "paragraph_title": ("heading", "text"),
    "reference": ("text", "text"),
    "reference_content": ("text", "text"),
    "seal": ("figure", "seal"),
    "table": ("table", "table"),
    "text": ("text", "text"),
    "vertical_text": ("text", "text"),
    "vision_footnote": ("footnote", "text"),
}
_LABELS = DOCLAYOUT_LABELS | {"list_item": ("list_item", "text"), "image_with_words": ("figure", "text")}


@dataclass(eq=False)
class Region:
    """A part of a page. One found in a picture has only a label and a box; one found from words has more."""

    label: str
    box: Box
    score: float = 1.0
    # Which cells of a coarse grid over the whole page it covers. None stands for its whole box.
    mask: "np.ndarray | None" = field(default=None, repr=False)
    words: list[Word] = field(default_factory=list, repr=False)
    blocks: Sequence[Block] = ()  # what its words say. With `needs_model` they are only a best effort
    needs_model: str | None = None  # why its words do not settle it, as in "it holds mathematics"
    table_words: Sequence[Word] = ()  # in reading order, if it is a table whose rows and columns are in doubt
    is_usable: bool = False  # its blocks have all its words but a few gaps, so a model may only add to them
    level: int | None = None  # of a heading, from 1, if the file's own tags give it
    may_be_heading: bool = False  # it is labelled as a header, and is a heading unless it proves to be one

    def absorb(self, other: "Region") -> None:
        self.words, self.box = self.words + other.words, union([self.box, other.box])

    def transformed(self, transform: Transform, limits: Box) -> "Region":
        """Return the same region in another coordinate space, in which the page has the box `limits`.

        Its words are left behind, as its blocks hold their text.
        """

        def placed(box: Box) -> Box:
            return rounded(intersection(transform(box), limits))

        return replace(
            self,
            box=placed(self.box),
            words=[],
            table_words=[word.transformed(transform) for word in self.table_words],
            blocks=[block.model_copy(update={"bbox": placed(block.bbox)}) for block in self.blocks],
        )

    @property
    def block_type(self) -> str:
        return _LABELS[self.label][0]

    @property
    def task(self) -> str | None:
        return _LABELS[self.label][1]

    @property
    def is_picture(self) -> bool:
        return self.task is None or self.block_type == "figure"
