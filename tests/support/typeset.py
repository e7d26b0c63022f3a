"""Pages of known lines, and a stand-in for a model that reads whichever of them it is shown.

Each line has its own shade of dark green and begins in blue, which survives cropping, scaling and turning.
"""

import io
import json
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pymupdf
from PIL import Image, ImageDraw, ImageFont
from stand_ins import element, reply_of

from ocrcli.core.lines import Line
from ocrcli.core.words import Word

LEFT = [
    "The harbour was sounded at low tide",
    "and the depths were all entered in",
    "the log that the pilot keeps aboard.",
    "Both buoys had drifted to the north",
    "of their marks by about 140 metres,",
    "so the tender towed them back home.",
]
RIGHT = [
    "Work on the outer wall is to begin",
    "when the autumn gales have blown out",
    "and the stone has been landed there.",
]
_STEP = 7


@cache
def font(size):
    return ImageFont.truetype(io.BytesIO(pymupdf.Font("helv").buffer), size)


class Typeset:
    def __init__(self, size=(1400, 1000)):
        self.image = Image.new("RGB", size, "white")
        self.lines = []
        self.paragraphs = []  # of each line
        self.shown = []  # the lines in each request so far

    def add(self, texts, left=100, top=200, size=26):
        draw, paragraph = ImageDraw.Draw(self.image), len(self.lines)
        for row, text in enumerate(texts):
            place, green = (left, top + 1.45 * size * row), _STEP * len(self.lines)
            draw.text(place, text[0], (0, green, 120), font(size))
            draw.text(
                (place[0] + font(size).getlength(text[0]), place[1]), text[1:], (0, green, 0), font(size)
            )
            self.lines.append(Line([Word(text, draw.textbbox(place, text, font(size)))], bool(row)))
            self.paragraphs.append(paragraph)
        return self

    def save(self, name="a.png"):
        self.image.save(name)
        return name

    def blocks(self, request):
        """[text, box in DocTags' units] for each paragraph that it shows. None if that is not upright."""
        pixels = np.asarray(request.image, float)
        ys, xs = np.nonzero((pixels[..., 0] < 130) & ((pixels[..., 0] > 0) | (pixels[..., 2] > 90)))
        ink = 255 - pixels[ys, xs]
        green, blue = (255 * (1 - ink[:, channel] / ink[:, 0]) for channel in (1, 2))
        boxes = {}
        shades = [np.abs(green - _STEP * index) < 1.5 for index in range(len(self.lines))]
        densities = [own.sum() / len(line.text) for own, line in zip(shades, self.lines, strict=True)]
        for index, own in enumerate(shades):
            if densities[index] <= 0.2 * max(densities):  # resampling gives a few pixels a neighbour's shade
                continue
            box = (
                *np.quantile([xs[own], ys[own]], 0.002, axis=1),
                *np.quantile([xs[own], ys[own]], 0.998, axis=1),
            )
            first = xs[own & (blue > 90)]
            if box[3] - box[1] > box[2] - box[0] or not len(first) or first.mean() > xs[own].mean():
                return None
            boxes[index] = np.array(box) * 500 / (request.image.size * 2)
        self.shown.append([*boxes])
        found = []
        for _, indices in groupby(boxes, key=self.paragraphs.__getitem__):
            own = {self.lines[index].text + " " * index: boxes[index] for index in indices}
            corners = np.array([*own.values()])
            box = [*np.floor(corners[:, :2].min(axis=0)), *np.ceil(corners[:, 2:].max(axis=0))]
            found.append([" ".join(" ".join(own).split()), [*map(int, box)]])
        return found

    def model(self, on_the_page=None, on_crops=None):
        """A reader's script. Each of the two may change the blocks, or give a reply in their place."""

        def script(request):
            blocks = self.blocks(request)
            if blocks is None:
                return unsure(reply_of(element("text", "uoqe siq jo", (40, 50, 200, 80))))
            change = on_the_page if request.image.size == self.image.size else on_crops
            changed = change(blocks) if change else blocks
            return changed if hasattr(changed, "text") else reply_of(doctags(changed))

        return script


def doctags(blocks):
    return "".join(element("text", text, box) for text, box in blocks)


def unsure(reply, logprob=-1.5):
    return replace(reply, logprobs=[logprob] * len(reply.logprobs))


def two_columns():
    return Typeset().add(LEFT[:3]).add(LEFT[3:], top=400).add(RIGHT, left=750)


def paragraphs(*groups):
    return [" ".join(lines) for lines in groups]


def read_page(ocr, file, *flags):
    """Its first page, as JSON."""
    assert ocr("run", file, "-f", "json", "-f", "md", *flags).code == 0
    return json.loads(Path(f"output/{Path(file).stem}.json").read_bytes())["pages"][0]


def texts(page):
    return [block["content"] for block in page["blocks"] if block["content"]]
