from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ocrcli.document import Box

if TYPE_CHECKING:
    import numpy as np

# PP-DocLayout's labels in the order of their ids, which its own config.json names less finely.
# Each has the type of its block, and the task that reads it, if any does.
DOCLAYOUT_LABELS: dict[str, tuple[str, str | None]] = {
    "abstract": ("text", "text"),
    "algorithm": ("text", "text"),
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


@dataclass(frozen=True, eq=False)
class Region:
    label: str
    box: Box  # in the pixels of the page's picture
    score: float = 1.0
    # Which cells of a coarse grid over the whole page it covers. None stands for its whole box.
    mask: "np.ndarray | None" = field(default=None, repr=False)

    @property
    def block_type(self) -> str:
        return _LABELS[self.label][0]

    @property
    def task(self) -> str | None:
        return _LABELS[self.label][1]

    @property
    def is_picture(self) -> bool:
        return self.task is None or self.block_type == "figure"
