"""Small PDF pages for the tests of the text layer."""

import io

import numpy as np
import pymupdf
from PIL import Image

from ocrcli.pipeline.analysis import AnalysisOptions, analyse_layer
from ocrcli.sources.pdf.text_layer import read_layer

SENTENCE = "The harbour was sounded at low water and the depths were quickly logged by the pilot."
PROSE = " ".join([SENTENCE] * 4)


def new_page(width=400, height=400):
    return pymupdf.open().new_page(width=width, height=height)


def with_prose(page, top=40):
    page.insert_textbox((40, top, 360, top + 90), PROSE, fontsize=10)
    return page


def reopened(page):
    return pymupdf.open(stream=page.parent.tobytes())[0]


def read(page, with_regions=True, zoom=2):
    page = reopened(page)
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
    image = Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples)
    options = AnalysisOptions(
        may_use_layer=with_regions, must_use_layer=False, regions_only=False, may_turn=True
    )
    return analyse_layer(read_layer(page, image), options, image.size)


def blocks(layer):
    return [block for part in layer.regions for block in part.blocks]


def said(layer):
    return [block.content for block in blocks(layer)]


def sound(layer):
    return [line.text for line in layer.lines if line.usable]


def noise(alpha=255):
    pixels = np.random.default_rng(0).integers(0, 255, (200, 200, 4), np.uint8)
    pixels[..., 3] = alpha
    Image.fromarray(pixels).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def write_mapped(page, point, text, unicodes):
    """In a font whose Unicode map says that each key of `unicodes` is its value."""
    font = page.insert_font("tiro")
    page.insert_text(point, text, fontname="tiro", fontsize=11)
    claims = {character: character for character in text} | unicodes
    pairs = "".join(
        f"<{ord(key):02x}> <{value.encode('utf-16-be').hex()}>\n" for key, value in claims.items()
    )
    table = f"1 begincodespacerange <00> <ff> endcodespacerange {len(claims)} beginbfchar\n{pairs}endbfchar"
    pdf = page.parent
    xref = pdf.get_new_xref()
    pdf.update_object(xref, "<<>>")
    pdf.update_stream(xref, f"begincmap {table} endcmap".encode())
    pdf.xref_set_key(font, "ToUnicode", f"{xref} 0 R")
    pdf.xref_set_key(font, "Encoding", "<</BaseEncoding/WinAnsiEncoding/Differences[35/fi]>>")


def write_runs(page, left, baseline, runs):
    """Each run is text, or text with its size, rise and font."""
    for run in runs:
        text, size, rise, font = (run, 10, 0, "helv") if isinstance(run, str) else run
        page.insert_text((left, baseline - rise), text, fontsize=size, fontname=font)
        left += pymupdf.Font(font).text_length(text, size)


def add_field(page, kind, box, value, **settings):
    widget = pymupdf.Widget()
    widget.field_type, widget.rect, widget.field_value = kind, pymupdf.Rect(box), value
    widget.field_name, widget.text_fontsize = f"field{box[0]}-{box[1]}", 10
    for name, setting in settings.items():
        setattr(widget, name, setting)
    return page.add_widget(widget).xref
