"""Running out of memory makes the work smaller, and changes no token."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from decoders import CONFIGS, assert_matches_reference, family, run
from stand_ins import noise

from ocrcli.engine import loop
from ocrcli.engine.device import CPU_FLOAT32, Placement
from ocrcli.engine.loop import Engine, size_scheduler
from ocrcli.engine.passes import ForwardPasses
from ocrcli.engine.scheduler import Scheduler
from ocrcli.models import paddleocr_vl
from ocrcli.readers.vision_queue import VisionQueue


def fail_when(monkeypatch, owner, name, is_too_much):
    """After doing the work, so that the cache is left as a real failure might leave it."""
    usual = getattr(owner, name)

    def limited(*arguments):
        result = usual(*arguments)
        if is_too_much(*arguments):
            raise torch.OutOfMemoryError("CUDA out of memory")
        return result

    monkeypatch.setattr(owner, name, limited)


@pytest.mark.parametrize(
    ("name", "is_too_much"),
    [
        ("step", lambda passes, feeds: len(feeds) > 2 and feeds[0].position > 25),
        ("prompts", lambda passes, x, positions, rows, lengths: len(rows) > 2),
    ],
)
def test_the_batch_shrinks_until_it_fits(monkeypatch, name, is_too_much):
    kind = family("glm-ocr")
    fail_when(monkeypatch, ForwardPasses, name, is_too_much)
    engine = Engine(kind.build(), Scheduler(32768, 8))
    sequences = [kind.sequence(15 + seed, 40, seed) for seed in range(6)]
    run(engine, *sequences)
    assert engine.scheduler == Scheduler(8192, 2)
    for sequence in sequences:
        assert len(sequence.token_ids) == 40
        assert_matches_reference(kind, sequence)


def test_a_smaller_cache_that_does_not_fit_either_is_made_smaller_still(monkeypatch):
    kind = family("granite-docling")
    engine = Engine(kind.build(), Scheduler(32768, 8))
    fail_when(monkeypatch, ForwardPasses, "step", lambda passes, feeds: passes.cache.budget == 32768)
    fail_when(monkeypatch, loop, "KVCache", lambda config, placement, budget: budget > 8192)
    run(engine, sequence := kind.sequence(20, 40))
    assert_matches_reference(kind, sequence)


def test_a_small_batch_does_not_shorten_replies():
    decoder = family("glm-ocr").build(context=131072)
    assert size_scheduler(decoder, most_rows=1).budget >= 6144 + 8192


def test_when_nothing_fits_the_error_is_raised(monkeypatch):
    kind = family("granite-docling")
    fail_when(monkeypatch, ForwardPasses, "step", lambda *_: True)
    with pytest.raises(torch.OutOfMemoryError):
        run(Engine(kind.build(), Scheduler(32768, 8)), kind.sequence(20, 40))


def test_the_cache_follows_the_free_memory(monkeypatch):
    decoder, budgets = family("granite-docling").build(), []
    for free, reserved in [(1e9, 0), (2e7, 0), (2e7, 1.5e7), (0, 0)]:
        monkeypatch.setattr(loop, "free_bytes", lambda device, free=free: int(free))
        budgets.append(size_scheduler(decoder, int(reserved)).budget)
    assert budgets == sorted(set(budgets), reverse=True)
    assert budgets[-1] == decoder.config.context


def test_a_gpu_runs_as_many_rows_as_its_memory_allows(monkeypatch):
    config = replace(CONFIGS["paddleocr-vl"], layers=18, head_dim=128)
    decoder, rows = (
        SimpleNamespace(config=config, placement=Placement(torch.device("cuda"), torch.bfloat16)),
        [],
    )
    for free_gb in (2, 14, 78):
        monkeypatch.setattr(loop, "free_bytes", lambda device, free=free_gb * 10**9: free)
        rows.append(size_scheduler(decoder).max_rows)
    assert rows == [64, 134, 256]
    assert size_scheduler(decoder, most_rows=100).max_rows == 100


@torch.inference_mode()
def test_the_towers_pack_shrinks_until_it_fits(tiny, monkeypatch):
    model = paddleocr_vl.load(tiny("paddleocr-vl"), CPU_FLOAT32)
    images = [noise((280, 280), seed) for seed in range(4)]
    prompts = [model.prepare(image, "Read.", {"min_pixels": 1, "max_pixels": 10**6}) for image in images]
    alone = [VisionQueue(model).add(prompt, lambda _: None)() for prompt in prompts]

    packs = []
    fail_when(monkeypatch, model, "encode", lambda pack, room: packs.append(len(pack)) or len(pack) > 2)
    queue = VisionQueue(model)
    embedders = [queue.add(prompt, lambda _: None) for prompt in prompts]
    torch.testing.assert_close([embed() for embed in embedders], alone, rtol=1e-4, atol=1e-4)
    assert packs == [4, 2, 2]
