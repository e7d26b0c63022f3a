"""Photos of a page of known lines, with the strips that a detector would find in them."""

import io
import math

import numpy as np
import pymupdf
from PIL import Image, ImageDraw, ImageFont
from typeset import LEFT, RIGHT

from ocrcli.core.projection import Projection
from ocrcli.readers.lines.strips import Strip

PAGE, FRAME = (460, 420), (900, 800)
LINES = LEFT + RIGHT
AT_AN_ANGLE = Projection(np.array([[1.0, -0.32, 260], [0.16, 0.8, 170], [1.5e-4, -5e-4, 1]]))
AS_SCANNED = Projection(np.eye(3))


def write(image, lines, left=40, top=40, face="helv", size=20):
    """Write the lines, and return the box of each."""
    draw, font = ImageDraw.Draw(image), ImageFont.truetype(io.BytesIO(pymupdf.Font(face).buffer), size)
    boxes = []
    for row, line in enumerate(lines):
        y = top + 1.8 * size * row
        draw.text((left, y), line, "black", font)
        boxes.append((left - 3, y - size / 5, left + font.getlength(line) + 3, y + 1.2 * size))
    return boxes


def written(lines=LINES, page=PAGE, **options):
    image = Image.new("RGB", page, "white")
    return image, write(image, lines, **options)


def strips_of(boxes, projection=AS_SCANNED):
    strips = []
    for left, top, right, bottom in boxes:
        start, end = projection.points(np.array([(x, (top + bottom) / 2) for x in (left, right)]))
        height = (bottom - top) * math.hypot(*projection.near((left, top, right, bottom))[2:4])
        angle = math.degrees(math.atan2(*(end - start)[::-1]))
        strips.append(Strip(*((start + end) / 2).tolist(), math.dist(start, end), height, angle))
    return strips


def photographed(page, projection=AT_AN_ANGLE, desk=(110, 70, 40), frame=FRAME):
    """The page on a desk, beside a blue thing."""
    photo, back = Image.new("RGB", frame, desk), projection.inverse.matrix
    photo.paste("blue", (20, 20, 90, 120))
    numbers = (back / back[2, 2]).ravel()[:8]
    seen = page.convert("RGBA").transform(
        frame, Image.Transform.PERSPECTIVE, numbers, Image.Resampling.BICUBIC
    )
    photo.paste(seen, mask=seen)
    return photo


def shaded(image):
    """With a soft shadow over its right half, and some noise."""
    light = 0.9 - 0.5 / (1 + np.exp((image.width / 2 - np.arange(image.width)) / 15))
    noise = np.random.default_rng(0).normal(0, 2, (image.height, image.width, 1))
    return Image.fromarray((np.asarray(image) * light[:, None] + noise).clip(0, 255).astype(np.uint8))
