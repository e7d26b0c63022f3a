"""Pictures of known words, drawn in the font that comes with Pillow."""

import re
from difflib import SequenceMatcher

from PIL import Image, ImageDraw, ImageFont

LINE = "The ferry leaves the north pier at 18:45."
_HEADING = "Harbour notice"
_PARAGRAPHS = [
    [
        "From the first of March the morning boat will call at both",
        "islands. Passengers with bicycles should arrive twenty minutes",
        "before it sails, and wait beside the green gate.",
    ],
    [
        "The office on Quay Street is open from 9 to 17 on weekdays.",
        "Season tickets numbered 2048 to 3176 can be renewed there.",
    ],
]
PAGE = " ".join([_HEADING, *(line for paragraph in _PARAGRAPHS for line in paragraph)])


def line_picture() -> Image.Image:
    image = Image.new("RGB", (600, 72), "white")
    ImageDraw.Draw(image).text((30, 20), LINE, "black", ImageFont.load_default(28))
    return image


def page_picture() -> Image.Image:
    """Large enough that every model cuts it into tiles, or sees it at a size of its own."""
    image = Image.new("RGB", (1100, 560), "white")
    draw = ImageDraw.Draw(image)
    draw.text((100, 90), _HEADING, "black", ImageFont.load_default(46), stroke_width=1)
    for top, lines in zip((190, 350), _PARAGRAPHS, strict=True):
        draw.multiline_text((100, top), "\n".join(lines), "black", ImageFont.load_default(30), spacing=14)
    return image


def likeness(read: str, known: str) -> float:
    """From 0 to 1, over letters and digits alone: spacing and punctuation are a model's style."""
    a, b = (re.sub(r"[\W_]", "", text).lower() for text in (read, known))
    return SequenceMatcher(None, a, b, autojunk=False).ratio()
