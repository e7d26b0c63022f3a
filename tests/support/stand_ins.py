"""Small inputs, and a reader that needs no model."""

from pathlib import Path

import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageDraw

from ocrcli.readers.base import Reply

REPOSITORY = Path(__file__).resolve().parents[2]
EXAMPLES = REPOSITORY / "examples"
CORPUS = REPOSITORY.parent / "shared" / "corpus"
PUBLISHED = REPOSITORY.parent / "shared" / "models"
needs_shared = pytest.mark.skipif(not CORPUS.exists(), reason="needs ../shared")


def reply_of(text, stopped=True):
    """A token a character."""
    return Reply([ord(char) for char in text], list(text), [-0.1] * len(text), len(text), stopped)


def element(name, text, box=(50, 100, 450, 150)):
    return f"<{name}>{''.join(f'<loc_{n}>' for n in box)}{text}</{name}>\n"


def shade_of(request):
    return request.image.getpixel((0, 0))[0]


class ScriptedReader:
    """Answers the newest request first, and by default reads a page's shade of grey."""

    description = "scripted reader"
    capacity = 3

    def __init__(self):
        self.script = lambda request: reply_of(element("text", f"shade {shade_of(request)}"))
        self.requests = []
        self.loads = 0
        self.most_in_flight = 0

    @property
    def in_flight(self):
        return len(self.requests)

    def submit(self, request):
        self.requests.append(request)
        self.most_in_flight = max(self.most_in_flight, self.in_flight)

    def step(self):
        request = self.requests.pop()
        request.on_progress(1.0, 1)
        request.on_reply(self.script(request))

    def cancel(self, callbacks=None):
        self.requests = [request for request in self.requests if not request.is_among(callbacks)]


def tree(folder="output"):
    files = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in files if ".ocr" not in path.parts)


def panel(shade, size):
    """The box and the shade of a patch that keeps a grey page from counting as blank."""
    return (0.2 * size[0], 0.4 * size[1], 0.8 * size[0], 0.9 * size[1]), 0 if shade > 127 else 255


def make_image(path, shade=200, size=(60, 80)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image, (box, contrast) = Image.new("RGB", size, (shade,) * 3), panel(shade, size)
    ImageDraw.Draw(image).rectangle(box, (contrast,) * 3)
    image.save(path)
    return Path(path)


def noise(size, seed=0):
    return Image.fromarray(
        np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), dtype=np.uint8)
    )


def make_noise(path, size, seed=0):
    noise(size, seed).save(path)
    return Path(path)


def make_pdf(path, shades=(10, 20, 30), size=(200, 300), **save_options):
    with pymupdf.open() as pdf:
        for shade in shades:
            page = pdf.new_page(width=size[0], height=size[1])
            page.draw_rect(page.rect, color=None, fill=((shade + 0.2) / 255,) * 3)
            box, contrast = panel(shade, size)
            page.draw_rect(box, color=None, fill=(contrast / 255,) * 3)
        pdf.save(path, **save_options)
    return Path(path)


def write_endless(path, pages):
    """Each page draws a form that draws another ten times, twelve deep."""
    with pymupdf.open() as pdf:
        resources, drawing = "<<>>", b"q Q"
        for _ in range(12):
            form = pdf.get_new_xref()
            pdf.update_object(form, f"<</Subtype/Form/BBox[0 0 9 9]/Resources {resources}>>")
            pdf.update_stream(form, drawing)
            resources, drawing = f"<</XObject<</F {form} 0 R>>>>", b"/F Do " * 10
        for _ in range(pages):
            page = pdf.new_page(width=50, height=50)
            page.draw_line((0, 0), (9, 9))
            pdf.update_stream(page.get_contents()[0], drawing)
            pdf.xref_set_key(page.xref, "Resources", resources)
        pdf.save(path)
    return Path(path)
