"""Runs PyMuPDF's layout model on one thread, in time and memory that do not grow with a page's area."""

import math
from functools import cache
from typing import Any, NamedTuple

import pymupdf

from ocrcli.document import Box
from ocrcli.geometry import scaled
from ocrcli.layout.frames import Frame, turn_of

# In points. It was trained on sheets of paper, so a poster is shrunk and a scroll is cut into bands.
_WIDEST = 1200
_TALLEST = 1700
# Its cost grows with the square of their number.
_MOST_LINES = 1500


class Group(NamedTuple):
    kind: str
    box: Box
    lines: list[Box]


def find_groups(page: pymupdf.Page, frame: Frame) -> list[Group]:
    """`page` is unrotated, and boxes are in `frame`: the model takes sideways prose for a table."""
    _, _, width, height = frame.box
    scale = min(1, _WIDEST / width)
    bands = math.ceil(height * scale / _TALLEST)
    size = pymupdf.Rect(0, 0, width * scale, height * scale / bands)
    groups = []
    for band in range(bands):
        top = band * size.height
        view = _View(page, size, frame.matrix * pymupdf.Matrix(scale, 0, 0, scale, 0, -top))
        for found in _model().predict(view, return_raw=True):
            box, *lines = (
                scaled((float(x0), float(y0) + top, float(x1), float(y1) + top), 1 / scale, 1 / scale)
                for x0, y0, x1, y1 in (found["group_bbox"][:4], *found["bboxes"])
            )
            groups.append(Group(found["class_name"], box, lines))
    return groups


class _View:
    """What the model asks of a page, answered for a turned and scaled band of one."""

    def __init__(self, page: pymupdf.Page, rect: pymupdf.Rect, matrix: pymupdf.Matrix) -> None:
        self._page, self.rect, self._matrix = page, rect, matrix

    def get_pixmap(self) -> pymupdf.Pixmap:
        """It always asks for one, though these features use none."""
        return pymupdf.Pixmap(pymupdf.csRGB, (0, 0, 1, 1), False)

    def get_textpage(self, flags: int) -> pymupdf.TextPage:
        # The search for underlines and fake bold would take longer than all the rest.
        return self._page.get_textpage(self.rect, flags & ~pymupdf.TEXT_COLLECT_STYLES, self._matrix)

    def get_text(self, _: str, textpage: pymupdf.TextPage) -> dict[str, Any]:
        # A watermark's box would tie together all the lines that it crosses.
        lines = [line for line in _lines(textpage.extractDICT()) if turn_of(line["dir"]) is not None]
        if len(lines) > _MOST_LINES:
            raise ValueError(f"it has over {_MOST_LINES} lines")
        return {"blocks": [{"type": 0, "lines": lines}]}

    def widgets(self) -> list[pymupdf.Widget]:
        return []


def _lines(block: dict[str, Any]) -> list[dict[str, Any]]:
    return [*block.get("lines", ()), *(line for inner in block.get("blocks", ()) for line in _lines(inner))]


@cache
def _model() -> Any:
    import onnxruntime

    # Unless it finds one in place, the import spends a second on loading the default model.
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
