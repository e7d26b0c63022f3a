"""Typesets the example pages and spoils them as a scanner would. Everything in them is made up."""

import io
from pathlib import Path

import numpy as np
import pymupdf
from PIL import Image, ImageFilter

HERE = Path(__file__).parent
STYLE = """
* { font-family: serif; font-size: 11.5pt; }
h1 { font-size: 20pt; text-align: center; }
h2 { font-size: 14pt; }
table { border-collapse: collapse; }
td, th { border: 0.6pt solid black; padding: 3pt 16pt; text-align: left; }
"""


def write(page: pymupdf.Page, top: float, html: str, left: float = 72) -> None:
    page.insert_htmlbox(pymupdf.Rect(left, top, page.rect.width - left, page.rect.height), html, css=STYLE)


def draw_formula(page: pymupdf.Page, x: float, y: float) -> None:
    """T = 2 pi sqrt(L / g), with `y` as its baseline."""
    page.insert_text((x, y), "T", fontname="tiit", fontsize=13)
    page.insert_text((x + 12, y), "= 2", fontname="tiro", fontsize=13)
    page.insert_text((x + 30, y), "p", fontname="symb", fontsize=13)
    root = [(40, -2), (43, -4), (47, 13), (52, -20), (69, -20)]
    page.draw_polyline([(x + dx, y + dy) for dx, dy in root], width=0.7, closePath=False)
    page.insert_text((x + 56, y - 7), "L", fontname="tiit", fontsize=13)
    page.draw_line((x + 54, y - 3.5), (x + 67, y - 3.5), width=0.6)
    page.insert_text((x + 57, y + 8), "g", fontname="tiit", fontsize=13)


def draw_pendulum(page: pymupdf.Page, x: float, y: float) -> None:
    page.draw_rect((x - 70, y, x + 70, y + 8), fill=(0.4, 0.4, 0.4))
    page.draw_line((x, y + 8), (x, y + 100), dashes="[3 3] 0")
    page.draw_curve((x - 48, y + 82), (x, y + 108), (x + 48, y + 82), dashes="[1 2] 0", closePath=False)
    for side, grey in ((-1, 0.85), (1, 0.3)):
        page.draw_line((x, y + 8), (x + side * 48, y + 82))
        page.draw_circle((x + side * 48, y + 82), 10, fill=(grey, grey, grey))


def lab_report() -> pymupdf.Page:
    page = pymupdf.open().new_page(width=612, height=792)
    write(
        page,
        56,
        """<h1>Measuring Gravity with a Pendulum</h1>
        <h2>1. Method</h2>
        <p>A brass weight was hung from a fixed beam and set swinging through a small angle. Each length
        of string was tested in the same way:</p>
        <ul><li>Measure the string from the beam to the centre of the weight.</li>
        <li>Time twenty full swings with a stopwatch.</li>
        <li>Divide the total by twenty to find the period.</li></ul>
        <p>For small angles, the period depends only on the length and on gravity:</p>""",
    )
    draw_formula(page, 272, 276)
    write(
        page, 288, "<p>The timing error shrinks as more swings are counted, which is why we used twenty.</p>"
    )
    draw_pendulum(page, 306, 350)
    write(page, 456, '<p style="text-align: center">Figure 1: The pendulum at both ends of its swing.</p>')
    write(page, 484, "<h2>2. Results</h2>")
    rows = [
        ("0.25", "20.1", "1.005", "9.77"),
        ("0.50", "28.4", "1.420", "9.79"),
        ("1.00", "40.1", "2.005", "9.82"),
    ]
    head = "<tr><th>Length (m)</th><th>Time (s)</th><th>Period (s)</th><th>Gravity</th></tr>"
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    write(page, 534, f"<table>{head}{body}</table>", left=120)
    write(page, 634, "<p>The mean of the three trials is 9.79, within one percent of the accepted value.</p>")
    page.insert_text((303, 752), "1", fontname="tiro", fontsize=10)
    return page


def note() -> pymupdf.Page:
    page = pymupdf.open().new_page(width=300, height=130)
    html = "<h2>Ferry notice</h2><p>The last boat leaves the north pier at 18:45. Tickets cost $12 each.</p>"
    write(page, 8, html, left=20)
    return page


def scan(page: pymupdf.Page, dpi: int) -> Image.Image:
    pixmap = page.get_pixmap(dpi=dpi, colorspace=pymupdf.csGRAY)
    image = Image.frombytes("L", (pixmap.width, pixmap.height), pixmap.samples)
    image = image.rotate(0.4, Image.Resampling.BICUBIC, fillcolor=255).filter(ImageFilter.GaussianBlur(0.6))
    grain = np.random.default_rng(0).normal(0, 3, (image.height, image.width))
    return Image.fromarray((np.asarray(image) * 0.86 + 22 + grain).clip(0, 255).astype(np.uint8))


def main() -> None:
    jpeg = io.BytesIO()
    scan(lab_report(), dpi=200).save(jpeg, "JPEG", quality=55)
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=612, height=792)
        page.insert_image(page.rect, stream=jpeg.getvalue())
        pdf.save(HERE / "scan.pdf", no_new_id=True)
    scan(note(), dpi=150).save(HERE / "note.jpg", quality=80)


if __name__ == "__main__":
    main()
