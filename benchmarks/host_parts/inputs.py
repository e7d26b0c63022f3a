"""A dense scanned page, what PaddleOCR-VL and its layout model would say of it, and their checkpoints."""

import json
import random
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import pymupdf
import torch
from random_models import paddle
from random_models.layout import write_layout_model
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

_PROSE = Path(__file__).resolve().parents[2] / "LICENSE"
_WIDTH, _HEIGHT, _COLUMN = 612, 792, 246  # points
_TYPE, _LEADING = 9, 11
_COLUMNS = {  # by their left edge
    54: ["paragraph_title", *["text"] * 4, "figure_title", "table", "paragraph_title", *["text"] * 4],
    312: ["image", "figure_title", *["text"] * 3, "paragraph_title", *["text"] * 5],
}
_WORDS = {"text": 52, "paragraph_title": 4, "figure_title": 14}
_VOCABULARY = 2000  # which gives about four characters a token, as the real one does for English


def write_inputs(folder: Path, pages: int) -> None:
    """Write scan.pdf, page.json with its regions and their replies, and the folders `vlm` and `layout`."""
    words = re.findall(r"[A-Za-z]{2,}[,.]?", _PROSE.read_text(encoding="utf-8"))[400:]
    with pymupdf.open() as typeset, pymupdf.open() as scan:
        page = typeset.new_page(width=_WIDTH, height=_HEIGHT)
        regions = list(_fill(page, iter(words)))
        image = page.get_pixmap(dpi=200, colorspace=pymupdf.csGRAY).tobytes("png")
        for _ in range(pages):
            scan.new_page(width=_WIDTH, height=_HEIGHT).insert_image(page.rect, stream=image)
        scan.save(folder / "scan.pdf", deflate=True)
    (folder / "page.json").write_text(json.dumps({"size": [_WIDTH, _HEIGHT], "regions": regions}))
    _write_vlm(folder / "vlm", " ".join(words))
    write_layout_model(folder / "layout", full_size=True)


def _fill(page: pymupdf.Page, words: Iterator[str]) -> Iterator[dict[str, Any]]:
    yield _text(page, "header", 54, 30, "Terms and conditions, second edition")
    paragraphs = count()
    for left, labels in _COLUMNS.items():
        top = 56.0
        for label in labels:
            if label in _WORDS:
                text = " ".join(next(words) for _ in range(_WORDS[label]))
                region = _text(page, label, left, top, text)
            else:
                region = (_table if label == "table" else _figure)(page, left, top)
            top = region["box"][3] + 5
            if label == "text":  # each gets a size of its own, by which its crop is known
                down, across = divmod(next(paragraphs), 6)
                region["box"][2:] = left + _COLUMN + 2 * across, region["box"][3] + 2 * down
            yield region
    yield _text(page, "number", 300, 762, "17")


def _text(page: pymupdf.Page, label: str, left: float, top: float, text: str) -> dict[str, Any]:
    lines = [""]
    for word in text.split():
        if pymupdf.get_text_length(f"{lines[-1]} {word}", "tiro", _TYPE) > _COLUMN:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".strip()
    page.insert_text((left, top + _TYPE), lines, fontsize=_TYPE, fontname="tiro", lineheight=_LEADING / _TYPE)
    width = max(pymupdf.get_text_length(line, "tiro", _TYPE) for line in lines)
    box = [left - 1, top, left + width + 1, top + len(lines) * _LEADING + 1]
    return {"label": label, "box": box, "reply": text}


def _table(page: pymupdf.Page, left: float, top: float) -> dict[str, Any]:
    figures = random.Random(0)
    rows = [["Year", "Copies", "Sold", "Lent", "Lost"]]
    rows += [[str(2011 + n), *(str(figures.randrange(100, 9999)) for _ in range(4))] for n in range(8)]
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            page.insert_text((left + 4 + 50 * across, top + 11 + 12 * down), cell, fontsize=_TYPE)
    bottom = top + 12 * len(rows) + 5
    for level in (top + 1, top + 14, bottom - 1):
        page.draw_line((left, level), (left + _COLUMN, level), width=0.5)
    reply = "".join("".join(f"<fcel>{cell}" for cell in row) + "<nl>" for row in rows)
    return {"label": "table", "box": [left, top, left + _COLUMN, bottom], "reply": reply}


def _figure(page: pymupdf.Page, left: float, top: float) -> dict[str, Any]:
    for bar in range(6):
        x = left + 10 + 38 * bar
        page.draw_rect((x, top + 90 - 16 * bar, x + 28, top + 120), color=None, fill=(0.4, 0.4, 0.4))
    return {"label": "image", "box": [left, top, left + _COLUMN, top + 124], "reply": ""}


def _write_vlm(folder: Path, prose: str) -> None:
    """Write the settings, a tokenizer, and in place of the weights only their shapes."""
    blueprint = paddle.blueprint(full_size=True)
    specials = [token.content for _, token in sorted(blueprint.tokenizer.get_added_tokens_decoder().items())]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=_VOCABULARY,
        special_tokens=[*specials, "<fcel>", "<nl>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([prose], trainer)
    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    for name, content in (blueprint.files | {"shapes.json": blueprint.shapes}).items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    save_file({"none": torch.zeros(1)}, folder / blueprint.weights_file)
