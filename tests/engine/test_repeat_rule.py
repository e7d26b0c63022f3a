"""DeepSeek-OCR's rule against loops."""

import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from stand_ins import make_noise
from transformers.models.unlimited_ocr.generation_unlimited_ocr import (
    UnlimitedOcrSlidingWindowNoRepeatNgramLogitsProcessor as TheirRule,
)

import ocrcli
from ocrcli.engine.sequence import RepeatRule


@given(st.lists(st.integers(0, 2), min_size=1, max_size=20), st.integers(2, 4), st.integers(4, 12))
def test_it_bans_what_transformers_bans(reply, size, window):
    scores = TheirRule(size, window)(torch.tensor([reply]), torch.zeros(1, 3))
    assert RepeatRule(size, window).banned(reply) == set(scores[0].isinf().nonzero().flatten().tolist())


@pytest.mark.parametrize(("favourite", "longest_run"), [(100, 30), (4, 70)])
@pytest.mark.usefixtures("without_repair")
def test_a_loop_is_broken_and_reported_unless_it_is_of_table_cells(tiny, tmp_path, favourite, longest_run):
    """The head is rigged so that one token always wins. Token 4 is <td>."""
    folder = shutil.copytree(tiny("deepseek-ocr"), tmp_path / "looping")
    (path,) = folder.glob("*.safetensors")
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    tensors["model.embed_tokens.weight"][:, 0] = 100
    tensors["lm_head.weight"][favourite, 0] = 50
    tensors["lm_head.weight"][1, 0] = 25  # the stop token comes second
    save_file(tensors, path)

    options = {"model": folder, "resolution": "tiny", "raw": True, "max_tokens": 70}
    image = make_noise("a.png", (60, 60))
    pages = [
        ocrcli.convert(image, **options, **way).pages[0]
        for way in ({}, {"no_drafts": True}, {"engine": "transformers"})
    ]
    for page in pages:
        assert page.raw[0].token_ids == ([favourite] * longest_run + [1])[:70]
        assert ("rule against loops changed 1 token" in page.warnings[0]) == (favourite != 4)
