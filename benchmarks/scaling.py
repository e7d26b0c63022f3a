"""Times a born-digital page with ten times the cells, drawings or words: python benchmarks/scaling.py

Only the page's own reading is timed, in processor time. The best of three runs counts.
"""

import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pymupdf
from runs import describe_machine

from ocrcli.catalog.cards import all_cards
from ocrcli.core.options import Options
from ocrcli.pipeline.without_model import read_without_model
from ocrcli.sources.open_file import OpenFile, open_source

PROSE = "the harbour was sounded at low water and depths were quickly logged by its pilot"


def cells(shape: pymupdf.Shape, count: int) -> None:
    columns = round((count / 3) ** 0.5)
    rows = count // columns
    for row in range(rows):
        for column in range(columns):
            shape.insert_text((42 + 30 * column, 68 + 10 * row), str(1000 * row + column), fontsize=6)
    for row in range(rows + 1):
        shape.draw_line((40, 60 + 10 * row), (40 + 30 * columns, 60 + 10 * row))
    for column in range(columns + 1):
        shape.draw_line((40 + 30 * column, 60), (40 + 30 * column, 60 + 10 * rows))
    shape.finish(width=0.3, closePath=False)


def drawings(shape: pymupdf.Shape, count: int) -> None:
    chance = random.Random(0)
    for _ in range(count):
        left, top = chance.uniform(40, 1100), chance.uniform(60, 1500)
        shape.draw_rect((left, top, left + chance.uniform(3, 20), top + chance.uniform(3, 20)))
        shape.finish(width=0.3, fill=(chance.random(), 0.8, 0.8))


def words(shape: pymupdf.Shape, count: int) -> None:
    chance = random.Random(0)
    for line in range(count // 10):
        column, row = divmod(line, 200)
        point = (40 + 190 * column, 70 + 7 * row + 7 * (row // 10))
        shape.insert_text(point, " ".join(chance.choices(PROSE.split(), k=10)), fontsize=6)


CASES = [(cells, 300), (drawings, 500), (words, 1000)]


def seconds(fill: Callable[[pymupdf.Shape, int], None], count: int) -> float:
    card, options = all_cards()["granite-docling"], Options(ocr_mode="never")
    with pymupdf.open() as pdf, tempfile.TemporaryDirectory() as folder:
        shape = pdf.new_page(width=1190, height=1684).new_shape()
        shape.insert_text((40, 40), "Survey of the northern district", fontsize=14)
        fill(shape, count)
        shape.commit()
        pdf.save(path := Path(folder, "page.pdf"))
        times = []
        for _ in range(3):
            began, file = time.process_time(), OpenFile()
            file.source = open_source(path, None, card.dpi)
            assert read_without_model(file, 1, card, options)
            file.source.close()
            times.append(time.process_time() - began)
    return min(times)


def main() -> None:
    describe_machine()
    print("| Content | Few | Seconds | Many | Seconds | Ratio |\n|---|---|---|---|---|---|")
    for fill, count in CASES:
        few, many = seconds(fill, count), seconds(fill, 10 * count)
        print(f"| {fill.__name__} | {count:,} | {few:.2f} | {10 * count:,} | {many:.2f} | {many / few:.1f} |")


if __name__ == "__main__":
    main()
