"""When a CPU multiplies in integers, and that the whole model then stays close to float32."""

from dataclasses import replace

import pytest
import torch
from PIL import Image
from stand_ins import make_noise

from ocrcli.batch.cache_key import CacheKey
from ocrcli.catalog.checkpoints import find_checkpoint
from ocrcli.core.options import resolve_options
from ocrcli.engine import cpu
from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.models import granite_docling
from ocrcli.readers.loading import fitting_placement


@pytest.mark.parametrize(
    ("has_units", "given", "expected"),
    [
        (True, {}, "cpu in integers and float32"),
        (False, {}, "cpu in float32"),
        (True, {"dtype": "float32"}, "cpu in float32"),
        (True, {"config": "accurate"}, "cpu in float32"),
        (True, {"dtype": "bfloat16"}, "cpu in bfloat16"),
        (True, {"engine": "transformers"}, "cpu in float32"),
        (True, {"model": "paddleocr-vl"}, "cpu in float32"),
    ],
)
def test_only_the_default_of_a_checked_model_is_in_integers(monkeypatch, has_units, given, expected):
    monkeypatch.setattr(cpu, "HAS_INTEGER_UNITS", has_units)
    options = resolve_options(**{"model": "granite-docling", "device": "cpu"} | given)
    assert str(fitting_placement(find_checkpoint(options.model), options)) == expected


def test_float32_takes_no_page_that_the_default_stored():
    checkpoint = find_checkpoint("granite-docling")
    default, exact = (CacheKey(checkpoint, resolve_options(dtype=dtype)) for dtype in ("auto", "float32"))
    assert default.key() not in exact.accepted


@pytest.mark.skipif(not cpu.HAS_INTEGER_UNITS, reason="this processor has no VNNI")
def test_the_vision_encoder_is_close_to_float32_but_not_equal(tiny_granite):
    image = Image.open(make_noise("page.png", (90, 60)))
    exact, rounded = (
        torch.cat([*model.encode([model.prepare(image, "Read.", {})])])
        for integers in (False, True)
        for model in [granite_docling.load(tiny_granite, replace(CPU_FLOAT32, integer_products=integers))]
    )
    assert 1e-5 < (rounded - exact).norm() / exact.norm() < 0.02
