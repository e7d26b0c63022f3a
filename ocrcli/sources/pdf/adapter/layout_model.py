"""Runs PyMuPDF's layout model on one thread, in time and memory that do not grow with a page's area.

The model is a graph network. Each line of text is a node that it labels, and it says which neighbours belong
together. Its package's own `predict` takes twice as long, on work that only its other models need.
"""

import html
import math
import re
from collections.abc import Iterable, Iterator
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pymupdf
import yaml
from pymupdf import features, mupdf

from ocrcli.core.geometry import Box, Size, Transform, turned_size, union
from ocrcli.core.lines import Line
from ocrcli.core.words import plain
from ocrcli.sources.base import Detection
from ocrcli.sources.pdf.rotation import turn_of, unrotated

# In points. The model was trained on sheets of paper, so a poster is shrunk and a scroll is cut into bands.
_WIDEST = 1200
_TALLEST = 1700
_MOST_LINES = 1500  # in a band. The model's cost grows with the square of their number
# Lines times characters in a band, as each line is measured against all the text. A page of three
# columns has half as many. A denser one is cut into more bands.
_MOST_WORK = 4_000_000
_LEAST_LINKED = 0.55  # the probability at which its makers join two lines
_PATTERN_WORDS = 6  # the model sees the pattern of letters, digits and signs in fewer than these
_NEIGHBOURS = 20  # that each line is compared with, as in training

# Those that the model was trained with, but for MuPDF's searches for underlines, segments and tables. The
# regions are no worse without them, and segmenting a few thousand drawings takes minutes.
_TEXT_FLAGS = (
    pymupdf.TEXT_PRESERVE_WHITESPACE
    | pymupdf.TEXT_PRESERVE_LIGATURES
    | pymupdf.TEXT_ACCURATE_BBOXES
    | pymupdf.TEXT_COLLECT_STRUCTURE
    | pymupdf.TEXT_PARAGRAPH_BREAK
    | pymupdf.TEXT_CLIP
    | pymupdf.TEXT_PRESERVE_IMAGES
    | pymupdf.TEXT_COLLECT_VECTORS
    | pymupdf.TEXT_LAZY_VECTORS
    | pymupdf.TEXT_FUZZY_VECTORS
)
_LINE = re.compile(r'<line bbox="([^"]*)"[^>]*? dir="([^"]*)"[^>]*? text="([^"]*)"')
# The model that also sees the page's picture trebles the cost, for much the same regions.
_NAME = "layout_rf2.4.1"
# A node's features are its share of digits, these, and what MuPDF measures of it.
_NODE_KINDS = {"is_text": 1, "is_vector": 0, "is_image": 0, "is_hline_vector": 0, "is_vline_vector": 0}
_FONTS = ("helv", "hebo")  # plain and bold, for words that have no PDF


class _Band(NamedTuple):
    text: mupdf.FzStextPage
    lines: dict[Box, str]
    to_page: Transform


def detect_on_page(page: pymupdf.Page, turn: int = 0) -> list[Detection]:
    """Return the regions on the stored page turned by `turn`. The model takes sideways prose for a table.

    A page that has too many lines gets no regions.
    """
    with unrotated(page):
        stored = (page.rect.width, page.rect.height)
        width, height = turned_size(stored, turn)
        scale = min(1, _WIDEST / width)
        upright = Transform.rotation(turn, stored)

        def bands(count: int) -> Iterator[_Band]:
            rect = pymupdf.Rect(0, 0, width * scale, height * scale / count)
            for to_band in (Transform(a=scale, d=scale, f=-number * rect.height) for number in range(count)):
                text = page.get_textpage(rect, _TEXT_FLAGS, pymupdf.Matrix(*upright.then(to_band))).this
                yield _Band(text, _lines(text), to_band.inverse)

        parts = [*bands(math.ceil(height * scale / _TALLEST))]
        densest = max((band.lines for band in parts), key=len)
        if len(densest) > _MOST_LINES:
            return []
        if (work := len(densest) * sum(map(len, densest.values()))) > _MOST_WORK:
            parts = [*bands(len(parts) * math.ceil(math.sqrt(work / _MOST_WORK)))]
    return [
        Detection(found.kind, to_page(found.box), [to_page(line) for line in found.lines])
        for text, lines, to_page in parts
        for found in _model().detect(text, lines)
    ]


def detect_among_words(lines: Iterable[Line], rules: Iterable[Box], size: Size) -> list[Detection]:
    """Return the regions among lines that came from no PDF. The model reads only PDFs, so one is made."""
    width, height = size
    with pymupdf.open() as pdf:
        page = pdf.new_page(width=width, height=height)
        for font in _FONTS:
            page.insert_font(font)
        content = [f"1 0 0 -1 0 {height:f} cm .5 w", *map(_typeset, lines)]
        content += [f"{a:f} {b:f} m {c:f} {d:f} l S" for a, b, c, d in rules]
        number = pdf.get_new_xref()
        pdf.update_object(number, "<<>>")
        pdf.update_stream(number, "\n".join(content).encode(), compress=False)
        page.set_contents(number)
        return detect_on_page(page)


def _typeset(line: Line) -> str:
    """Return the operators that draw a line, stretched to its own length."""
    font = _FONTS[all(word.style.bold for word in line.words)]
    text, widths = plain(line.words).encode("cp1252", "replace"), _widths(font)
    across = (line.box[2] - line.box[0]) / (sum(widths[code] for code in text) * line.size or 1)
    place = f"{across:f} 0 0 -1 {line.box[0]:f} {line.baseline:f} Tm"
    return f"BT /{font} {line.size:f} Tf {place} <{text.hex()}> Tj ET"


@cache
def _widths(font: str) -> list[float]:
    return [*map(pymupdf.Font(font).glyph_advance, map(ord, bytes(range(256)).decode("cp1252", "replace")))]


def _as_xml(text: mupdf.FzStextPage) -> str:
    """Return a page's blocks and lines. PyMuPDF's own forms of them would also encode every image."""
    buffer = mupdf.fz_new_buffer(0)
    output = mupdf.FzOutput(buffer)
    mupdf.fz_print_stext_page_as_xml_with_flags(output, text, 0, 0)
    output.fz_close_output()
    return buffer.fz_buffer_extract().decode(errors="replace")


def _lines(text: mupdf.FzStextPage) -> dict[Box, str]:
    """Return the text of each line, by its box. A watermark's would tie together all that it crosses."""
    lines = {}
    for box, direction, words in _LINE.findall(_as_xml(text)):
        left, top, right, bottom, across, down = map(float, f"{box} {direction}".split())
        if (words := html.unescape(words).strip()) and turn_of((across, down)) is not None:
            lines[left, top, right, bottom] = words
    return lines


class _Model:
    def __init__(self) -> None:
        import onnxruntime

        # Unless `_get_layout` is some callable, the import spends a second on loading the default model.
        default = pymupdf._get_layout
        pymupdf._get_layout = default or _lines
        try:
            from pymupdf.layout import common_util, pymupdf_util_edge
        finally:
            pymupdf._get_layout = default
        self._nodes, self._edges = common_util, pymupdf_util_edge
        files = Path(common_util.__file__).parent / "resources/onnx"
        self._data = yaml.load((files / f"{_NAME}.yaml").read_bytes(), yaml.CSafeLoader)["data"]
        self._measures = attrgetter(*self._data["rf_names"][1 + len(_NODE_KINDS) :])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 3
        model = files / f"{_NAME}.onnx"
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def detect(self, text: mupdf.FzStextPage, lines: dict[Box, str]) -> Iterator[Detection]:
        measured = {box: features.fz_features_for_region(text, mupdf.FzRect(*box), 0) for box in lines}
        kept = [box for box in lines if not measured[box].invisible] or [*lines]
        if not kept:
            return
        boxes = np.array(kept, np.float32)
        edges = self._edges.build_edge_index(boxes) if len(kept) > 1 else [(0, 0)]
        pairs = np.array(edges, np.int64).reshape(-1, 2).T
        digits = [sum(map(str.isdigit, lines[box])) / len(lines[box]) for box in kept]
        rows = [(*_NODE_KINDS.values(), *self._measures(measured[box])) for box in kept]
        starts = [" ".join(lines[box].split(" ")[:_PATTERN_WORDS]) for box in kept]
        inputs = {
            "x": np.float32(self._nodes.get_boxes_transform(kept)),
            "edge_index": pairs,
            "edge_attr": np.float32(self._edges.get_edge_attr(boxes, edges, "SEO")),
            "k": np.array(min(len(kept), _NEIGHBOURS), np.int64),
            "batch": np.zeros(len(kept), np.int64),
            "rf_features": np.column_stack([digits, rows]).astype(np.float32),
            "text_patterns": np.array([*map(self._nodes.get_text_pattern, starts)], np.float32),
        }
        labels, links = (
            self._nodes.softmax_numpy(logits, axis=1) for logits in self.session.run(None, inputs)
        )
        linked = self._nodes.get_edge_matrix(len(kept), pairs, links[:, 1] > _LEAST_LINKED)
        verdicts = (labels.argmax(axis=1), labels.max(axis=1), linked)
        for group in self._nodes.group_node_by_edge(*verdicts, boxes.tolist(), self._data["class_priority"]):
            own = [kept[place] for place in group["indicies"]]
            yield Detection(self._data["class_list"][group["group_class"]], union(own), own)


_model = cache(_Model)
