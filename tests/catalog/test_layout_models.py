"""Which layout model a card, `--layout-model` and `ocr models pull` lead to."""

import json
from pathlib import Path

import pytest
from random_models.layout import write_layout_model
from stand_ins import make_image, reply_of

from ocrcli.batch.cache_key import CacheKey
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.catalog.repository import Repository
from ocrcli.core.options import Options

V3, V4 = (f"PaddlePaddle/PP-DocLayoutV{version}_safetensors" for version in (3, 4))


@pytest.fixture(scope="module")
def tiny_v4(tmp_path_factory):
    return write_layout_model(tmp_path_factory.mktemp("v4"), full_size=False, queries=6, version=4)


@pytest.fixture
def fetched(monkeypatch, tiny_v4):
    """The hub id of each download that is asked for. Each gets a tiny PP-DocLayoutV4."""
    ids = []
    monkeypatch.setattr(Repository, "fetch", lambda self, _: ids.append(self.hub_id) or tiny_v4)
    return ids


@pytest.mark.usefixtures("drawing_here")
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-m paddleocr-vl-1.8", V4),
        ("-m glm-ocr --layout-model team/tuned", "team/tuned"),
    ],
)
def test_a_page_is_read_by_the_regions_of_the_cards_layout_model_or_the_users(
    ocr, reader, fetched, flags, expected
):
    reader.script = lambda _: reply_of("words")
    assert ocr("run", make_image("a.png", size=(400, 500)), "-f", "json", *flags.split()).code == 0
    (page,) = json.loads(Path("output/a.json").read_bytes())["pages"]
    assert fetched == [expected]
    assert not any("no layout" in warning for warning in page["warnings"])
    assert any(block["bbox"][2] - block["bbox"][0] < page["width"] / 2 for block in page["blocks"])


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("paddleocr-vl-1.8", ["PaddlePaddle/PaddleOCR-VL-1.8", V4]),
        ("pp-doclayout-v4", [V4]),
        ("glm-ocr", ["zai-org/GLM-OCR", V3]),
    ],
)
def test_pull_fetches_the_layout_model_that_a_run_will_need(ocr, fetched, model, expected):
    assert ocr("models", "pull", model).code == 0
    assert fetched == expected


def test_stored_pages_are_reused_only_with_the_same_layout_model():
    def key(layout_model):
        options = Options(layout="pp-doclayout", layout_model=layout_model, device="cpu")
        return CacheKey(find_checkpoint("paddleocr-vl-1.8"), options).key()

    assert key(None) == key("pp-doclayout-v4") == key(V4) != key(V3) == key("pp-doclayout")
