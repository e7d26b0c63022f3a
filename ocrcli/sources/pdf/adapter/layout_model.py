"""Runs PyMuPDF's layout model on one thread, in time and memory that do not grow with a page's area."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import pymupdf

from ocrcli.core.geometry import Size, Transform, turned_size
from ocrcli.core.lines import Line
from ocrcli.core.words import plain
from ocrcli.sources.base import Detection
from ocrcli.sources.pdf.rotation import turn_of, unrotated

# In points. The model was trained on sheets of paper, so a poster is shrunk and a scroll is cut into bands.
_WIDEST = 1200
_TALLEST = 1700
_MOST_LINES = 1500  # in a band. The model's cost grows with the square of their number


def detect_on_page(page: pymupdf.Page, turn: int = 0) -> list[Detection]:
    """Return the regions on the stored page turned by `turn`. The model takes sideways prose for a table.

    A page that has too many lines gets no regions.
    """
    with unrotated(page):
        stored = (page.rect.width, page.rect.height)
        upright, (width, height) = Transform.rotation(turn, stored), turned_size(stored, turn)
        scale = min(1, _WIDEST / width)
        count = math.ceil(height * scale / _TALLEST)
        rect = pymupdf.Rect(0, 0, width * scale, height * scale / count)
        detections = []
        for to_band in (Transform(a=scale, d=scale, f=-number * rect.height) for number in range(count)):
            band = _Band(page, rect, pymupdf.Matrix(*upright.then(to_band)))
            if band.get_textpage(0).extractText().count("\n") > _MOST_LINES:
                return []
            for found in _model().predict(band, return_raw=True):
                box, *lines = (
                    to_band.inverse((float(x0), float(y0), float(x1), float(y1)))
                    for x0, y0, x1, y1 in (found["group_bbox"][:4], *found["bboxes"])
                )
                detections.append(Detection(found["class_name"], box, lines))
    return detections


def detect_among_words(lines: Iterable[Line], size: Size) -> list[Detection]:
    """Return the regions among lines that came from no PDF. The model reads only PDFs, so one is made."""
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=size[0], height=size[1])
        shape, font = page.new_shape(), pymupdf.Font("helv")
        for line in lines:
            text, start = plain(line.words), pymupdf.Point(line.box[0], line.baseline)
            stretch = pymupdf.Matrix((line.box[2] - start.x) / (font.text_length(text, line.size) or 1), 1)
            shape.insert_text(start, text, fontsize=line.size, morph=(start, stretch))
        shape.commit()
        return detect_on_page(page)


class _Band:
    """A turned and scaled band of a page, with the methods of `pymupdf.Page` that the model calls."""

    def __init__(self, page: pymupdf.Page, rect: pymupdf.Rect, matrix: pymupdf.Matrix) -> None:
        self._page, self.rect, self._matrix = page, rect, matrix

    def get_pixmap(self) -> pymupdf.Pixmap:
        return pymupdf.Pixmap(pymupdf.csRGB, (0, 0, 1, 1), False)  # the features that we choose ignore it

    def get_textpage(self, flags: int) -> pymupdf.TextPage:
        # The search for underlines and fake bold would take longer than all the rest.
        return self._page.get_textpage(self.rect, flags & ~pymupdf.TEXT_COLLECT_STYLES, self._matrix)

    def get_text(self, _: str, textpage: pymupdf.TextPage) -> dict[str, Any]:
        # A watermark's box would tie together all the lines that it crosses.
        lines = [line for line in _lines(textpage.extractDICT()) if turn_of(line["dir"]) is not None]
        return {"blocks": [{"type": 0, "lines": lines}]}

    def widgets(self) -> list[pymupdf.Widget]:
        return []


def _lines(block: dict[str, Any]) -> list[dict[str, Any]]:
    return [*block.get("lines", ()), *(line for inner in block.get("blocks", ()) for line in _lines(inner))]


@cache
def _model() -> Any:
    import onnxruntime

    # Unless `_get_layout` is some callable, the import spends a second on loading the default model.
    default = pymupdf._get_layout
    pymupdf._get_layout = default or _lines
    try:
        from pymupdf.layout.onnx.BoxRFDGNN import BoxRFDGNN
    finally:
        pymupdf._get_layout = default

    class OneThread(BoxRFDGNN):
        def load_onnx_model(self, model_path: str) -> None:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = options.inter_op_num_threads = 1
            options.enable_cpu_mem_arena = False
            options.log_severity_level = 3
            self.session = onnxruntime.InferenceSession(model_path, options, ["CPUExecutionProvider"])

    # Features of the page's picture would treble the cost, for much the same regions.
    model: Any = OneThread(feature_set_name="rf", imf_model_path="")
    model.table_grid_extractor = None
    return model
