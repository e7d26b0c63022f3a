"""Attention over packed runs. torch's two CUDA ops are given stand-ins here, behind their real signatures."""

from itertools import pairwise, starmap

import pytest
import torch
from decoders import ROOMY, assert_matches_reference, family, run
from stand_ins import noise
from torch.utils._python_dispatch import TorchDispatchMode

from ocrcli.engine import cpu
from ocrcli.engine.device import CPU_FLOAT32
from ocrcli.engine.gpu import varlen
from ocrcli.engine.loop import Engine
from ocrcli.models import glm_ocr, paddleocr_vl
from ocrcli.readers.vision_queue import VisionQueue


def attend(queries, keys, values, bounds, longest, causal):
    assert bounds.dtype == torch.int32 and longest == bounds.diff().max()
    keys, values = (part.repeat_interleave(queries.shape[1] // part.shape[1], 1) for part in (keys, values))
    attended = []
    for run_ in starmap(slice, pairwise(bounds.tolist())):
        scores = torch.einsum("qhd,khd->hqk", queries[run_], keys[run_]) / queries.shape[2] ** 0.5
        if causal:
            scores += torch.full_like(scores, -torch.inf).triu(1)
        attended.append(torch.einsum("hqk,khd->qhd", scores.softmax(-1), values[run_]))
    return torch.cat(attended)


def flash(queries, keys, values, bounds, _, longest, __, dropout, causal, debug):
    return attend(queries, keys, values, bounds, longest, causal), *[torch.empty(0)] * 4


def efficient(queries, keys, values, bias, bounds, _, longest, __, dropout, mask_type):
    assert queries.shape == keys.shape
    return (
        attend(queries[0], keys[0], values[0], bounds, longest, mask_type == 1)[None],
        *[torch.empty(0)] * 3,
        0,
        0,
    )


def ignoring_the_mask(*given):
    return flash(*given[:-2], False, False)


def leaking(queries, keys, values, *others):
    return flash(queries, keys, values + 0 * values.sum(), *others)


@pytest.fixture
def provide(monkeypatch):
    monkeypatch.setattr(cpu, "AVAILABLE", False)
    with torch.library._scoped_library("aten", "IMPL") as library:
        varlen.find_kernel.cache_clear()
        yield lambda **kernels: [
            library.impl(f"_{name}_attention_forward", f, "CPU") for name, f in kernels.items()
        ]
    varlen.find_kernel.cache_clear()


class OpCount(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, op, types, given=(), named=None):
        self.count += 1
        return op(*given, **named or {})


@pytest.mark.parametrize(
    ("kernels", "chosen"),
    [
        ({"flash": flash, "efficient": efficient}, varlen._flash),
        ({"efficient": efficient}, varlen._efficient),
        ({"flash": ignoring_the_mask, "efficient": efficient}, varlen._efficient),
        ({"flash": leaking}, None),
    ],
)
def test_prompts_go_through_the_first_sound_kernel_or_none(provide, kernels, chosen):
    provide(**kernels)
    kind = family("paddleocr-vl")
    run(Engine(kind.build(), ROOMY), *(sequences := [kind.sequence(n, 4, seed=n) for n in (9, 70, 31)]))
    assert varlen.find_kernel.cache_info().hits > 0
    assert varlen.find_kernel(CPU_FLOAT32.device, torch.float32, 4, 2, 32, True) is chosen
    for sequence in sequences:
        assert_matches_reference(kind, sequence)


@pytest.mark.parametrize(("name", "module"), [("paddleocr-vl", paddleocr_vl), ("glm-ocr", glm_ocr)])
@torch.inference_mode()
def test_another_crop_in_a_pack_adds_only_its_upload_to_the_ops(provide, tiny, name, module):
    model = module.load(tiny(name), CPU_FLOAT32)
    prompts = [model.prepare(noise((60 + 30 * n, 90), n), "Read.", {}) for n in range(8)]

    def embed(prompts):
        queue = VisionQueue(model)
        embedders = [queue.add(prompt, lambda _: None) for prompt in prompts]
        with OpCount() as ops:
            return [embed() for embed in embedders], ops.count

    alone = [embed([prompt])[0][0] for prompt in prompts]
    provide(flash=flash)
    varlen.find_kernel.cache_clear()
    torch.testing.assert_close(embed(prompts)[0], alone, rtol=1e-4, atol=1e-4)
    assert embed(prompts)[1] - embed(prompts[:2])[1] <= 6 * 2
