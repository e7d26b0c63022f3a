"""The large models at their published sizes, without their weights."""

import json
import math
import shutil
from functools import partial

import pytest
import torch
from PIL import Image
from random_models import BLUEPRINTS
from stand_ins import PUBLISHED, needs_shared

from ocrcli.catalog.cards import all_cards
from ocrcli.engine.device import Placement
from ocrcli.models import deepseek_ocr, glm_ocr, paddleocr_vl
from ocrcli.models.deepseek_ocr import count_embeddings, cut_views, tile_grid
from ocrcli.models.patches import block_prompt
from ocrcli.models.vocabulary import ChatVocabulary
from ocrcli.models.weights import Weights
from ocrcli.readers.model_input import show_whole

# The module, the folder and prefix of its published files, its parameters, and those that are never read.
MODELS = {
    "paddleocr-vl": (paddleocr_vl, "paddleocr-vl/", 958_588_736, 958_588_736 - 905_601_648),
    "glm-ocr": (glm_ocr, "glm-ocr/", 1_325_258_240, 2 * 59392 * 1536),
    "deepseek-ocr": (deepseek_ocr, "deepseek-ocr/v1.", 3_336_106_240, 1024 * 3 * 14 * 14),
    "deepseek-ocr-2": (deepseek_ocr, "deepseek-ocr/v2.", 3_389_119_360, 0),
}


def published_shapes(name):
    rows = (PUBLISHED / f"{MODELS[name][1]}tensors.tsv").read_text().splitlines()
    fields = [row.split("\t") for row in rows if not row.startswith("name\t")]
    return {row[0]: tuple(map(int, row[-1].split(","))) for row in fields}


@needs_shared
@pytest.mark.parametrize("name", MODELS)
def test_the_random_checkpoints_have_the_published_names_and_shapes(name):
    assert BLUEPRINTS[name](True).shapes == published_shapes(name)


@pytest.mark.parametrize("origin", ["blueprint", pytest.param("published", marks=needs_shared)])
@pytest.mark.parametrize("name", MODELS)
def test_every_tensor_is_read_or_knowingly_ignored(name, origin, tmp_path, monkeypatch):
    module, prefix, parameters, ignored = MODELS[name]
    blueprint = BLUEPRINTS[name](True)
    blueprint.tokenizer.save(str(tmp_path / "tokenizer.json"))
    for file, content in blueprint.files.items():
        (tmp_path / file).write_text(content if isinstance(content, str) else json.dumps(content))
        if origin == "published" and (PUBLISHED / f"{prefix}{file}").exists():
            shutil.copy(PUBLISHED / f"{prefix}{file}", tmp_path / file)
    shapes = published_shapes(name) if origin == "published" else blueprint.shapes
    unread = dict(shapes)

    def read(tensor):
        unread.pop(tensor, None)
        return torch.empty(shapes[tensor], dtype=torch.bfloat16, device="meta")

    placement = Placement(torch.device("meta"), torch.bfloat16)
    weights = Weights({tensor: partial(read, tensor) for tensor in shapes}, placement)
    monkeypatch.setattr(Weights, "from_folder", lambda *_: weights)
    config = module.load(tmp_path, placement).decoder.config
    assert sum(map(math.prod, shapes.values())) == parameters
    assert sum(map(math.prod, unread.values())) == ignored
    assert config.head_dim == 128
    assert (config.rope_theta, config.norm_eps, config.mrope_sections) == {
        paddleocr_vl: (5e5, 1e-5, (16, 24, 24)),
        glm_ocr: (1e4, 1e-5, (16, 24, 24)),
        deepseek_ocr: (1e4, 1e-6, ()),
    }[module]


@needs_shared
@pytest.mark.parametrize(
    ("template", "instruction", "expected"),
    [
        ("paddleocr-vl/chat_template.jinja", "OCR:", "{paddle}OCR:\nAssistant:\n"),
        ("paddleocr-vl/chat_template-1.0.jinja", "OCR:", "{paddle}OCR:\nAssistant: "),
        (
            "glm-ocr/chat_template.jinja",
            "Text Recognition:",
            "[gMASK]<sop><|user|>\n<|begin_of_image|><|image|><|end_of_image|>"
            "Text Recognition:<|assistant|>\n",
        ),
    ],
)
def test_the_published_templates_give_the_documented_prompts(tiny, tmp_path, template, instruction, expected):
    shutil.copy(tiny("glm-ocr") / "tokenizer.json", tmp_path)
    shutil.copy(PUBLISHED / template, tmp_path / "chat_template.jinja")
    paddle = "<|begin_of_sentence|>User: <|IMAGE_START|><|IMAGE_PLACEHOLDER|><|IMAGE_END|>"
    assert ChatVocabulary(tmp_path).chat(instruction) == expected.format(paddle=paddle)


@pytest.mark.parametrize(
    ("size", "resized", "tokens"),
    [
        ((1190, 1684), (840, 1176), 1260),
        ((800, 40), (1512, 84), 162),
        ((100, 10), (1064, 112), 152),
        ((500, 300), (504, 308), 198),
        ((700, 350), (700, 336), 300),
    ],
)
def test_paddles_sizes(size, resized, tokens):
    limits = all_cards()["paddleocr-vl"].image_settings("text", "base")
    assert paddleocr_vl.resized(*size, 28, limits["min_pixels"], limits["max_pixels"]) == resized
    assert block_prompt([7], 7, Image.new("RGB", resized), 28).token_ids == [7] * tokens


def test_paddles_reply_starts_where_the_images_longer_side_ends():
    ids = [100273, 2969, 93963, 93919, 101305, 100295, 101306, 93972, 2497, 93963, 23, 92267, 93963, 23]
    prompt = block_prompt(ids, 100295, Image.new("RGB", (21 * 28, 11 * 28)), 28)
    assert (len(prompt.token_ids), int(prompt.positions.max()) + 1) == (244, 34)


def test_spotting_doubles_a_small_image_and_allows_more_pixels():
    card = all_cards()["paddleocr-vl"]

    def shown(width, task):
        image, settings, _ = show_whole(card, Image.new("RGB", (width, 300)), (0, 0, 1, 1), task, None)
        return image.size, settings.get("max_pixels")

    assert shown(1499, "spotting") == ((2998, 600), 1605632)
    assert shown(1500, "spotting") == ((1500, 300), 1605632)
    assert shown(100, "text") == ((100, 300), None)


@pytest.mark.parametrize(
    ("size", "grid"),
    [
        ((100, 100), (8, 8)),
        ((1000, 1300), (92, 72)),
        ((1700, 2200), (158, 122)),
        ((3000, 3000), (156, 156)),
        ((4000, 3000), (134, 180)),
        ((6000, 4000), (128, 192)),
    ],
)
def test_glms_grids(tiny, size, grid):
    model = glm_ocr.load(tiny("glm-ocr"), Placement(torch.device("meta"), torch.float32))
    limits = BLUEPRINTS["glm-ocr"](True).files["preprocessor_config.json"]
    (view,) = model.prepare(Image.new("RGB", size), "", limits).views
    assert (2 * view.shape[0], 2 * view.shape[1]) == grid


def deepseek_count(version, size, mode):
    return count_embeddings(cut_views(Image.new("RGB", size), mode, version), version)


@pytest.mark.parametrize(
    ("size", "with_nine", "with_six", "second"),
    [
        ((1191, 1684), (2, 3, 903), (2, 3, 903), (2, 3, 1121)),
        ((1224, 1584), (2, 3, 903), (2, 3, 903), (2, 3, 1121)),
        ((1920, 1080), (4, 2, 1093), (2, 1, 483), (2, 1, 545)),
        ((1000, 1000), (2, 2, 693), (2, 2, 693), (2, 2, 833)),
        ((2000, 2000), (3, 3, 1203), (2, 2, 693), (2, 2, 833)),
        ((1600, 1280), (3, 3, 1203), (3, 2, 893), (3, 2, 1121)),
    ],
)
def test_deepseeks_grids(size, with_nine, with_six, second):
    one, two = (all_cards()[name].image_settings("page", None) for name in ("deepseek-ocr", "deepseek-ocr-2"))
    for version, mode, expected in [
        (1, one, with_nine),
        (1, one | {"most_tiles": 6}, with_six),
        (2, two, second),
    ]:
        grid = tile_grid(*size, mode["tile"], mode["most_tiles"])
        assert (*grid, deepseek_count(version, size, mode)) == expected


@pytest.mark.parametrize(
    ("name", "mode", "size", "count"),
    [
        ("deepseek-ocr", "tiny", (1191, 1684), 73),
        ("deepseek-ocr", "small", (1191, 1684), 111),
        ("deepseek-ocr", "base", (1191, 1684), 273),
        ("deepseek-ocr", "large", (1191, 1684), 421),
        ("deepseek-ocr", "gundam", (640, 640), 273),
        ("deepseek-ocr", "gundam", (100, 900), 1263),
        ("deepseek-ocr", "gundam", (1, 9000), 1263),
        ("deepseek-ocr-2", "gundam", (768, 768), 257),
        ("deepseek-ocr-2", "base", (1191, 1684), 257),
    ],
)
def test_deepseeks_modes(name, mode, size, count):
    assert (
        deepseek_count(1 + name.endswith("2"), size, all_cards()[name].image_settings("page", mode)) == count
    )
